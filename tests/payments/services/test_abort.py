import itertools

import pytest

from tests.support.driver import ok, refusal


def bring_to(state, world, acme, source):
    terms = {"source": source, "payDate": "2027-04-01" if "scheduled" in state else None}
    if state == "failed":
        terms["vendor"] = acme.vendor("900000002")
    held = "approv" in state or state == "rejected"
    batch = acme.batch(acme.instruction(600_00 if held else 1_00, **terms), submit=state != "draft")
    if "approved" in state or state == "rejected":
        ok(acme.approver.post(f"/batches/{batch['id']}/{'reject' if state == 'rejected' else 'approve'}"))
    if state == "in flight":
        world.drain()
    elif state in ("settled", "failed", "retry"):
        world.run()
    return batch


STOPPED = ("ABORTED", "REQUESTED", None)
STATES = {
    "draft": STOPPED,
    "pending": STOPPED,
    "approved": STOPPED,
    "scheduled": STOPPED,
    "approved and scheduled": STOPPED,
    "awaiting approval": STOPPED,
    "in flight": ("IN_FLIGHT", None, "IN_FLIGHT"),
    "settled": ("SETTLED", None, "ALREADY_FINISHED"),
    "failed": ("FAILED", None, "ALREADY_FINISHED"),
    "rejected": ("ABORTED", "REJECTED", None),
}


@pytest.mark.parametrize(("funding", "state"), [*itertools.product(("bank", "card"), STATES), ("bank", "retry")])
def test_an_abort_through_the_api_in_every_reachable_state(world, funding, state):
    acme = world.new_company(approvalThresholdCents=500_00)
    source = acme.card() if funding == "card" else acme.bank_account("900000001" if state == "retry" else "12340000")
    batch = bring_to(state, world, acme, source)
    expected = STATES.get(state, STOPPED)
    if (funding, state) == ("card", "awaiting approval"):
        expected = ("PENDING", None, "CARD_AWAITS_APPROVAL")
    sent = len(world.providers.transfers())

    for _ in range(2):
        answer = ok(acme.api.post(f"/batches/{batch['id']}/abort"))
        [payment] = answer["payments"]
        left = [refusal["reason"] for refusal in answer["notAborted"]]
        assert (payment["status"], payment["abortReason"], *(left or [None])) == expected

    world.run()
    world.tick(days=30)
    assert len(world.providers.transfers()) == sent or state == "in flight"


def test_named_payments_are_aborted_and_the_rest_go_on(world, acme):
    batch = acme.batch(acme.instruction(), acme.instruction())

    ok(acme.api.post(f"/batches/{batch['id']}/abort", {"paymentIds": [batch["payments"][0]["id"]]}))
    world.run()

    assert (acme.statuses(batch), acme.read(batch)["status"]) == (["ABORTED", "SETTLED"], "PARTIALLY_SETTLED")


def test_an_aborted_draft_cannot_be_submitted(acme):
    draft = acme.batch(acme.instruction(), submit=False)
    assert ok(acme.api.post(f"/batches/{draft['id']}/abort"))["status"] == "ABORTED"

    assert refusal(acme.api.post(f"/batches/{draft['id']}/submit")) == (409, "BATCH_ABORTED")
