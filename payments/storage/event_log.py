"""Each company's events and money movements, as numbered pages with no gaps."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec

from core import store, work
from core.records import Due, Key, Lane, Listing, Placement, Record, millis
from rails.transfers import Kind

ANNOUNCE_JOB = "announce"


class Event(msgspec.Struct, rename="camel"):
    id: str
    type: str
    created_at: datetime
    data: dict[str, Any]


class LineKind(StrEnum):
    DEBIT = "DEBIT"
    DELIVERY = "DELIVERY"
    REFUND = "REFUND"
    RETURN = "RETURN"


class Line(msgspec.Struct, rename="camel", kw_only=True):
    """A movement of money. A RETURN undoes an earlier line of the same transfer."""

    at: datetime
    kind: LineKind
    transfer_kind: Kind
    amount_cents: int
    payment_id: str
    vendor_name: str
    trace_number: str | None
    reference: str | None
    return_code: str | None

    @property
    def in_transit_change(self) -> int:
        comes_to_us = (self.transfer_kind is Kind.FUNDING) != (self.kind is LineKind.RETURN)
        return self.amount_cents if comes_to_us else -self.amount_cents


class EventPage(Record, kw_only=True):
    company_id: str
    number: int
    # Never earlier than the page before, so that a statement of a past day cannot change.
    posted_at: datetime
    batch_id: str | None = None
    events: list[Event]
    lines: list[Line] = []
    # Collected, and neither delivered nor refunded, once this page's lines are counted.
    in_transit_cents: int = 0
    is_announced: bool = False

    def key(self) -> Key:
        return key_of(self.company_id, self.number)

    def placement(self) -> Placement:
        listings = [_by_time(self.company_id), *([_of_batch(self.batch_id)] if self.batch_id else [])]
        due = None if self.is_announced else self.announcement()._replace(at=self.posted_at + work.GRACE)
        return Placement(due, listings, _position(self.posted_at, self.number))

    def announcement(self) -> Due:
        return Due(Lane(ANNOUNCE_JOB, self.company_id), self.key().sk, self.posted_at)


def key_of(company_id: str, number: int) -> Key:
    return Key(f"events#{company_id}", f"{number:012d}")


def last_page(company_id: str) -> EventPage | None:
    return store.last(EventPage, key_of(company_id, 0).pk)


def next_page(
    company_id: str, events: Sequence[Event], now: datetime, *, batch_id: str | None = None, lines: Sequence[Line] = ()
) -> EventPage:
    """Return the page that follows the last. Saving it is stale if another writer appended first."""
    last = last_page(company_id)
    return EventPage(
        company_id=company_id,
        number=last.number + 1 if last else 0,
        posted_at=max(now, last.posted_at) if last else now,
        batch_id=batch_id,
        events=list(events),
        lines=list(lines),
        in_transit_cents=(last.in_transit_cents if last else 0) + sum(line.in_transit_change for line in lines),
    )


def pages(company_id: str, start: int = 0) -> Iterator[EventPage]:
    first = key_of(company_id, start)
    return store.partition(EventPage, first.pk, start=first.sk)


def pages_of_batch(company_id: str, batch_id: str, start: int = 0) -> Iterator[EventPage]:
    first = store.get(EventPage, key_of(company_id, start))
    if first is None:
        return
    just_before = _position(first.posted_at, start)[:-1]
    for _, key in store.listed(_of_batch(batch_id), newest_first=False, beyond=just_before):
        page = store.get(EventPage, key)
        if page and page.company_id == company_id and page.number >= start:
            yield page


def last_page_before(company_id: str, at: datetime) -> EventPage | None:
    """Return a page posted before `at`: the last such, unless the index lags."""
    for _, key in store.listed(_by_time(company_id), beyond=_position(at, 0), page_size=1):
        return store.get(EventPage, key)
    return None


def _by_time(company_id: str) -> Listing:
    return Listing(0, f"{company_id}#events")


def _of_batch(batch_id: str) -> Listing:
    return Listing(1, f"{batch_id}#events")


def _position(at: datetime, number: int) -> str:
    return f"{max(millis(at), 0):014d}#{number:012d}"
