"""Showing a list a page at a time, by the `cursor` in the address."""

from typing import Any

from django.http import HttpRequest

from company_forms.blocks import Link
from console.kit.links import with_query

PAGE_SIZE = 50


def page_links(
    request: HttpRequest, next_cursor: str | None, *, first: str = "Newest", more: str = "Older"
) -> list[Link]:
    links = []
    if request.GET.get("cursor"):
        links.append(Link(first, with_query(request, cursor=None)))
    if next_cursor:
        links.append(Link(more, with_query(request, cursor=next_cursor)))
    return links


def paginate(request: HttpRequest, rows: Any) -> tuple[list[Any], list[Link]]:
    """Return a page of a list or an ordered query that is of bounded length, and the links to its other pages."""
    cursor = request.GET.get("cursor", "")
    start = int(cursor) if cursor.isdecimal() and len(cursor) < 10 else 0
    end = start + PAGE_SIZE
    found = list(rows[start : end + 1])
    return found[:PAGE_SIZE], page_links(request, str(end) if found[PAGE_SIZE:] else None, first="First", more="Next")
