"""When files are cut, take effect and count as settled. Days are the Federal Reserve's."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from core import banking_days
from core.banking_days import FED_TIME_ZONE, fed_date

# A return is with our bank by the opening of the second banking day after settlement. It gets that day to pass it on.
_RETURN_DAYS = 2
_CLOSE_OF_BUSINESS = time(17)


def last_cut_off(now: datetime, cut_offs: Sequence[time]) -> datetime:
    today = fed_date(now)
    days = (banking_days.on_or_before(today), banking_days.on_or_before(today - timedelta(days=1)))
    return max(
        at for day in days for cut_off in cut_offs if (at := datetime.combine(day, cut_off, FED_TIME_ZONE)) <= now
    )


def effective_date(sent_at: datetime) -> date:
    return banking_days.add(banking_days.on_or_after(fed_date(sent_at)), 1)


def returns_due_by(sent_at: datetime) -> datetime:
    """Count from the sending, since a file that reaches the bank late settles later than it says."""
    return datetime.combine(banking_days.add(effective_date(sent_at), _RETURN_DAYS), _CLOSE_OF_BUSINESS, FED_TIME_ZONE)
