"""Reading the index of pending payments with bounded work, from where the last sweep stopped.

That place is kept in one item, with pk `sweep#bookmarks`, which only the sweep reads.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import takewhile

import structlog
from django.db import transaction

from core import metrics, runtime, store
from core.models import MAX_SWEEP_SHARDS
from core.records import Record, ValueObject
from core.table import Item, Key
from payments.store.payments import PaymentItem

logger = structlog.get_logger()

_PAGE_SIZE = 500
_BOOKMARKS = Key("sweep#bookmarks")


class Cursor(ValueObject):
    since: datetime
    payment_id: str


class Bookmarks(Record, kw_only=True):
    """The shard that goes first, and the last entry examined in each shard that was left unfinished."""

    first_shard: int = 0
    cursors: dict[int, Cursor] = {}


class BookmarksItem(Item[Bookmarks], discriminator="sweep_bookmarks"):
    @classmethod
    def key_of(cls, record: Bookmarks) -> Key:
        return _BOOKMARKS


def stored_bookmarks() -> Bookmarks:
    return store.get(BookmarksItem, _BOOKMARKS) or Bookmarks()


def recount_shards() -> None:
    """Have the sweep read every shard that holds a payment. A restore of SQL can forget that there were more."""
    index = PaymentItem.pending_payments_by_age
    used = [shard for shard in range(MAX_SWEEP_SHARDS) if any(store.entries_in(index, str(shard), None, limit=1))]
    with transaction.atomic():
        settings = runtime.lock()
        settings.sweep_shards_ever_used = max(settings.sweep_shards_ever_used, max(used, default=0) + 1)
        settings.save()


class Walk:
    """One sweep's way through the entries older than `cutoff`. It moves `bookmarks`, and does not save them."""

    def __init__(self, bookmarks: Bookmarks, *, shard_count: int, cutoff: datetime, limit: int) -> None:
        self._bookmarks = bookmarks
        self._shard_count = shard_count
        self._cutoff = cutoff
        self.budget = limit
        self._seen: set[str] = set()
        self.unread_shards = 0

    def entries(self, before_page: Callable[[], None]) -> Iterator[PaymentItem]:
        """Yield each shard's entries from its cursor on and then, with the budget left, those before the cursors."""
        marks = self._bookmarks
        shards = [(marks.first_shard + offset) % self._shard_count for offset in range(self._shard_count)]
        marks.first_shard = (marks.first_shard + 1) % self._shard_count
        # A raised TTL can leave a cursor outside the range asked for, which DynamoDB refuses.
        marks.cursors = {shard: cursor for shard, cursor in marks.cursors.items() if cursor.since < self._cutoff}
        resumed = dict(marks.cursors)
        for shard in shards:
            yield from self._read(shard, resumed.get(shard), self._cutoff, before_page)
        for shard in shards:
            if shard in resumed:
                yield from self._read(shard, None, resumed[shard].since + timedelta(microseconds=1), before_page)

    def _read(
        self, shard: int, after: Cursor | None, before: datetime, before_page: Callable[[], None]
    ) -> Iterator[PaymentItem]:
        while self.budget:
            before_page()
            size = min(self.budget, _PAGE_SIZE)
            try:
                page = _page(shard, after, before, size)
            except Exception:
                logger.exception("sweep.shard_failed", shard=shard)
                self.unread_shards += 1
                return
            metrics.observe("sweep_query_items", len(page))
            # Going round from the head ends where this run began.
            unseen = list(takewhile(lambda entry: entry.pk not in self._seen, page))
            self._seen.update(entry.pk for entry in unseen)
            self.budget -= len(unseen)
            yield from unseen
            if len(unseen) < size:
                self._bookmarks.cursors.pop(shard, None)
                return
            after = self._bookmarks.cursors[shard] = Cursor(page[-1].waiting_since, page[-1].pk)


def _page(shard: int, after: Cursor | None, before: datetime, size: int) -> list[PaymentItem]:
    start = None
    if after:
        last = PaymentItem(*Key(after.payment_id), pending_shard=str(shard), waiting_since=after.since)
        start = {name: value for name, value in last.serialize(null_check=False).items() if name != "type"}
    is_older = PaymentItem.waiting_since < before
    return list(PaymentItem.pending_payments_by_age.query(str(shard), is_older, limit=size, last_evaluated_key=start))
