"""Why a payment waits for an approver."""

from collections.abc import Iterable
from datetime import datetime

from payments.payment import Payment
from payments.payment_parts import Bill, Duplicate, Payee
from payments.states import UNPAID, ApprovalStatus, Change, DeliveryMethod, HoldReason


def number_key(number: str) -> str:
    """Spreadsheets drop leading zeros and people vary the case; it is the same bill all the same."""
    return number.strip().casefold().lstrip("0") or "0"


def bill_key(vendor_id: str, bill: Bill) -> str | None:
    """Return what two bills share if they are duplicates. One without a number matches nothing."""
    return f"{vendor_id}#{bill.amount_cents}#{number_key(bill.number)}" if bill.number else None


def bill_keys(payment: Payment) -> list[tuple[int, str]]:
    return [(index, key) for index, bill in enumerate(payment.bills) if (key := bill_key(payment.vendor_id, bill))]


def repeats_within(payments: Iterable[Payment]) -> dict[str, list[Duplicate]]:
    """Return, by payment id, each bill that already stands earlier in the same payment or batch."""
    first_seen: dict[str, tuple[str, int]] = {}
    repeats: dict[str, list[Duplicate]] = {}
    for payment in payments:
        for index, key in bill_keys(payment) if payment.phase not in UNPAID else ():
            match_id, match_index = first_seen.setdefault(key, (payment.id, index))
            if (match_id, match_index) != (payment.id, index):
                repeat = Duplicate(index=index, match_payment_id=match_id, match_index=match_index)
                repeats.setdefault(payment.id, []).append(repeat)
    return repeats


def account_was_edited(payment: Payment, current: Payee) -> bool:
    """Return whether the vendor's account is no longer the one that this payment carries."""
    return _pays_an_account(payment) and current.account_version != payment.payee.account_version


def reasons_on_submit(payment: Payment, current: Payee, *, threshold_cents: int | None) -> list[HoldReason]:
    reasons = []
    if threshold_cents is not None and payment.amount_cents > threshold_cents:
        reasons.append(HoldReason.OVER_THRESHOLD)
    if payment.duplicates:
        reasons.append(HoldReason.POSSIBLE_DUPLICATE)
    if account_was_edited(payment, current) or (current.unapproved_edit_by and _pays_an_account(payment)):
        reasons.append(HoldReason.BANK_DETAILS_CHANGED)
    return reasons


def hold(payment: Payment, reasons: Iterable[HoldReason], now: datetime) -> None:
    payment.holds = list(dict.fromkeys([*payment.holds, *reasons]))
    payment.approval = ApprovalStatus.PENDING_APPROVAL
    payment.apply(Change.HELD, now, ", ".join(payment.holds))


def hold_if_edited(payment: Payment, current: Payee, now: datetime) -> None:
    """Hold an unsent payment whose vendor's account was edited, showing the approver the new account."""
    if account_was_edited(payment, current) and current.account_version > payment.payee.account_version:
        payment.payee = current
        hold(payment, [HoldReason.BANK_DETAILS_CHANGED], now)


def _pays_an_account(payment: Payment) -> bool:
    return payment.delivery_method is not DeliveryMethod.CHECK
