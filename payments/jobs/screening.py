"""Claims a payment's bills, once, and holds it if another payment or the books already pay one of them."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from payments import listeners
from payments.domain import duplicates, holds
from payments.domain.duplicates import Ahead, Books
from payments.domain.payment import Payment
from payments.domain.states import UNSENT, HoldReason
from payments.domain.value_objects import Duplicate
from payments.store import bill_claims, paid_amounts, parties


def screen(company_id: str, payments: Sequence[Payment], now: datetime) -> None:
    unscreened = [payment for payment in payments if payment.phase in UNSENT and not payment.is_screened]
    if not unscreened:
        return
    _hold_duplicates(company_id, unscreened, bill_claims.claim_bills(unscreened), now)
    # An edit looks for unsent payments by vendor, which misses those that were still in their chunks.
    waiting = [payment for payment in unscreened if payment.awaits_approval or payment.start_at]
    payees = parties.read_payees(company_id, {payment.vendor_id for payment in waiting})
    for payment in waiting:
        holds.hold_if_edited(payment, payees[payment.vendor_id], now)
    for payment in unscreened:
        payment.is_screened = True


def preview(company_id: str, payments: Sequence[Payment], now: datetime) -> None:
    """Show on payments that will not be stored the holds that screening would raise."""
    _hold_duplicates(company_id, payments, bill_claims.find_ahead(payments), now)


def find_repeats(company_id: str, payments: Sequence[Payment]) -> dict[str, list[Duplicate]]:
    """Return, by payment id, the lines that a batch repeats. Only if it has any are the books asked for totals."""
    repeats = duplicates.repeats_within(payments, {})
    books = _read_books(company_id, [payment for payment in payments if payment.id in repeats]) if repeats else {}
    return duplicates.repeats_within(payments, books) if books else repeats


def _hold_duplicates(company_id: str, payments: Sequence[Payment], ahead: Mapping[str, Ahead], now: datetime) -> None:
    books = _read_books(company_id, payments)
    possibly_paid = paid_amounts.find_possibly_paid(payments, now)
    for payment in payments:
        found = duplicates.examine(payment, ahead.get(payment.id, {}), books)
        reasons = [HoldReason.POSSIBLY_PAID] if payment.id in possibly_paid else []
        if found.duplicates:
            payment.duplicates = sorted([*payment.duplicates, *found.duplicates], key=lambda repeat: repeat.index)
            reasons.append(HoldReason.POSSIBLE_DUPLICATE)
        # What the payment's own lines show was held at submission, and may have been approved since.
        if found.overpayments and found.overpayments != duplicates.overpaid_alone(payment):
            payment.overpayments = found.overpayments
            reasons.append(HoldReason.OVERPAYMENT)
        if reasons:
            holds.hold(payment, reasons, now)


def _read_books(company_id: str, payments: Sequence[Payment]) -> Books:
    return {line: bills for find in listeners.bill_finders for line, bills in find(company_id, payments).items()}
