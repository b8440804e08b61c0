"""Telling a report's totals rows from its bills."""

import re
from collections import defaultdict

_LABEL = re.compile(
    r"\W*+(?:(?:grand|sub|report|overall|batch|run|vendor|page)[-\s]?)?(?:totals?|sum)"
    r"(?:\s(?:amount|due|to pay|payable|payments?|bills|invoices|vendors|usd))*+(?:\s?\([^()]*\))?+\W*+",
    re.IGNORECASE,
)
_BEFORE_VENDOR = re.compile(r"(?:sub-?)?totals?(?: for| -|:)? ")
_AFTER_VENDOR = re.compile(r"(?: -)? (?:sub-?)?totals?$")
_LONGEST_LABEL = 220


def is_total_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and bool(_LABEL.fullmatch(text))


class RunningTotals:
    """What the bills read so far add up to."""

    def __init__(self) -> None:
        self._all = 0
        self._since_last_total = 0
        self._by_vendor: defaultdict[str, int] = defaultdict(int)

    def add(self, vendor: str, name: str, cents: int) -> None:
        self._all += cents
        self._since_last_total += cents
        self._by_vendor[vendor.lower()] += cents
        if name and name != vendor:
            self._by_vendor[name.lower()] += cents

    def is_label(self, text: str) -> bool:
        """Tell `Total`, `Total for Acme` and `Acme Total` from a vendor such as `Total Quality Freight`."""
        return is_total_label(text) or self._vendor_totalled(text) in self._by_vendor

    def confirm(self, vendor: str, cents: int) -> bool:
        """Return whether a totals row agrees with the bills above it, and start a new group."""
        of_vendor = self._by_vendor.get(self._vendor_totalled(vendor) or vendor.lower())
        sums = (self._all, self._since_last_total, of_vendor)
        self._since_last_total = 0
        return cents in sums

    @staticmethod
    def _vendor_totalled(text: str) -> str | None:
        text = text[:_LONGEST_LABEL].lower().rstrip(":")
        if found := _BEFORE_VENDOR.match(text):
            return text[found.end() :]
        found = _AFTER_VENDOR.search(text[-12:])
        return text.removesuffix(found[0]) if found else None
