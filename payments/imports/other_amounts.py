"""Figures beside the amount. Each is shown to change nothing, taken into account, or put to the sender."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

from core.spreadsheets import Table
from core.spreadsheets.cells import clean
from payments.imports import bill_layout, header_words
from payments.imports.bill_layout import ADDITION, AMOUNT, DEDUCTION, LINE_AMOUNT, TYPE
from payments.imports.columns import NOTHING, UnreadColumn
from payments.imports.vocabulary import FOREIGN_CURRENCY

_FIGURE = re.compile(r"[-+($ ]*+(?:[0-9][0-9.,\s]*+|\.[0-9]++)[-)% ]*+(?:usd|cr|dr)?|\$ *-", re.IGNORECASE)
_CENTS = re.compile(r"^[-(]?[$€£]\s*[0-9]|^[-(]?[0-9,.]*[.,][0-9]{2}[-)]?$")
_DIGIT = re.compile("[0-9]")


def holds_money(column: UnreadColumn) -> bool:
    if column.holds_dates:
        return False
    if column.says(header_words.AGEING) or column.key in AMOUNT.ranks:
        return any(map(_DIGIT.search, column.values))
    if column.says(header_words.MONEY) or column.says(header_words.REDUCTION):
        is_code = column.words.endswith(
            (" account", " code", " id", " number", " date", " limit", " terms", " days", " from")
        )
        has_figures = any(_FIGURE.fullmatch(text) or _CENTS.search(text) for text in column.values)
        return has_figures and (not is_code or "amount" in column.words)
    if column.says(header_words.HARMLESS):
        return False
    if column.says(header_words.DAYS_LATE) or (
        column.says(header_words.DESCRIPTIVE) and not column.says(header_words.INCLUDED_PART)
    ):
        return (
            not column.says(header_words.MEASURE)
            and all(map(_FIGURE.fullmatch, column.values))
            and any(map(_CENTS.search, column.values))
        )
    return all(map(_FIGURE.fullmatch, column.values)) or any(map(_CENTS.search, column.values))


class OtherAmounts:
    def __init__(
        self,
        table: Table,
        place: int,
        amounts: Sequence[int | None],
        columns: Sequence[UnreadColumn],
        to_cents: Callable[[str], int],
    ) -> None:
        self._table = table
        self._title = table.header.titles[place]
        self._key = table.header.keys[place]
        self._is_chosen = place in table.header.chosen
        self._signed = [cents or 0 for cents in amounts] if columns else []
        self._amounts = list(map(abs, self._signed))
        self._columns = columns
        # None stands for a column with something in it that is not an amount.
        self._cents = {column: _parse(column, to_cents) for column in columns}
        self.is_balance = self._key in bill_layout.BALANCES
        self._is_paid_taken_off = False

    def account_for_all(self) -> None:
        """Take off what the file shows as paid, and ask the sender about any other figures that could matter."""
        unexplained = [column for column in self._columns if not self._changes_nothing(column)]
        paid = [column for column in unexplained if column.key in bill_layout.PAID_AMOUNTS]
        if len(paid) == 1 and self._key in bill_layout.ORIGINALS and not self._is_chosen:
            self._table.places.setdefault(DEDUCTION, []).append(paid[0].index)
            unexplained.remove(paid[0])
            self._is_paid_taken_off = True
        for column in unexplained:
            doubt = f'This column has figures that could change what is owed, which is read from "{self._title}"'
            if column.key in AMOUNT.ranks:
                self._table.ask_about(column.index, doubt, AMOUNT, LINE_AMOUNT)
            else:
                self._table.ask_about(column.index, doubt, AMOUNT, DEDUCTION, ADDITION)

    def originals(self) -> list[int]:
        """Return each row's original amount, if the file also says what is open. Call `account_for_all` first."""
        if self._is_paid_taken_off:
            return self._amounts
        # An amount to pay can be any part of what is open.
        if not self.is_balance or self._key == "amounttopay":
            return []
        wholes = [cents for column, cents in self._cents.items() if cents and column.key in bill_layout.ORIGINALS]
        return [min(map(abs, row)) for row in zip(*wholes, strict=True)]

    def _changes_nothing(self, column: UnreadColumn) -> bool:
        cents = self._cents[column]
        if FOREIGN_CURRENCY.search(column.title.lower()):
            return False
        if column.says(header_words.EXCHANGE_RATE):
            return cents is not None and set(cents) <= {0, 100}
        if cents is not None and not any(cents):
            return True
        if column.says(header_words.REDUCTION) or column.says(header_words.SETTLED_PART):
            return self._is_taken_off(column)
        if column.says(header_words.INCLUDED_PART):
            return self._is_chosen or self.is_balance or self._key in bill_layout.TOTALS or self._key.startswith("pay")
        if cents is None:
            return False
        if column.key in AMOUNT.ranks:
            return self._is_chosen or self._is_outranked(column, cents)
        if column.says(header_words.AGEING):
            return self.is_balance or self._is_chosen or self._sum_of(header_words.AGEING) == self._amounts
        if column.says(header_words.MONEY):
            return list(map(abs, cents)) == self._amounts
        return len(cents) > 1 and cents[0] <= 100 and all(after - before == 100 for before, after in pairwise(cents))

    def _is_taken_off(self, column: UnreadColumn) -> bool:
        """Return whether the bills' original amounts show that the amount to pay allows for this column."""
        cents = self._cents[column]
        if cents is None or not (self.is_balance or self._is_chosen or self._key.startswith(("pay", "net"))):
            return False
        originals = [found for other, found in self._cents.items() if found and other.key in bill_layout.ORIGINALS]
        gaps = [[abs(whole) - left for whole, left in zip(found, self._amounts, strict=True)] for found in originals]
        if column.says(header_words.SETTLED_PART):
            needed = list(map(abs, cents))
            fits = operator.ge
        else:
            # A payment can open the same gap as a discount, so together they must fill it exactly.
            parts = zip(
                self._sum_of(header_words.REDUCTION),
                self._sum_of(header_words.SETTLED_PART, header_words.REDUCTION),
                strict=True,
            )
            needed = list(map(sum, parts))
            fits = operator.eq
        checked = [index for index, part in enumerate(cents) if part and self._amounts[index]]
        return any(all(fits(gap[index], needed[index]) for index in checked) for gap in gaps)

    def _is_outranked(self, column: UnreadColumn, cents: list[int]) -> bool:
        """Return whether the values bear out the headers: another known amount is not the one that is owed."""
        if AMOUNT.ranks[column.key] == AMOUNT.ranks[self._key]:
            return True  # The table has asked about it, if the two differ.
        sizes = list(map(abs, cents))
        with_parts = list(map(operator.add, sizes, self._sum_of(header_words.INCLUDED_PART)))
        # A running or unsigned balance gives a credit another sign than its amount has.
        signs_agree = min(map(operator.mul, self._signed, cents)) >= 0
        if self._amounts in (sizes, with_parts):
            return signs_agree or TYPE in self._table or column.key in bill_layout.BALANCES
        if column.key in bill_layout.BALANCES:  # It must be a running balance.
            steps = (after - before for before, after in pairwise([0, *cents]))
            return all(
                amount in (abs(step), size) for amount, step, size in zip(self._amounts, steps, sizes, strict=True)
            )
        if not self.is_balance or column.key not in bill_layout.ORIGINALS:
            return False
        pairs = zip(self._amounts, with_parts, column.texts, strict=True)
        is_within = all(amount <= whole for amount, whole, text in pairs if text not in NOTHING)
        return is_within and (signs_agree or (self._key in bill_layout.OPEN_BALANCES and TYPE in self._table))

    def _sum_of(self, words: re.Pattern[str], but_not: re.Pattern[str] | None = None) -> list[int]:
        parts = [
            cents
            for column, cents in self._cents.items()
            if cents and column.says(words) and not (but_not and column.says(but_not))
        ]
        return [abs(sum(row)) for row in zip([0] * len(self._amounts), *parts, strict=True)]


def _parse(column: UnreadColumn, to_cents: Callable[[str], int]) -> list[int] | None:
    with suppress(ValueError):
        return [to_cents(_without_padding(clean(text))) if text not in NOTHING else 0 for text in column.texts]
    return None


def _without_padding(text: str) -> str:
    """A rate of 1.000, or 0%, would be refused as an amount."""
    if text == "0%":
        return "0"
    return text.removesuffix("0") if text.endswith(".000") else text
