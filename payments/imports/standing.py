"""Whether a row is to be paid, by its statuses and flags, and whether it is a credit, by its type and sign."""

from collections.abc import Callable, Sequence
from functools import partial

from core.spreadsheets import Row, Table
from payments.imports.bill_layout import (
    AMOUNT,
    MEMO,
    NEGATED_AMOUNT,
    NEGATIVE_BILL_LAYOUTS,
    NUMBER,
    PAY_IF,
    SKIP_IF,
    STATUS,
    TYPE,
)
from payments.imports.vocabulary import (
    CREDIT_MARKS,
    CREDIT_MEMO_NUMBER,
    CREDIT_NUMBER,
    KINDS,
    MAYBE_CREDIT_NUMBER,
    NO,
    NOT_PAYABLE,
    NOT_PAYABLE_NOTE,
    OPEN,
    PART_PAID,
    YES,
    Kind,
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
                f"if it is a bill, say columns={table.title(NUMBER)}:{NUMBER.field}"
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
