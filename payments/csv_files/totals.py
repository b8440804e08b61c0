"""Telling a report's totals rows from its bills."""

import re
from collections import Counter

_LABEL = re.compile(
    r"\W*(?:(?:grand|sub|report|overall|batch|run|vendor|page)[- ]?)?(?:totals?|sum)"
    r"(?: (?:amount|due|to pay|payable|payments?|bills|invoices|vendors|usd))*(?: ?\(.*\))?\W*",
    re.IGNORECASE,
)
_VENDOR_LABEL = re.compile(r"(?:sub-?)?total(?: for| -|:)? (.+?):?|(.+?)(?: -)? (?:sub-?)?total:?", re.IGNORECASE)
_LONGEST_LABEL = 220


def is_total_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and bool(_LABEL.fullmatch(text))


class RunningTotals:
    """What the bills read so far add up to."""

    def __init__(self) -> None:
        self._all = 0
        self._since_last_total = 0
        self._by_vendor: Counter[str] = Counter()

    def add(self, vendor: str, cents: int) -> None:
        self._all += cents
        self._since_last_total += cents
        self._by_vendor[vendor] += cents

    def is_label(self, text: str, has_invoice_number: bool) -> bool:
        """Tell `Total`, `Total for Acme` and `Acme Total` from a vendor such as `Total Quality Freight`."""
        if is_total_label(text):
            return True
        found = _VENDOR_LABEL.fullmatch(text) if "total" in text.lower() and not has_invoice_number else None
        return bool(found and ((found[1] or found[2]) in self._by_vendor or text.lower().startswith("total for ")))

    def confirm(self, vendor: str, cents: int) -> bool:
        """Return whether a totals row agrees with the bills above it, and start a new group."""
        sums = (self._all, self._since_last_total, self._by_vendor.get(vendor))
        self._since_last_total = 0
        return cents in sums
