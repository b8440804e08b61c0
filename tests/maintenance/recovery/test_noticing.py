"""Noticing a restore, and only a restore; and what the halt stops."""

from unittest import mock

import pytest
from celery import current_app
from django.core import mail
from django.db import connection

from core import memo, restores
from core.periodic import SCHEDULE
from rails.models import Channel
from settings import doctor
from tests.maintenance.recovery.steps import BOTH, DATABASE, TABLE, back_up, finish, mark, recover
from tests.support.backups import lose_redis, restart_processes
from tests.support.driver import ok, refusal


class Killed(BaseException):
    pass


@pytest.mark.parametrize("witness", ["redis", "process", "neither"])
@pytest.mark.parametrize(("stores", "named"), [(TABLE, "DynamoDB went"), (DATABASE, "PostgreSQL went"), (BOTH, None)])
def test_each_store_is_noticed_whatever_else_survives(world, acme, stores, named, witness):
    backup = back_up(world)
    acme.pay()
    world.run(2)

    backup.restore(**stores)
    if witness != "redis":
        lose_redis(world)
    if witness != "process":
        restart_processes()

    both = "The stores went back in time: bank has" if witness == "neither" else "DynamoDB and PostgreSQL went"
    assert mark(world).startswith(named or both)
    # The halt outlasts its witness.
    lose_redis(world)
    restart_processes()
    world.providers.set_fault("bank", "down")
    assert mark(world).startswith(named or both)


@pytest.mark.parametrize("older", [TABLE, DATABASE])
def test_stores_restored_to_different_moments_accuse_each_other(world, older):
    first, second = back_up(world), back_up(world)

    second.restore(**BOTH)
    first.restore(**older)
    lose_redis(world)
    restart_processes()

    assert "went back in time" in mark(world)


@pytest.mark.parametrize("copy", ["table", "database"])
def test_a_copy_of_a_store_is_noticed_though_no_provider_knows_of_what_was_lost(world, acme, settings, copy):
    payment = acme.pay()
    backup = back_up(world)
    ok(acme.api.post(f"/batches/{payment['batchId']}/abort"))
    backup.restore(**BOTH)
    if copy == "table":
        settings.DYNAMODB_TABLE = "billpay-restored"
    elif connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("CREATE TABLE copied AS TABLE core_restoremark")
            cursor.execute("DROP TABLE core_restoremark")
            cursor.execute("ALTER TABLE copied RENAME TO core_restoremark")
    else:
        pytest.skip("Only PostgreSQL tells a copy from its original.")
    lose_redis(world)
    restart_processes()

    assert "is a copy" in mark(world)
    recover()
    finish(world)
    assert (acme.read(payment)["holdReasons"], world.providers.transfers()) == (["RESTORED"], [])
    lose_redis(world)
    restart_processes()
    assert mark(world) is None


def test_a_copy_that_redis_vouches_for_is_no_restore(world, settings):
    settings.DYNAMODB_TABLE = "billpay-moved"
    restart_processes()
    world.advance(hours=1)

    assert mark(world) is None


def test_a_long_stop_with_an_empty_redis_is_no_restore(world, acme):
    acme.pay()
    world.run(2)
    lose_redis(world)
    restart_processes()
    world.advance(days=3)

    assert restores.why_halted() is None
    assert "noticed no restore" in recover()


@pytest.mark.parametrize("other", ["dies", "finishes"])
def test_no_crash_or_race_at_any_call_raises_an_alarm(world, other):
    """Another process moves the mark, or this one is killed, before and after each call to the table."""
    for interrupted_at in range(4):
        seen = []

        def interrupt(seen=seen, interrupted_at=interrupted_at):
            seen.append(1)
            if len(seen) - 1 == interrupted_at:
                if other == "dies":
                    raise Killed
                with mock.patch.object(world.dynamodb, "around", lambda _, proceed: proceed()):
                    assert [mark(world), mark(world)] == [None, None]

        def around(_attempt, proceed, interrupt=interrupt):
            interrupt()
            outcome = proceed()
            interrupt()
            return outcome

        with mock.patch.object(world.dynamodb, "around", around):
            try:
                assert mark(world) is None
            except Killed:
                restart_processes()
        assert len(seen) > interrupted_at
        assert restores.peek() is None
    assert mark(world) is None


def test_the_guard_costs_one_read_and_one_write_a_second_however_busy(world, acme):
    instruction = acme.instruction()
    world.advance(2)
    world.dynamodb.forget_calls()

    with mock.patch.object(memo, "forget"):
        batches = [acme.batch(instruction) for _ in range(5)]
        acme.read(batches[0])

    on_mark = [call.operation for call in world.dynamodb.calls if ("restore-mark", "-") in call.keys]
    assert on_mark == ["GetItem", "PutItem"]


def test_a_silent_provider_holds_things_up_only_when_it_is_the_last_witness(world):
    world.providers.set_fault("card", "down")
    restart_processes()
    world.advance(hours=1)
    assert restores.why_halted() is None

    lose_redis(world)
    restart_processes()
    assert "until card can be asked" in mark(world)
    assert "until card can be asked" in restores.peek()

    Channel.objects.filter(name="card").update(paused=True)
    assert (mark(world), restores.peek()) == (None, None)


def test_a_halt_sends_nothing_and_tells_staff(world, acme, settings):
    settings.OPERATIONS_EMAILS = ["ops@example.com"]
    waiting = acme.pay()
    backup = back_up(world)
    backup.restore(**DATABASE)
    mail.outbox.clear()

    for name in SCHEDULE:
        current_app.tasks[name].run()
    finish(world)

    assert world.providers.transfers() == []
    assert [message.subject for message in mail.outbox] == ["Alert: Payments are halted until a restore is dealt with"]
    assert refusal(acme.post_batch(acme.instruction())) == (503, "RECOVERY_NEEDED")
    assert refusal(acme.api.post(f"/batches/{waiting['batchId']}/abort")) == (503, "RECOVERY_NEEDED")
    assert acme.read(waiting)["status"] == "PENDING"
    ready = world.operator.get("/readyz")
    assert (ready.status_code, ready.json()["restore"][:15]) == (503, "PostgreSQL went")
    assert "billpay recover" in dict(doctor.examine())["restore"]
    key = ok(world.operator.get(f"/ops/v1/companies/{acme.id}/api-keys"))["data"][0]
    assert world.operator.delete(f"/ops/v1/companies/{acme.id}/api-keys/{key['id']}").is_success
