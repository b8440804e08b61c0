"""Background work, in groups.

A queue is a Redis sorted set of members, scored by when to look at them; a Celery message only says "drain
this queue now". Either can be lost: the record behind each member also has a time in the due index, from which
`core.overdue` re-finds it. So a handler must be safe to call early, late and twice at once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog
from celery import current_app
from django.db import InterfaceError, OperationalError

from core import broker, clock, metrics, redis, restores, slots, work_cases
from core.queues import Due, Queue
from core.store import StoreRefused, StoreUnavailable

logger = structlog.get_logger()

# How long the due index leaves work to its queue. Also the least that a crash can delay it.
GRACE = timedelta(seconds=15)
# A set that nobody has added to for this long is dropped; its members are in the due index.
_QUEUE_LIFETIME = timedelta(days=2)
_QUEUES = "queues"
_FULL_POOLS = "full_pools"
_OUTAGES = (StoreUnavailable, OperationalError, InterfaceError, *redis.REDIS_ERRORS)
_AFTER_OUTAGE = timedelta(seconds=2)

Handler = Callable[[Queue, Sequence[str]], None]
Limits = Callable[[Queue], Iterable[tuple[str, int]]]


class QueuePaused(Exception):
    """A handler raises this if none of its queue's members can be dealt with before `until`."""

    def __init__(self, until: datetime) -> None:
        super().__init__(until)
        self.until = until


@dataclass(frozen=True)
class Job:
    handler: Handler
    celery_queue: str
    group_size: int
    limits: Limits


_jobs: dict[str, Job] = {}


def one_at_a_time(queue: Queue) -> list[tuple[str, int]]:
    return [(str(queue), 1)]


def register(
    name: str, handler: Handler, *, celery_queue: str, group_size: int = 50, limits: Limits = one_at_a_time
) -> None:
    """Register a job, from `AppConfig.ready`. `limits` gives the slot pools, with sizes, that a group needs."""
    _jobs[name] = Job(handler, celery_queue, group_size, limits)


def enqueue(dues: Iterable[Due]) -> None:
    """Put each member in its queue, unless it is already queued for an earlier time."""
    queues: dict[Queue, dict[str, float]] = defaultdict(dict)
    for queue, member, at in dues:
        score = at.timestamp()
        queues[queue][member] = min(score, queues[queue].get(member, score))
    if not queues:
        return
    now = clock.now().timestamp()
    with redis.best_effort(), redis.client().pipeline(transaction=False) as pipeline:
        for queue, members in queues.items():
            pipeline.zadd(f"queue:{queue}", members, lt=True)
            pipeline.expire(f"queue:{queue}", _QUEUE_LIFETIME)
            pipeline.zadd(_QUEUES, {str(queue): min(members.values())}, lt=True, ch=True)
        for (queue, members), moved_up in zip(queues.items(), pipeline.execute()[2::3], strict=True):
            # A queue that was due already has a message on its way, or a worker that will look again.
            if moved_up and min(members.values()) <= now:
                _wake(queue)


def drain(queue: Queue, sent_at: float = 0) -> None:
    """Handle one group of the queue's due members, if the job's limits allow."""
    job = _job_of(queue)
    if broker.note_received(job.celery_queue, str(queue), sent_at):
        wake_due_queues()
    # What belongs to no company is mail to staff, who must hear of a halt.
    if queue.company_id and not restores.may_work():
        return
    limits = list(job.limits(queue))
    paused_until = None
    with ExitStack() as held:
        for pool, size in limits:
            if not held.enter_context(slots.take(pool, size)):
                if pool != str(queue):
                    _wait_for(pool, queue)
                return
        if members := _pop_due(queue, job.group_size):
            if len(members) == job.group_size and all(size > 1 for _, size in limits):
                # There may be more, for a worker beside this one.
                _wake(queue)
            try:
                _handle(job, queue, members)
            except QueuePaused as pause:
                paused_until = pause.until
                enqueue(Due(queue, member, paused_until) for member in members)
    # Queues that found a shared pool full go first, so that a busy queue cannot keep it to itself.
    for pool, _ in limits:
        if pool != str(queue):
            _wake_next_in(pool)
    _look_again(queue, not_before=paused_until)


def wake_due_queues() -> None:
    """Wake each due queue that has no message waiting and is not in line for a slot."""
    in_line: set[bytes] = set()
    for pool in sorted(map(bytes.decode, redis.client().smembers(_FULL_POOLS))):
        # Whoever frees a slot wakes the next in line, unless it was killed.
        _wake_next_in(pool)
        if waiters := redis.client().zrange(f"waiting:{pool}", 0, -1):
            in_line.update(waiters)
        else:
            redis.client().srem(_FULL_POOLS, pool)
    due_by_celery_queue: dict[str, list[bytes]] = defaultdict(list)
    for name in redis.client().zrangebyscore(_QUEUES, "-inf", clock.now().timestamp()):
        if name not in in_line:
            due_by_celery_queue[_job_of(_queue_named(name)).celery_queue].append(name)
    for celery_queue, names in due_by_celery_queue.items():
        if broker.is_silent(celery_queue):
            _wake(_queue_named(names[0]), even_if_waiting=True)
        waiting = broker.waiting(celery_queue)
        for name in names:
            if name not in waiting:
                _wake(_queue_named(name))


def backlog(queue: Queue) -> int:
    """Return how many of the queue's members are due."""
    return int(redis.client().zcount(f"queue:{queue}", "-inf", clock.now().timestamp()))


def backlogs() -> dict[Queue, int]:
    names = redis.client().zrangebyscore(_QUEUES, "-inf", clock.now().timestamp(), start=0, num=200)
    return {queue: backlog(queue) for queue in map(_queue_named, names)}


def _queue_named(name: bytes) -> Queue:
    return Queue(*name.decode().split("|"))


def _job_of(queue: Queue) -> Job:
    return _jobs.get(queue.job) or Job(work_cases.note_unknown_job, "lifecycle", group_size=1000, limits=one_at_a_time)


def _wake(queue: Queue, *, even_if_waiting: bool = False) -> None:
    celery_queue = _job_of(queue).celery_queue
    if sent_at := broker.reserve(celery_queue, str(queue), even_if_waiting=even_if_waiting):
        current_app.send_task(
            "core.tasks.drain_queue",
            args=tuple(queue),
            kwargs={"sent_at": sent_at},
            queue=celery_queue,
            ignore_result=True,
        )


def _wait_for(pool: str, queue: Queue) -> None:
    with redis.client().pipeline(transaction=False) as pipeline:
        pipeline.zadd(f"waiting:{pool}", {str(queue): clock.now().timestamp()}, nx=True)
        pipeline.sadd(_FULL_POOLS, pool).execute()


def _wake_next_in(pool: str) -> None:
    for waiter, _ in redis.client().zpopmin(f"waiting:{pool}"):
        _wake(_queue_named(waiter))


def _pop_due(queue: Queue, count: int) -> list[str]:
    name = f"queue:{queue}"
    due = redis.client().zrangebyscore(name, "-inf", clock.now().timestamp(), start=0, num=count)
    if not due:
        return []
    # Another worker may have taken some meanwhile.
    with redis.client().pipeline() as pipeline:
        scores, _ = pipeline.zmscore(name, due).zrem(name, *due).execute()
    return [member.decode() for member, score in zip(due, scores, strict=True) if score is not None]


def _handle(job: Job, queue: Queue, members: Sequence[str]) -> None:
    try:
        job.handler(queue, members)
        work_cases.note_success(queue, members)
    except QueuePaused:
        raise
    except _OUTAGES as error:
        logger.warning("work.store_unavailable", queue=str(queue), error=str(error))
        enqueue(Due(queue, member, clock.now() + _AFTER_OUTAGE) for member in members)
    except Exception as error:
        # The store can refuse a group for its size alone, which is no fault if each member then goes through.
        if len(members) == 1 or not isinstance(error, StoreRefused):
            logger.exception("work.failed", queue=str(queue), members=members)
            metrics.count("work_failures", job=queue.job)
        if len(members) == 1:
            enqueue([Due(queue, members[0], clock.now() + work_cases.RETRY_AFTER)])
            work_cases.note_failure(queue, members[0], error)
            return
        # One bad member must not hold up its group.
        for member in members:
            _handle(job, queue, [member])


def _look_again(queue: Queue, *, not_before: datetime | None) -> None:
    with redis.client().pipeline() as pipeline:
        _, first = pipeline.zrem(_QUEUES, str(queue)).zrange(f"queue:{queue}", 0, 0, withscores=True).execute()
    if first:
        _, score = first[0]
        if not_before:
            score = max(score, not_before.timestamp())
        redis.client().zadd(_QUEUES, {str(queue): score}, lt=True)
        if score <= clock.now().timestamp():
            _wake(queue)
