from datetime import UTC, datetime, timedelta

import pytest

from core.models import Case
from payments.domain import returns
from payments.domain.value_objects import ActionKind
from payments.jobs import carrying_out, status_sync
from payments.models import BlockedAccount
from payments.services import staff_resolutions
from payments.store.payments import get_payment
from rails import catch_up, return_codes
from rails.transfers import Correction, Report, State
from tests.support.driver import ok, refusal


def bank_returns(world, payment, kind, code):
    world.providers.return_transfer(world.transfers(payment, kind)[-1]["id"], code)
    world.providers.deliver_webhooks()
    world.run()


def net_for_company(world, payment):
    signs = {"FUNDING": -1, "REFUND": 1, "DELIVERY": 0}
    return sum(
        signs[transfer["kind"]] * transfer["amountCents"]
        for transfer in world.transfers(payment)
        if transfer["status"] == "SETTLED"
    )


def case_kinds(payment):
    return list(Case.objects.filter(subject=payment["id"], closed_at=None).values_list("kind", flat=True))


@pytest.mark.parametrize("account", ["900000001", "900000009"])
def test_a_debit_without_funds_is_presented_three_times_a_day_apart(world, acme, account):
    labels = []
    world.providers.around = lambda name, request, proceed: (
        labels.append(b"RETRY PYMT" in request.body) if request.method == "POST" else None,
        proceed(),
    )[1]
    payment = acme.pay(source=acme.bank_account(account))

    for presentment in (1, 2):
        world.run()
        waiting = acme.read(payment)
        assert (waiting["status"], waiting["attempts"]) == ("RETRY_SCHEDULED", presentment)
        world.redis.flushall()
        world.tick((datetime.fromisoformat(waiting["nextAttemptAt"]) - world.now).total_seconds() - 1)
        assert len(world.transfers(payment)) == presentment
        world.tick(1)
    world.run()
    world.tick(days=3)

    failed = acme.read(payment)
    assert (failed["attempts"], failed["failureDetails"]["type"], failed["canReschedule"]) == (
        3,
        "INSUFFICIENT_FUNDS",
        False,
    )
    assert [(transfer["kind"], transfer["status"]) for transfer in world.transfers(payment)] == [
        ("FUNDING", "RETURNED")
    ] * 3
    assert labels == [False, True, True]
    starts = [datetime.fromisoformat(event["createdAt"]) for event in acme.events("payment.funding_started")]
    assert min(starts[1] - starts[0], starts[2] - starts[1]) >= timedelta(hours=24)


@pytest.mark.parametrize(
    ("code", "presentments", "days", "again"),
    [("R01", 1, 0, True), ("R09", 2, 179, True), ("R01", 3, 2, False), ("R01", 1, 180, False), ("R08", 1, 0, False)],
)
def test_the_decision_on_a_returned_debit(code, presentments, days, again):
    first = datetime(2027, 1, 1, tzinfo=UTC)

    decision = returns.decide_funding_return(
        return_codes.lookup(code), presentments=presentments, first_presented_at=first, now=first + timedelta(days=days)
    )

    assert isinstance(decision, returns.PresentAgain) == again


@pytest.mark.parametrize(
    ("code", "failure", "cases"),
    [("03", "ACCOUNT_UNUSABLE", []), ("29", "UNAUTHORIZED", []), ("97", "UNKNOWN", ["unknown_return_code"])],
)
def test_other_returns_of_a_debit_fail_at_once(world, acme, code, failure, cases):
    payment = acme.pay(source=acme.bank_account(f"9000000{code}"))

    world.run()

    details = acme.read(payment)["failureDetails"]
    assert (details["type"], details["code"], case_kinds(payment)) == (failure, f"R{code}", cases)
    assert len(world.transfers(payment)) == 1


def test_a_late_return_of_the_delivery_changes_the_outcome_once_and_refunds(world, acme):
    batch = acme.batch(acme.instruction(), acme.instruction(vendor=acme.vendor()))
    world.run()
    world.tick(days=2)
    payment = batch["payments"][1]

    bank_returns(world, payment, "DELIVERY", "R02")
    catch_up.read_all_channels()

    assert (acme.read(payment)["status"], net_for_company(world, payment)) == ("FAILED", 0)
    announced = [
        (event["type"], event["data"]["status"]) for event in acme.events() if event["type"].startswith("batch")
    ]
    assert announced == [("batch.completed", "SETTLED"), ("batch.outcome_changed", "PARTIALLY_SETTLED")]
    statement = ok(acme.api.get("/statements?from=2027-03-12&to=2027-03-31"))
    assert [(line["kind"], line["returnCode"]) for line in statement["lines"]] == [("RETURN", "R02"), ("REFUND", None)]


def test_a_debit_that_comes_back_after_delivery_leaves_the_vendor_paid(world, acme):
    payment = acme.pay()
    world.run()

    bank_returns(world, payment, "FUNDING", "R01")
    world.tick(days=2)

    late = acme.read(payment)
    assert (late["status"], late["fundingReturned"], case_kinds(payment)) == ("SETTLED", True, ["funding_returned"])
    assert (len(world.transfers(payment)), len(acme.events("payment.funding_returned"))) == (2, 1)

    bank_returns(world, payment, "DELIVERY", "R02")
    assert world.transfers(payment, "REFUND") == []


@pytest.fixture
def held(world):
    """A company whose debits are held for two banking days, and a payment in that hold since a Wednesday."""
    acme = world.new_company(fundingHoldDays=2)
    payment = acme.pay()
    world.run()
    return acme, payment


def test_collected_money_is_held_for_two_banking_days_and_shows_as_in_transit(world, held):
    acme, payment = held
    world.tick(days=2, hours=1)
    assert (acme.read(payment)["stage"], world.transfers(payment, "DELIVERY")) == ("FUNDING", [])

    world.tick(hours=1)
    world.run()

    assert acme.read(payment)["status"] == "SETTLED"
    days = [ok(acme.api.get(f"/statements?from=2027-03-{day}&to=2027-03-{day}")) for day in (10, 11, 12)]
    assert [(day["openingInTransitCents"], day["inTransitCents"]) for day in days] == [
        (0, 100_00),
        (100_00, 100_00),
        (100_00, 0),
    ]


def test_a_return_during_the_hold_is_found_even_without_its_webhook(world, held):
    acme, payment = held
    world.providers.return_transfer(world.transfers(payment)[0]["id"], "R01")

    world.tick(days=3)

    assert (acme.read(payment)["status"], world.transfers(payment, "DELIVERY")) == ("RETRY_SCHEDULED", [])


def test_a_recall_is_refunded_only_once_the_hold_is_over(world, held):
    acme, payment = held
    path = f"/payments/{payment['id']}/refunds"

    recalled = acme.api.post(path, key="k")
    world.tick(days=1)

    assert (recalled.status_code, recalled.json()["abortReason"], len(world.transfers(payment))) == (201, "RECALLED", 1)
    assert (acme.api.post(path, key="k").status_code, refusal(acme.api.post(path))) == (200, (409, "NOTHING_TO_REFUND"))
    world.tick(days=2)
    world.run()
    assert [transfer["kind"] for transfer in world.transfers(payment)] == ["FUNDING", "REFUND"]
    assert (acme.read(payment)["refundedCents"], net_for_company(world, payment)) == (100_00, 0)


@pytest.mark.parametrize("webhook_arrives", [True, False])
def test_a_recall_and_then_a_returned_debit_is_neither_gain_nor_loss(world, held, webhook_arrives):
    acme, payment = held
    ok(acme.api.post("/orders", {"serviceId": "refund", "paymentId": payment["id"]}))

    world.providers.return_transfer(world.transfers(payment)[0]["id"], "R01")
    if webhook_arrives:
        world.providers.deliver_webhooks()
    for _ in range(3):
        world.tick(days=2)

    assert [(transfer["kind"], transfer["status"]) for transfer in world.transfers(payment)] == [
        ("FUNDING", "RETURNED")
    ]
    assert (acme.read(payment)["status"], acme.read(payment)["refundedCents"], case_kinds(payment)) == (
        "ABORTED",
        0,
        [],
    )


def test_a_debit_that_comes_back_after_its_refund_opens_a_case(world, acme):
    payment = acme.pay(vendor=acme.vendor("900000003"))
    world.run()

    bank_returns(world, payment, "FUNDING", "R01")

    assert (acme.read(payment)["fundingReturned"], case_kinds(payment)) == (True, ["funding_returned"])


def test_a_check_is_stopped_and_refunded_until_it_is_deposited(world, acme):
    card = acme.card()
    stopped, deposited, by_ach = (acme.pay(source=card, method=method) for method in ("CHECK", "CHECK", "ACH"))
    world.drain()

    assert ok(acme.api.post(f"/payments/{stopped['id']}/refunds"))["status"] == "ABORTED"
    assert refusal(acme.api.post(f"/payments/{by_ach['id']}/refunds")) == (409, "NOTHING_TO_REFUND")
    world.advance(10)
    assert refusal(acme.api.post(f"/payments/{deposited['id']}/refunds")) == (409, "NOTHING_TO_REFUND")
    world.run()

    assert (acme.read(stopped)["refundedCents"], acme.read(deposited)["status"]) == (100_00, "SETTLED")


def test_a_refund_that_comes_back_opens_a_case_and_can_be_sent_again(world, acme):
    payment = acme.pay(vendor=acme.vendor("900000003"))
    world.run()
    bank_returns(world, payment, "REFUND", "R16")
    assert (acme.read(payment)["refundedCents"], case_kinds(payment)) == (0, ["refund_failed"])

    staff_resolutions.refund_again(get_payment(acme.id, payment["id"]), actor="staff:ops", reason="Unfrozen.")
    world.run()

    assert (net_for_company(world, payment), case_kinds(payment)) == (0, [])


def report_on_delivery(company, payment, **fields):
    stored = get_payment(company.id, payment["id"])
    status_sync.record([stored], {stored.key_of(stored.transfers[1]): Report(**fields)})


def test_late_and_repeated_reports_change_nothing_and_a_wrong_amount_is_a_case(world, acme):
    payment = acme.pay()
    world.run()
    before = acme.read(payment)

    for state in (State.PENDING, State.SETTLED, State.PREPARED):
        report_on_delivery(acme, payment, state=state, amount_cents=100_00)
    assert (acme.read(payment), case_kinds(payment)) == (before, [])

    report_on_delivery(acme, payment, state=State.RETURNED, code="R03", amount_cents=99_00)
    assert (acme.read(payment), case_kinds(payment)) == (before, ["conflicting_report"])


def test_a_notification_of_change_corrects_the_vendor_without_a_hold(world, acme):
    vendor = acme.vendor("12340000")
    first = acme.pay(vendor=vendor)
    scheduled = acme.pay(vendor=vendor, payDate="2027-03-11")
    world.run()

    report_on_delivery(acme, first, state=State.SETTLED, correction=Correction(code="C01", account_number="12349999"))
    world.tick(days=1)
    world.run()

    assert ok(acme.api.get(f"/vendors/{vendor}"))["bankAccount"]["last4"] == "9999"
    assert (acme.read(first)["status"], world.transfers(scheduled, "DELIVERY")[0]["accountNumber"]) == (
        "SETTLED",
        "12349999",
    )


def test_a_decision_that_is_not_carried_out_raises_a_case_and_is_tried_again(world, acme, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setitem(carrying_out._DOERS, ActionKind.BLOCK_ACCOUNT, lambda *_: False)
        payment = acme.pay(source=acme.bank_account("900000003"))
        world.run()
        world.tick(minutes=31)
        assert (case_kinds(payment), BlockedAccount.objects.count()) == (["decision_not_carried_out"], 0)

    world.tick(minutes=1)

    assert BlockedAccount.objects.count() == 1
