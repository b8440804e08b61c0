"""Re-finds, from the due index, the work that the queues have lost."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import msgspec

from core import clock, redis, store, work
from core.queues import Due, Queue
from core.table import DUE_SHARDS, Item

_ENTRIES_PER_PASS = 2000
_PAGE_SIZE = 500
# Between restarts from the oldest entry, a pass reads only what fell due since the last one.
_RESTART_AFTER = timedelta(seconds=30)
# A long backlog is mostly still in its queues, and finding it again slows down the workers that are clearing it.
_RESTART_LATER_FOR_EACH_ENTRY = timedelta(milliseconds=250)
_RESTART_AT_LATEST_AFTER = timedelta(minutes=5)


class _Bookmark(msgspec.Struct):
    restarted_at: datetime
    found_since_restart: int = 0
    read_from: datetime = datetime.fromtimestamp(0, UTC)
    # A full pass goes on from here, so stuck entries cannot starve those behind them.
    last_key: dict[str, dict[str, str]] | None = None

    def calls_for_restart(self, now: datetime) -> bool:
        wait = _RESTART_AFTER + self.found_since_restart * _RESTART_LATER_FOR_EACH_ENTRY
        return not self.last_key and now >= self.restarted_at + min(wait, _RESTART_AT_LATEST_AFTER)


def refind() -> int:
    """Enqueue what is overdue, with bounded work, and return how much there was."""
    return sum(_refind_shard(shard) for shard in _shards())


def start_over() -> None:
    """Make the next pass begin at the oldest entry."""
    redis.client().delete(*map(_bookmark_key, _shards()))


def oldest() -> datetime | None:
    """Return the earliest due time that has passed, which shows how far behind the work is."""
    has_passed = Item.due_at <= clock.now()
    shards = [store.entries_in(Item.work_by_due_time, shard, has_passed, limit=1) for shard in _shards()]
    firsts = [entry for entries in shards for entry in islice(entries, 1)]
    return min((Item.due_at.deserialize(entry["due_at"]["S"]) for entry in firsts), default=None)


def _shards() -> list[str]:
    return [str(shard) for shard in range(DUE_SHARDS)]


def _bookmark_key(shard: str) -> str:
    return f"due-bookmark:{shard}"


def _refind_shard(shard: str) -> int:
    now = clock.now()
    stored = redis.client().get(_bookmark_key(shard))
    bookmark = msgspec.json.decode(stored, type=_Bookmark) if stored else None
    if bookmark is None or bookmark.calls_for_restart(now):
        bookmark = _Bookmark(restarted_at=now)
    is_due = Item.due_at.between(min(bookmark.read_from, now), now)
    entries = store.entries_in(
        Item.work_by_due_time, shard, is_due, limit=_PAGE_SIZE, exclusive_start_key=bookmark.last_key
    )
    found = [entry["due_work"]["S"].split("|", 3) for entry in islice(entries, _ENTRIES_PER_PASS)]
    work.enqueue(Due(Queue(job, company_id, channel), member, now) for job, company_id, channel, member in found)

    bookmark.found_since_restart += len(found)
    bookmark.last_key = entries.last_evaluated_key if len(found) == _ENTRIES_PER_PASS else None
    if not bookmark.last_key:
        bookmark.read_from = now + timedelta(microseconds=1)
    redis.client().set(_bookmark_key(shard), msgspec.json.encode(bookmark), ex=2 * _RESTART_AT_LATEST_AFTER)
    return len(found)
