from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from companies.models import Company
from company_forms.bill_runs import BillRunForm
from company_forms.vendor_lists import VendorListForm
from payments.imports import bill_layout, vendor_layout
from tests.console.addresses import company_page
from tests.console.browsing import confirm, preview
from tests.console.client import hidden_fields, page_of, text_of
from tests.support.browser import upload
from tests.support.driver import ROUTING_NUMBER, ok

BILLS = b"Vendor,Invoice,Amount,Withheld,Status\nPaper Co,1,100.00,10.00,Open\nPaper Co,2,7.00,,Void\n"


def upload_url(company):
    return f"/admin/companies/company/{company.id}/do/upload_bill_run/"


def upload_bills(staff, company, content):
    terms = {"funding_source_id": company.bank, "delivery_method": "ACH"}
    return staff.post(upload_url(company), terms | {"file": SimpleUploadedFile("bills.csv", content)})


def send_with(staff, company, page, choice):
    header = choice.partition(":")[0]
    menus = page.context["forms"][0].column_menus
    form = {"funding_source_id": company.bank, "delivery_method": "ACH", "reason": "Weekly run"} | hidden_fields(page)
    columns = [choice if menu.header == header else menu.selected for menu in menus]
    return staff.post(upload_url(company), form | {"columns": columns}, follow=True)


def test_a_column_is_corrected_previewed_again_and_remembered(acme, operator):
    acme.vendor(name="Paper Co", externalId="V-7")
    refused = upload_bills(operator, acme, BILLS)
    assert text_of(refused).count("Row 1, Withheld: This column has figures") == 1
    assert 'Withheld set to "Ignored"' in text_of(refused) and "The file that you sent is kept" in text_of(refused)

    ignored = send_with(operator, acme, refused, "Withheld:ignore")
    assert "To pay $100.00" in text_of(ignored)
    deducted = send_with(operator, acme, ignored, "Withheld:deduction")
    for shown in ("To pay $90.00", "V-7 Paper Co", "Withheld Taken off the amount", '3 Its "Status" is Void.'):
        assert shown in text_of(deducted)
    assert acme.api.all("/batches") == []

    assert "The bill run is accepted" in text_of(send_with(operator, acme, deducted, "Withheld:deduction"))
    assert [batch["totalCents"] for batch in acme.api.all("/batches")] == [90_00]
    assert "To pay $90.00" in text_of(upload_bills(operator, acme, BILLS))


def test_the_preview_shows_every_payment_and_those_that_a_limit_will_decline(acme, console):
    acme.vendor(name="Paper Co")
    Company.objects.filter(pk=acme.id).update(payment_limit_cents=500_00, daily_limit_cents=600_00)
    later = "".join(f"Paper Co,N{day},1.00,{2030 + day // 12}-{day % 12 + 1}-15\n" for day in range(210))
    bills = (
        "Vendor,Invoice,Amount,Pay Date,Method\nPaper Co,A,501.00,,RTP\nPaper Co,B,400.00,,\nPaper Co,C,300.00,,Check\n"
    )

    console.goto(upload_url(acme))
    upload(console.get_by_label("CSV or Excel file"), (bills + later).encode())
    console.get_by_label("Pay from").select_option(acme.bank)
    preview(console)
    expect(console.get_by_text("1 to 200 of 213").first).to_be_visible()
    first = console.locator("#content").inner_text().split()
    console.get_by_role("button", name="Next").last.click()
    expect(console.get_by_text("201 to 213 of 213").first).to_be_in_viewport()
    second = console.locator("#content").inner_text().split()

    page = " ".join(first)
    assert "Over a limit 2 $801.00" in page
    assert "limit of $500.00 a payment" in page and "daily limit of $600.00" in page
    assert all((first + second).count(f"N{day}") == 1 for day in range(210))
    assert acme.api.all("/batches") == []


def test_every_field_can_be_chosen():
    assert set(BillRunForm.field_labels) == {column.field for column in bill_layout.LAYOUT.columns}


def test_a_vendor_lists_column_is_corrected_in_its_preview(acme, console):
    acme.vendor("11112222", name="Paper Co", externalId="V-1")
    rows = "Vendor ID,Name,Routing,Bank Account,Kontakt\n"
    rows += f"V-1,Paper Co,{ROUTING_NUMBER},33334444,\nV-2,Ink Ltd,,,a@ink.example\n"

    console.goto(f"{company_page(acme)}do/import_vendors/")
    upload(console.get_by_label("CSV or Excel file"), rows.encode())
    preview(console)
    expect(console.get_by_role("row", name="Paper Co")).to_contain_text("ending 2222 → ending 4444")
    console.get_by_text("Correct how a column is read").click()
    console.get_by_label("Kontakt").select_option(label="Email")
    confirm(console, "This changed after the preview, so nothing was done")

    expect(console.get_by_role("row", name="Ink Ltd")).to_contain_text("a@ink.example")
    expect(console.get_by_label("Why?")).to_have_value("Agreed by phone")
    assert "33334444" not in console.content()
    assert len(acme.api.all("/vendors")) == 1
    confirm(console, "1 vendor added and 1 changed")
    added, changed = acme.api.all("/vendors")
    assert (added["email"], changed["accountAwaitsApproval"]) == ("a@ink.example", True)


def test_a_vendor_list_does_not_overwrite_an_edit_made_since_its_preview(acme, staff):
    vendor = acme.vendor(name="Paper Co", externalId="V-1")
    url = f"{company_page(acme)}do/import_vendors/"
    shown = staff.post(url, {"file": SimpleUploadedFile("v.csv", b"Vendor ID,Name\nV-1,Paper Co\nV-2,Ink Ltd\n")})
    ok(acme.api.patch(f"/vendors/{vendor}", json={"name": "Renamed"}))

    again = staff.send(url, staff.form_on(shown))

    assert "This changed after the preview" in again and "Name: Renamed → Paper Co Its checks" in again
    assert [vendor["name"] for vendor in acme.api.all("/vendors")] == ["Renamed"]


def test_every_field_of_a_vendor_list_can_be_chosen():
    assert set(VendorListForm.field_labels) == {column.field for column in vendor_layout.LAYOUT.columns}


def test_a_bill_run_is_previewed_paid_once_and_not_approved_by_its_uploader(world, cautious, operator, staff):
    cautious.vendor(name="Paper Co")
    url = upload_url(cautious)
    preview = upload_bills(operator, cautious, b"Vendor,Bill number,Amount\nPaper Co,1,90.00\nPaper Co,2,-10.00\n")
    assert "To pay $80.00" in text_of(preview)
    assert cautious.api.all("/batches") == []

    form = operator.form_on(preview)
    assert "The bill run is accepted" in operator.send(url, form)
    assert "already sent" in operator.send(url, form)
    world.redis.flushall()
    operator.send(url, form)

    (batch,) = cautious.api.all("/batches")
    assert "You made this batch" in operator.send(f"{page_of(batch)}do/approve_batch/", {})
    assert "are approved" in staff.do(page_of(batch), "approve_batch")


def test_a_faulty_bill_run_names_the_row(acme, operator):
    refused = upload_bills(operator, acme, b"Vendor,Bill number,Amount\nNobody,1,90.00\n")
    assert "Row 2, Vendor: Nobody: No vendor has this id or name." in text_of(refused)


def test_a_bill_run_is_refused_if_a_name_came_to_mean_another_vendor(acme, operator):
    vendor = acme.vendor(name="Paper Co")
    url = upload_url(acme)
    preview = upload_bills(operator, acme, b"Vendor,Bill number,Amount\nPaper Co,1,90.00\n")
    acme.api.patch(f"/vendors/{vendor}", json={"name": "Old Paper Co"})
    acme.vendor(name="Paper Co")

    assert "This changed after" in operator.send(url, operator.form_on(preview))
    assert acme.api.all("/batches") == []
