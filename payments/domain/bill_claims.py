"""What a payment pays of each of its bills, and the list of the payments that pay one bill."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import msgspec
from more_itertools import map_reduce

from core.records import Record, ValueObject
from payments.domain.bill_numbers import is_damaged, loose_number_key
from payments.domain.booking import BookingStatus
from payments.domain.payment import Payment
from payments.domain.states import UNPAID, Phase
from payments.domain.value_objects import Bill

# Rent and the like come again with no number, so such a row is a repeat for this long only.
_UNNUMBERED_WINDOW = timedelta(days=7)
# A payment that finds this many ahead of it is held by them, and need not be listed too.
MAX_CLAIMANTS = 200
# The latest settled payments of a bill can still come back, so they are read again. Earlier ones are only added up.
SETTLED_LISTED = 6


class BillPayment(ValueObject, kw_only=True):
    """What one payment pays of one bill, in all its lines."""

    payment_id: str
    vendor_id: str
    account: str = ""
    template_id: str | None = None
    cents: int
    total_cents: int | None = None
    # What a bill run showed as paid already: the original amount less the open balance.
    paid_before_cents: int = 0
    is_settled: bool = False
    # A balance that was read from the books after this allows for it.
    in_books_since: datetime | None = None


class BillClaim(Record, kw_only=True):
    """The payments of one bill, in the order they claimed it. A failure or abort releases without a write."""

    claim_key: str
    payment_ids: list[str] = []
    # Settled payments that are no longer listed: one sum for each vendor, account and template.
    earlier: list[BillPayment] = []

    def add(self, payment_id: str) -> None:
        if payment_id not in self.payment_ids and len(self.payment_ids) < MAX_CLAIMANTS:
            self.payment_ids.append(payment_id)

    def tidy(self, live: Mapping[str, BillPayment]) -> None:
        """Drop the claimants that are not in `live` and add up the oldest, so that a claim does not grow with use."""
        settled = [payment_id for payment_id in self.payment_ids if payment_id in live and live[payment_id].is_settled]
        oldest = settled[:-SETTLED_LISTED]
        self.payment_ids = [owner for owner in self.payment_ids if owner in live and owner not in oldest]
        if oldest:
            parts = [*self.earlier, *(live[payment_id] for payment_id in oldest)]
            alike = map_reduce(parts, lambda part: (part.vendor_id, part.account, part.template_id))
            self.earlier = [_added_up(group) for group in alike.values()]

    def ahead_of(self, payment_id: str, live: Mapping[str, BillPayment]) -> list[BillPayment]:
        listed = self.payment_ids
        ahead = listed[: listed.index(payment_id)] if payment_id in listed else listed
        return [*self.earlier, *(live[owner] for owner in ahead)]


def bill_key(bill: Bill) -> str | None:
    """Return what the lines of one bill share. A credit can be taken in parts, so its amount counts too."""
    if not bill.amount_cents:
        return None
    if bill.number and not is_damaged(bill.number):
        key = loose_number_key(bill.number)
    elif bill.quickbooks_id:
        key = f"quickbooks:{bill.quickbooks_id}"
    else:
        return None
    return key if bill.amount_cents > 0 else f"{key}:{bill.amount_cents}"


def lines_by_bill(payment: Payment, as_of: datetime | None = None) -> dict[str, list[int]]:
    """Return the indexes of the payment's lines by bill. With `as_of`, rows without a number lapse."""
    # A program has its idempotency key. A person can upload or type the same thing twice.
    is_by_hand = payment.is_from_bill_run or payment.is_typed_in
    counts_unnumbered = is_by_hand and (as_of is None or as_of - payment.submitted_at < _UNNUMBERED_WINDOW)
    lines: dict[str, list[int]] = {}
    for index, bill in enumerate(payment.bills):
        if key := bill_key(bill):
            lines.setdefault(key, []).append(index)
        elif counts_unnumbered and bill.amount_cents and not bill.number:
            lines.setdefault(f"unnumbered:{bill.amount_cents}", []).append(index)
    return lines


def bill_payments(payment: Payment, as_of: datetime | None = None) -> dict[str, BillPayment]:
    """Return, by bill, what the payment pays or has paid. One that failed or was aborted pays nothing."""
    if payment.phase in UNPAID:
        return {}
    return {key: _bill_payment(payment, indexes) for key, indexes in lines_by_bill(payment, as_of).items()}


def paid_by(parts: Iterable[BillPayment]) -> int:
    """Return how much of a bill is paid after these, in their order. An open balance tells of payments by others."""
    paid = 0
    for part in parts:
        paid = max(paid, part.paid_before_cents) + part.cents
    return paid


def payee_fingerprint(payment: Payment) -> str:
    return payment.payee.account.fingerprint if payment.payee.account else ""


def _bill_payment(payment: Payment, indexes: Sequence[int]) -> BillPayment:
    lines = [payment.bills[index] for index in indexes]
    cents = sum(line.amount_cents for line in lines)
    total = min((line.total_cents for line in lines if line.total_cents), default=None)
    return BillPayment(
        payment_id=payment.id,
        vendor_id=payment.vendor_id,
        account=payee_fingerprint(payment),
        template_id=payment.template_id,
        cents=cents,
        total_cents=total,
        paid_before_cents=total - cents if total and payment.is_from_bill_run else 0,
        is_settled=payment.phase is Phase.SETTLED,
        in_books_since=_in_books_since(payment),
    )


def _in_books_since(payment: Payment) -> datetime | None:
    booking = payment.booking
    # One that settled before the books were connected was the accountant's to enter.
    is_entered_by_hand = payment.phase is Phase.SETTLED and booking.status is BookingStatus.NOT_DUE
    if booking.status is BookingStatus.BOOKED or is_entered_by_hand:
        return booking.entered_at or payment.created_at
    return booking.sent_at or booking.entered_at


def _added_up(parts: Sequence[BillPayment]) -> BillPayment:
    total = next((part.total_cents for part in reversed(parts) if part.total_cents), None)
    return msgspec.structs.replace(parts[-1], cents=paid_by(parts), paid_before_cents=0, total_cents=total)
