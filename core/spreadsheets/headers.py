"""Finding the header row, the separator and each column by the names that people give it."""

import csv
import io
import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from core.problems import Fault, Problem
from core.spreadsheets.cells import fold

MAX_COLUMNS = 250
_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 30
_CHARACTERS_SEARCHED = 32_768
_LONGEST_HEADER = 80

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=N(?:o|um|br)\b)")
_HINT = re.compile(r"\b(?:(?:in )?usd|us\$|(?:in )?dollars|optional|required|mm.dd.yy(?:yy)?|yyyy.mm.dd)(?![a-z])")
_NUMBER = re.compile(r"#|(?<![a-z])(?:no|num|nbr|nr)(?![a-z])")
# Other currency signs stay, so that "Amount €" is not taken for "Amount".
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\u200b-\u2015\ufeff]+")


class Column:
    """A column that a reader wants.

    Each of `names` is a comma-separated group of headers that mean the same. The first group that the file uses wins,
    and a file with two headers from it is ambiguous.
    """

    def __init__(self, *names: str) -> None:
        self.title = names[0].split(",")[0]
        self.groups = [{header_key(name) for name in group.split(",")} for group in names]

    def find(self, keys: Sequence[str]) -> list[int]:
        group = next((group for group in self.groups if not group.isdisjoint(keys)), None)
        return [index for index, key in enumerate(keys) if key in group] if group else []


class Header(NamedTuple):
    row: int
    separator: str
    titles: list[str]
    places: dict[Column, int]


def header_key(title: str) -> str:
    """Return the same key for `Invoice #`, `invoice_no` and `InvoiceNumber`."""
    words = fold(_CAMEL_HUMP.sub(" ", title[:_LONGEST_HEADER])).replace("_", " ")
    return _PUNCTUATION.sub("", _NUMBER.sub("number", _HINT.sub("", words)))


def find_header(text: str, columns: Sequence[Column], required: Sequence[Sequence[Column]]) -> Header:
    """Return the row, near the top, that names the most columns. It must have one from each group in `required`."""
    key_of = cache(header_key)
    best_score, row, separator, cells = (0, 0), 1, ",", list[str]()
    for candidate in _SEPARATORS:
        lines = io.StringIO(text[:_CHARACTERS_SEARCHED], newline="")
        reader = csv.reader(lines, delimiter=candidate, skipinitialspace=True)
        for number, found in enumerate(islice(reader, _ROWS_SEARCHED), 1):
            keys = [key_of(cell) for cell in found[:MAX_COLUMNS]]
            present = {column for column in columns if column.find(keys)}
            score = (sum(not present.isdisjoint(group) for group in required), len(present))
            if score > best_score:
                best_score, row, separator, cells = score, number, candidate, found
            if score[0] == len(required):
                break
    titles = [" ".join(cell.replace("\ufeff", "").split())[:_LONGEST_HEADER] for cell in cells]
    return Header(row, separator, titles, _place_columns(row, titles, columns, required))


def _place_columns(
    row: int, titles: list[str], columns: Sequence[Column], required: Sequence[Sequence[Column]]
) -> dict[Column, int]:
    if any(titles[MAX_COLUMNS:]):
        detail = f"The file has more than {MAX_COLUMNS} columns; delete those that are not needed."
        raise Problem.of([Fault("INVALID_REQUEST", detail, row=row)])
    keys = [header_key(title) for title in titles[:MAX_COLUMNS]]
    found = {column: indexes for column in columns if (indexes := column.find(keys))}
    faults = []
    for group in required:
        if found.keys().isdisjoint(group):
            wanted = " or ".join(f'"{column.title}"' for column in group[:3])
            detail = f"The file has no {wanted} column; name its columns in a row above the data."
            faults.append(Fault("INVALID_REQUEST", detail, row=row, column=group[0].title))
    for column, (first, *others) in found.items():
        for other in others:
            detail = (
                f'Both "{titles[first]}" and "{titles[other]}" could be the {column.title} column; '
                "delete or rename the one that is not meant."
            )
            faults.append(Fault("INVALID_REQUEST", detail, row=row, column=titles[other]))
    if faults:
        raise Problem.of(faults)
    return {column: indexes[0] for column, indexes in found.items()}
