"""Why a payment waits for an approver."""

from collections.abc import Iterable
from datetime import datetime

from payments.domain import consequences, vendor_edits
from payments.domain.bill_numbers import is_damaged
from payments.domain.payment import Payment
from payments.domain.states import FINISHED, ApprovalStatus, Change, HoldReason, Phase
from payments.domain.value_objects import Duplicate, Payee

_ORIGINAL_WENT_OUT = "original_went_out"


def reasons_on_submit(payment: Payment, current: Payee, *, threshold_cents: int | None) -> list[HoldReason]:
    reasons = []
    if threshold_cents is not None and payment.amount_cents > threshold_cents:
        reasons.append(HoldReason.OVER_THRESHOLD)
    if payment.duplicates:
        reasons.append(HoldReason.POSSIBLE_DUPLICATE)
    if payment.overpayments:
        reasons.append(HoldReason.OVERPAYMENT)
    if any(is_damaged(bill.number) for bill in payment.bills):
        reasons.append(HoldReason.DAMAGED_BILL_NUMBER)
    if vendor_edits.is_outdated(payment, current) or vendor_edits.editors(payment, current):
        reasons.append(vendor_edits.hold_reason(payment))
    return reasons


def hold(payment: Payment, reasons: Iterable[HoldReason], now: datetime) -> None:
    payment.holds = list(dict.fromkeys([*payment.holds, *reasons]))
    payment.approval = ApprovalStatus.PENDING_APPROVAL
    payment.apply(Change.HELD, now, ", ".join(payment.holds))


def can_be_held(payment: Payment) -> bool:
    """Return whether it is submitted, and it is certain that nothing has gone to the vendor."""
    if payment.phase is Phase.DELIVERY:
        return payment.has_untaken_delivery
    return payment.phase is not Phase.DRAFT and payment.phase not in FINISHED


def hold_if_edited(payment: Payment, current: Payee, now: datetime) -> None:
    """Hold a payment whose vendor was edited, unless it is too late, and show the approver the new details."""
    if not can_be_held(payment) or not vendor_edits.is_outdated(payment, current):
        return
    payment.payee = current
    _hold_back(payment, vendor_edits.hold_reason(payment), now)


def hold_replacement(payment: Payment, original_id: str, now: datetime) -> None:
    """Hold a payment, once and unless it is too late, because the one that it replaces went out after all."""
    if not can_be_held(payment) or was_held_as_replacement(payment):
        return
    payment.note(_ORIGINAL_WENT_OUT, now, f"{original_id}, which this payment replaces, went out after all.")
    matches = (Duplicate(index=index, match_payment_id=original_id) for index in range(len(payment.bills)))
    payment.duplicates = list(matches)
    _hold_back(payment, HoldReason.POSSIBLE_DUPLICATE, now)


def hold_after_restore(payment: Payment, reason: HoldReason, now: datetime) -> None:
    if can_be_held(payment):
        _hold_back(payment, reason, now)


def was_held_as_replacement(payment: Payment) -> bool:
    return any(entry.type == _ORIGINAL_WENT_OUT for entry in payment.timeline)


def _hold_back(payment: Payment, reason: HoldReason, now: datetime) -> None:
    if payment.has_untaken_delivery:
        consequences.withdraw(payment, payment.transfers[-1], now)
    hold(payment, [reason], now)
