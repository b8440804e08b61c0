"""Posts what a card processor does unasked: its fees, and its payouts as they leave.

They are read from its list of balance transactions, a hundred to a call, so a charge needs no call of its own.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from more_itertools import chunked

from companies.models import Company
from core import clock
from ledger import accounts, journal, payouts
from ledger.accounts import Account, AccountType
from ledger.journal import JournalEntry
from ledger.models import ProcessorCursor
from rails import catch_up, gateway, routing
from rails.payouts import BalanceTransaction
from rails.transfers import OutcomeUnknown, Rail

# The simulators share our clock, and their lists do not lag.
_LAG = timedelta(0) if settings.SANDBOX else catch_up.LAG
_GROUP_SIZE = 500


def read_all() -> None:
    for channel in routing.carriers(Rail.CARD_CHARGE):
        # One that cannot be asked keeps its cursor, and is read next time.
        with suppress(OutcomeUnknown):
            _read(channel.name)


def _read(channel: str) -> None:
    cursor = ProcessorCursor.objects.filter(channel=channel).first() or _first_cursor(channel)
    until = clock.now() - _LAG
    if cursor is None or until < cursor.read_until:
        return
    for group in chunked(gateway.balance_transactions(channel, since=cursor.read_until, until=until), _GROUP_SIZE):
        journal.post_once(*(entry for transaction in group for entry in entries_for(channel, transaction)))
        for transaction in group:
            if transaction.payout:
                payouts.record(channel, transaction)
    ProcessorCursor.objects.filter(channel=channel, read_until=cursor.read_until).update(read_until=until)


def _first_cursor(channel: str) -> ProcessorCursor | None:
    """Nothing that the account did before there was a company is Billpay's."""
    start = Company.objects.order_by("created_at").values_list("created_at", flat=True).first()
    if start is None:
        return None
    return ProcessorCursor.objects.get_or_create(channel=channel, defaults={"read_until": start})[0]


def entries_for(channel: str, transaction: BalanceTransaction) -> Iterator[JournalEntry]:
    paid_out = -transaction.net_cents - transaction.fee_cents if transaction.payout else 0
    for kind, cents, account_type in (
        ("fee", transaction.fee_cents, AccountType.PROCESSOR_FEES),
        ("payout", paid_out, AccountType.PAYOUTS_IN_TRANSIT),
    ):
        if cents:
            cash = Account(AccountType.CASH, channel)
            postings = accounts.move(cents, debit=Account(account_type, channel), credit=cash)
            reference = f"{kind}:{channel}:{transaction.reference}"
            yield JournalEntry(reference=reference, at=transaction.at, postings=postings)
