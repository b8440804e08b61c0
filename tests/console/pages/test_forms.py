"""Forms that speak plainly and keep what was typed, and pages that say what they are about."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from company_forms.pickers import source_choices
from console.kit import paging
from console.pages import channel_form
from core import cases
from core.models import AuditEntry
from lifecycle import sweep
from rails import config
from rails.files import receiving, transmission
from rails.models import Channel, FileEntry, ReceivedFile
from tests.console.browsing import confirm
from tests.console.client import page_of, text_of
from tests.rails.file_bank import SETTINGS, add_file_channel, answer_records
from tests.support.browser import PHONE, scrolls_sideways
from tests.support.driver import ROUTING_NUMBER, ok

CHANNELS = "/admin/rails/channel/"
USERS = "/admin/auth/user/"
AUDIT = "/admin/core/auditentry/"
ACCOUNT = {"routing_number": ROUTING_NUMBER, "account_number": "4455667788"}
FILE_CHANNEL = {"name": "files", "adapter": "nacha", **SETTINGS, "cut_offs": "16:30"}


def company_page(company):
    return f"/admin/companies/company/{company.id}/"


def errors_of(staff, page, action, /, **typed):
    url = f"{page}do/{action}/"
    form = staff.post(url, staff.open_form(url) | typed).context["forms"][0]
    return {name: " ".join(messages) for name, messages in form.errors.items()}


def fill(page, typed):
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)


def test_a_fault_stands_at_its_field_and_a_typed_account_is_kept_unseen(acme, console):
    console.goto(f"{company_page(acme)}do/add_vendor/")
    address = {"Street": "1 Main St", "City": "Salem", "State": "Oregon", "ZIP code": "97301"}
    fill(console, {"Name": "Paper Co", "Routing number": ROUTING_NUMBER, "Account number": "4455667788"} | address)
    confirm(console, "Give the state's two letters, such as IL.")

    assert "4455667788" not in console.content()
    fill(console, {"State": "OR"})
    confirm(console, "The vendor is added")
    assert acme.api.all("/vendors")[0]["bankAccount"]["last4"] == "7788"


def test_refusals_are_in_plain_words(acme, staff):
    page = company_page(acme)
    acme.vendor(externalId="V-1")
    required = "This field is required."

    assert errors_of(staff, page, "add_vendor", name="x" * 201, postalCode="1", routing_number=ROUTING_NUMBER) == {
        "name": "Use at most 200 characters.",
        "postalCode": "Give five digits, or ZIP+4 such as 62701-1234.",
        **dict.fromkeys(["line1", "city", "state", "account_number"], required),
    }
    assert "has this external id" in staff.do(page, "add_vendor", name="Twin", external_id="V-1")
    assert errors_of(staff, page, "add_funding_source", name="Main") == dict.fromkeys(ACCOUNT, required)
    assert errors_of(staff, page, "add_funding_source", name="Visa", kind="CREDIT_CARD") == {"card_token": required}
    assert errors_of(staff, "/admin/console/money/", "record_reserve", channel="bank", amount=1, reference="a\tb") == {
        "reference": "Use one line of plain text, with no tabs."
    }
    faulty = {"rails": ["RTP"], "bank_name": "Société", "cut_offs": "4pm", "company_id": ""}
    assert errors_of(staff, CHANNELS, "add_channel", **FILE_CHANNEL | faulty) == {
        "rails": "This adapter carries only ACH credit, ACH debit.",
        "bank_name": "Use at most 23 characters, with no accents.",
        "cut_offs": "Write each time like 16:30.",
        "company_id": required,
    }


def test_a_preview_outlives_a_fault_in_its_confirmation(acme, operator):
    acme.vendor(name="Paper Co")
    url = f"{company_page(acme)}do/upload_bill_run/"
    file = SimpleUploadedFile("bills.csv", b"Vendor,Bill number,Amount\nPaper Co,1,90.00\n")
    no_source = operator.post(url, {"file": file, "delivery_method": "ACH"})
    preview = operator.post(url, operator.form_on(no_source) | {"funding_source_id": acme.bank})

    refused = operator.post(url, operator.form_on(preview) | {"reason": " "})

    assert "To pay $90.00" in text_of(refused) and "This field is required" in text_of(refused)
    assert "The bill run is accepted" in operator.send(url, operator.form_on(refused))


def test_a_channel_is_added_by_its_adapters_own_fields(console):
    console.goto(f"{CHANNELS}do/add_channel/")
    console.get_by_label("Adapter").select_option(label="NACHA files")
    expect(console.get_by_label("API key")).to_be_hidden()
    console.get_by_label("ACH debit").check()
    bank = {"Bank's routing number": "091000019", "Bank's name": "First", "Cut-offs": "9:00, 16:30"}
    fill(console, {"Name": "files", "Company id": "1", "Company name": "Billpay"} | bank)
    confirm(console, "The channel is added")

    assert Channel.objects.get(name="files").settings == {
        "bank_routing_number": "091000019",
        "bank_name": "First",
        "cut_offs": ["09:00", "16:30"],
        "company_id": "1",
        "company_name": "Billpay",
    }


def test_every_setting_of_a_channel_has_a_field_and_sftp_survives_an_edit(staff):
    assert set(channel_form.FIELDS) == set().union(*map(channel_form.fields_of, config.SETTINGS_TYPES))
    directories = {f"{kind}_directory": kind for kind in ("upload", "returns", "staging")}
    sftp = {"host": "127.0.0.1", "port": 2222, "username": "u", "host_key": "ssh-ed25519 AAAA", **directories}
    channel = add_file_channel(sftp, settings={"payer_as_company_name": False})
    before = channel.settings, channel.secret_values()
    page = f"{CHANNELS}{channel.pk}/"

    assert "Type them again" in staff.do(page, "change_channel", sftp_host="localhost")
    assert "SFTP port 2222" in staff.do(page, "change_channel", priority=5)
    channel.refresh_from_db()
    assert (channel.settings, channel.secret_values()) == before


def test_pausing_names_the_rails_that_have_no_backup(world, console):
    Channel.objects.filter(name="backup_bank").update(rails=["ACH_DEBIT", "ACH_CREDIT", "WIRE"])
    world.advance(3)
    console.goto(f"{CHANNELS}{Channel.objects.get(name='bank').pk}/do/pause_channel/")

    expect(console.get_by_role("note")).to_contain_text("No other channel can take over: RTP, Check.")
    expect(console.get_by_role("row", name="ACH credit")).to_contain_text("backup_bank")


def test_no_two_sources_look_alike(acme):
    for number in ("1234", "5678"):
        account = {"routingNumber": ROUTING_NUMBER, "accountNumber": f"1111{number}"}
        ok(acme.api.post("/funding-sources", {"method": "BANK_ACCOUNT", "name": "Operating", "bankAccount": account}))
    acme.card(), acme.card()

    labels = [label for _, label in source_choices(acme.id)]

    assert len(set(labels)) == 5 and "Operating ending 1234" in labels and "fs_" not in str(labels)


def test_rescheduling_offers_neither_the_declined_card_nor_the_past(world, acme, operator):
    failed = acme.pay(source=acme.card("card_insufficient_funds"))
    world.run()

    assert "(failed last time)" in operator.read(f"{page_of(failed)}do/reschedule_payment/")
    assert errors_of(operator, page_of(failed), "reschedule_payment", pay_date="2026-03-10") == {
        "funding_source_id": "This field is required.",
        "pay_date": "This day has passed. Choose 2027-03-10 or later.",
    }


def test_a_reissue_pays_only_the_account_that_it_showed(world, acme, console):
    failed = acme.pay(vendor=acme.vendor("900000003"))
    world.run()
    acme.edit_account(failed["vendorId"], "44556677")
    destination = console.get_by_role("region", name="The new payment goes to")

    console.goto(f"{page_of(failed)}do/reissue_payment/")
    expect(destination).to_contain_text(re.compile("ending 6677.*Before, one ending 0003"))
    acme.edit_account(failed["vendorId"], "44558899")
    confirm(console, "This changed after you opened the page")

    expect(destination).to_contain_text("ending 8899")
    expect(console.get_by_label("Why?")).to_have_value("Agreed by phone")


def test_an_account_or_a_name_is_not_taken_twice_and_a_password_is_not_the_name(acme, staff, operator):
    page = company_page(acme)
    staff.do(page, "add_funding_source", name="Payroll", **ACCOUNT)
    assert "already, as “Payroll ending 7788”" in staff.do(page, "add_funding_source", name="Again", **ACCOUNT)

    assert "username" in errors_of(staff, USERS, "add_user", username="Otto", password="a sound long password")
    assert "name" in errors_of(staff, "/admin/auth/group/", "add_group", name="Operator")
    with pytest.raises(CommandError, match="already taken"):
        call_command("createsuperuser", interactive=False, username="OTTO", email="")
    name = "marianne.fischer"
    assert "too similar" in errors_of(staff, USERS, "add_user", username=name, password=name)["password"]
    operator.user.username = name
    operator.user.save()
    assert "too similar" in errors_of(staff, f"{USERS}{operator.user.pk}/", "set_password", password=name)["password"]


def test_files_list_their_payments_and_a_stale_one_warns(world, acme, staff, monkeypatch):
    channel = add_file_channel()
    acme.batch(*(acme.instruction(vendor=acme.vendor(name=name)) for name in ("Paper Co", "Ink Ltd")))
    world.run(1)
    (file,) = transmission.cut_now(channel, actor="test")
    page = f"/admin/rails/achfile/{file.pk}/"
    assert "has passed" not in staff.read(f"{page}do/download_file/")
    world.advance(days=3)

    assert "Its effective date, 2027-03-11, has passed" in staff.do(page, "download_file")
    file.refresh_from_db()
    assert file.state == "READY"

    monkeypatch.setattr(paging, "PAGE_SIZE", 1)
    first, second = staff.read(page), staff.read(page, cursor=1)
    assert ("Paper Co" in first) == ("Ink Ltd" in second) != ("Paper Co" in second)
    transmission.download(file, actor="test")
    transmission.confirm_sent(file, actor="test")
    trace = FileEntry.objects.earliest("pk").trace_number
    returned = answer_records("R01", trace=trace, account="11110000", cents=100_00, is_debit=True, date="270311")
    receiving.upload(returned, actor="test")
    shown = staff.read(f"/admin/rails/receivedfile/{ReceivedFile.objects.get().pk}/")
    assert re.search(rf"R01 {trace} (Paper Co|Ink Ltd) Acme \$100.00", shown)


def test_a_sweep_lists_its_payments(world, acme, staff):
    acme.batch(acme.instruction(12_00), submit=False)
    world.advance(days=4)
    run = sweep.run(actor="test").run
    world.drain()

    assert "Vendor 1 Acme $12.00 Aborted" in staff.read(f"/admin/lifecycle/sweeprun/{run.pk}/")


def test_cases_and_reasons_can_be_read_on_a_phone(acme, console):
    words = "The bank has not said what became of this, and someone must ask. " * 3
    cases.open_case(kind="transfer_stuck", subject=acme.pay()["id"], summary=words, company_id=acme.id)
    AuditEntry.objects.create(actor="staff:ada", action="case.closed", subject="case 1", reason=words)
    is_whole = """text => {
        const box = text.getBoundingClientRect(), cell = text.closest("td").getBoundingClientRect();
        return box.right <= innerWidth && box.top >= cell.top && box.bottom <= cell.bottom;
    }"""
    console.set_viewport_size(PHONE)

    for url, shown in (("/admin/core/case/", "Vendor 1, $100.00"), (AUDIT, "case.closed")):
        console.goto(url)
        expect(console.get_by_text(shown)).to_be_visible()
        assert console.get_by_text(words).evaluate(is_whole) and not scrolls_sideways(console)


def test_the_audit_trail_is_filtered_by_date(world, staff):
    for day in (10, 11, 12):
        AuditEntry.objects.create(actor="test", action=f"day.{day}", subject="x", at=world.now.replace(day=day))

    def days(**query):
        return re.findall(r"day\.(\d+)", staff.get(AUDIT, query).content.decode())

    assert days(since="2027-03-11", until="2027-03-11") == ["11"]
    assert days(since="2027-03-11", until="", q="day", export="csv") == ["12", "11"]
    assert days(since="soon") == []
