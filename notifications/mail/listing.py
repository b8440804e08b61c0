"""Lists of payments in a company's mail, kept short enough to read whatever the size of the batch."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from more_itertools import map_reduce

from core.money import format_cents, to_dollars
from core.spreadsheets.writing import write_csv
from core.words import counted, first_few
from notifications.mail.content import Block, Heading, Note, Row, Table
from payments.domain.payment import Payment

_MOST_REASONS = 8
_ROWS_PER_REASON = 10
BILLS_NAMED = 4
_COLUMNS = ("Payment", "Vendor", "Amount", "Bills", "Reason", "What to do", "Notes")


class Reason(NamedTuple):
    title: str
    next_step: str = ""


class Listed(NamedTuple):
    blocks: list[Block]
    # Every payment, where the blocks leave some out.
    csv: tuple[str, bytes] | None


def by_reason(
    payments: Sequence[Payment],
    reason_of: Callable[[Payment], Reason],
    notes_of: Callable[[Payment], Sequence[Note]] = lambda _: (),
) -> Listed:
    """List the payments under their reasons, in the order given."""
    groups = map_reduce(payments, reason_of)
    blocks: list[Block] = []
    shown = 0
    for reason, alike in list(groups.items())[:_MOST_REASONS]:
        rows = [_row(payment, notes_of(payment)) for payment in alike[:_ROWS_PER_REASON]]
        shown += len(rows)
        if rest := alike[_ROWS_PER_REASON:]:
            rows.append(Row(f"And {len(rest):,} more", total_of(rest)))
        if len(alike) > 1:
            rows.append(Row(counted(len(alike), "payment"), total_of(alike), is_total=True))
        blocks += [Heading(reason.title.rstrip(".")), *([reason.next_step] if reason.next_step else []), Table(rows)]
    if shown == len(payments):
        return Listed(blocks, None)
    if others := [payment for alike in list(groups.values())[_MOST_REASONS:] for payment in alike]:
        blocks += [Heading("Other reasons"), Table([Row(counted(len(others), "payment"), total_of(others))])]
    blocks.append(f"The attached payments.csv lists all {len(payments):,}.")
    return Listed(blocks, ("payments.csv", _as_csv(groups, notes_of)))


def total_of(payments: Sequence[Payment]) -> str:
    return format_cents(sum(payment.amount_cents for payment in payments))


def _bill_numbers(payment: Payment) -> list[str]:
    return [bill.number for bill in payment.bills if bill.number]


def _row(payment: Payment, notes: Sequence[Note]) -> Row:
    numbers = _bill_numbers(payment)
    bills = [f"{'Bill' if len(numbers) == 1 else 'Bills'} {first_few(numbers, BILLS_NAMED)}"] if numbers else []
    return Row(payment.payee.name, format_cents(payment.amount_cents), [*bills, *notes, payment.id])


def _as_csv(groups: Mapping[Reason, Sequence[Payment]], notes_of: Callable[[Payment], Sequence[Note]]) -> bytes:
    rows = (
        (
            payment.id,
            payment.payee.name,
            to_dollars(payment.amount_cents),
            ", ".join(_bill_numbers(payment)),
            *reason,
            " ".join(map(str, notes_of(payment))),
        )
        for reason, alike in groups.items()
        for payment in alike
    )
    return write_csv(_COLUMNS, rows)
