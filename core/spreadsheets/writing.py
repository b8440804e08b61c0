"""Exports that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import chain

_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Write numbers as numbers, dates in ISO form, None as empty, and the rest as text that never runs as a formula."""
    output = io.StringIO()
    csv.writer(output).writerows(map(_as_cell, row) for row in chain([header], rows))
    text = output.getvalue()
    # Excel needs the byte-order mark to show accents; without accents it would only trip up scripts.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _as_cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date):
        return value.isoformat()
    text = str(value)
    return "'" + text if _FORMULA.match(text) else text
