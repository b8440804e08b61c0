"""How often to ask a provider about a transfer, in three tiers.

1. Quick retries, seconds apart and backing off, while the transfer is young.
2. Checks up to half an hour apart, queued in Redis.
3. Once it is later than its rail should ever be: a case for a person, and a slow pass from the due index.
"""

from datetime import datetime, timedelta

from payments.payment_parts import Transfer
from rails.transfers import Rail

_SECOND = timedelta(seconds=1)
_LONGEST_QUEUED_GAP = timedelta(minutes=30)
SLOW_GAP = timedelta(hours=6)
# Asking is cheap while a breaker is open, and news is wanted as soon as the provider is back.
_GAP_WHILE_UNREACHABLE = timedelta(seconds=10)

_UNCONFIRMED_PATIENCE = timedelta(hours=1)
_PATIENCE = {
    # By file, over a long weekend, ACH is known to have settled only after a week.
    Rail.ACH_DEBIT: timedelta(days=10),
    Rail.ACH_CREDIT: timedelta(days=10),
    Rail.RTP: timedelta(hours=1),
    Rail.CHECK: timedelta(days=45),
    Rail.CARD_CHARGE: timedelta(hours=1),
    Rail.CARD_REFUND: timedelta(days=10),
}


def is_stuck(transfer: Transfer, now: datetime) -> bool:
    patience = _UNCONFIRMED_PATIENCE if transfer.is_unconfirmed else _PATIENCE[transfer.rail]
    return now - transfer.created_at > patience


def next_check(transfer: Transfer, now: datetime, *, reachable: bool = True) -> datetime:
    gap = max(_SECOND, (now - transfer.created_at) / 4)
    if not reachable:
        return now + min(gap, _GAP_WHILE_UNREACHABLE)
    return now + (SLOW_GAP if is_stuck(transfer, now) else min(gap, _LONGEST_QUEUED_GAP))


def next_attempt(transfer: Transfer, now: datetime) -> datetime:
    return now + _SECOND * min(0.5 * 1.4 ** min(transfer.attempts, 20), 60)
