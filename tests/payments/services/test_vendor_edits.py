"""An edit or a block reaches every payment that has not yet gone to the vendor."""

import pytest
from django.core import mail

from core.models import AuditEntry
from payments.jobs import last_check, status_sync
from payments.models import BlockedAccount, Vendor
from payments.services import vendor_announcements
from payments.store.payments import load_payments
from rails import gateway
from rails.models import Channel
from rails.transfers import Correction, Report, State
from tests.bookkeeping.books import Books
from tests.payments.jobs.test_returns import bank_returns, net_for_company, report_on_delivery
from tests.support.driver import ADDRESS, ok, refusal

OLD = "11112222"
NEW = "99998888"
ELSEWHERE = ADDRESS | {"line1": "9 Side St"}


@pytest.fixture
def acme(world):
    return world.new_company(fundingHoldDays=2)


@pytest.fixture
def vendor(acme):
    return acme.vendor(OLD, name="Zenith", externalId="V-1")


def decide(company, action, payment, body=None, api=None, **options):
    return (api or company.approver).post(f"/batches/{payment['batchId']}/{action}", body, **options)


def edit(company, vendor, api=None, **fields):
    return ok((api or company.api).patch(f"/vendors/{vendor}", json=fields))


def block(company, vendor):
    fingerprint = Vendor.objects.get(pk=vendor).fingerprint
    return BlockedAccount.objects.create(company_id=company.id, fingerprint=fingerprint, reason="Staff blocked it.")


def let_a_week_pass(world):
    Channel.objects.update(paused=False)
    world.providers.set_fault("bank", "ok")
    for days in (0, 2, 5):
        world.tick(days=days, minutes=2)
        world.run(5)


def paid_to(world, payment):
    return [transfer["accountNumber"] for transfer in world.transfers(payment, "DELIVERY")]


def debit_untaken(world, acme, vendor):
    Channel.objects.update(paused=True)
    return debit_pending(world, acme, vendor)


def debit_in_doubt(world, acme, vendor):
    world.providers.set_fault("bank", "lose_reply")
    return debit_pending(world, acme, vendor)


def debit_pending(world, acme, vendor):
    payment = acme.pay(vendor=vendor)
    world.drain()
    return payment


def funds_held(world, acme, vendor):
    payment = acme.pay(vendor=vendor)
    world.run()
    return payment


def retry_scheduled(world, acme, vendor):
    payment = funds_held(world, acme, vendor)
    bank_returns(world, payment, "FUNDING", "R01")
    return payment


def card_charged_and_channel_paused(world, acme, vendor):
    Channel.objects.exclude(adapter="stripe").update(paused=True)
    payment = acme.pay(vendor=vendor, source=acme.card())
    world.run()
    assert acme.read(payment)["stage"] == "DELIVERY"
    return payment


def card_charged_and_channel_refusing(world, acme, vendor):
    Channel.objects.exclude(adapter="stripe").exclude(name="bank").update(paused=True)
    world.providers.set_fault("bank", "down")
    payment = acme.pay(vendor=vendor, source=acme.card())
    world.run()
    assert acme.read(payment)["stage"] == "DELIVERY"
    return payment


ONCE_FUNDING_BEGAN = pytest.mark.parametrize(
    "reach",
    [
        debit_untaken,
        debit_in_doubt,
        debit_pending,
        funds_held,
        retry_scheduled,
        card_charged_and_channel_paused,
        card_charged_and_channel_refusing,
    ],
)


@ONCE_FUNDING_BEGAN
def test_an_edit_holds_a_payment_and_approval_sends_it_to_the_new_account(world, acme, vendor, reach):
    payment = reach(world, acme, vendor)
    before = acme.read(payment)

    acme.edit_account(vendor, NEW)

    held = acme.read(payment)
    assert (held["status"], held["stage"]) == (before["status"], before["stage"])
    assert (held["approvalStatus"], held["holdReasons"]) == ("PENDING_APPROVAL", ["BANK_DETAILS_CHANGED"])
    assert acme.read({"id": payment["batchId"]})["status"] == "PENDING_APPROVAL"
    let_a_week_pass(world)
    assert (acme.read(payment)["status"], paid_to(world, payment)) == ("IN_FLIGHT", [])

    ok(decide(acme, "approve", payment))
    world.run()

    paid = acme.read(payment)
    assert (paid["status"], paid["holdReasons"], paid["pastHoldReasons"]) == ("SETTLED", [], ["BANK_DETAILS_CHANGED"])
    assert (paid_to(world, payment), net_for_company(world, payment)) == ([NEW], -100_00)
    assert not ok(acme.api.get(f"/vendors/{vendor}"))["accountAwaitsApproval"]


@ONCE_FUNDING_BEGAN
def test_rejecting_leaves_the_company_with_its_money(world, acme, vendor, reach):
    payment = reach(world, acme, vendor)
    acme.edit_account(vendor, NEW)

    ok(decide(acme, "reject", payment))
    let_a_week_pass(world)

    ended = acme.read(payment)
    assert (ended["status"], ended["abortReason"], ended["approvalStatus"]) == ("ABORTED", "REJECTED", "REJECTED")
    assert (ended["pastHoldReasons"], paid_to(world, payment)) == (["BANK_DETAILS_CHANGED"], [])
    assert net_for_company(world, payment) == 0
    assert ended["refundedCents"] == (0 if reach in (debit_untaken, retry_scheduled) else 100_00)


@ONCE_FUNDING_BEGAN
def test_a_blocked_account_is_not_paid_and_the_company_keeps_its_money(world, acme, vendor, reach):
    payment = reach(world, acme, vendor)
    blocked = block(acme, vendor)

    let_a_week_pass(world)

    failure = acme.read(payment)["failureDetails"]
    assert (failure["type"], failure["code"]) == ("RISK_DECLINED", "ACCOUNT_BLOCKED")
    assert (paid_to(world, payment), net_for_company(world, payment)) == ([], 0)
    blocked.delete()
    ok(acme.api.post(f"/payments/{payment['id']}/reissue", {}))


def test_approval_does_not_cut_the_funding_hold_short(world, acme, vendor):
    payment = funds_held(world, acme, vendor)
    acme.edit_account(vendor, NEW)

    ok(decide(acme, "approve", payment))
    world.run()
    assert paid_to(world, payment) == []

    let_a_week_pass(world)
    assert paid_to(world, payment) == [NEW]


def test_an_edit_that_held_nothing_is_caught_before_the_delivery(world, acme, vendor, monkeypatch):
    payment = funds_held(world, acme, vendor)
    monkeypatch.setattr(vendor_announcements, "announce_edits", lambda _: None)
    acme.edit_account(vendor, NEW)

    let_a_week_pass(world)

    assert (acme.read(payment)["holdReasons"], paid_to(world, payment)) == (["BANK_DETAILS_CHANGED"], [])


def test_an_edit_between_the_last_check_and_the_attempt_wins(world, acme, vendor, monkeypatch):
    payment = funds_held(world, acme, vendor)
    check = last_check.check

    def check_and_then_edit(company_id, payments, now):
        check(company_id, payments, now)
        if payments[0].has_untaken_delivery:
            acme.edit_account(vendor, NEW)

    monkeypatch.setattr(last_check, "check", check_and_then_edit)
    let_a_week_pass(world)

    assert (acme.read(payment)["holdReasons"], paid_to(world, payment)) == (["BANK_DETAILS_CHANGED"], [])


def test_a_delivery_that_the_bank_may_have_is_past_holding(world, acme, vendor):
    world.providers.set_fault("bank", "lose_reply")
    payment = acme.pay(vendor=vendor, source=acme.card())
    world.drain()

    acme.edit_account(vendor, NEW)
    let_a_week_pass(world)

    assert (acme.read(payment)["approvalStatus"], paid_to(world, payment)) == ("NOT_REQUIRED", [OLD])


def test_a_second_edit_outdates_what_the_approver_saw(world, acme, vendor):
    payment = funds_held(world, acme, vendor)
    acme.edit_account(vendor, "55556666")
    seen = acme.api.get(f"/batches/{payment['batchId']}").headers["ETag"]

    ok(acme.api.post_csv("/vendors", f"Vendor ID,Routing Number,Account Number\nV-1,021000021,{NEW}\n"))

    assert refusal(decide(acme, "approve", payment, headers={"If-Match": seen})) == (412, "PRECONDITION_FAILED")
    seen = acme.api.get(f"/batches/{payment['batchId']}").headers["ETag"]
    ok(decide(acme, "approve", payment, headers={"If-Match": seen}))
    let_a_week_pass(world)
    assert paid_to(world, payment) == [NEW]


def test_the_banks_own_correction_is_followed_without_a_hold(world, acme, vendor):
    earlier = acme.pay(vendor=vendor, source=acme.card())
    payment = funds_held(world, acme, vendor)

    report_on_delivery(acme, earlier, state=State.SETTLED, correction=Correction(code="C01", account_number=NEW))
    let_a_week_pass(world)

    assert (acme.read(payment)["approvalStatus"], paid_to(world, payment)) == ("NOT_REQUIRED", [NEW])


@pytest.mark.parametrize(
    ("code", "status", "approval"), [("R01", "RETRY_SCHEDULED", "PENDING_APPROVAL"), ("R02", "FAILED", "NOT_REQUIRED")]
)
def test_the_debit_can_come_back_while_approval_is_awaited(world, acme, vendor, code, status, approval):
    payment = funds_held(world, acme, vendor)
    acme.edit_account(vendor, NEW)

    bank_returns(world, payment, "FUNDING", code)

    returned = acme.read(payment)
    assert (returned["status"], returned["approvalStatus"]) == (status, approval)
    assert bool(returned["holdReasons"]) == (approval == "PENDING_APPROVAL")
    ok(acme.api.post(f"/batches/{payment['batchId']}/abort"))
    let_a_week_pass(world)
    assert [transfer["status"] for transfer in world.transfers(payment)] == ["RETURNED"]


def test_a_charge_that_was_only_prepared_is_not_confirmed_after_a_rejection(world, acme, vendor, monkeypatch):
    payment = acme.pay(vendor=vendor, source=acme.card())
    send = gateway.send

    def reject_during_the_call(channel, order):
        acme.edit_account(vendor, NEW)
        ok(decide(acme, "reject", payment))
        return send(channel, order)

    monkeypatch.setattr(gateway, "send", reject_during_the_call)
    let_a_week_pass(world)

    assert (acme.read(payment)["transfers"], net_for_company(world, payment)) == ([], 0)


def test_a_debit_declined_after_the_rejection_leaves_it_rejected(world, acme, vendor):
    payment = debit_pending(world, acme, vendor)
    acme.edit_account(vendor, NEW)
    ok(decide(acme, "reject", payment))

    [stored] = load_payments([payment["id"]])
    status_sync.record([stored], {stored.key_of(stored.transfers[0]): Report(state=State.DECLINED)})

    ended = acme.read(payment)
    assert (ended["status"], [transfer["status"] for transfer in ended["transfers"]]) == ("ABORTED", ["DECLINED"])


def test_a_funded_payment_that_awaits_approval_can_only_be_approved_whole_or_refunded(world, acme, vendor):
    payment = acme.pay(vendor=vendor, bills={"A": 1_00, "B": 2_00})
    world.run()
    acme.edit_account(vendor, NEW)

    excluding = decide(acme, "approve", payment, {"excludeBills": [{"paymentId": payment["id"], "index": 0}]})
    assert (refusal(excluding), "amount is fixed" in excluding.text) == ((400, "INVALID_REQUEST"), True)
    assert ok(acme.api.post(f"/batches/{payment['batchId']}/abort"))["notAborted"][0]["reason"] == "IN_FLIGHT"
    ok(acme.api.post(f"/payments/{payment['id']}/refunds"))
    let_a_week_pass(world)

    recalled = acme.read(payment)
    assert (recalled["abortReason"], recalled["holdReasons"], recalled["refundedCents"]) == ("RECALLED", [], 3_00)


def test_a_disabled_source_does_not_stop_the_approval_of_what_it_has_funded(world, acme, vendor):
    payment = funds_held(world, acme, vendor)
    acme.edit_account(vendor, NEW)
    ok(acme.api.post(f"/funding-sources/{acme.bank}/disable"))

    assert ok(decide(acme, "approve", payment))["status"] == "PROCESSING"


def test_a_card_payment_stays_in_the_books_while_it_awaits_approval(world, acme, vendor):
    books = Books(acme)
    payment = card_charged_and_channel_paused(world, acme, vendor)
    acme.edit_account(vendor, NEW)
    let_a_week_pass(world)

    ok(decide(acme, "approve", payment))
    world.run()

    assert [entry["voided"] for entry in books.transactions()] == [False]


@pytest.mark.parametrize("change", [{"name": "Nadir"}, {"address": ELSEWHERE}])
def test_a_new_name_or_address_holds_checks_only(world, acme, vendor, change):
    editor = acme.new_key()
    funded = acme.pay(vendor=vendor, method="CHECK")
    by_ach = acme.pay(vendor=vendor)
    draft = acme.batch(acme.instruction(vendor=vendor, method="CHECK"), submit=False)
    world.run()

    now = edit(acme, vendor, editor, **change)

    ok(acme.api.post(f"/batches/{draft['id']}/submit"))
    later = acme.pay(vendor=vendor, method="CHECK")
    for payment in map(acme.read, (funded, draft["payments"][0], later)):
        assert payment["holdReasons"] == ["PAYEE_CHANGED"]
        assert (payment["vendorName"], payment["checkAddress"]) == (now["name"], now["address"])
    assert (now["payeeAwaitsApproval"], acme.read(by_ach)["holdReasons"]) == (True, [])
    assert [event["data"]["formerName"] for event in acme.events("vendor.payee_changed")] == ["Zenith"]
    (changed,) = AuditEntry.objects.get(action="vendor.payee_changed").details.values()
    assert changed["was"].startswith(("Zenith", "1 Main St"))

    assert refusal(decide(acme, "approve", funded, api=editor)) == (403, "SELF_APPROVAL")
    ok(decide(acme, "approve", funded))
    assert acme.pay(vendor=vendor, method="CHECK")["holdReasons"] == []
    let_a_week_pass(world)
    assert (len(world.transfers(funded, "DELIVERY")), world.transfers(later)) == (1, [])


def test_a_colleagues_later_edit_does_not_let_the_first_editor_approve(acme, vendor):
    first = acme.new_key()
    edit(acme, vendor, first, address=ELSEWHERE)
    edit(acme, vendor, name="Zenith Inc")

    payment = acme.pay(vendor=vendor, method="CHECK")

    assert refusal(decide(acme, "approve", payment, api=first)) == (403, "SELF_APPROVAL")


def test_a_check_is_not_approved_once_its_address_is_removed(world, acme, vendor):
    payment = acme.pay(vendor=vendor, method="CHECK")
    world.run()
    edit(acme, vendor, address=None)

    assert refusal(decide(acme, "approve", payment)) == (400, "DELIVERY_UNAVAILABLE")


def test_only_a_real_change_of_name_or_address_is_an_edit(acme, vendor):
    edit(acme, vendor, name="Zenith", address=ADDRESS | {"line2": ""}, email="new@example.com")
    edit(acme, acme.vendor(address=None), address=ADDRESS)
    assert acme.events("vendor.payee_changed") == []

    ok(acme.api.post_csv("/vendors", "Vendor ID,Name\nV-1,Nadir\n"))
    assert acme.pay(vendor=vendor, method="CHECK")["holdReasons"] == ["PAYEE_CHANGED"]


def test_the_company_and_its_approvers_are_told_where_a_funded_check_would_go(world, acme, vendor):
    acme.pay(vendor=vendor, method="CHECK")
    world.run()

    edit(acme, vendor, name="Nadir", address=ELSEWHERE)
    world.run()
    world.tick(minutes=10)

    bodies = {message.subject.partition(":")[0]: " ".join(message.body.split()) for message in mail.outbox}
    for subject in ("Vendor name or address changed", "Approval needed"):
        assert "Formerly Zenith" in bodies[subject]
        assert "9 Side St, Springfield, IL 62701" in bodies[subject]
    assert "whatever is collected is refunded" in bodies["Approval needed"]


def test_the_sweep_leaves_a_funded_payment_that_awaits_approval(world, acme, vendor):
    payment = funds_held(world, acme, vendor)
    draft = acme.batch(acme.instruction(), submit=False)
    acme.edit_account(vendor, NEW)
    world.tick(days=60)

    ok(world.operator.post("/ops/v1/sweeps"))
    world.run()

    assert (acme.read(draft)["status"], acme.read(payment)["approvalStatus"]) == ("ABORTED", "PENDING_APPROVAL")
