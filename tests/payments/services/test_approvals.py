from operator import itemgetter

import pytest

from payments.models import Vendor
from payments.services import vendor_announcements
from tests.support.driver import ok, refusal


@pytest.fixture
def acme(world):
    return world.new_company(approvalThresholdCents=500_00)


def approve(company, thing, body=None, api=None, **options):
    return (api or company.approver).post(f"/batches/{thing.get('batchId', thing['id'])}/approve", body, **options)


def test_only_what_is_over_the_threshold_waits(world, acme):
    batch = acme.batch(acme.instruction(500_00), acme.instruction(500_01))
    world.run()

    waiting = acme.read(batch)
    assert (waiting["status"], acme.statuses(batch)) == ("PENDING_APPROVAL", ["SETTLED", "PENDING"])
    held = waiting["payments"][1]
    assert (held["approvalStatus"], held["holdReasons"], held["expiresAt"]) == (
        "PENDING_APPROVAL",
        ["OVER_THRESHOLD"],
        None,
    )

    approved = ok(approve(acme, batch))["payments"][1]
    world.run()

    assert (approved["approvalStatus"], approved["holdReasons"]) == ("APPROVED", [])
    assert acme.read(batch)["status"] == "SETTLED"


def test_the_maker_cannot_approve_or_reject_nor_can_a_key_without_the_role(acme):
    batch = acme.batch(acme.instruction(600_00))

    for action in ("approve", "reject"):
        assert refusal(acme.api.post(f"/batches/{batch['id']}/{action}")) == (403, "SELF_APPROVAL")
        assert refusal(acme.new_key(["submit"]).post(f"/batches/{batch['id']}/{action}")) == (403, "FORBIDDEN")
    assert acme.read(batch)["status"] == "PENDING_APPROVAL"


def test_payments_are_approved_and_rejected_one_by_one(world, acme):
    batch = acme.batch(*[acme.instruction(600_00)] * 3)
    first, second, _ = (payment["id"] for payment in batch["payments"])

    ok(approve(acme, batch, {"paymentIds": [first]}))
    rejected = ok(acme.approver.post(f"/batches/{batch['id']}/reject", {"paymentIds": [second]}))["payments"][1]
    world.run()

    assert (rejected["approvalStatus"], rejected["abortReason"]) == ("REJECTED", "REJECTED")
    assert acme.statuses(batch) == ["SETTLED", "ABORTED", "PENDING"]
    assert refusal(approve(acme, batch, {"paymentIds": [acme.pay()["id"]]})) == (400, "UNKNOWN_REFERENCE")


def test_an_approval_covers_only_what_was_seen(world, acme):
    vendor = acme.vendor()
    created = acme.post_batch(acme.instruction(600_00, vendor=vendor), acme.instruction())
    batch = created.json()
    seen = created.headers["ETag"]
    acme.edit_account(vendor, "77770000")

    assert refusal(approve(acme, batch, headers={"If-Match": seen})) == (412, "PRECONDITION_FAILED")

    seen = acme.approver.get(f"/batches/{batch['id']}").headers["ETag"]
    world.run()  # The other payment settles, which is nothing to the approver.
    assert approve(acme, batch, headers={"If-Match": seen}).status_code == 200


def test_the_etag_of_a_new_batch_serves_to_approve_it(acme):
    created = acme.post_batch(*[acme.instruction(600_00)] * 250)

    assert ok(approve(acme, created.json(), headers={"If-Match": created.headers["ETag"]}))["status"] == "PROCESSING"


def test_card_with_rtp_is_caught_at_approval_and_nothing_changes(world, acme):
    acme.set_flag("reject_cc_rtp", False)
    batch = acme.batch(acme.instruction(600_00), acme.instruction(600_00, source=acme.card(), method="RTP"))
    world.run()
    before = world.dynamodb.raw_items()
    acme.set_flag("reject_cc_rtp", True)

    response = approve(acme, batch)

    assert refusal(response) == (400, "CC_RTP_UNSUPPORTED")
    assert response.json()["errors"][0]["pointer"] == "/payments/1/deliveryMethod"
    assert world.dynamodb.raw_items() == before


def test_an_approved_payment_still_waits_for_its_date(acme):
    payment = acme.pay(600_00, payDate="2027-04-01")

    assert ok(approve(acme, payment))["payments"][0]["status"] == "SCHEDULED"


def test_approvers_are_asked_once_and_reminded_daily_until_they_answer(world, acme):
    batch = acme.batch(*[acme.instruction(600_00)] * 3)
    world.run()
    for _ in range(2):
        world.tick(hours=24)
    ok(approve(acme, batch))
    world.tick(hours=24)

    asked = [event["type"] for event in acme.events() if "approval" in event["type"]]
    assert asked == ["batch.approval_requested", "batch.approval_reminder", "batch.approval_reminder"]


def test_a_bill_repeated_in_a_payment_or_a_batch_is_held_and_named(acme):
    batch = acme.batch(
        acme.instruction(bills=[("A", 5_00), ("B", 5_00), ("a", 5_00)]),
        acme.instruction(bills={"C": 1_00, "0B": 5_00}),
        acme.instruction(bills={"B": 6_00}),
        acme.instruction(bills={"B": 5_00}, vendor=acme.vendor()),
    )

    first = batch["payments"][0]["id"]
    named = itemgetter("index", "number", "amountCents", "matchPaymentId", "matchIndex")
    assert [list(map(named, payment["duplicates"])) for payment in batch["payments"]] == [
        [(2, "a", 5_00, first, 0)],
        [(1, "0B", 5_00, first, 1)],
        [],
        [],
    ]


def test_of_two_uploads_at_once_only_one_pays(world, acme):
    batches = [acme.batch(acme.instruction(bills={"A": 5_00})) for _ in range(2)]

    world.run()

    assert sorted(acme.read(batch)["status"] for batch in batches) == ["PENDING_APPROVAL", "SETTLED"]
    assert len(world.providers.transfers()) == 2


def test_a_dry_run_shows_the_duplicate_and_claims_nothing(world, acme):
    paid = acme.pay(bills={"A": 5_00})
    world.run()
    body = {"payments": [acme.instruction(bills={"A": 5_00}), acme.instruction(bills={"B": 5_00})]}

    preview = ok(acme.api.post("/batches?dryRun=true", body))

    assert (preview["status"], preview["payments"][0]["duplicates"][0]["matchPaymentId"]) == (
        "PENDING_APPROVAL",
        paid["id"],
    )
    later = acme.pay(bills={"B": 5_00})
    world.run()
    assert acme.read(later)["status"] == "SETTLED"


def test_a_failed_or_aborted_payment_lets_go_of_its_bills_and_a_scheduled_one_does_not(world, acme):
    acme.pay(bills={"failed": 5_00}, source=acme.card("card_risk"))
    aborted = acme.pay(bills={"aborted": 5_00}, payDate="2027-04-01")
    acme.pay(bills={"scheduled": 5_00}, payDate="2027-04-01")
    world.run()
    ok(acme.api.post(f"/batches/{aborted['batchId']}/abort"))

    batch = acme.batch(*(acme.instruction(bills={number: 5_00}) for number in ("failed", "aborted", "scheduled")))
    world.run()

    assert acme.statuses(batch) == ["SETTLED", "SETTLED", "PENDING"]


def test_an_approved_duplicate_keeps_the_bill_when_the_original_is_aborted(world, acme):
    original = acme.pay(bills={"A": 5_00}, payDate="2027-04-01")
    world.run(1)
    second = acme.pay(bills={"A": 5_00})
    world.run(1)
    ok(approve(acme, second))
    ok(acme.api.post(f"/batches/{original['batchId']}/abort"))

    third = acme.pay(bills={"A": 5_00})
    world.run()

    assert acme.read(third)["duplicates"][0]["matchPaymentId"] == second["id"]


def test_leaving_out_bills_pays_the_rest_or_nothing(world, acme):
    batch = acme.batch(
        acme.instruction(bills=[("A", 5_00), ("A", 5_00), ("credit", -6_00)]),
        acme.instruction(bills={"A": 5_00}),
        acme.instruction(bills={"A": 5_00, "B": 2_00}),
    )

    def leaving_out(*places):
        bills = [{"paymentId": batch["payments"][payment]["id"], "index": index} for payment, index in places]
        return approve(acme, batch, {"excludeBills": bills})

    assert refusal(leaving_out((0, 1))) == refusal(leaving_out((1, 7))) == (400, "INVALID_REQUEST")
    ok(leaving_out((1, 0), (2, 0)))
    world.run()

    assert [(payment["status"], payment["amountCents"]) for payment in acme.read(batch)["payments"]] == [
        ("SETTLED", 4_00),
        ("ABORTED", 5_00),
        ("SETTLED", 2_00),
    ]
    assert acme.read(batch)["cents"] == {"SETTLED": 6_00, "ABORTED": 5_00}


def test_an_edited_account_holds_unsent_payments_until_someone_else_approves(world, acme):
    vendor = acme.vendor("11112222")
    editor = acme.new_key()
    sent = acme.pay(vendor=vendor)
    world.run()
    scheduled = acme.pay(vendor=vendor, payDate="2027-03-11")
    packed = acme.pay(vendor=vendor)
    by_check = acme.pay(vendor=vendor, method="CHECK")

    acme.edit_account(vendor, "99998888", editor)
    later = acme.pay(vendor=vendor)

    for payment in (scheduled, packed, later):
        assert (acme.read(payment)["holdReasons"], acme.read(payment)["accountLast4"]) == (
            ["BANK_DETAILS_CHANGED"],
            "8888",
        )
    assert refusal(approve(acme, packed, api=editor)) == (403, "SELF_APPROVAL")
    ok(approve(acme, packed))
    afterwards = acme.pay(vendor=vendor)
    world.run()

    paid_to = [world.transfers(payment, "DELIVERY")[0]["accountNumber"] for payment in (sent, packed, afterwards)]
    assert paid_to == ["11112222", "99998888", "99998888"]
    assert (acme.read(by_check)["status"], acme.read(later)["status"]) == ("SETTLED", "PENDING")
    assert [event["data"]["last4"] for event in acme.events("vendor.account_changed")] == ["8888"]


def test_a_draft_made_before_an_edit_is_held_when_submitted(acme):
    vendor = acme.vendor()
    draft = acme.batch(acme.instruction(vendor=vendor), submit=False)
    acme.edit_account(vendor, "99998888")

    assert ok(acme.api.post(f"/batches/{draft['id']}/submit"))["payments"][0]["holdReasons"] == ["BANK_DETAILS_CHANGED"]


def test_an_edit_whose_request_died_is_still_caught_and_announced_once(world, acme, monkeypatch):
    vendor = acme.vendor()
    payment = acme.pay(vendor=vendor, payDate="2027-03-11")
    world.run()
    with monkeypatch.context() as patched:
        patched.setattr(vendor_announcements, "announce_edits", lambda _: None)
        acme.edit_account(vendor, "99998888")

    world.tick(days=1)
    assert (acme.read(payment)["holdReasons"], world.transfers(payment)) == (["BANK_DETAILS_CHANGED"], [])

    for _ in range(2):
        Vendor.objects.update(change_unannounced=True)
        vendor_announcements.announce_waiting_edits()
    assert len(acme.events("vendor.account_changed")) == 1
