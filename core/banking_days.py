"""Days on which the Federal Reserve settles ACH."""

from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import holidays

FED_TIME_ZONE = ZoneInfo("America/New_York")
_DAY = timedelta(days=1)


@cache
def _fed_holidays(year: int) -> frozenset[date]:
    return frozenset(holidays.financial_holidays("XFED", years=year))


def fed_date(at: datetime) -> date:
    return at.astimezone(FED_TIME_ZONE).date()


def is_banking_day(day: date) -> bool:
    return day.weekday() < 5 and day not in _fed_holidays(day.year)


def on_or_before(day: date) -> date:
    while not is_banking_day(day):
        day -= _DAY
    return day


def on_or_after(day: date) -> date:
    while not is_banking_day(day):
        day += _DAY
    return day


def add(day: date, banking_days: int) -> date:
    for _ in range(banking_days):
        day = on_or_after(day + _DAY)
    return day
