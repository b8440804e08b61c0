"""A bill run, as accounts payable exports it: what is owed to whom, and an account of all else in the file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

from core.problems import Fault
from core.spreadsheets import NO_CHOICES, Choices, Report, Row, Table, read_table
from core.spreadsheets.cells import clean, identifier_of, text_of, without_point_zero
from payments.domain.bill_numbers import loose_number_key
from payments.imports import pay_dates, signs, statuses, vocabulary
from payments.imports.amounts import AmountReader
from payments.imports.bill_layout import (
    ADDITION,
    AMOUNT,
    CURRENCY,
    DEDUCTION,
    LAYOUT,
    MEMO,
    METHOD,
    NEGATED_AMOUNT,
    NUMBER,
    VENDOR_ID,
    VENDOR_NAME,
)
from payments.imports.columns import unread_columns
from payments.imports.doubts import ask_about_doubts
from payments.imports.header_words import INCLUDED_PART, MONEY
from payments.imports.line_items import find_further_lines
from payments.imports.other_amounts import OtherAmounts, holds_money
from payments.imports.outline import Outline
from payments.imports.stray_commas import refuse_split_amounts
from payments.imports.vocabulary import keyword

_parse_vendor = identifier_of(200)
_within_number_limit = text_of(64)
_parse_memo = text_of(200)


class BillRow(NamedTuple):
    row: int
    vendor: str  # Its external id, or else its name.
    number: str
    amount_cents: int
    pay_date: date | None
    delivery_method: str | None
    memo: str | None
    # The name that the file gives beside an id.
    vendor_name: str | None = None
    # The original amount of a bill that is part-paid.
    total_cents: int | None = None


class BillRun(NamedTuple):
    """A run with faults must not be paid. Its `bills` are there so that their vendors can be checked as well."""

    bills: list[BillRow]
    report: Report
    faults: list[Fault]
    vendor_column: str
    name_column: str
    amount_column: str


class _Amounts(NamedTuple):
    # With the file's own signs.
    owed: list[int | None]
    # Whether that allows for what has been paid.
    knows_balance: bool
    # By row number, where the file has them beside what is open.
    originals: dict[int, int]


def read_bill_run(content: bytes, choices: Choices = NO_CHOICES, *, today: date = date.min) -> BillRun:
    """Return the file's bills in order. Raise a problem if it cannot be read far enough to find any."""
    table = read_table(content, LAYOUT, choices)
    if NEGATED_AMOUNT in table and not table.is_chosen(AMOUNT):
        table.places.pop(AMOUNT, None)
    elif NEGATED_AMOUNT in table:
        table.refuse_at(table.header.row, table.title(AMOUNT), "Another column is chosen as the amount; choose one")
    pay_dates.keep_one_column(table)
    is_grouped = bool(table.rows) and sum(bool(cell.strip()) for cell in table.rows[0].cells) == 1
    table.require(*LAYOUT.expected[is_grouped:])
    reader = _BillReader(table)
    bills = reader.read(today)
    if not bills and not table.faults:
        cause = "The file has no bills to pay below its header."
        reasons = list(dict.fromkeys(left.reason for left in table.left_out if left.row > table.header.row))
        detail = " ".join([cause, "Every row was left out.", *reasons[:3]]) if reasons else cause
        table.faults.append(Fault("INVALID_REQUEST", detail))
    vendor_column = table.title(VENDOR_ID if VENDOR_ID in table else VENDOR_NAME)
    name_column = table.title(VENDOR_NAME) if VENDOR_NAME in table else vendor_column
    return BillRun(bills, table.report(), table.faults, vendor_column, name_column, reader.amount_title)


class _BillReader:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._place = table.place(NEGATED_AMOUNT if NEGATED_AMOUNT in table else AMOUNT)
        self.amount_title = table.header.titles[self._place]
        amounts = AmountReader(table.texts(self._place), table.separator)
        self._to_cents = amounts.to_cents
        self._looks_european = amounts.looks_european
        self._outline = Outline(table, self._place, self._to_cents)

    def read(self, today: date) -> list[BillRow]:
        table = self._table
        rows = self._without(self._outline.bills, statuses.find_unpayable(table, self._outline.bills))
        amounts, knows_balance, originals = self._read_amounts(rows)
        ids, names = self._read_vendors(rows)
        vendors = [vendor_id or name for vendor_id, name in zip(ids, names, strict=True)]
        reasons = find_further_lines(table, rows, vendors, self._place, self._to_cents)
        if knows_balance:
            settled = (row.number for row, cents in zip(rows, amounts, strict=True) if cents == 0)
            reasons |= dict.fromkeys(settled, "It has nothing left to pay.")
        if reasons:
            kept = [index for index, row in enumerate(rows) if row.number not in reasons]
            amounts = [amounts[index] for index in kept]
            vendors, ids, names = ([values[index] for index in kept] for values in (vendors, ids, names))
            rows = self._without(rows, reasons)

        self._refuse_gaps(rows, vendors, amounts)
        self._outline.refuse_unlabelled_totals(rows, vendors, amounts)
        statuses.check_payable(table, rows, knows_balance=knows_balance)
        amounts = signs.apply_signs(table, rows, amounts, self.amount_title)
        signs.refuse_unsigned_credits(table, rows, amounts, self.amount_title)
        signs.refuse_credit_numbers(table, rows, amounts)
        for place in table.places.get(CURRENCY, ()):
            table.read_all(rows, place, _check_currency)
        numbers = table.read_all(rows, table.place(NUMBER), _parse_number)
        dates = pay_dates.read(table, rows, looks_european=self._looks_european)
        # What is open beside a bill's original amount is owed, whatever the date.
        if not originals:
            pay_dates.refuse_history(table, dates, today)
        methods = table.read_all(rows, table.place(METHOD), partial(_parse_method, table.title(METHOD)))
        memos = table.read_all(rows, table.place(MEMO), _parse_memo)
        bills = [
            BillRow(row.number, vendor, number or "", cents or 0, day, method, memo, name if vendor_id else None)
            for row, vendor, number, cents, day, method, memo, vendor_id, name in zip(
                rows, vendors, numbers, amounts, dates, methods, memos, ids, names, strict=True
            )
            if vendor
        ]
        return _with_totals(bills, originals) if originals else bills

    def _without(self, rows: list[Row], reasons: Mapping[int, str]) -> list[Row]:
        kept = []
        for row in rows:
            if row.number in reasons:
                self._table.leave_out(row, reasons[row.number])
            else:
                kept.append(row)
        return kept

    def _read_amounts(self, rows: list[Row]) -> _Amounts:
        table = self._table
        amounts = table.read_all(rows, self._place, self._to_cents)
        unread = unread_columns(table, rows)
        money = [column for column in unread if holds_money(column)]
        others = OtherAmounts(table, self._place, amounts, money, self._to_cents)
        others.account_for_all()
        knows_balance = others.is_balance or DEDUCTION in table
        ask_about_doubts(table, rows, [column for column in unread if column not in money], reads_balance=knows_balance)
        money_places = [column.index for column in money if column.says(MONEY) or column.says(INCLUDED_PART)]
        refuse_split_amounts(table, rows, self._place, money_places)
        originals = dict(zip((row.number for row in rows), others.originals(), strict=False))
        return _Amounts(self._with_parts(rows, amounts), knows_balance, originals)

    def _with_parts(self, rows: list[Row], amounts: list[int | None]) -> list[int | None]:
        table = self._table
        for column, direction in ((ADDITION, 1), (DEDUCTION, -1)):
            for place in table.places.get(column, ()):
                parts = table.read_all(rows, place, self._to_cents)
                amounts = list(map(partial(self._adjusted, place, direction), rows, amounts, parts))
        return amounts

    def _adjusted(self, place: int, direction: int, row: Row, cents: int | None, part: int | None) -> int | None:
        """Make a bill or a credit larger or smaller by a part, which reports write with either sign."""
        if not part:
            return cents
        size = abs(cents or 0) + direction * abs(part)
        if size < 0 and (cents or place not in self._table.header.chosen):
            detail = "This is more than the row's amount; correct it, or enter the difference as a credit"
            self._table.refuse_at(row.number, self._table.header.titles[place], detail)
            return 0
        return -size if (cents or 0) < 0 else size

    def _read_vendors(self, rows: list[Row]) -> tuple[list[str | None], list[str | None]]:
        table = self._table
        headings = self._outline.headings
        sources = [headings.get(row.number, row) for row in rows] if headings else rows
        ids = table.read_all(sources, table.place(VENDOR_ID), _parse_vendor)
        if VENDOR_ID in table or VENDOR_NAME in table:
            return ids, table.read_all(sources, table.place(VENDOR_NAME), _parse_vendor if not any(ids) else str)
        return ids, [_cleaned(self._outline.vendor_of(row)) for row in rows]

    def _refuse_gaps(self, rows: list[Row], vendors: Sequence[str | None], amounts: Sequence[int | None]) -> None:
        if all(vendors) and None not in amounts:
            return
        table = self._table
        vendor_title = table.title(VENDOR_NAME if VENDOR_NAME in table else VENDOR_ID)
        refused = {(fault.row, fault.column) for fault in table.faults}
        for row, vendor, cents in zip(rows, vendors, amounts, strict=True):
            if not vendor and not refused & {(row.number, table.title(VENDOR_ID)), (row.number, vendor_title)}:
                table.refuse_at(row.number, vendor_title, "The vendor is missing; fill it in, or delete the row")
            if cents is None and (row.number, self.amount_title) not in refused:
                table.refuse_at(row.number, self.amount_title, "The amount is missing; fill it in, or delete the row")


def _with_totals(bills: Sequence[BillRow], originals: Mapping[int, int]) -> list[BillRow]:
    """Where a bill has several rows, an original amount could be the row's or the bill's, and so is no total."""
    row_counts = Counter((bill.vendor, loose_number_key(bill.number)) for bill in bills)

    def with_total(bill: BillRow) -> BillRow:
        is_part_paid = 0 < bill.amount_cents < originals[bill.row]
        if is_part_paid and bill.number and row_counts[bill.vendor, loose_number_key(bill.number)] == 1:
            return bill._replace(total_cents=originals[bill.row])
        return bill

    return list(map(with_total, bills))


def _cleaned(heading: str) -> str | None:
    try:
        return _parse_vendor(clean(heading))
    except ValueError:
        return None


def _parse_number(text: str) -> str:
    """Keep a number that lost digits (1.194E+13) as it is: its payment is held, and the rest of the file goes on."""
    return _within_number_limit(without_point_zero(text))


def _parse_method(title: str, text: str) -> str:
    if method := vocabulary.METHODS.get(keyword(text)):
        return method
    raise ValueError(
        "The delivery method must be ACH, RTP, Wire or Check, or empty for the run's default; "
        f"to use that for every row, say columns={title}:ignore"
    )


def _check_currency(text: str) -> None:
    if keyword(text) not in vocabulary.DOLLARS:
        raise ValueError("Only US dollars (USD) can be paid; take this bill out of the run")
