from playwright.sync_api import expect

from core.models import AuditEntry
from payments.models import Vendor
from tests.console.browsing import confirm
from tests.console.client import page_of
from tests.support.driver import ROUTING_NUMBER


def test_editing_a_vendors_account_holds_its_payments_and_never_shows_the_number(acme, operator):
    vendor = acme.vendor()
    payment = acme.pay(vendor=vendor, payDate="2027-04-01")
    url = f"/admin/payments/vendor/{vendor}/do/change_vendor/"
    form = operator.open_form(url) | {"routing_number": ROUTING_NUMBER, "account_number": "4455667788"}

    refused = operator.post(url, form | {"routing_number": "021000022"}).content.decode()
    saved = operator.post(url, form, follow=True).content.decode()

    assert "fails its check digit" in refused
    assert "ending 7788" in saved
    assert "4455667788" not in refused + saved + str(list(AuditEntry.objects.values()))
    assert Vendor.objects.get(pk=vendor).address["city"] == "Springfield"
    assert acme.read(payment)["holdReasons"] == ["BANK_DETAILS_CHANGED"]
    assert "Whoever edited a vendor's account cannot approve" in operator.read(page_of(payment))


def test_a_vendor_is_said_to_be_changed_only_if_it_is(world, acme, staff, console):
    vendor = acme.vendor("55501111")
    page = f"/admin/payments/vendor/{vendor}/"
    assert "nothing was changed" in staff.do(page, "change_vendor")

    console.goto(f"{page}do/change_vendor/")
    console.get_by_label("Account number").fill("77702222")
    console.get_by_label("Why?").fill("New bank")
    for _ in range(2):
        with console.expect_navigation():
            console.get_by_role("button", name="Confirm").click()
        expect(console.get_by_text("The vendor is changed")).to_have_count(0)
    console.get_by_label("Routing number").fill("021000021")
    confirm(console, "The vendor is changed")

    assert Vendor.objects.get(pk=vendor).last4 == "2222"
