"""What held payments' bills were matched with, as that stands now. The API, the console and mail all say this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.money import format_cents
from payments.domain import bill_claims
from payments.domain.payment import Payment
from payments.domain.states import UNPAID, Status
from payments.domain.value_objects import Bill, Duplicate, Overpayment
from payments.store.payments import load_payments

_STANDING = {
    Status.PENDING: "is pending",
    Status.SCHEDULED: "is scheduled",
    Status.IN_FLIGHT: "is in flight",
    Status.RETRY_SCHEDULED: "is to be retried",
    Status.SETTLED: "has settled",
    Status.FAILED: "has failed",
    Status.ABORTED: "was aborted",
}


@dataclass(frozen=True)
class Match:
    """Where else the bill at `index` of `held` is."""

    held: Payment
    index: int
    # None if it is QuickBooks that shows the bill as paid.
    other: Payment | None = None
    # None if an approver has since left the bill out of the other payment.
    other_index: int | None = None

    @property
    def bill(self) -> Bill:
        return self.held.bills[self.index]

    @property
    def other_bill(self) -> Bill | None:
        return self.other.bills[self.other_index] if self.other and self.other_index is not None else None

    @property
    def is_in_another_payment(self) -> bool:
        return self.other is not None and self.other.id != self.held.id

    @property
    def is_still_paid_there(self) -> bool:
        return self.other is not None and self.other.phase not in UNPAID and self.other_index is not None

    def in_words(self) -> tuple[str, str, str]:
        """Return a clause about the bill in three parts. The middle one, a payment's id to link, can be empty."""
        if self.other is None:
            return "QuickBooks shows it as paid", "", ""
        if not self.is_in_another_payment:
            return "it is twice in this payment", "", ""
        if (theirs := self.other_bill) is None:
            return "it has since been left out of ", self.other.id, ""
        differences = ""
        if theirs.number != self.bill.number:
            differences += f" as {theirs.number}"
        if theirs.amount_cents != self.bill.amount_cents:
            differences += f" for {format_cents(theirs.amount_cents)}"
        if self.other.vendor_id != self.held.vendor_id:
            differences += f" to {self.other.payee.name} at the same bank account"
        standing = "awaits approval" if self.other.awaits_approval else _STANDING[self.other.status]
        verb = "it is also in " if self.is_still_paid_there else "it was in "
        return verb, self.other.id, f"{differences}, which {standing}"


# By the id of the held payment.
Matches = Mapping[str, Sequence[Match]]


def read_matches(payments: Sequence[Payment], unstored: Sequence[Payment] = ()) -> Matches:
    """Payments without a duplicate cost no read. If `payments` are a page of a dry run, `unstored` is all of it."""
    held = [payment for payment in payments if payment.holds and payment.duplicates]
    if not held:
        return {}
    # The payments of a dry run are nowhere but here.
    known = {payment.id: payment for payment in (*payments, *unstored)}
    wanted = {match_id for payment in held for duplicate in payment.duplicates for match_id in duplicate.match_ids}
    known |= {payment.id: payment for payment in load_payments(sorted(wanted - known.keys()))}
    lines = {payment_id: bill_claims.lines_by_bill(known[payment_id]) for payment_id in wanted & known.keys()}
    return {payment.id: _matches_of(payment, known, lines) for payment in held}


def overpayment_in_words(overpayment: Overpayment) -> str:
    total = format_cents(overpayment.total_cents)
    excess = format_cents(overpayment.paid_cents + overpayment.amount_cents - overpayment.total_cents)
    paid = f", counting {format_cents(overpayment.paid_cents)} paid or under way when it was checked"
    return f"it is {excess} over its total of {total}{paid if overpayment.paid_cents else ''}"


def _matches_of(
    held: Payment, known: Mapping[str, Payment], lines: Mapping[str, Mapping[str, Sequence[int]]]
) -> list[Match]:
    keys = {index: key for key, indexes in bill_claims.lines_by_bill(held).items() for index in indexes}

    def match_in(other: Payment, duplicate: Duplicate) -> Match:
        if other.id == held.id:
            return Match(held, duplicate.index, held, duplicate.match_index)
        # Leaving bills out moves the rest, so the line is looked up afresh.
        bill = held.bills[duplicate.index]
        if duplicate.index in keys:
            indexes = lines[other.id].get(keys[duplicate.index], ())
        else:
            # A replacement is matched with its original even by lines that have no number.
            indexes = [index for index, theirs in enumerate(other.bills) if theirs == bill]
        closest = min(indexes, key=lambda index: other.bills[index].amount_cents != bill.amount_cents, default=None)
        return Match(held, duplicate.index, other, closest)

    matches = []
    for duplicate in held.duplicates:
        found = [match_in(known[match_id], duplicate) for match_id in duplicate.match_ids if match_id in known]
        # An aborted match must not hide another that still pays the bill.
        matches.append(max(found, key=lambda match: match.is_still_paid_there, default=Match(held, duplicate.index)))
    return matches
