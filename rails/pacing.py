"""How many calls a channel gets at one time, over all workers: its `concurrency`, or fewer after a 429.

Each group of work that a channel admits may always make one call, so none waits for another. What is left of the
limit is lent, for one wave of calls at a time, to groups that have more to make.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

import msgspec
import structlog
from django.conf import settings

from core import clock, memo, redis, side_by_side, slots
from core.queues import Queue
from rails import breaker, channels

logger = structlog.get_logger()
T = TypeVar("T")
R = TypeVar("R")

_SHORTEST_PAUSE = timedelta(seconds=1)
_LONGEST_PAUSE = timedelta(minutes=15)
# Increase can answer a 429 with half a minute's pause, so the limit is approached again slowly.
_DOUBLES_EVERY = timedelta(minutes=5)
_FORGOTTEN_AFTER = timedelta(hours=1)


class _Slowdown(NamedTuple):
    paused_until: datetime
    calls: int


def group_limits(queue: Queue) -> list[tuple[str, int]]:
    """Return the slot pools of a job that calls its queue's channel. One company cannot fill the channel's."""
    groups = _groups_at_once(_calls_at_once(queue.channel))
    return [(f"{queue.company_id}|{queue.channel}", max(1, groups * 4 // 5)), (f"channel|{queue.channel}", groups)]


def call_each(channel: str, call: Callable[[T], R], arguments: Sequence[T], until: datetime | None = None) -> list[R]:
    """Make the calls in waves, each as wide as the channel allows. No wave but the first begins after `until`.

    Return the results of the calls that were made, which are the first.
    """
    results: list[R] = []
    while waiting := arguments[len(results) :]:
        with channels.unchanging(), _borrow(channel, len(waiting) - 1) as borrowed:
            results += side_by_side.run(call, waiting[: 1 + borrowed])
        if until and clock.now() >= until:
            break
    return results


def in_use(channel: str) -> int:
    return slots.in_use(f"channel|{channel}") + slots.in_use(f"calls|{channel}")


def paused_until(channel: str) -> datetime | None:
    """Return when the provider takes calls again, if it has asked for a pause that is not over."""
    slowdown = _recent_slowdown(channel)
    return slowdown.paused_until if slowdown and clock.now() < slowdown.paused_until else None


def slow_down(channel: str, retry_after: timedelta) -> datetime:
    """Pause the channel and halve its calls, once for all the calls that met one limit. Return when the pause ends."""
    now = clock.now()
    until = now + min(max(retry_after, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    earlier = _read_slowdown(channel)
    if earlier and now < earlier.paused_until:
        slowdown = _Slowdown(max(until, earlier.paused_until), earlier.calls)
    else:
        slowdown = _Slowdown(until, max(1, _calls_after(earlier, channel) // 2))
        logger.warning("provider.rate_limited", channel=channel, until=until.isoformat(), calls=slowdown.calls)
    with redis.best_effort():
        redis.client().set(f"slowdown:{channel}", msgspec.json.encode(slowdown), ex=_FORGOTTEN_AFTER)
    memo.forget()
    return slowdown.paused_until


@contextmanager
def _borrow(name: str, wanted: int) -> Iterator[int]:
    channel = channels.find(name)
    # A file's entries are rows in SQL, which threads would only contend for.
    is_remote = channel is not None and not channel.takes_files
    borrowed = 0
    with ExitStack() as held:
        # One call goes first to a provider that may be down: a transfer that gets no answer cannot go elsewhere.
        if wanted and is_remote and breaker.has_just_answered(name):
            calls = _calls_at_once(name)
            with redis.best_effort():
                borrowed = held.enter_context(slots.take(f"calls|{name}", calls - _groups_at_once(calls), wanted))
        yield borrowed


def _groups_at_once(calls: int) -> int:
    """A group has one of a worker's threads, and a channel that hangs must leave most of them to others."""
    return min(calls, max(2, int(settings.CELERY_WORKER_CONCURRENCY) // 3))


def _calls_at_once(channel: str) -> int:
    return _calls_after(_recent_slowdown(channel), channel)


def _calls_after(slowdown: _Slowdown | None, channel: str) -> int:
    limit = channels.concurrency(channel)
    if slowdown is None:
        return limit
    since_pause = min(max(timedelta(0), clock.now() - slowdown.paused_until), _FORGOTTEN_AFTER)
    return min(limit, int(slowdown.calls * 2 ** (since_pause / _DOUBLES_EVERY)))


def _read_slowdown(channel: str) -> _Slowdown | None:
    with redis.best_effort():
        if stored := redis.client().get(f"slowdown:{channel}"):
            return msgspec.json.decode(stored, type=_Slowdown)
    return None


_recent_slowdown = memo.briefly(_read_slowdown)
