"""Bills that were paid under format 1 are still matched."""

from unittest import mock

import pytest

from lifecycle.models import Occurrence, RecurringTemplate
from maintenance.from_format_1 import bill_claims, migration
from payments.store.bill_claims import BillClaimItem
from payments.store.payments import load_payments
from tests.payments.services.test_bill_runs import upload
from tests.support.driver import Api, ok


class Killed(BaseException):
    pass


def migrate_killed_at_each_page():
    """Each page is killed once, after its claims are written and before its payments are."""
    claim_again = bill_claims.claim_again
    seen = []

    def claim_and_die(payments):
        claim_again(payments)
        if payments and (ids := [payment.id for payment in payments]) not in seen:
            seen.append(ids)
            raise Killed

    with mock.patch.object(bill_claims, "claim_again", claim_and_die), mock.patch.object(migration, "_PAGE_SIZE", 40):
        for _ in range(100):
            try:
                list(migration.migrate())
                break
            except Killed:
                continue
    assert seen


@pytest.mark.parametrize("migrate", [lambda: list(migration.migrate()), migrate_killed_at_each_page])
def test_a_bill_is_matched_in_another_spelling_and_amount_while_its_payment_lives(world, unmigrated, migrate):
    migrate()

    api = Api(unmigrated["key"])
    billed = [payment for payment in load_payments(unmigrated["endings"]) if payment.bills and payment.is_screened]
    live = [payment for payment in billed if payment.status not in ("FAILED", "ABORTED")]
    assert live
    for payment in live:
        bill = {"number": f"0-{payment.bills[0].number}.", "amountCents": payment.bills[0].amount_cents + 1}
        terms = {"vendorId": payment.vendor_id, "fundingSourceId": payment.funding_source_id, "deliveryMethod": "ACH"}
        again = terms | {"amountCents": bill["amountCents"], "bills": [bill]}
        [preview] = ok(api.post("/batches", {"payments": [again]}, params={"dryRun": "true"}))["payments"]
        assert preview["duplicates"][0]["matchPaymentId"] in {
            other.id for other in live if other.bills[0].number == payment.bills[0].number
        }
    claims = [item.to_record() for item in world.dynamodb.items() if isinstance(item, BillClaimItem)]
    assert {payment_id for claim in claims for payment_id in claim.payment_ids} == {payment.id for payment in live}
    assert all(len(set(claim.payment_ids)) == len(claim.payment_ids) for claim in claims)


def test_a_row_without_a_number_is_claimed_unless_its_payment_came_by_json(world, acme):
    vendor = acme.vendor(externalId="V-1")
    made = [acme.pay(vendor=vendor, bills={"": 40_00}), acme.pay(vendor=vendor, bills={"": 50_00}, externalId="x")]
    world.run()
    payments = load_payments(payment["id"] for payment in made)
    bill_claims.note_origins(payments)
    assert [payment.is_from_bill_run for payment in payments] == [True, False]

    bill_claims.claim_again(payments)

    with mock.patch("payments.store.bill_claims.load_payments", return_value=payments):
        [preview] = ok(upload(acme, "Vendor,Amount\nV-1,50.00\nV-1,40.00\n", dryRun="true"))["payments"]
    assert [(row["index"], row["matchPaymentId"]) for row in preview["duplicates"]] == [(1, made[0]["id"])]


def test_a_template_is_noted_on_the_payments_of_its_dates(unmigrated):
    dated, *others = unmigrated["endings"]
    template = RecurringTemplate.objects.get()
    batch_id = f"bat{dated[3:-5]}"
    Occurrence.objects.create(
        template=template, number=99, nominal_date="2027-01-01", outcome="MADE", batch_id=batch_id
    )

    list(migration.migrate())

    noted = {payment.batch_id: payment.template_id for payment in load_payments([dated, *others])}
    assert noted[batch_id] == template.id
    assert None in noted.values()
