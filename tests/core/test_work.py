from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from unittest import mock

import pytest
from celery import current_app

from core import overdue, slots, store, tasks, work
from core.models import Case
from core.queues import Due, Queue
from core.records import Record
from core.table import Item, Key

QUEUES = [Queue("test", f"co_{number}") for number in range(60)]


@pytest.fixture
def handled(world):
    """How often each queue's members were handled, by a job whose queues share one slot."""
    counts = Counter()
    with mock.patch.dict(work._jobs):
        work.register(
            "test", lambda queue, _: counts.update([queue]), celery_queue="bookkeeping", limits=lambda _: [("all", 1)]
        )
        yield counts


@pytest.fixture
def broker_in_redis(world):
    """Messages show in their queue's length, as they do until a worker takes them."""

    def send(name, args=None, kwargs=None, **options):
        world.redis.lpush(options["queue"], name)
        world.messages.append((name, tuple(args or ()), kwargs or {}))

    with mock.patch.object(current_app._get_current_object(), "send_task", send):
        yield


def make_due(world, queues=QUEUES):
    work.enqueue(Due(queue, "member", world.now) for queue in queues)


def beat(world, ticks):
    for _ in range(ticks):
        world.advance(1)
        work.wake_due_queues()


def test_due_queues_have_one_message_each_however_long_workers_are_away(world, handled, broker_in_redis):
    make_due(world)
    beat(world, 100)

    assert len(world.messages) == len(QUEUES)


def test_a_slow_worker_is_not_sent_its_queues_again(world, handled):
    make_due(world)
    for _ in QUEUES:
        beat(world, 1)
        world.run_message(world.messages.popleft())
        assert len(world.messages) <= len(QUEUES)

    assert handled == Counter(QUEUES)


def test_queues_in_line_for_a_slot_are_not_woken_by_each_tick(world, handled):
    with ExitStack() as killed_worker:
        killed_worker.enter_context(slots.take("all", 1))
        make_due(world)
        world.drain()
        beat(world, 1)
        assert len(world.messages) == 1
        world.drain()

    world.run(1)

    assert handled == Counter(QUEUES)


@pytest.mark.parametrize("lost", [1, len(QUEUES)])
def test_lost_messages_cost_two_seconds(world, handled, lost):
    make_due(world)
    for _ in range(lost):
        world.messages.popleft()

    world.run(2)

    assert handled == Counter(QUEUES)


def test_a_message_lost_from_a_queue_that_is_never_empty_is_sent_again(world, handled, broker_in_redis):
    make_due(world, QUEUES[:1])
    world.messages.clear()
    world.advance(2)

    make_due(world, QUEUES[1:2])
    world.drain()

    assert handled == Counter(QUEUES[:2])


def test_a_periodic_task_waits_in_its_queue_once(world, broker_in_redis):
    for _ in range(50):
        world.advance(1)
        tasks.wake_due_queues.apply_async(queue="payments")
    assert len(world.messages) == 1

    world.drain()
    tasks.wake_due_queues.apply_async(queue="payments")

    assert len(world.messages) == 1


def test_a_periodic_task_whose_message_was_lost_is_sent_again(world):
    tasks.wake_due_queues.apply_async(queue="payments")
    world.messages.clear()
    world.advance(2)

    tasks.wake_due_queues.apply_async(queue="payments")

    assert len(world.messages) == 1


class OfAnotherRelease(Record):
    pass


class OfAnotherReleaseItem(Item[OfAnotherRelease], discriminator="of_another_release"):
    @classmethod
    def key_of(cls, record):
        return Key("other")

    def derive(self, record):
        self.set_due(Due(Queue("gone", "co_1"), "other", work.clock.now()))


@pytest.mark.parametrize("left_in", ["a queue", "the due index"])
def test_an_unknown_job_opens_one_case_and_stalls_nothing(world, acme, left_in):
    if left_in == "a queue":
        world.redis.zadd("queues", {"gone|co_1|": 0})
        world.redis.zadd("queue:gone|co_1|", {"member": 0})
    else:
        store.save(OfAnotherRelease())
    payment = acme.pay()
    world.messages.clear()

    overdue.refind()
    world.run(10)
    world.tick(60)

    assert acme.read(payment)["status"] == "SETTLED"
    assert list(Case.objects.values_list("kind", "subject")) == [("unknown_job", "gone")]


class Stuck(Record, kw_only=True):
    name: str


class StuckItem(Item[Stuck], discriminator="stuck"):
    @classmethod
    def key_of(cls, record):
        return Key(record.name)

    def derive(self, record):
        self.set_due(Due(QUEUES[0], record.name, work.clock.now()))


@pytest.mark.parametrize(("count", "not_yet", "by_then"), [(1, 29, 31), (400, 129, 131), (1200, 299, 301)])
def test_a_longer_backlog_is_found_again_less_often(world, handled, count, not_yet, by_then):
    with mock.patch("core.table.DUE_SHARDS", 1):
        store.put(Stuck(name=f"stuck-{number}") for number in range(count))
    overdue.start_over()
    assert overdue.refind() == count

    world.advance(not_yet)
    assert overdue.refind() == 0
    world.advance(by_then - not_yet)
    assert overdue.refind() == count


def test_a_paused_queue_is_not_gone_through_until_its_pause_ends(world):
    until = work.clock.now() + timedelta(seconds=30)
    refused = []
    done = []

    def handle(_queue, members):
        if work.clock.now() < until:
            refused.extend(members)
            raise work.QueuePaused(until)
        done.extend(members)

    members = [f"member-{number}" for number in range(10)]
    with mock.patch.dict(work._jobs):
        work.register("test", handle, celery_queue="bookkeeping", group_size=2)
        work.enqueue(Due(QUEUES[0], member, work.clock.now()) for member in members)
        world.drain()
        world.tick(29)
        assert (len(refused), done) == (2, [])

        world.tick(1)
    assert sorted(done) == members
