"""Whether a row is a bill or a credit, by its type, its sign and its number."""

from collections.abc import Sequence
from functools import partial

from core.spreadsheets import Row, Table
from payments.imports.bill_layout import (
    AMOUNT,
    MEMO,
    NEGATED_AMOUNT,
    NEGATIVE_BILL_LAYOUTS,
    NUMBER,
    TYPE,
)
from payments.imports.vocabulary import (
    CREDIT_MARKS,
    CREDIT_MEMO_NUMBER,
    CREDIT_NUMBER,
    KINDS,
    MAYBE_CREDIT_NUMBER,
    Kind,
    keyword,
)


def apply_signs(table: Table, rows: Sequence[Row], amounts: list[int | None], title: str) -> list[int | None]:
    """Return the amounts with bills positive and credits negative."""
    kinds = table.read_all(rows, table.place(TYPE), partial(_parse_kind, table.title(TYPE)))
    if _bills_are_negative(table, kinds, amounts, title):
        amounts = [cents and -cents for cents in amounts]
    if TYPE not in table:
        return amounts
    credits_are_signed = any(
        kind is Kind.CREDIT and (cents or 0) < 0 for kind, cents in zip(kinds, amounts, strict=True)
    )
    signed = []
    for row, kind, cents in zip(rows, kinds, amounts, strict=True):
        if cents and cents > 0 and kind in (Kind.CREDIT, Kind.ADJUSTMENT):
            if kind is Kind.ADJUSTMENT or credits_are_signed:
                detail = "This could raise or lower what is owed; make its amount negative, or its type Bill"
                table.refuse_at(row.number, title, detail)
            cents = -cents
        signed.append(cents)
    return signed


def _parse_kind(title: str, text: str) -> Kind:
    if kind := KINDS.get(keyword(text)):
        return kind
    raise ValueError(
        "This is not a known type of bill or credit; write Bill or Credit, delete the row, "
        f"or go by the amounts' signs with columns={title}:ignore"
    )


def refuse_unsigned_credits(table: Table, rows: Sequence[Row], amounts: Sequence[int | None], title: str) -> None:
    """With no type column, refuse a row that would be paid although something in it calls it a credit."""
    if TYPE in table or table.is_chosen(AMOUNT) or NEGATED_AMOUNT in table:
        return
    marked: dict[int, str] = {}
    for place in (*table.unread(), table.place(MEMO), table.place(NUMBER)):
        texts = table.texts(place, rows)
        joined = "\n".join(texts if place == table.place(NUMBER) else set(texts))
        # Vendors do number their bills CREDIT and REFUND.
        words = set() if place == table.place(NUMBER) else CREDIT_MARKS.intersection(keyword(joined).split("\n"))
        if words or CREDIT_NUMBER.search(joined):
            found = (index for index, text in enumerate(texts) if CREDIT_NUMBER.match(text) or keyword(text) in words)
            marked |= dict.fromkeys(found, table.header.titles[place])
    for index, column in marked.items():
        if (amounts[index] or 0) > 0:
            detail = (
                "This marks a credit, but the amount would be paid; make it negative, name a type column with "
                f"columns=<header>:type, or go by the signs as they are with columns={title}:amount"
            )
            table.refuse_at(rows[index].number, column, detail)


def refuse_credit_numbers(table: Table, rows: Sequence[Row], amounts: Sequence[int | None]) -> None:
    """Refuse a row with no type that would be paid although it is numbered like a credit."""
    if table.is_chosen(NUMBER):
        return
    # A file that has a negative amount shows its credits by their signs, so only a plain mark speaks against that.
    has_signs = any(cents and cents < 0 for cents in amounts)
    marks = [CREDIT_MEMO_NUMBER] if has_signs else [CREDIT_MEMO_NUMBER, MAYBE_CREDIT_NUMBER]
    numbers = table.texts(table.place(NUMBER), rows)
    marked = {number for mark in marks for number in filter(mark.search, numbers)}
    for row, number, cents in zip(rows, numbers, amounts, strict=True):
        if number in marked and cents and cents > 0 and not table.peek(row, TYPE):
            detail = (
                "This is numbered like a credit, but its amount would be paid; make the amount negative, or, "
                f"if it is a bill, pay it with columns={table.title(NUMBER)}:{NUMBER.field}"
            )
            table.refuse(row, NUMBER, detail)


def _bills_are_negative(table: Table, kinds: list[Kind | None], amounts: list[int | None], title: str) -> bool:
    if NEGATED_AMOUNT in table or table.is_chosen(AMOUNT):
        return NEGATED_AMOUNT in table
    bill_kinds = (None, Kind.BILL)
    bills = [cents for kind, cents in zip(kinds, amounts, strict=True) if cents and kind in bill_kinds]
    negative = len([cents for cents in bills if cents < 0])
    is_such_ledger = any(keys.issubset(table.header.keys) for keys in NEGATIVE_BILL_LAYOUTS)
    credits = [cents for kind, cents in zip(kinds, amounts, strict=True) if kind and cents and kind is Kind.CREDIT]
    credits_are_positive = Kind.BILL in kinds and min(credits, default=0) > 0
    if negative and negative == len(bills) and (is_such_ledger or credits_are_positive):
        return True
    if is_such_ledger and TYPE not in table and negative >= len(bills) / 2:
        return True
    is_mostly_negative = len(bills) > negative > len(bills) / 2 and sum(bills) < 0
    if is_mostly_negative or (is_such_ledger and (negative or TYPE not in table)):
        detail = (
            "The signs leave it open whether this file shows bills as negative; if so, say "
            f"columns={title}:{NEGATED_AMOUNT.field}, and if not, columns={title}:{AMOUNT.field}"
        )
        table.refuse_at(table.header.row, title, detail)
    return False
