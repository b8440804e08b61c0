"""Exports with one row for each line of a bill, which repeat the bill's amount on every line."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation

from core.spreadsheets import Row, Table
from core.spreadsheets.cells import clean
from payments.imports import bill_layout, header_words
from payments.imports.bill_layout import LINE_AMOUNT, MEMO, NUMBER, QUANTITY, TYPE, UNIT_PRICE
from payments.imports.columns import is_date, words_of


def find_further_lines(
    table: Table, rows: Sequence[Row], vendors: Sequence[str | None], place: int, to_cents: Callable[[str], int]
) -> dict[int, str]:
    """Return, by row number, why a row only repeats a bill. `place` is that of the amount."""
    has_lines = LINE_AMOUNT in table or (QUANTITY in table and UNIT_PRICE in table)
    # A bare "Amount" on several rows is each row's own, and a repeat of it is held as a possible duplicate.
    if NUMBER not in table or (not has_lines and table.header.keys[place] in bill_layout.BARE_AMOUNTS):
        return {}
    numbers = table.texts(table.place(NUMBER), rows)
    if len(set(numbers)) == len(numbers):
        return {}
    by_bill: defaultdict[tuple[str | None, str, str], list[Row]] = defaultdict(list)
    for row, vendor, number in zip(rows, vendors, numbers, strict=True):
        if number:
            by_bill[vendor, number, table.peek(row, TYPE)].append(row)
    bill = _Lines(table, place, to_cents)
    return {
        line.number: f"It is another line of the bill in row {lines[0].number}, whose amount is paid once."
        for lines in by_bill.values()
        if len(lines) > 1 and (bill.repeats_amount(lines) if has_lines else bill.refuse_if_unclear(lines))
        for line in lines[1:]
    }


class _Lines:
    def __init__(self, table: Table, place: int, to_cents: Callable[[str], int]) -> None:
        self._table = table
        self._place = place
        self._to_cents = to_cents
        words = {index: words_of(table.header.titles[index]) for index in table.unread()}
        self._details = [index for index in words if header_words.LINE_DETAIL.search(words[index])] + [
            table.place(MEMO)
        ]
        self._taxes = [index for index in words if words[index] in ("tax", "tax amount", "line tax", "item tax amount")]
        self._totals = [
            place,
            *(index for index in words if table.header.keys[index] in bill_layout.ORIGINALS),
        ]
        self._dates = [index for index in words if "date" in words[index]]

    def repeats_amount(self, lines: list[Row]) -> bool:
        """Return whether the amount is the whole bill's. It is each line's own where it equals the line's value."""
        try:
            values = [self._value_of(line) for line in lines]
            taxed = [
                value + sum(self._cents(line, place) for place in self._taxes)
                for value, line in zip(values, lines, strict=True)
            ]
            totals = [[abs(self._cents(line, place)) for line in lines] for place in self._totals]
        except (ValueError, InvalidOperation):
            return self._refuse(lines)
        amounts = {line.cell(self._place) for line in lines} - {""}
        is_per_line = [total in (list(map(abs, values)), list(map(abs, taxed))) for total in totals]
        if any(is_per_line):
            # Beside the lines' own totals, one balance on all of them could still be the bill's.
            return not is_per_line[0] and len(amounts) == 1 and self._refuse(lines)
        dates = {tuple(filter(is_date, map(line.cell, self._dates))) for line in lines} - {()}
        adds_up = any(total[0] in (abs(sum(values)), abs(sum(taxed))) for total in totals)
        is_one_bill = len(amounts) == 1 and len(dates) <= 1 and bool(lines[0].cell(self._place))
        return (is_one_bill and (adds_up or len(set(values)) > 1)) or self._refuse(lines)

    def refuse_if_unclear(self, lines: list[Row]) -> bool:
        """Without the lines' values, nothing shows whether a repeated amount is the bill's or each line's."""
        has_one_amount = len({line.cell(self._place) for line in lines}) == 1
        details = {tuple(map(line.cell, self._details)) for line in lines}
        is_chosen = self._place in self._table.header.chosen
        return has_one_amount and len(details) > 1 and not is_chosen and self._refuse(lines)

    def _refuse(self, lines: list[Row]) -> bool:
        detail = (
            f"Row {lines[0].number} has the same bill, and the amount could be the bill's or each line's; "
            f"keep one row for the bill, or name the lines' own amounts with columns=<header>:{LINE_AMOUNT.field}"
        )
        self._table.refuse_at(lines[1].number, self._table.header.titles[self._place], detail)
        return False

    def _value_of(self, line: Row) -> int:
        table = self._table
        if LINE_AMOUNT in table:
            return self._cents(line, table.place(LINE_AMOUNT))
        quantity, price = (_decimal(table.peek(line, column)) for column in (QUANTITY, UNIT_PRICE))
        return round(quantity * price * 100)

    def _cents(self, line: Row, place: int) -> int:
        return self._to_cents(clean(line.cell(place)) or "0")


def _decimal(text: str) -> Decimal:
    """Read a quantity or a unit price, which can have more than two decimals."""
    digits = text.replace("$", "").replace(",", "" if "." in text else ".") or "0"
    if len(digits) > 30 or not digits.lstrip("-").replace(".", "").isdigit():
        raise ValueError("This is not a number")
    return Decimal(digits)
