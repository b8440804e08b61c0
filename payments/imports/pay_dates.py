"""A bill run's pay dates, and whether they are those of payments already made."""

from collections.abc import Sequence
from datetime import date, timedelta

from core.spreadsheets import Column, Row, Table
from payments.imports.bill_layout import (
    DATES_PAID_OR_TO_PAY,
    DAY_FIRST_PAY_DATE,
    MONTH_FIRST_PAY_DATE,
    PAY_DATE,
    PAY_DATES,
)
from payments.imports.dates import DateReader, Order

_ORDERS = {MONTH_FIRST_PAY_DATE: Order.MONTH_FIRST, DAY_FIRST_PAY_DATE: Order.DAY_FIRST}
# A run can wait some days between being prepared and being sent.
_LATE_AT_MOST = timedelta(days=7)


def keep_one_column(table: Table) -> None:
    """A column that the sender chose wins over one that is known by its header."""
    for column in [column for column in PAY_DATES if column in table][1:]:
        if table.is_chosen(column):
            detail = "Another column is chosen as the pay date; choose one"
            table.refuse_at(table.header.row, table.title(column), detail)
        else:
            del table.places[column]


def read(table: Table, rows: Sequence[Row], *, looks_european: bool) -> list[date | None]:
    column = _column_in(table)
    if column not in table:
        return [None] * len(rows)
    # An invoice date or a due date can show which comes first.
    places = {table.place(column), *(index for index, key in enumerate(table.header.keys) if "date" in key)}
    reader = DateReader(
        {text for place in places for text in table.texts(place)},
        looks_european=looks_european,
        order=_ORDERS.get(column),
        how_to_say=" or ".join(f"columns={table.title(column)}:{ordered.field}" for ordered in _ORDERS),
    )
    return table.read_all(rows, table.place(column), reader.to_date)


def refuse_history(table: Table, dates: Sequence[date | None], today: date) -> None:
    """A pay date that has passed means now, so a list of payments made would be paid again."""
    column = _column_in(table)
    passed = {day for day in dates if day and day < today}
    if not passed or table.is_chosen(PAY_DATE):
        return
    is_all_past = len(passed) > 1 and all(day and day <= today for day in dates)
    may_say_when_paid = table.header.keys[table.place(column)] in DATES_PAID_OR_TO_PAY
    if is_all_past or (may_say_when_paid and today - min(passed) > _LATE_AT_MOST):
        title = table.title(column)
        detail = (
            f"Dates here have passed, back to {min(passed)}, so these may be bills that were already paid; "
            f"if they are still owed, empty those dates, or pay them with columns={title}:{PAY_DATE.field}"
        )
        table.refuse_at(table.header.row, title, detail)


def _column_in(table: Table) -> Column:
    return next((column for column in PAY_DATES if column in table), PAY_DATE)
