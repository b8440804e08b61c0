from playwright.sync_api import expect

from core import cases
from payments.store.payments import load_payments
from tests.console.addresses import CASES
from tests.console.browsing import click, search
from tests.console.client import page_of
from tests.support.driver import ok

LATER = {"payDate": "2027-04-01"}


def abort(company, payment):
    ok(company.api.post(f"/batches/{payment['batchId']}/abort"))


def test_search_finds_what_people_type(world, acme, staff, console):
    muller = acme.vendor(name="Müller Straße GmbH")
    obrien = acme.vendor(name="O’Brien & Sons")  # noqa: RUF001
    invoice = acme.pay(vendor=muller, bills={"INV-00123": 1_00})
    order = acme.pay(vendor=obrien, bills={"PO-123": 2_00}, **LATER)
    past = {"vendorName": "Crème d'Or", "amountCents": 1_00, "status": "SETTLED", "externalId": "old"}
    ok(world.operator.post(f"/ops/v1/companies/{acme.id}/history", {"payments": [past]}))
    world.run()
    abort(acme, order)
    cases.open_case(kind="transfer_stuck", subject="x", summary="Ring the bank", company_id=acme.id)
    key = ok(world.operator.get(f"/ops/v1/companies/{acme.id}/api-keys"))["data"][0]["id"]

    def payments_found(query):
        shown = staff.get("/admin/search/", {"q": query}).content.decode()
        return [payment for payment in (invoice, order) if payment["id"] in shown]

    assert [payments_found(query) for query in ("INV-123", "inv 00123", "INV-00123")] == [[invoice]] * 3
    assert (payments_found("00123"), payments_found("1234")) == ([invoice, order], [])
    assert acme.api.all("/payments", billNumber="123") == []
    for query, name in {
        "MULLER": "Müller",
        "strasse müller": "Müller",
        "o'brien": "Brien &",
        "obrien": "Brien &",
    }.items():
        assert name in staff.read("/admin/search/", q=query) and name in staff.read("/admin/payments/vendor/", q=query)
    assert "Crème d'Or" in staff.read("/admin/search/", q="creme d’or")  # noqa: RUF001
    assert "Ring the bank" in staff.read(CASES, q="acme") and "Ring the bank" in staff.read("/admin/search/", q="acme")
    entries = staff.read("/admin/core/auditentry/", q="o'brien")
    assert ("vendor.added" in entries, "payment.aborted" in entries, muller in entries) == (True, True, False)
    for query in ("(", "[a-", "\\", "東京", "ß" * 300, "'", "ǰ İ"):
        assert "Nothing matches" in staff.read("/admin/search/", q=f"{query} zzz")
        staff.read("/admin/core/auditentry/", q=query)

    console.goto("/admin/")
    search(console, key)
    expect(console).to_have_url(f"/admin/companies/apikey/{key}/")
    search(console, "00123")
    click(console, "Müller Straße GmbH")
    expect(console).to_have_url(page_of(invoice))


def test_one_box_finds_a_payment_by_whatever_it_is_known_by(world, acme, operator):
    payment = acme.pay(vendor=acme.vendor(name="Émile & Sons"), bills={"INV-77": 12_34}, externalId="po-9")
    world.run()
    funding = load_payments([payment["id"]])[0].transfers[0]

    for query in (payment["id"], f" {payment['batchId']} ", "inv-77", "po-9", funding.reference, funding.trace_number):
        assert "$12.34" in operator.read("/admin/search/", q=query), query
    assert "Émile & Sons Acme" in operator.read("/admin/search/", q="émile")
    assert "Nothing matches" in operator.read("/admin/search/", q="\x07%" + "é" * 5000)
