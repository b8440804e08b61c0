"""When funding starts, when collected money may move on, and when the vendor can expect it."""

from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from core import banking_days
from payments.domain.states import DeliveryMethod, FundingMethod
from rails.facts import delivered_by

# Returns are due by the opening of the hold's last day; noon leaves time for them to reach us.
_HOLD_ENDS_AT = time(12)


def pay_date_for(requested: date, method: FundingMethod | None) -> date:
    """A bank debit moves to the banking day before, so that the bill is never late. Cards run every day."""
    return requested if method is FundingMethod.CREDIT_CARD else banking_days.on_or_before(requested)


def start_of(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def hold_end(settled_at: datetime, hold_days: int) -> datetime:
    if not hold_days:
        return settled_at
    settled_on = banking_days.on_or_after(banking_days.fed_date(settled_at))
    last_day = banking_days.add(settled_on, hold_days)
    return datetime.combine(last_day, _HOLD_ENDS_AT, banking_days.FED_TIME_ZONE).astimezone(UTC)


@lru_cache(maxsize=4096)
def estimate_arrival(start: date, funding: FundingMethod | None, delivery: DeliveryMethod, hold_days: int) -> date:
    collected = start
    if funding is FundingMethod.BANK_ACCOUNT:
        collected = banking_days.add(banking_days.on_or_after(start), 1 + hold_days)
    facts = delivered_by(delivery)
    if facts.runs_every_day:
        return collected
    return banking_days.add(banking_days.on_or_after(collected), facts.banking_days)


def arrival_if_sent_at(sent_at: datetime, delivery: DeliveryMethod) -> date:
    return estimate_arrival(banking_days.fed_date(sent_at), None, delivery, 0)


def put_off(arrival: date | None, delay: timedelta) -> date | None:
    return arrival and banking_days.on_or_after(arrival + delay)
