"""Whether a row is to be paid, by its statuses, its flags and its memo."""

from collections.abc import Callable, Sequence
from functools import partial

from core.spreadsheets import Row, Table
from payments.imports.bill_layout import (
    MEMO,
    PAY_IF,
    SKIP_IF,
    STATUS,
)
from payments.imports.vocabulary import (
    NO,
    NOT_PAYABLE,
    NOT_PAYABLE_NOTE,
    OPEN,
    PART_PAID,
    YES,
    keyword,
)


def find_unpayable(table: Table, rows: Sequence[Row]) -> dict[int, str]:
    """Return, by row number, why a row's status or flag keeps it from being paid."""
    tests: dict[object, Callable[[str], bool]] = {
        STATUS: lambda word: word in NOT_PAYABLE,
        PAY_IF: lambda word: word in NO or word in NOT_PAYABLE or not word,
        SKIP_IF: lambda word: bool(word) and word not in NO,
    }
    reasons: dict[int, str] = {}
    for column in (STATUS, PAY_IF, SKIP_IF):
        for place in table.places.get(column, ()):
            texts = table.texts(place, rows)
            title = table.header.titles[place]
            stopping = {text for text in set(texts) if tests[column](keyword(text))}
            for row, text in zip(rows, texts, strict=True):
                if text in stopping:
                    reasons.setdefault(row.number, f'Its "{title}" is {text[:40] or "empty"}.')
    return reasons


def check_payable(table: Table, rows: Sequence[Row], *, knows_balance: bool) -> None:
    """Refuse the rows whose status or note leaves it open whether, or how much, to pay."""
    for column in (STATUS, PAY_IF):
        for place in table.places.get(column, ()):
            allowed = OPEN | YES if column is PAY_IF else OPEN
            table.read_all(rows, place, partial(_check_status, table.header.titles[place], allowed, knows_balance))
    if not table.is_chosen(MEMO):
        table.read_all(rows, table.place(MEMO), partial(_check_note, table.title(MEMO)))


def _check_status(title: str, allowed: frozenset[str], knows_balance: bool, text: str) -> None:
    word = keyword(text)
    if word in PART_PAID and not knows_balance:
        raise ValueError("This bill is partly paid, but no column says how much is left; add its open balance")
    if word and word not in allowed and word not in PART_PAID:
        raise ValueError(
            "This status is not known, so the bill may not be owed; write Open or Paid, "
            f"or pay whatever the status with columns={title}:ignore"
        )


def _check_note(title: str, text: str) -> None:
    if keyword(text) in NOT_PAYABLE or NOT_PAYABLE_NOTE.search(text.lower()):
        raise ValueError(
            f"This says that the bill is not to be paid; delete the row, or pay it with columns={title}:memo"
        )
