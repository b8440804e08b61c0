"""Pay dates as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from enum import Enum, auto
from itertools import pairwise

from dateutil.parser import parserinfo

from core.spreadsheets.cells import fold

_LONGEST = 50
_NAMES = parserinfo()
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ")
# Any time but midnight, given with a zone, could fall on another day where the company is.
_TIME = re.compile(
    r"(?:t|,? +)(?:00:00(?::00(?:\.0+)?)? ?(?:z|utc|[-+][0-9:]{2,5})"
    r"|[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?)$"
)
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_UNAMBIGUOUS = [
    re.compile(r"(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2}|[a-z]{3,9})[-/.](?P<day>[0-9]{1,2})"),
    re.compile(r"(?P<year>20[0-9]{2})(?P<month>[0-9]{2})(?P<day>[0-9]{2})"),
    re.compile(rf"{_DAY}[-/. ]*(?P<month>[a-z]{{3,9}})[-/., ]*{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]{{3,9}})[-/. ]*{_DAY}[-/., ]+{_YEAR}"),
]
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?![0-9])")
_SERIAL = re.compile(r"[0-9]{5}(?:\.[0-9]+)?")
_FIX = "write it as year-month-day, like 2027-01-15"


class Order(Enum):
    MONTH_FIRST = auto()
    DAY_FIRST = auto()


class DateReader:
    """Reads the dates of one file: month first, as in the US, unless its sender or the file says otherwise."""

    def __init__(self, cells: Iterable[str], *, looks_european: bool, order: Order | None, how_to_say: str) -> None:
        dates = [found for found in map(_YEAR_LAST.match, map(_bare, cells)) if found]
        pairs = {(int(found[1]), int(found[3])) for found in dates}
        self._shows_month_first = any(first <= 12 < second for first, second in pairs)
        shows_day_first = any(second <= 12 < first for first, second in pairs)
        self._is_in_doubt = looks_european or shows_day_first or _look_like_days_of_one_month(dates)
        self._order = order
        self._how_to_say = how_to_say

    def to_date(self, text: str) -> date:
        if len(text) > _LONGEST:
            raise ValueError(f"This is not a date; {_FIX}")
        year, month, day = self._split(_bare(text))
        try:
            found = date(int(year) + (2000 if len(year) == 2 else 0), month, day)
        except ValueError:
            raise ValueError(f"There is no such day; {_FIX}") from None
        if not 1970 <= found.year <= 2099:
            raise ValueError("The year must be from 1970 to 2099")
        return found

    def _split(self, text: str) -> tuple[str, int, int]:
        for pattern in _UNAMBIGUOUS:
            if found := pattern.fullmatch(text):
                month = found["month"]
                return found["year"], int(month) if month.isdigit() else _NAMES.month(month) or 0, int(found["day"])
        if found := _YEAR_LAST.fullmatch(text):
            first = int(found[1])
            second = int(found[3])
            year = found[4]
            if self._order:
                return (year, first, second) if self._order is Order.MONTH_FIRST else (year, second, first)
            if first == second or second > 12:
                return year, first, second
            # With a short year, 27-01-15 could have the year first as well.
            if first > 12 and len(year) == 4 and not self._shows_month_first:
                return year, second, first
            # Points between the numbers are a European habit.
            if first > 12 or self._is_in_doubt or (found[2] == "." and not self._shows_month_first):
                raise ValueError(f"The day or the month could come first; {_FIX}, or say which with {self._how_to_say}")
            return year, first, second
        if _SERIAL.fullmatch(text):
            raise ValueError("This is a spreadsheet's day number; format the column as a date and save the file again")
        raise ValueError(f"This is not a date with a day, month and year; {_FIX}")


def _look_like_days_of_one_month(dates: Sequence[re.Match[str]]) -> bool:
    """04/03 and 11/03 are a week apart with the day first, and seven months apart with the month first."""
    if len({(int(found[3]), found[4]) for found in dates}) != 1:
        return False
    firsts = sorted(int(found[1]) for found in dates)
    return any(later - earlier > 1 for earlier, later in pairwise(firsts))


def _bare(text: str) -> str:
    return _TIME.sub("", _WEEKDAY.sub("", fold(text[:_LONGEST])))
