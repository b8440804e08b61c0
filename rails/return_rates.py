"""The share of our ACH debits that come back, against Nacha's three limits."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from rails.return_codes import REJECTED

PERIOD = timedelta(days=60)
# Name, limit in per cent, and the codes that count; None counts all.
_LIMITS = (
    ("unauthorized", 0.5, {"R05", "R07", "R10", "R11", "R29", "R51"}),
    ("administrative", 3.0, {"R02", "R03", "R04"}),
    ("overall", 15.0, None),
)


class ReturnRate(NamedTuple):
    name: str
    returns: int
    debits: int
    limit_percent: float

    @property
    def percent(self) -> float:
        # Returns can outlive their debits in the period.
        return 100 * self.returns / max(self.debits, self.returns, 1)

    @property
    def is_over_limit(self) -> bool:
        return self.percent > self.limit_percent


def compute(*, debits: int, returns_by_code: Mapping[str, int]) -> list[ReturnRate]:
    # A debit that was counted as settled and then rejected never reached the network: it is neither debit nor return.
    debits = max(0, debits - returns_by_code.get(REJECTED, 0))
    returns_by_code = {code: count for code, count in returns_by_code.items() if code != REJECTED}
    rates = []
    for name, limit_percent, codes in _LIMITS:
        returns = sum(count for code, count in returns_by_code.items() if codes is None or code in codes)
        rates.append(ReturnRate(name, returns, debits, limit_percent))
    return rates
