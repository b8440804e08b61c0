"""Cursor paging, the same for every list."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from django.db.models import Model, QuerySet
from pydantic import Field

from core.api.inputs import Query
from core.problems import invalid

T = TypeVar("T")
Row = TypeVar("Row", bound=Model)

DEFAULT_LIMIT = 100


class PageQuery(Query):
    limit: Annotated[int, Field(ge=1, le=1000)] = DEFAULT_LIMIT
    cursor: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.#:-]{1,200}$")] | None = None


class Page(msgspec.Struct, Generic[T], rename="camel"):
    data: list[T]
    next_cursor: str | None


def bad_cursor() -> Exception:
    return invalid("cursor: Use the nextCursor of an earlier page of this list.", "/cursor")


def offset_of(query: PageQuery) -> int:
    """Return where a page starts, in a list whose cursors are positions."""
    if query.cursor and not query.cursor.isdigit():
        raise bad_cursor()
    return int(query.cursor or 0)


def page_of_rows(rows: QuerySet[Row], query: PageQuery, show: Callable[[Row], T]) -> Page[T]:
    """Page SQL rows whose primary keys rise with time, newest first."""
    remaining: Any = rows.filter(pk__lt=query.cursor) if query.cursor else rows
    found = list(remaining.order_by("-pk")[: query.limit + 1])
    shown = found[: query.limit]
    return Page([show(row) for row in shown], str(shown[-1].pk) if len(found) > query.limit else None)
