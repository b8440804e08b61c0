"""What a payment adds to the totals that staff see, derived from its events and ledger entries.

A tally is the payment's whole share, so a newer one replaces it: a payment that is returned leaves the paid ones.
"""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from payments.domain import failures
from payments.domain.payment import Payment
from payments.domain.states import FINISHED, Change, Status
from payments.domain.value_objects import Progress
from rails.transfers import Rail, State

# The names of counts, besides the statuses of finished payments.
ACH_DEBIT = "ACH_DEBIT"
RETURN = "RETURN"
_LONGEST_CODE = 100


class Count(msgspec.Struct, frozen=True, array_like=True):
    name: str
    at: datetime
    cents: int
    # A failure's type, or a returned transfer's rail.
    kind: str = ""
    code: str = ""


class Tally(msgspec.Struct, omit_defaults=True):
    payment_id: str
    # Rises with every event and ledger entry.
    version: int
    counts: list[Count]
    status: Status | None = None
    finished_at: datetime | None = None


def tally_of(payment: Payment) -> Tally:
    tally = Tally(payment.id, len(payment.events) + len(payment.ledger_entries), list(_transfer_counts(payment)))
    if finished_at := payment.finished_at:
        tally.status = payment.status
        tally.finished_at = finished_at
        failure = failures.details_of(payment)
        cause = (failure.type, (failure.code or "")[:_LONGEST_CODE]) if failure else ()
        tally.counts.append(Count(payment.status, finished_at, payment.amount_cents, *cause))
    return tally


def may_have_changed(payment: Payment, *, events_before: int, entries_before: int) -> bool:
    """Return whether what has happened since it had so many events and ledger entries bears on its tally."""
    events = payment.events[events_before:]
    entries = payment.ledger_entries[entries_before:]
    has_ended = any(event.phase in FINISHED or event.type == Change.REOPENED for event in events)
    return has_ended or any(entry.progress in (Progress.SETTLED, Progress.RETURNED) for entry in entries)


def _transfer_counts(payment: Payment) -> Iterator[Count]:
    posted_at = {(entry.transfer, entry.progress): entry.at for entry in payment.ledger_entries}
    for transfer in payment.transfers:
        settled_at = posted_at.get((transfer.number, Progress.SETTLED))
        returned_at = posted_at.get((transfer.number, Progress.RETURNED))
        # Without a code, staff had only recorded it as settled, and no bank ever had it.
        came_back = transfer.state is State.RETURNED and bool(transfer.code)
        if settled_at and transfer.rail is Rail.ACH_DEBIT and (came_back or transfer.state is State.SETTLED):
            yield Count(ACH_DEBIT, settled_at, transfer.amount_cents)
        if returned_at and came_back:
            yield Count(
                RETURN, returned_at, transfer.amount_cents, transfer.rail, (transfer.code or "")[:_LONGEST_CODE]
            )
