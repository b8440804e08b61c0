"""The rows of a CSV file, whatever its encoding and separator."""

import csv
import io
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from core.spreadsheets.headers import Choices, Header, Layout, find_header
from core.spreadsheets.sheets import Row, Sheet, refuse_file, refuse_length, refuse_width

_SEPARATORS = ",;\t|"
_CHARACTERS_SEARCHED = 32_768
# A sheet can be saved with all its empty rows, and has no more than this.
_SHEET_ROWS = 1_048_576
# More than the widest row allowed can hold, even if all its text is separators.
_MOST_SEPARATORS_IN_A_ROW = 300_000
# Rows this narrow take little memory in any case, and sharing their cells would only cost time.
_CELLS_IN_A_NARROW_ROW = 10
_CELLS_REMEMBERED = 65_536
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Excel workbook",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "a compressed file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_SEPARATOR_HINT = re.compile(r'\A"?sep=.[",;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_SPACE_AFTER_QUOTE = re.compile(r'"(?<=[^",;|\s]") +(?=[,;|\t\r\n]|\Z)')
_UNCLOSED_QUOTE = 'A quote (") in this row is not closed where its cell ends; close it, and double a quote inside text'


def read_csv(content: bytes, layout: Layout, choices: Choices) -> tuple[Sheet, Header]:
    """The separator is the one that gives the best header."""
    text = _SEPARATOR_HINT.sub("", _decode(content), count=1).rstrip("\x00\x1a")
    if not text or text.isspace():
        refuse_file("The file is empty")
    headers = {}
    for separator in _SEPARATORS:
        lines = io.StringIO(text[:_CHARACTERS_SEARCHED], newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        headers[separator] = find_header((Row(*numbered) for numbered in enumerate(reader, 1)), layout, choices)
    separator = max(headers, key=lambda candidate: headers[candidate].score)
    header = headers[separator]
    return Sheet(_split_rows(text, separator, header, layout.max_rows), separator), header


def _decode(content: bytes) -> str:
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature):
            refuse_file(f"This is {kind}, which cannot be read; save the sheet as .xlsx or CSV UTF-8 and send that")
    # A table is not prose, so the sample that is judged for looking like prose is kept to nothing:
    # the first of these encodings that fits the whole file wins.
    match = from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    if match is None:
        refuse_file("This is not a text file in a known encoding; save the sheet as CSV UTF-8 and send that")
    return str(match)


def _split_rows(text: str, separator: str, header: Header, max_rows: int) -> list[Row]:
    reader = _read_cells(_SPACE_AFTER_QUOTE.sub('"', text), separator)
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
                _refuse_swallowed_rows(Row(number, cells), separator, header)
            rows.append(Row(number, cells))
            rows_below += number > header.row
    except csv.Error as error:
        too_long = "A cell in this row is far too long, or its quote is not closed; shorten it or close the quote"
        refuse_file(too_long if "field limit" in str(error) else _UNCLOSED_QUOTE, number + 1)
    if number > _SHEET_ROWS or rows_below > max_rows:
        refuse_length(max_rows)
    return rows


def _read_cells(text: str, separator: str) -> Iterator[list[str]]:
    """A short cell takes twenty times its length in memory. So equal ones are shared, and no endless row is split."""
    seen: dict[str, str] = {}
    row_number = 1
    separators_in_row = 0

    def lines() -> Iterator[str]:
        nonlocal separators_in_row
        for line in io.StringIO(text, newline=""):
            separators_in_row += line.count(separator)
            if separators_in_row > _MOST_SEPARATORS_IN_A_ROW:
                refuse_width(row_number)
            yield line

    for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True):
        if len(seen) > _CELLS_REMEMBERED:
            seen.clear()
        yield list(map(seen.setdefault, cells, cells)) if len(cells) > _CELLS_IN_A_NARROW_ROW else cells
        row_number += 1
        separators_in_row = 0


def _refuse_swallowed_rows(row: Row, separator: str, header: Header) -> None:
    """Catch a stray quote that a later one happens to close, which would make text of the rows between them."""
    separators_in_row = max(header.last_known, 1)
    for index, cell in enumerate(row.cells[: len(header.titles)]):
        if "\n" not in cell and "\r" not in cell:
            continue
        first, *others = (line.count(separator) for line in cell.splitlines())
        if not others:
            continue
        holds_whole_row = max(others) >= separators_in_row
        ends_this_row = first >= (1 if index else separators_in_row)
        starts_another = others[-1] >= index
        if holds_whole_row or (ends_this_row and starts_another):
            detail = "A stray quote seems to have pulled later rows into this cell; remove the quote or the line break"
            refuse_file(detail, row.number, header.titles[index])
