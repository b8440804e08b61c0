"""Re-finds, from the due index, the work that hints missed."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import msgspec

from core import clock, redis, work
from core.records import DUE_SHARDS, Due, Lane, millis
from core.table import Item

_ENTRIES_PER_PASS = 2000
_PAGE_SIZE = 500
# Between restarts from the oldest entry, a pass reads only what fell due since the last one.
_RESTART_AFTER = timedelta(seconds=30)


def refind() -> int:
    """Hint what is overdue, with bounded work, and return how much there was."""
    return sum(_refind_shard(str(shard)) for shard in range(DUE_SHARDS))


def start_over() -> None:
    """Make the next pass begin at the oldest entry."""
    redis.client().delete(*(f"overdue:{shard}" for shard in range(DUE_SHARDS)))


def oldest() -> datetime | None:
    """Return the earliest due time that has passed, which shows how far behind the work is."""
    passed = Item.due_at <= millis(clock.now())
    firsts = [
        item.due_at
        for shard in range(DUE_SHARDS)
        for item in islice(Item.due_index.query(str(shard), passed, page_size=1), 1)
    ]
    return datetime.fromtimestamp(min(firsts) / 1000, UTC) if firsts else None


def _refind_shard(shard: str) -> int:
    now, bookmark = clock.now(), f"overdue:{shard}"
    stored = redis.client().hgetall(bookmark)
    # A full pass goes on where it stopped, so stuck entries cannot starve those behind them.
    resume = b"key" in stored or float(stored.get(b"restart_at", 0)) > now.timestamp()
    if not resume:
        stored = {b"restart_at": (now + _RESTART_AFTER).timestamp()}
    since = min(int(stored.get(b"since", 0)), millis(now))
    entries = Item.due_index.query(
        shard,
        Item.due_at.between(since, millis(now)),
        limit=_ENTRIES_PER_PASS,
        page_size=_PAGE_SIZE,
        last_evaluated_key=msgspec.json.decode(stored[b"key"]) if b"key" in stored else None,
    )
    found = [item.due_work.split("|", 3) for item in entries]
    work.hint(Due(Lane(job, company_id, channel), member, now) for job, company_id, channel, member in found)

    stored.pop(b"key", None)
    if len(found) == _ENTRIES_PER_PASS and entries.last_evaluated_key:
        stored[b"key"] = msgspec.json.encode(entries.last_evaluated_key)
    else:
        stored[b"since"] = millis(now) + 1
    with redis.client().pipeline() as pipeline:
        pipeline.delete(bookmark).hset(bookmark, mapping=stored).expire(bookmark, 600).execute()
    return len(found)
