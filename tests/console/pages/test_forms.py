"""Forms speak plainly, and keep what was typed."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from company_forms.pickers import source_choices
from tests.console.addresses import CHANNELS, USERS, company_page
from tests.console.browsing import confirm, fill
from tests.console.client import errors_of, text_of
from tests.rails.file_bank import SETTINGS
from tests.support.driver import ROUTING_NUMBER, ok

ACCOUNT = {"routing_number": ROUTING_NUMBER, "account_number": "4455667788"}
FILE_CHANNEL = {"name": "files", "adapter": "nacha", **SETTINGS, "cut_offs": "16:30"}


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


def test_no_two_sources_look_alike(acme):
    for number in ("1234", "5678"):
        account = {"routingNumber": ROUTING_NUMBER, "accountNumber": f"1111{number}"}
        ok(acme.api.post("/funding-sources", {"method": "BANK_ACCOUNT", "name": "Operating", "bankAccount": account}))
    acme.card(), acme.card()

    labels = [label for _, label in source_choices(acme.id)]

    assert len(set(labels)) == 5 and "Operating ending 1234" in labels and "fs_" not in str(labels)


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
