"""A sheet as a table that accounts for every column and row, with its faults collected by place."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from operator import itemgetter
from typing import TypeVar

from core.problems import MAX_FAULTS, Fault
from core.spreadsheets.cells import are_clean, clean, fold
from core.spreadsheets.headers import IGNORE, Column, Header, Layout, header_key
from core.spreadsheets.reports import ColumnReading, FileRefused, Report, RowLeftOut
from core.spreadsheets.sheets import MAX_COLUMNS, Row, Sheet, refuse_file

T = TypeVar("T")
_SPLIT_NUMBER = re.compile(r"[-($ ]*[0-9]{1,3},[0-9]{3}(?:\.[0-9]+)?[-)]?")
# A column whose first cells repeat is parsed once for each value.
_SAMPLED = 200
_NOWHERE = 2**30


class Table:
    """`read` the cells of `rows`, `leave_out` or `refuse` those that are not used, and then `raise_faults`."""

    def __init__(self, sheet: Sheet, header: Header, layout: Layout) -> None:
        self.header = header
        self.separator = sheet.separator
        self.faults: list[Fault] = []
        self.places: dict[Column, list[int]] = {}
        self.left_out: list[RowLeftOut] = []
        self.rows_above = [row for row in sheet.rows if row.number < header.row]
        for row in self.rows_above:
            self.leave_out(row, "It is above the header.")
        self.rows = sheet.rows[len(self.rows_above) + 1 :]
        self._drop_repeated_headers()
        self._place_chosen(layout)
        for column in layout.columns:
            self._place_by_name(column)
        if header.groups_found:
            self._drop_misshapen_rows(sheet, layout)

    def __contains__(self, column: Column) -> bool:
        return column in self.places

    def place(self, column: Column) -> int:
        """Return where a column is, or a place past the end of every row."""
        return self.places[column][0] if column in self.places else _NOWHERE

    def title(self, column: Column) -> str:
        """Return the column's header as the file spells it."""
        return self.header.titles[self.place(column)] if column in self else column.title

    def is_chosen(self, column: Column) -> bool:
        return self.place(column) in self.header.chosen

    def unread(self) -> list[int]:
        """Return the places of the columns that are not read, and that the sender has said nothing about."""
        taken = {index for indexes in self.places.values() for index in indexes} | self.header.chosen.keys()
        return [index for index in range(len(self.header.titles)) if index not in taken]

    def peek(self, row: Row, column: Column) -> str:
        """Return a cell unchecked; it is empty where the file has no such column."""
        indexes = self.places.get(column)
        return row.cells[indexes[0]].strip() if indexes and indexes[0] < len(row.cells) else ""

    def texts(self, index: int, rows: Sequence[Row] | None = None) -> list[str]:
        """Return a column's cells unchecked."""
        rows = self.rows if rows is None else rows
        try:
            # Much faster than `Row.cell`, for the usual column that every row reaches.
            return list(map(str.strip, map(itemgetter(index), map(itemgetter(1), rows))))
        except IndexError:
            return [row.cell(index) for row in rows] if index < MAX_COLUMNS else [""] * len(rows)

    def read(self, row: Row, column: Column, parse: Callable[[str], T], if_empty: str | None = None) -> T | None:
        """Return a parsed cell, or None for one that is empty or at fault. `if_empty` makes an empty cell a fault."""
        indexes = self.places.get(column)
        try:
            if indexes and indexes[0] < len(row.cells) and (text := clean(row.cells[indexes[0]])):
                return parse(text)
            if if_empty:
                raise ValueError(if_empty)
        except ValueError as error:
            self.refuse(row, column, str(error))
        return None

    def read_all(self, rows: Sequence[Row], index: int, parse: Callable[[str], T]) -> list[T | None]:
        """Return a column's parsed cells, with None for those that are empty or at fault."""
        if index >= len(self.header.titles):
            return [None] * len(rows)
        texts = self.texts(index, rows)
        convert: Callable[[str], T | None] = parse if are_clean(texts) else partial(_parse_cell, parse)
        if len(set(texts[:_SAMPLED])) < _SAMPLED / 2:
            convert = cache(convert)
        with suppress(ValueError):
            return [convert(text) if text else None for text in texts]
        return [self._read_at(row, index, parse) for row in rows]

    def _read_at(self, row: Row, index: int, parse: Callable[[str], T]) -> T | None:
        try:
            return _parse_cell(parse, row.cell(index))
        except ValueError as error:
            self.refuse_at(row.number, self.header.titles[index], str(error))
            return None

    def leave_out(self, row: Row, reason: str) -> None:
        self.left_out.append(RowLeftOut(row.number, reason))

    def require(self, *groups: Sequence[Column]) -> None:
        """Stop unless the file has rows, and a column from each group."""
        missing = [group for group in groups if self.places.keys().isdisjoint(group)]
        for group in missing:
            wanted = " or ".join(f'"{column.title}"' for column in group[:3] if column.ranks)
            detail = (
                f"The file has no {wanted} column; name its columns in a row above the data, "
                f"or say which it is with columns=<header>:{group[0].field}."
            )
            self.faults.append(Fault("INVALID_REQUEST", detail, row=self.header.row, column=group[0].title))
        if missing:
            self.raise_faults()
        if not self.rows and not self.faults:
            refuse_file("The file has no rows below its header", self.header.row)

    def ask_about(self, index: int, doubt: str, *columns: Column) -> None:
        """Refuse a column until the sender says whether it is one of `columns`."""
        title = self.header.titles[index]
        answers = " or ".join(f"columns={title}:{field}" for field in (*(column.field for column in columns), IGNORE))
        self.refuse_at(self.header.row, title, f"{doubt}; say what it is with {answers}")

    def refuse(self, row: Row, column: Column, detail: str) -> None:
        self.refuse_at(row.number, self.title(column), detail)

    def refuse_at(self, number: int, title: str, detail: str) -> None:
        self.faults.append(Fault("INVALID_REQUEST", f"Row {number}, {title}: {detail}.", row=number, column=title))
        if len(self.faults) >= MAX_FAULTS:
            self.raise_faults()

    def raise_faults(self) -> None:
        if self.faults:
            raise FileRefused(self.faults, self.report()) from None

    def report(self) -> Report:
        titles = self.header.titles
        fields = {index: column.field for column, indexes in self.places.items() for index in indexes}
        return Report(
            [ColumnReading(title, fields.get(index)) for index, title in enumerate(titles)],
            sorted(self.left_out, key=lambda left: left.row),
            {titles[index]: fields.get(index, IGNORE) for index in self.header.chosen},
            self.header.signature,
        )

    def _place_chosen(self, layout: Layout) -> None:
        for index, field in self.header.chosen.items():
            column = layout.column_for(field)
            title = self.header.titles[index]
            if column and (column.repeats or column not in self):
                self.places.setdefault(column, []).append(index)
            elif column:
                detail = f'"{self.title(column)}" is chosen as {column.field} too; choose one, and ignore the other'
                self.refuse_at(self.header.row, title, detail)
            elif field != IGNORE:
                fields = ", ".join(known.field for known in layout.columns)
                self.refuse_at(self.header.row, title, f"A column can be read as {fields} or {IGNORE}")

    def _place_by_name(self, column: Column) -> None:
        if column in self and not column.repeats:
            return
        keys = self.header.keys
        titles = self.header.titles
        found = [index for index in self.unread() if keys[index] in column.ranks]
        if column.accepts:
            found = [index for index in found if column.accepts(keys[index], set(self.texts(index)) - {""})]
        if not found:
            return
        if column.repeats:
            self.places.setdefault(column, []).extend(found)
            return
        if len(found) > 1 and column.may_be_empty:
            found = [index for index in found if any(self.texts(index))] or found[:1]
        best = min(column.ranks[keys[index]] for index in found)
        first, *others = (index for index in found if column.ranks[keys[index]] == best)
        self.places[column] = [first]
        for other in others:
            if self.texts(other) != self.texts(first):
                doubt = f'Both "{titles[first]}" and "{titles[other]}" could be the {column.title} column'
                self.ask_about(other, doubt, column)

    def _drop_repeated_headers(self) -> None:
        titles = self.header.titles
        titled = [index for index, key in enumerate(self.header.keys) if key][:3]
        if not titled:
            return
        first = titled[0]
        title = fold(titles[first])
        repeats = {
            row.number: row
            for row, text in zip(self.rows, self.texts(first), strict=True)
            if text.lower() == title and all(fold(row.cell(index)) == fold(titles[index]) for index in titled)
        }
        for row in repeats.values():
            if any(key != header_key(row.cell(index)[:80]) for index, key in enumerate(self.header.keys)):
                self.refuse_at(row.number, titles[first], "A table with other columns starts here; send it apart")
            self.leave_out(row, "It repeats the header.")
        if repeats:
            self.rows = [row for row in self.rows if row.number not in repeats]

    def _drop_misshapen_rows(self, sheet: Sheet, layout: Layout) -> None:
        width = self.header.width
        lengths = {len(cells) for _, cells in self.rows}
        if max(lengths, default=0) <= width and not sheet.hidden_rows:
            return
        ends_with_required = any(self.place(group[0]) == width - 1 for group in layout.expected[1:])
        # A stray separator pushes an empty last cell past the header, so even empty extra cells are a sign of one,
        # unless every row has them.
        usual_width = max(self.header.length, min(lengths, default=0))
        kept = []
        for row in self.rows:
            number, cells = row
            has_extra_text = len(cells) > width and "".join(cells[width:]).strip()
            has_stray_separator = len(cells) > usual_width and not ends_with_required
            if has_extra_text or has_stray_separator:
                advice = "give the extra column a header"
                if self.separator:
                    advice = f"put quotes around a value that has a {self.separator!r} in it, or {advice}"
                detail = f"This row has more cells than the header; {advice}"
                self.refuse_at(number, self._likely_split(row), detail)
            elif number in sheet.hidden_rows:
                detail = "This row is hidden or filtered out, so it may not be meant; show it or delete it"
                self.refuse_at(number, self.header.titles[0], detail)
            else:
                kept.append(row)
        self.rows = kept

    def _likely_split(self, row: Row) -> str:
        """Return the header over a number that its comma split in two, or else the last header."""
        for index in sorted(map(self.place, self.places), reverse=True):
            if _SPLIT_NUMBER.fullmatch(self.separator.join(row.cells[index : index + 2])):
                return self.header.titles[index]
        return self.header.titles[-1]


def _parse_cell(parse: Callable[[str], T], cell: str) -> T | None:
    text = clean(cell)
    return parse(text) if text else None
