"""Columns without figures that are not read, but could change whether, when or whom to pay."""

from difflib import get_close_matches

from core.spreadsheets import Column, Row, Table, header_key
from core.spreadsheets.cells import fold
from payments.imports import bill_layout, header_words, vocabulary
from payments.imports.bill_layout import (
    CURRENCY,
    METHOD,
    NUMBER,
    PAY_DATE,
    PAY_IF,
    SKIP_IF,
    STATUS,
    TYPE,
    VENDOR_ID,
    VENDOR_NAME,
)
from payments.imports.columns import UnreadColumn
from payments.imports.vocabulary import KINDS, NO, NOT_PAYABLE, OPEN, PART_PAID, YES, Kind

Doubt = tuple[str, tuple[Column, ...]]
_BILLS = {name for name, kind in KINDS.items() if kind is Kind.BILL}
# A number column under a lesser header, such as "Reference", may not be the vendor's number for the bill.
_SURE_NUMBER_RANKS = (0, 1)


def ask_about_doubts(table: Table, rows: list[Row], columns: list[UnreadColumn], *, reads_balance: bool) -> None:
    for column in columns:
        doubt = (
            _misspelt(table, column)
            or _telling_values(table, column, reads_balance)
            or _payment_made(column, reads_balance)
            or _other_payee(table, rows, column)
            or _telling_header(table, column)
        )
        if doubt:
            table.ask_about(column.index, doubt[0], *doubt[1])


def _misspelt(table: Table, column: UnreadColumn) -> Doubt | None:
    """Ignoring `Pay Dte` would pay everything today."""
    for wanted in (PAY_DATE, METHOD):
        is_read = any(reading in table for reading in (bill_layout.PAY_DATES if wanted is PAY_DATE else [wanted]))
        if is_read or column.says(header_words.EARLIER):
            continue
        names = [header_key(name) for name in (wanted.title, "Payment " + wanted.title.split()[1])]
        is_near = any(name in column.key for name in names) or get_close_matches(column.key, names, cutoff=0.85)
        if wanted is PAY_DATE:
            fits = column.holds_dates and column.says(header_words.WHEN_TO_PAY)
        else:
            fits = column.keywords <= vocabulary.METHODS.keys() | vocabulary.OTHER_METHODS
        if is_near or fits:
            return f"This could be the {wanted.title.lower()}", (wanted,)
    return None


def _telling_values(table: Table, column: UnreadColumn, reads_balance: bool) -> Doubt | None:
    if column.holds_dates:
        return None
    text = fold("\n".join(column.values))
    is_named = column.says(header_words.HARMLESS) or column.says(header_words.DESCRIPTIVE)
    if column.keywords & NOT_PAYABLE or vocabulary.NOT_PAYABLE_NOTE.search(text):
        return "This column says of some bills that they are paid, void or held", (STATUS,)
    if column.keywords & PART_PAID and not reads_balance:
        return "This column says of some bills that they are partly paid", (STATUS,)
    is_currency = "curr" in column.key or "ccy" in column.key
    is_foreign = any(map(vocabulary.FOREIGN_CURRENCY.fullmatch, text.split("\n")))
    if (is_currency and not column.keywords <= vocabulary.DOLLARS) or (
        is_foreign and not column.says(header_words.ORGANISATION)
    ):
        return "This column could name a currency other than US dollars", (CURRENCY,)
    if (
        not is_named
        and column.keywords <= YES | NO
        and not (column.says(header_words.WITHDRAWN) and column.keywords <= NO)
    ):
        return "This column's yes or no could decide whether a bill is paid", (PAY_IF, SKIP_IF)
    return None


def _payment_made(column: UnreadColumn, reads_balance: bool) -> Doubt | None:
    if column.says(header_words.EARLIER) or column.says(header_words.HARMLESS) or column.keywords <= NO | OPEN:
        return None
    if column.says(header_words.WITHDRAWN) or (column.says(header_words.PAYMENT_MADE) and not reads_balance):
        return "A value here could mean that the bill is paid, void or held", (SKIP_IF,)
    return None


def _other_payee(table: Table, rows: list[Row], column: UnreadColumn) -> Doubt | None:
    if not column.says(header_words.OTHER_PAYEE) or table.is_chosen(VENDOR_NAME) or table.is_chosen(VENDOR_ID):
        return None
    for row, payee in zip(rows, column.texts, strict=True):
        if payee and fold(payee) not in (fold(table.peek(row, VENDOR_NAME)), fold(table.peek(row, VENDOR_ID))):
            return f"Row {row.number} names someone other than its vendor to be paid", (VENDOR_NAME,)
    return None


def _telling_header(table: Table, column: UnreadColumn) -> Doubt | None:
    if column.holds_dates or column.says(header_words.HARMLESS) or "date" in column.words:
        return None
    if column.says(header_words.STATE) and not column.keywords <= OPEN | NO:
        return "This could be a status that decides whether a bill is paid", (STATUS, PAY_IF, SKIP_IF)
    is_of_something_else = header_words.DESCRIPTIVE.search(header_words.GENERIC.sub("", column.words))
    if column.says(header_words.DOCUMENT_TYPE) and not column.keywords <= _BILLS | NO and not is_of_something_else:
        return "This could tell bills from credits", (TYPE,)
    if _could_be_number(table, column):
        return "This could be the invoice number, by which a repeated bill is found", (NUMBER,)
    return None


def _could_be_number(table: Table, column: UnreadColumn) -> bool:
    if column.key in NUMBER.ranks or table.is_chosen(NUMBER) or column.says(header_words.MONEY):
        return False
    if not any(character.isdigit() for value in column.values for character in value):
        return False
    is_named_so = column.says(header_words.BILL_NUMBER) or get_close_matches(column.key, ["invoicenumber"], cutoff=0.8)
    if NUMBER in table:
        rank = NUMBER.ranks[table.header.keys[table.place(NUMBER)]]
        return bool(is_named_so) and rank not in _SURE_NUMBER_RANKS and not column.says(header_words.LINE_DETAIL)
    is_unnamed_code = not column.says(header_words.DESCRIPTIVE) and not any(" " in value for value in column.values)
    return bool(is_named_so or column.says(header_words.ANY_NUMBER) or is_unnamed_code)
