"""The dates of a recurring schedule."""

from collections.abc import Iterator
from datetime import date
from enum import StrEnum
from itertools import count as count_from
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

_LAST_DAY = date(2099, 12, 31)


class Frequency(StrEnum):
    WEEKLY = "WEEKLY"
    BIWEEKLY = "BIWEEKLY"
    MONTHLY = "MONTHLY"
    QUARTERLY = "QUARTERLY"
    YEARLY = "YEARLY"


_STEPS = {
    Frequency.WEEKLY: relativedelta(weeks=1),
    Frequency.BIWEEKLY: relativedelta(weeks=2),
    Frequency.MONTHLY: relativedelta(months=1),
    Frequency.QUARTERLY: relativedelta(months=3),
    Frequency.YEARLY: relativedelta(years=1),
}


class Schedule(NamedTuple):
    frequency: Frequency
    start_date: date
    end_date: date | None = None
    length: int | None = None

    def dates(self, first: int = 0) -> Iterator[tuple[int, date]]:
        """Yield each number and nominal date from number `first`."""
        for number in count_from(first):
            # Measured from the start each time, so that a short month does not pull the 31st forward for good.
            day = self.start_date + _STEPS[self.frequency] * number
            if day > (self.end_date or _LAST_DAY) or (self.length is not None and number >= self.length):
                return
            yield number, day
