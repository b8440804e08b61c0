"""Whether a payment pays a bill again, or pays more than its total."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from payments.domain import bill_claims, identity
from payments.domain.bill_claims import BillPayment
from payments.domain.payment import Payment
from payments.domain.states import UNPAID
from payments.domain.value_objects import Duplicate, Overpayment

_MATCHES_KEPT = 8


class BookedBill(NamedTuple):
    """A bill as the company's books showed it at `as_of`."""

    id: str
    total_cents: int
    paid_cents: int
    as_of: datetime
    # The vendor has another with this number there, perhaps the same bill entered twice.
    shares_number: bool = False


# By payment id and the index of a line: the bills in the books that the line could pay.
Books = Mapping[tuple[str, int], Sequence[BookedBill]]
# By bill: the payments that claimed it first.
Ahead = Mapping[str, Sequence[BillPayment]]


class Findings(NamedTuple):
    duplicates: list[Duplicate]
    overpayments: list[Overpayment]


def repeats_within(payments: Iterable[Payment], books: Books) -> dict[str, list[Duplicate]]:
    """Return, by payment id, each line that stands earlier in the batch at the same amount, with no room for both.

    Lines that differ in amount are lines of one invoice.
    """
    first_seen: dict[tuple[str, str, int], tuple[str, int]] = {}
    paid = Counter[tuple[str, str]]()
    totals: dict[tuple[str, str], int] = {}
    repeats: dict[str, list[Duplicate]] = {}
    for payment in payments:
        if payment.phase in UNPAID:
            continue
        account = bill_claims.payee_fingerprint(payment) or payment.vendor_id
        for index, bill in enumerate(payment.bills):
            if not (key := bill_claims.bill_key(bill)):
                continue
            paid[account, key] += bill.amount_cents
            if bill.total_cents:
                totals[account, key] = bill.total_cents
            match_id, match_index = first_seen.setdefault((account, key, bill.amount_cents), (payment.id, index))
            if (match_id, match_index) == (payment.id, index):
                continue
            total = totals.get((account, key)) or _total_in(books.get((payment.id, index), ()))
            if not (total and 0 < paid[account, key] <= total):
                repeat = Duplicate(index=index, match_payment_id=match_id, match_index=match_index)
                repeats.setdefault(payment.id, []).append(repeat)
    return repeats


def overpaid_alone(payment: Payment) -> list[Overpayment]:
    """Return the bills whose own lines pass the total that they state."""
    return examine(payment, {}, {}).overpayments if any(bill.total_cents for bill in payment.bills) else []


def examine(payment: Payment, ahead: Ahead, books: Books) -> Findings:
    """Compare each of the payment's bills with the payments ahead of it and with the books."""
    findings = Findings([], [])
    has_totals = any(bill.total_cents for bill in payment.bills)
    if not (has_totals or books or any(ahead.values())):
        return findings
    parts = bill_claims.bill_payments(payment)
    for key, indexes in bill_claims.lines_by_bill(payment).items():
        booked = {index: books.get((payment.id, index), ()) for index in indexes}
        if ahead.get(key) or parts[key].total_cents or any(booked.values()):
            _examine_bill(parts[key], ahead.get(key, ()), booked, findings)
    return findings


def _examine_bill(
    this: BillPayment, ahead: Sequence[BillPayment], booked: Mapping[int, Sequence[BookedBill]], findings: Findings
) -> None:
    """`booked` has an entry for each of the bill's lines."""
    in_books = list({bill.id: bill for bills in booked.values() for bill in bills}.values())
    stated = next((part.total_cents for part in (this, *reversed(ahead)) if part.total_cents), None)
    total = stated or _total_in(in_books)
    is_instalment = total is not None and 0 < this.cents < total
    has_earlier_dates = any(_is_earlier_date(part, this) for part in ahead)
    if has_earlier_dates and not is_instalment:
        # Each date of the template pays a new bill under the old number.
        ahead = [part for part in ahead if not _is_earlier_date(part, this)]
        in_books = []

    overpayment = _overpayment(min(booked), this, ahead, stated, in_books) if this.cents > 0 else None
    if overpayment and not _is_whole_bill_again(overpayment, stated):
        findings.overpayments.append(overpayment)

    has_room = is_instalment and not overpayment and not _may_repeat_balance(this, ahead)
    matches = [] if has_room and len(ahead) < bill_claims.MAX_CLAIMANTS else _matches(this, ahead)
    for index, bills in booked.items():
        if matches:
            findings.duplicates.append(Duplicate(index=index, match_payment_id=matches[0], other_match_ids=matches[1:]))
        elif bills and not has_earlier_dates and all(bill.paid_cents >= bill.total_cents for bill in bills):
            findings.duplicates.append(Duplicate(index=index))


def _overpayment(
    index: int, this: BillPayment, ahead: Sequence[BillPayment], stated: int | None, in_books: Sequence[BookedBill]
) -> Overpayment | None:
    paid_by_us = bill_claims.paid_by(ahead)
    totals_and_paid = [(stated, max(paid_by_us, this.paid_before_cents))] if stated else []
    if in_books:
        as_of = min(bill.as_of for bill in in_books)
        not_shown = sum(part.cents for part in ahead if not part.in_books_since or part.in_books_since >= as_of)
        paid = sum(bill.paid_cents for bill in in_books) + not_shown
        # Ours count even if they were booked as expenses, unless they may have paid another bill of this number.
        at_least = paid_by_us if _total_in(in_books) else 0
        totals_and_paid.append((sum(bill.total_cents for bill in in_books), max(paid, at_least)))
    for total, paid in totals_and_paid:
        if paid + this.cents > total:
            return Overpayment(index=index, amount_cents=this.cents, total_cents=total, paid_cents=paid)
    return None


def _is_whole_bill_again(overpayment: Overpayment, stated: int | None) -> bool:
    """That is a plain duplicate, unless the sender gave the total and so asked for it to be checked."""
    return not stated and overpayment.amount_cents == overpayment.total_cents <= overpayment.paid_cents


def _may_repeat_balance(this: BillPayment, ahead: Sequence[BillPayment]) -> bool:
    """Return whether an open balance equals a payment of ours that it may not yet allow for."""
    is_accounted_for = this.paid_before_cents in (0, bill_claims.paid_by(ahead))
    return not is_accounted_for and any(part.cents == this.cents for part in ahead)


def _matches(this: BillPayment, ahead: Sequence[BillPayment]) -> list[str]:
    """Return the payments to show an approver, the most telling first. A batch's own were compared at submission."""
    others = [part for part in ahead if not _is_same_batch(part, this) and not _is_earlier_date(part, this)]
    ranked = [part for part in reversed(others) if part.is_settled] + [part for part in others if not part.is_settled]
    ranked.sort(key=lambda part: part.cents != this.cents)
    return [part.payment_id for part in ranked[:_MATCHES_KEPT]]


def _total_in(in_books: Sequence[BookedBill]) -> int | None:
    return in_books[0].total_cents if len(in_books) == 1 and not in_books[0].shares_number else None


def _is_same_batch(part: BillPayment, this: BillPayment) -> bool:
    return identity.batch_id_of(part.payment_id) == identity.batch_id_of(this.payment_id)


def _is_earlier_date(part: BillPayment, this: BillPayment) -> bool:
    return this.template_id is not None and part.template_id == this.template_id and not _is_same_batch(part, this)
