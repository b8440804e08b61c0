"""The few statements that every batch causes. The ORM takes far longer to write one than the database to run it."""

from collections import namedtuple
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from django.db import connection, transaction
from django.db.models import Model


def select(model: type[Model], columns: tuple[str, ...], **allowed: Collection[str | int]) -> list[Any]:
    """Return, as named tuples, the rows that have one of the allowed values in each of those columns.

    Values come as the driver gives them, so JSON is still text.
    """
    if not all(allowed.values()):
        return []
    conditions = [f"{column} IN ({', '.join(['%s'] * len(values))})" for column, values in allowed.items()]
    query = f"SELECT {', '.join(columns)} FROM {model._meta.db_table} WHERE {' AND '.join(conditions)}"
    with connection.cursor() as cursor:
        cursor.execute(query, [value for values in allowed.values() for value in values])
        return list(map(_row_type(columns)._make, cursor.fetchall()))


def insert_new(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert all the rows or none, less those that a unique constraint keeps out. Each names the same columns."""
    if not rows:
        return
    columns = list(rows[0])
    statement = (
        f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
        " ON CONFLICT DO NOTHING"
    )
    values = [[_adapted(row[column]) for column in columns] for row in rows]
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.executemany(statement, values)


def add_to(
    model: type[Model], keys: Sequence[str], totals: Sequence[str], amounts: Mapping[Any, Sequence[float]]
) -> None:
    """Add to the `totals` of each row, making those that are missing. `keys` are the columns of a unique constraint."""
    table = model._meta.db_table
    columns = [*keys, *totals]
    additions = ", ".join(f"{column} = {table}.{column} + excluded.{column}" for column in totals)
    statement = (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
        f" ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {additions}"
    )
    # In one order for all workers, so that they cannot deadlock.
    rows = [[*map(_adapted, key), *added] for key, added in sorted(amounts.items())]
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.executemany(statement, rows)


def _adapted(value: object) -> Any:
    return connection.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns)
