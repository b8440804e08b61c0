"""Recording the operator's own money as it is put into a channel, or taken out."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from core import audit, audit_queue, clock
from core.money import format_cents
from core.problems import Conflict, Fault, Problem
from ledger import accounts, journal
from ledger.accounts import Account, AccountType
from ledger.journal import JournalEntry
from ledger.reserve import Reserve
from rails import channels

# Called with the channel, the cents and the reference of a deposit that is about to be posted, perhaps again.
# One that raises refuses it.
before_posting: list[Callable[[str, int, str], None]] = []


class RecordedDeposit(NamedTuple):
    channel: str
    amount_cents: int
    reference: str
    at: datetime


def history(channel: str) -> list[RecordedDeposit]:
    """Return the channel's deposits and withdrawals, newest first."""
    prefix = journal.reserve_reference(channel, "")
    found = []
    for entry in journal.reserve_entries(channel):
        cents = accounts.balance_of(entry.postings, AccountType.CASH)
        found.append(RecordedDeposit(channel, cents, entry.reference.removeprefix(prefix), entry.at))
    return sorted(found, key=lambda deposit: deposit.at, reverse=True)


def record(channel: str, amount_cents: int, reference: str, *, actor: str) -> bool:
    """Record a deposit, or a withdrawal if negative. Return whether it is new: a reference counts once at a channel."""
    if channels.find(channel) is None:
        raise Problem.of([Fault("UNKNOWN_REFERENCE", "channel: There is no such channel.", "/channel")])
    cash = Account(AccountType.CASH, channel)
    postings = accounts.move(amount_cents, debit=cash, credit=Account(AccountType.RESERVE, channel))
    entry = JournalEntry(reference=journal.reserve_reference(channel, reference), at=clock.now(), postings=postings)

    def admit(afterwards: Reserve) -> None:
        left = afterwards.free_cents[channel]
        if amount_cents < 0 and left < 0:
            free = format_cents(max(left - amount_cents, 0))
            raise Conflict("INSUFFICIENT_RESERVE", f"Only {free} at {channel} is the operator's own and unclaimed.")
        for listener in before_posting:
            listener(channel, amount_cents, reference)

    details: dict[str, Any] = {"reference": reference, "amount_cents": amount_cents}
    audited = audit_queue.QueuedAuditEntry(
        entry=audit.pending(actor=actor, action="reserve.recorded", subject=channel, **details)
    )
    if not journal.post_once(entry, check=admit, together_with=[audited]):
        earlier = journal.find(entry.reference)
        if earlier and earlier.postings != postings:
            raise Conflict("REFERENCE_REUSED", "This reference was already used for another amount.")
        return False
    audit_queue.copy_out(audited)
    return True
