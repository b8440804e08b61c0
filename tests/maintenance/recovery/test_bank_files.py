"""A restore where the bank takes files, and so cannot be asked."""

import pytest

from core.problems import Unavailable
from maintenance.recovery import running
from rails.files import exchange, transmission
from rails.models import AchFile, Channel, FileEntry
from tests.maintenance.recovery.steps import BOTH, DATABASE, TABLE, back_up, finish, mark, recover
from tests.maintenance.recovery.test_recovering import holds, restore
from tests.payments.services.test_file_entries import STAFF, cut, send, settle
from tests.rails.file_bank import add_file_channel
from tests.support.backups import lose_redis, restart_processes
from tests.support.sftp_bank import PASSWORD, FileBank


@pytest.fixture(autouse=True)
def file_channel(world):
    add_file_channel()


def sent():
    return [(entry.description, entry.amount_cents) for entry in send()]


def test_entries_that_may_have_gone_wait_for_the_banks_word(world, acme):
    acme.pay(100)
    world.drain()
    (file,) = cut()
    acme.pay(200)
    world.drain()
    backup = back_up(world)
    acme.pay(300)
    world.drain()
    traces = {entry.trace_number for entry in send()}
    restore(world, backup, DATABASE)

    with pytest.raises(Unavailable, match="PostgreSQL went back"):
        transmission.download(file, **STAFF)
    recover()
    finish(world)

    assert sent() == []
    assert {entry.trace_number for entry in FileEntry.objects.filter(file__state="UNCERTAIN")} == traces
    for file in AchFile.objects.all():
        transmission.confirm_sent(file, **STAFF)
    settle(world)
    assert [payment["holdReasons"] for payment in acme.api.all("/payments")] == [["RESTORED"]] * 3
    assert sent() == []


def test_a_new_entry_does_not_take_the_trace_number_of_one_that_was_stored_again(world, acme):
    instruction = acme.instruction(100)
    backup = back_up(world)
    acme.batch(instruction)
    world.drain()
    (lost,) = send()
    restore(world, backup, DATABASE)
    recover()
    finish(world)

    acme.pay(200)
    world.drain()

    (new,) = send()
    assert new.amount_cents == 200
    assert new.trace_number > lost.trace_number
    # The lost file was A.
    assert [file.name[-5:] for file in AchFile.objects.order_by("pk")] == ["9.ach", "8.ach"]


@pytest.mark.parametrize("stores", [DATABASE, BOTH])
def test_no_trace_number_of_a_finished_payment_is_used_again(world, acme, stores):
    instruction = acme.instruction(100)
    backup = back_up(world)
    finished = acme.batch(instruction)
    world.drain()
    used = set()
    for _ in ("debit", "delivery"):
        used |= {entry.trace_number for entry in send()}
        settle(world)
    assert acme.statuses(finished) == ["SETTLED"]
    restore(world, backup, stores)
    running.recover()
    Channel.objects.update(paused=False)
    world.advance(days=4)

    acme.pay(200)
    world.drain()

    (new,) = send()
    assert new.trace_number > max(used)


def test_with_the_database_whole_its_entries_are_the_witness(world, acme):
    instruction = acme.instruction(100)
    backup = back_up(world)
    lost = acme.batch(instruction, key="lost")
    world.drain()
    assert sent() == [("BILL PAY", 100)]
    settle(world)
    assert sent() == [("PAYMENT", 100)]
    restore(world, backup, TABLE)

    recover()
    (repeat,) = acme.batch(instruction, key="lost")["payments"]
    settle(world)

    assert (acme.statuses(lost), holds(acme, repeat), sent()) == (["SETTLED"], ["POSSIBLY_PAID"], [])


def test_with_both_stores_restored_the_channel_is_paused_and_new_ach_payments_are_held(world, acme):
    instruction = acme.instruction(100)
    backup = back_up(world)
    acme.batch(instruction, key="lost")
    world.drain()
    assert sent() == [("BILL PAY", 100)]
    restore(world, backup, BOTH)

    assert "Files that neither store remembers" in recover()
    (repeat,) = acme.batch(instruction, key="lost")["payments"]
    finish(world)

    assert Channel.objects.get(name="files").paused
    assert (holds(acme, repeat), world.providers.transfers()) == (["POSSIBLY_PAID"], [])


@pytest.fixture
def sftp_bank(tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "_collected_at", {})
    with FileBank(tmp_path).serving() as bank:
        channel = Channel.objects.get(name="files")
        channel.settings["sftp"] = bank.settings
        channel.set_secrets({"password": PASSWORD})
        channel.save()
        yield bank


def start_without_witness(world):
    lose_redis(world)
    restart_processes()
    return mark(world)


@pytest.mark.parametrize("shown_by", ["upload", "acknowledgement", "upload of a file that was waiting"])
def test_the_banks_server_shows_a_file_that_both_stores_have_lost(world, acme, sftp_bank, shown_by):
    acme.pay(100)
    world.drain()
    if "waiting" in shown_by:
        cut()
    backup = back_up(world)
    cut()
    exchange.run_all_channels()
    name = AchFile.objects.get(state="SENT").name
    if shown_by == "acknowledgement":
        sftp_bank.collect()
        (sftp_bank.outbox / "ack.txt").write_text(f"File {name} accepted")
    assert start_without_witness(world) is None
    backup.restore(**BOTH)

    assert start_without_witness(world).startswith(
        f"The stores went back in time: the bank of files has {name.lower()}"
    )
    assert "Files that neither store remembers" in recover()
    assert start_without_witness(world) is None


def test_a_silent_sftp_server_is_waited_for_when_it_is_the_last_witness(world, sftp_bank):
    channel = Channel.objects.get(name="files")
    channel.set_secrets({"password": "outdated"})
    channel.save()

    assert "until files can be asked" in start_without_witness(world)
    Channel.objects.update(paused=True)
    assert mark(world) is None
