from payments.models import FundingSource
from tests.console.addresses import company_page
from tests.support.driver import ROUTING_NUMBER, ok
from tests.support.verifying import add_account, amounts_sent, let_deposits_run, status_of


def source_page(source):
    return f"/admin/payments/fundingsource/{source}/"


def test_vendors_and_funding_sources_are_added_and_disabled(acme, staff):
    account = {"routing_number": ROUTING_NUMBER, "account_number": "4455667788"}
    assert "The vendor is added" in staff.do(company_page(acme), "add_vendor", name="Paper Co", **account)
    card = {"kind": "CREDIT_CARD", "name": "Visa", "card_token": "4242424242424242"}
    assert "Send the processor's token" in staff.do(company_page(acme), "add_funding_source", **card)
    staff.do(company_page(acme), "add_funding_source", name="Payroll", **account)

    source = FundingSource.objects.get(name="Payroll")
    staff.do(f"/admin/payments/fundingsource/{source.id}/", "disable_funding_source")
    assert ok(acme.api.get(f"/funding-sources/{source.id}"))["disabled"]


def test_staff_add_an_account_and_enter_the_deposits_that_its_holder_saw(world, acme, staff):
    account = {"routing_number": ROUTING_NUMBER, "account_number": "93004455", "holder_type": "INDIVIDUAL"}
    staff.do(f"/admin/companies/company/{acme.id}/", "add_funding_source", name="Owner", **account)
    source = FundingSource.objects.get(name="Owner", holder_type="INDIVIDUAL").id
    assert "Not sent" in staff.read(source_page(source))
    let_deposits_run(world)
    first, second, _ = amounts_sent(world)
    consent = {"holder": "Dana Whit", "accepted_on": "2027-03-01"}

    def enter(**values):
        return staff.do(source_page(source), "enter_deposit_amounts", **values)

    assert "holder's consent" in enter(first=first, second=second)
    assert "Tries left: 2" in enter(first=7, second=7, **consent)
    assert "Tries left: 1" in enter(first=8, second=8, **consent)
    shown = enter(first=second, second=first, **consent)

    assert "The account is verified" in shown and "Dana Whit" in shown
    assert status_of(acme, source) == "VERIFIED"


def test_only_an_administrator_verifies_by_other_evidence(acme, staff, operator):
    source = add_account(acme)

    assert operator.get(f"{source_page(source)}do/verify_funding_source/").status_code == 403
    assert "Bank letter 12" in staff.do(source_page(source), "verify_funding_source", reference="Bank letter 12")
    assert status_of(acme, source) == "VERIFIED"
