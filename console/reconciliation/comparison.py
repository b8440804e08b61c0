"""Compares one payment with what the providers and the books hold for it. No clock and no storage."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum

import msgspec

from core.money import format_cents
from payments.domain.booking import BookingStatus
from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from payments.services.return_files import RETURNED_BY_FILE
from rails.transfers import Kind, State, TransferKey

BOOKS = "quickbooks"
# How far a source's clock may be from ours.
CLOCK_SLACK = timedelta(minutes=10)
_MOVING = (State.PENDING, State.SETTLED)
_UNDONE = (State.RETURNED, State.DECLINED, State.STOPPED)


class Mismatch(StrEnum):
    MISSING = "MISSING"
    EXTRA = "EXTRA"
    DOUBLED = "DOUBLED"
    WRONG_AMOUNT = "WRONG_AMOUNT"
    WRONG_STATE = "WRONG_STATE"
    WRONG_FEE = "WRONG_FEE"
    WRONG_BALANCE = "WRONG_BALANCE"
    # The source could not be asked, so nothing is known of what it holds.
    UNREACHABLE = "UNREACHABLE"


class Discrepancy(msgspec.Struct, rename="camel", kw_only=True, frozen=True):
    kind: Mismatch
    # A channel's name, or `quickbooks`.
    source: str
    company_id: str | None = None
    payment_id: str | None = None
    # The source's id for the record.
    reference: str | None = None
    detail: str


class ExternalRecord(msgspec.Struct, frozen=True, array_like=True):
    """A transfer at a provider, or a transaction in the books that is not voided."""

    source: str
    company_id: str | None
    payment_id: str | None
    reference: str | None
    amount_cents: int
    key: TransferKey | None = None
    state: State | None = None
    is_fee: bool = False

    @property
    def moves_money(self) -> bool:
        return self.state in _MOVING

    def found(self, kind: Mismatch, detail: str) -> Discrepancy:
        known = {"company_id": self.company_id, "payment_id": self.payment_id, "reference": self.reference}
        return Discrepancy(kind=kind, source=self.source, detail=f"{self} {detail}.", **known)

    def __str__(self) -> str:
        what = "transaction" if self.source == BOOKS else "transfer"
        if self.key:
            what = self.key.kind.lower()
        return f"{self.source} has {what} {self.reference} of {format_cents(self.amount_cents)}"


def compare(
    payment: Payment, records: Sequence[ExternalRecord], *, since: datetime, realm_id: str | None
) -> list[Discrepancy]:
    """Return how the records differ from the payment.

    What we did before `since`, or booked in another QuickBooks company than `realm_id`, need not be among them.
    """
    own = [record for record in records if record.company_id == payment.company_id]
    # Two of our companies may keep their books in one QuickBooks company.
    found = strays([record for record in records if record not in own and record.source != BOOKS])
    found += _compare_transfers(payment, [record for record in own if record.source != BOOKS], since)
    if payment.booking.realm_id in (None, realm_id):
        found += _compare_books(payment, [record for record in own if record.source == BOOKS], since)
    return found


def strays(records: Sequence[ExternalRecord]) -> list[Discrepancy]:
    """Judge records that belong to no payment. In the books, one that names none may only have lost its note."""
    return [
        record.found(Mismatch.EXTRA, "for no payment of ours")
        for record in records
        if (record.payment_id if record.source == BOOKS else record.moves_money)
    ]


def _compare_transfers(payment: Payment, records: Sequence[ExternalRecord], since: datetime) -> Iterator[Discrepancy]:
    unmatched = list(records)
    for transfer in payment.transfers:
        record = _counterpart(payment, transfer, unmatched)
        if record:
            unmatched.remove(record)
            yield from _compare_transfer(transfer, record)
        # A request that the provider turned away has no reference, and left no record there.
        elif transfer.channel and transfer.reference and not transfer.is_unconfirmed and transfer.created_at >= since:
            what = f"{transfer.kind.lower()} {transfer.reference} of {format_cents(transfer.amount_cents)}"
            yield _missing(payment, transfer.channel, transfer.reference, what)
    for record in unmatched:
        if record.moves_money and record.key:
            ours = payment.latest(record.key.kind)
            if ours and ours.state in _MOVING:
                yield record.found(Mismatch.DOUBLED, f"besides {ours.reference} at {ours.channel}")
            else:
                yield record.found(Mismatch.EXTRA, "that we have no record of sending")


def _counterpart(payment: Payment, transfer: Transfer, records: Sequence[ExternalRecord]) -> ExternalRecord | None:
    key = payment.key_of(transfer)
    return next(
        (
            record
            for record in records
            if (record.source, record.key) == (transfer.channel, key) and transfer.reference in (None, record.reference)
        ),
        None,
    )


def _compare_transfer(transfer: Transfer, record: ExternalRecord) -> Iterator[Discrepancy]:
    if record.amount_cents != transfer.amount_cents:
        yield record.found(Mismatch.WRONG_AMOUNT, f"for a payment of {format_cents(transfer.amount_cents)}")
    if not _states_agree(transfer, record.state):
        ours = "never sent" if transfer.withdrawn else transfer.state or "not yet sent"
        yield record.found(Mismatch.WRONG_STATE, f"as {record.state}, and we have it as {ours}")


def _states_agree(transfer: Transfer, theirs: State | None) -> bool:
    if transfer.withdrawn or transfer.is_untaken:
        return theirs not in _MOVING
    if transfer.is_open:
        # Status sync is still following it, and opens a case of its own if no news comes.
        return True
    if RETURNED_BY_FILE in transfer.noted:
        # The bank's file is its word too, and a later one than its list.
        return True
    return theirs in _UNDONE if transfer.state in _UNDONE else theirs is transfer.state


def _compare_books(payment: Payment, records: Sequence[ExternalRecord], since: datetime) -> Iterator[Discrepancy]:
    booking = payment.booking
    fees = [record for record in records if record.is_fee or record.reference == booking.fee_transaction_id]
    entries = [record for record in records if record not in fees]
    yield from _compare_entry(payment, entries, booking.transaction_id, payment.amount_cents, since)
    if fees or payment.fee_cents:
        yield from _compare_entry(payment, fees, booking.fee_transaction_id, payment.fee_cents, since)


def _compare_entry(
    payment: Payment, records: Sequence[ExternalRecord], transaction_id: str | None, cents: int, since: datetime
) -> Iterator[Discrepancy]:
    booking = payment.booking
    if booking.status is BookingStatus.BOOKED:
        record = next((record for record in records if record.reference == transaction_id), None)
    else:
        record = records[0] if records else None
    for other in records:
        if other is not record:
            if record:
                yield other.found(Mismatch.DOUBLED, f"besides {record.reference}")
            else:
                yield other.found(Mismatch.EXTRA, "that we have no record of booking")

    if record and record.amount_cents != cents:
        yield record.found(Mismatch.WRONG_AMOUNT, f"for a payment of {format_cents(cents)}")
    if record and booking.status in (BookingStatus.NOT_DUE, BookingStatus.VOIDED):
        yield record.found(Mismatch.WRONG_STATE, f"in force, and our booking is {booking.status}")
    delivery = payment.latest(Kind.DELIVERY)
    if not record and booking.status is BookingStatus.BOOKED and delivery and delivery.created_at >= since:
        what = f"transaction {transaction_id} of {format_cents(cents)} in force"
        yield _missing(payment, BOOKS, transaction_id, what)


def _missing(payment: Payment, source: str, reference: str | None, what: str) -> Discrepancy:
    return Discrepancy(
        kind=Mismatch.MISSING,
        source=source,
        company_id=payment.company_id,
        payment_id=payment.id,
        reference=reference,
        detail=f"{source} has no {what}.",
    )
