"""The parts of a page, as data. Each names the template that draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from django.core.paginator import Page


class Link(NamedTuple):
    label: str
    url: str
    tone: str = ""


@dataclass
class Block:
    title: str
    # A half block shares its row with the next.
    half: bool = field(default=False, kw_only=True)
    links: Sequence[Link] = field(default=(), kw_only=True)
    note: str = field(default="", kw_only=True)


@dataclass
class Facts(Block):
    values: Mapping[str, object]
    template = "company_forms/facts.html"

    @property
    def given(self) -> list[tuple[str, object]]:
        return [(label, value) for label, value in self.values.items() if value not in (None, "")]


@dataclass
class Table(Block):
    """A heading that ends in `>` marks a column of figures."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    empty: str = "None."
    # In a preview, the part of a longer list that the rows are.
    page: Page[Any] | None = None
    template = "company_forms/table.html"

    @property
    def other_pages(self) -> list[tuple[str, int]]:
        if self.page is None:
            return []
        number = self.page.number
        before = [("First", 1), ("Previous", number - 1)] if self.page.has_previous() else []
        after = [("Next", number + 1), ("Last", self.page.paginator.num_pages)] if self.page.has_next() else []
        return before + after

    @property
    def columns(self) -> list[tuple[str, bool]]:
        return [(heading.rstrip(">"), heading.endswith(">")) for heading in self.headings]

    @property
    def labelled_rows(self) -> list[list[tuple[str, object]]]:
        """On a phone each cell stands beside its heading."""
        headings = [heading for heading, _ in self.columns]
        return [list(zip_longest(headings, row, fillvalue="")) for row in self.rows]


@dataclass
class Notice(Block):
    text: str
    tone: str = "warn"
    template = "company_forms/notice.html"


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""
    url: str = ""
    tone: str = ""


@dataclass
class Tiles(Block):
    tiles: Sequence[Tile]
    template = "company_forms/tiles.html"
