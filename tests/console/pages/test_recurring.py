import re

from playwright.sync_api import expect

from lifecycle import occurrences
from tests.console.addresses import TEMPLATES, company_page
from tests.console.browsing import click, confirm, preview
from tests.support.driver import ok


def test_a_recurring_template_is_paused_resumed_and_cancelled(acme, operator):
    schedule = {"frequency": "MONTHLY", "startDate": "2027-06-01"}
    template = ok(acme.api.post("/recurring-templates", {"payments": [acme.instruction()], "schedule": schedule}))

    for action, status in (("pause", "PAUSED"), ("resume", "ACTIVE"), ("cancel", "CANCELLED")):
        operator.do(f"/admin/lifecycle/recurringtemplate/{template['id']}/", f"{action}_template")
        assert ok(acme.api.get(f"/recurring-templates/{template['id']}"))["status"] == status


def test_a_template_is_made_and_says_whom_it_pays(acme, console):
    acme.vendor(name="Landlord")
    acme.vendor(name="Cleaners", externalId="V-2")

    console.goto(company_page(acme))
    click(console, "Make a template")
    console.get_by_label("Pay from").select_option(acme.bank)
    typed = {
        "First date": "2027-05-01",
        "Vendor 1": "landlord",
        "Amount 1": "1200",
        "Vendor 3": "V-2",
        "Amount 3": "80.5",
    }
    for label, text in typed.items():
        console.get_by_label(label).fill(text)
    preview(console)
    expect(console.get_by_role("row", name="May 1, 2027")).to_contain_text("Apr 30, 2027")
    confirm(console, "The template is made")

    expect(console.get_by_role("region", name="Pays")).to_contain_text(
        re.compile(r"Landlord.*1,200.00.*Cleaners", re.S)
    )
    assert [template["totalCents"] for template in acme.api.all("/recurring-templates")] == [1280_50]


def test_a_templates_faults_stand_at_their_rows_and_it_is_made_once(world, acme, staff):
    acme.vendor(name="Twin"), acme.vendor(name="Twin", externalId="T-2")
    acme.vendor(name="No Bank", bankAccount=None)
    url = f"{company_page(acme)}do/make_template/"
    form = staff.open_form(url) | {"funding_source_id": acme.bank, "delivery_method": "ACH", "start_date": "2027-04-01"}

    def errors(**typed):
        return staff.post(url, form | typed).context["forms"][0].errors

    assert set(errors()) == {"vendor_1", "amount_1"}
    assert "Several vendors" in errors(vendor_1="Twin", amount_1=1)["vendor_1"][0]
    assert set(errors(vendor_2="T-2", amount_2=0, end_date="2027-03-20")) == {"amount_2", "end_date"}
    assert errors(vendor_1="T-2", amount_1=1, vendor_3="No Bank", amount_3=1) == {
        "vendor_3": ["No Bank has no bank account, which ACH needs."]
    }
    confirmed = staff.form_on(staff.post(url, form | {"vendor_1": "T-2", "amount_1": 1, "memo_1": "Rent"}))
    staff.send(url, confirmed)
    world.redis.flushall()
    assert "The template is made" in staff.send(url, confirmed)
    assert len(acme.api.all("/recurring-templates")) == 1
    assert "Monthly from 2027-04-01 Twin Acme" in staff.read("/admin/lifecycle/recurringtemplate/")


def test_a_template_past_its_last_date_is_completed(world, acme, staff):
    schedule = {"frequency": "WEEKLY", "startDate": "2027-03-12", "count": 1}
    template = ok(acme.api.post("/recurring-templates", {"payments": [acme.instruction()], "schedule": schedule}))
    assert "Weekly from" in staff.read(TEMPLATES, status="ACTIVE")
    world.advance(days=3)
    occurrences.find_due()
    world.tick()

    shown = staff.read(f"{TEMPLATES}{template['id']}/")
    assert ("Completed" in shown, "Active" in shown, "Pause" in shown) == (True, False, False)
    assert "Weekly from" in staff.read(TEMPLATES, status="COMPLETED")
    assert "Weekly from" not in staff.read(TEMPLATES, status="ACTIVE")
