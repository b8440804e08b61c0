"""An uploaded CSV file as a table, with its faults collected by row and column."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, NoReturn, TypeVar

from charset_normalizer import from_bytes

from core.problems import MAX_FAULTS, Fault, Problem
from core.spreadsheets.cells import clean
from core.spreadsheets.headers import Column, Header, find_header

T = TypeVar("T")

# A sheet can be saved with all its empty rows, and has no more than this.
_SHEET_ROWS = 1_048_576
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or another zipped file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "a compressed file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_SEPARATOR_HINT = re.compile(r'\A"?sep=.[",;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_SPACE_AFTER_QUOTE = re.compile(r'"(?<=[^",;|\s]") +(?=[,;|\t\r\n]|\Z)')
_SPLIT_NUMBER = re.compile(r"[-($ ]*[0-9]{1,3},[0-9]{3}(?:\.[0-9]+)?[-)]?")
_UNCLOSED_QUOTE = 'A quote (") in this row is not closed where its cell ends; close it, and double a quote inside text'


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: list[str]


class Table:
    """Iterate for the rows that fit the header, `read` their cells, and call `raise_faults` at the end."""

    def __init__(self, header: Header, required: Sequence[Sequence[Column]], rows: list[Row]) -> None:
        self.header = header
        self.rows_above = [row for row in rows if row.number < header.row]
        self.rows = [row for row in rows if row.number > header.row]
        self.faults: list[Fault] = []
        self._places = header.places
        self._width = max(index for index, title in enumerate(header.titles) if title) + 1
        self._ends_with_required = any(
            len(group) == 1 and self._places[group[0]] == self._width - 1 for group in required
        )

    def __contains__(self, column: Column) -> bool:
        return column in self._places

    def __iter__(self) -> Iterator[Row]:
        titles, width = self.header.titles, self._width
        first_column = next(iter(self._places))
        first_title = self.title(first_column)
        # A stray separator pushes an empty last cell past the header, so even empty extra cells are a sign of one,
        # unless every row has them.
        usual_width = max(len(titles), min((len(row.cells) for row in self.rows), default=0))
        for row in self.rows:
            cells = row.cells
            if len(cells) > width and (
                "".join(cells[width:]).strip() or (len(cells) > usual_width and not self._ends_with_required)
            ):
                detail = (
                    "This row has more cells than the header; put quotes around a value that has a "
                    f"{self.header.separator!r} in it, or give the extra column a header"
                )
                self.refuse_at(row.number, self._likely_split(row), detail)
            elif self.peek(row, first_column) != first_title or not self._repeats_header(row):
                yield row

    def title(self, column: Column) -> str:
        """Return the column's header as the file spells it."""
        return self.header.titles[self._places[column]] if column in self._places else column.title

    def peek(self, row: Row, column: Column) -> str:
        """Return a cell unchecked; it is empty where the file has no such column."""
        index = self._places.get(column)
        return "" if index is None or index >= len(row.cells) else row.cells[index].strip()

    def read(self, row: Row, column: Column, parse: Callable[[str], T], if_empty: str | None = None) -> T | None:
        """Return a parsed cell, or None for one that is empty or at fault. `if_empty` makes an empty cell a fault."""
        index = self._places.get(column)
        try:
            if index is not None and index < len(row.cells) and (text := clean(row.cells[index])):
                return parse(text)
            if if_empty:
                raise ValueError(if_empty)
        except ValueError as error:
            self.refuse(row, column, str(error))
        return None

    def refuse(self, row: Row, column: Column, detail: str) -> None:
        self.refuse_at(row.number, self.title(column), detail)

    def refuse_at(self, number: int, title: str, detail: str) -> None:
        self.faults.append(Fault("INVALID_REQUEST", f"Row {number}, {title}: {detail}.", row=number, column=title))
        if len(self.faults) >= MAX_FAULTS:
            self.raise_faults()

    def raise_faults(self) -> None:
        if self.faults:
            raise Problem.of(self.faults) from None

    def _likely_split(self, row: Row) -> str:
        """Return the header over a number that its comma split in two, or else the last header."""
        for index in sorted(self._places.values(), reverse=True):
            if _SPLIT_NUMBER.fullmatch(self.header.separator.join(row.cells[index : index + 2])):
                return self.header.titles[index]
        return self.header.titles[self._width - 1]

    def _repeats_header(self, row: Row) -> bool:
        return all(self.peek(row, column) == self.title(column) for column in self._places)


def read_table(content: bytes, columns: Sequence[Column], required: Sequence[Sequence[Column]], max_rows: int) -> Table:
    """Raise a problem unless the file has a column from each group in `required`, and 1 to `max_rows` rows."""
    text = _SEPARATOR_HINT.sub("", _decode(content), count=1).rstrip("\x00\x1a")
    if not text or text.isspace():
        _refuse_file("The file is empty")
    header = find_header(text, columns, required)
    table = Table(header, required, _split_rows(text, header, max_rows))
    if not table.rows:
        _refuse_file("The file has no rows below its header", header.row)
    return table


def _decode(content: bytes) -> str:
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature):
            _refuse_file(f"This is {kind}, not a CSV file; save the sheet as CSV UTF-8 and send that")
    # A table is not prose, so the sample that is judged for looking like prose is kept to nothing:
    # the first of these encodings that fits the whole file wins.
    match = from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    if match is None:
        _refuse_file("This is not a text file in a known encoding; save the sheet as CSV UTF-8 and send that")
    return str(match)


def _split_rows(text: str, header: Header, max_rows: int) -> list[Row]:
    lines = io.StringIO(_SPACE_AFTER_QUOTE.sub('"', text), newline="")
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    number = rows_below = 0
    try:
        for number, cells in enumerate(reader, 1):
            if number > _SHEET_ROWS or rows_below > max_rows:
                break
            joined = "".join(cells)
            if not joined or joined.isspace() or joined == "```":  # The last ends a table pasted from a chat.
                continue
            if "\n" in joined or "\r" in joined:
                _refuse_swallowed_rows(Row(number, cells), header)
            rows.append(Row(number, cells))
            rows_below += number > header.row
    except csv.Error as error:
        too_long = "A cell in this row is far too long, or its quote is not closed; shorten it or close the quote"
        _refuse_file(too_long if "field limit" in str(error) else _UNCLOSED_QUOTE, number + 1)
    if number > _SHEET_ROWS or rows_below > max_rows:
        _refuse_file(f"The file has more than {max_rows:,} rows; split it into smaller files")
    return rows


def _refuse_swallowed_rows(row: Row, header: Header) -> None:
    """Catch a stray quote that a later one happens to close, which would make text of the rows between them."""
    separator, last = header.separator, max(header.places.values())
    for index, cell in enumerate(row.cells[: len(header.titles)]):
        if "\n" not in cell and "\r" not in cell:
            continue
        first, *others = (line.count(separator) for line in cell.splitlines())
        # Either a whole row is in the cell, or the end of this row and the start of another are.
        if others and (
            max(others) >= max(last, 1) or (first >= (1 if index else max(last, 1)) and others[-1] >= index)
        ):
            detail = "A stray quote seems to have pulled later rows into this cell; remove the quote or the line break"
            _refuse_file(detail, row.number, header.titles[index] or None)


def _refuse_file(detail: str, row: int | None = None, column: str | None = None) -> NoReturn:
    place = f"Row {row}: " if row else ""
    raise Problem.of([Fault("INVALID_REQUEST", f"{place}{detail}.", row=row, column=column)]) from None
