"""Reading a company's events, oldest first."""

import re
from collections.abc import Iterator
from itertools import islice

import msgspec

from core.api.paging import bad_cursor
from payments.domain.events import Event, EventOut
from payments.store import event_log


class EventList(msgspec.Struct, rename="camel"):
    data: list[EventOut]
    next_cursor: str | None
    # Set on the last page too: pass it as `cursor` later to get only what is new.
    resume_cursor: str


def read(company_id: str, *, batch_id: str | None = None, limit: int, cursor: str | None = None) -> EventList:
    cursor = cursor or "0:0"
    if not re.fullmatch(r"[0-9]{1,12}:[0-9]{1,6}", cursor):
        raise bad_cursor()
    number, offset = map(int, cursor.split(":"))
    found = list(islice(_events_from(company_id, batch_id, number, offset), limit + 1))
    shown = []
    resume = cursor
    for event, following in found[:limit]:
        shown.append(EventOut.of(event, company_id))
        resume = following
    return EventList(shown, resume if len(found) > limit else None, resume)


def _events_from(company_id: str, batch_id: str | None, number: int, offset: int) -> Iterator[tuple[Event, str]]:
    """Yield each event with the cursor that follows it."""
    pages = event_log.pages_of_batch(company_id, batch_id, number) if batch_id else event_log.pages(company_id, number)
    for page in pages:
        for place, event in enumerate(page.events):
            if (page.number, place) >= (number, offset):
                yield event, f"{page.number}:{place + 1}"
