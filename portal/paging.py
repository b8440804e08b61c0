"""Numbered pages of a list or query set. `portal/parts/paging.html` draws their links, and a cursor's too."""

import re
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

PAGE_SIZE = 50


def page_of(request: HttpRequest, items: Any) -> Page[Any]:
    """A number past the end gives the last page, since lists shrink as work gets done."""
    return Paginator(items, PAGE_SIZE).get_page(request.GET.get("page"))


def cursor_of(request: HttpRequest, pattern: str = r"\w{1,60}") -> str | None:
    """A cursor that is none of ours gives the first page."""
    cursor = request.GET.get("cursor", "")
    return cursor if re.fullmatch(pattern, cursor, re.ASCII) else None
