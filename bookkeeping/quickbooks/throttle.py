"""Keeps each QuickBooks company within Intuit's limits, and away from a QuickBooks that is down.

One worker at a time calls for a company, so it is enough to look before a call and to count after it.
Losing the counts risks a 429, and no more.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from core import clock, redis
from core.ids import new_token

# A little under Intuit's 10, 500 and 120, which leaves room for the calls that people wait for.
CALLS_A_SECOND = 9
CALLS_A_MINUTE = 480
BATCHES_A_MINUTE = 118
_MINUTE = 60
# Past this many batches in a minute, a trickle of payments is gathered for a second so as not to use up the rest.
_GATHER_AFTER = 20


class Usage(NamedTuple):
    """Times are epoch seconds; the lists cover the last minute, oldest first."""

    now: float
    calls: list[float]
    batches: list[float]
    paused_until: float

    def free_at(self, calls: int, *, batches: int = 0, gather: bool = False) -> datetime:
        """Return when this many calls, of which some are batches, can be made."""
        at = max(
            self.now,
            self.paused_until,
            _room_at(self.calls, CALLS_A_SECOND - calls, 1),
            _room_at(self.calls, CALLS_A_MINUTE - calls, _MINUTE),
            _room_at(self.batches, BATCHES_A_MINUTE - batches, _MINUTE),
            self.batches[-1] + 1 if gather and len(self.batches) > _GATHER_AFTER else 0,
        )
        return datetime.fromtimestamp(round(at, 3), UTC)

    def free_batches(self) -> int:
        this_second = sum(at > self.now - 1 for at in self.calls)
        free = CALLS_A_SECOND - this_second, CALLS_A_MINUTE - len(self.calls), BATCHES_A_MINUTE - len(self.batches)
        return max(0, min(free))


def usage(realm_id: str) -> Usage:
    now = clock.now().timestamp()
    with redis.client().pipeline(transaction=False) as pipeline:
        for kind in ("calls", "batches"):
            pipeline.zrangebyscore(_key(realm_id, kind), f"({now - _MINUTE}", "+inf", withscores=True)
        calls, batches, paused_until = pipeline.get(_key(realm_id, "paused")).execute()
    return Usage(now, [at for _, at in calls], [at for _, at in batches], float(paused_until or 0))


def count(realm_id: str, *, is_batch: bool) -> None:
    now = clock.now().timestamp()
    with redis.best_effort(), redis.client().pipeline(transaction=False) as pipeline:
        for kind in ("calls", "batches") if is_batch else ("calls",):
            key = _key(realm_id, kind)
            pipeline.zadd(key, {new_token(): now}).zremrangebyscore(key, "-inf", now - _MINUTE).expire(key, 2 * _MINUTE)
        pipeline.execute()


def pause(realm_id: str, duration: timedelta) -> datetime:
    until = clock.now() + duration
    with redis.best_effort():
        redis.client().set(_key(realm_id, "paused"), until.timestamp(), ex=duration + timedelta(minutes=1))
    return until


def back_off(realm_id: str) -> datetime:
    """Pause after a call that got no answer, for twice as long each time until `note_answered`."""
    key = _key(realm_id, "failures")
    with redis.client().pipeline() as pipeline:
        failures, _ = pipeline.incr(key).expire(key, 3600).execute()
    return pause(realm_id, min(timedelta(seconds=2 ** min(failures - 1, 20)), settings.QUICKBOOKS_LONGEST_PAUSE))


def note_answered(realm_id: str) -> None:
    redis.client().delete(_key(realm_id, "failures"))


def _room_at(times: list[float], may_remain: int, window: int) -> float:
    return times[-may_remain - 1] + window if len(times) > may_remain else 0


def _key(realm_id: str, kind: str) -> str:
    return f"quickbooks:{realm_id}:{kind}"
