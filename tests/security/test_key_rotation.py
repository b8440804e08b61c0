import json
import os
import re
from pathlib import Path
from unittest import mock

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command

from console.management import key_rotation
from console.management.commands import rotate_keys
from core import sealing
from payments.execution import chores
from payments.payment_parts import ChoreKind
from payments.storage import packs, reading
from rails.adapters import registry
from rails.files import exchange
from rails.models import AchFile
from tests.rails.file_bank import add_file_channel, answer_records
from tests.security import stored
from tests.support.driver import ok

NEW_KEY = Fernet.generate_key().decode()
POLICY = Path(__file__).parents[2] / "docker" / "iam" / "rotate.json"


def tokens(world):
    return [token.decode() for token in re.findall(rb"gAAAAA[\w-]{90,}=*", stored.in_process(world))]


def rotate():
    call_command("rotate_keys", pause=0)


def drop_old_keys(world, settings):
    settings.ENCRYPTION_KEYS = [NEW_KEY]
    registry.forget()
    world.advance(1)


def test_once_rotated_work_of_every_kind_finishes_without_the_old_key(world, acme, settings):
    settled = acme.pay(source=acme.card())
    world.run()
    in_flight = acme.pay()
    world.drain()
    draft = acme.batch(acme.instruction(memo="gAAAAA is only a memo"), submit=False)
    packed = acme.batch(*(acme.instruction(cents) for cents in range(1, 121)))
    before = tokens(world)
    settings.ENCRYPTION_KEYS = [NEW_KEY, *settings.ENCRYPTION_KEYS]
    world.dynamodb.forget_calls()

    rotate()

    allowed = json.loads(POLICY.read_text())["Statement"][0]["Action"]
    assert {f"dynamodb:{call.operation}" for call in world.dynamodb.calls} <= set(allowed)
    assert len(tokens(world)) == len(before) > 240
    assert set(tokens(world)).isdisjoint(before)
    drop_old_keys(world, settings)
    ok(acme.api.post(f"/batches/{draft['id']}/submit"))
    later = acme.pay()
    world.run()
    assert {acme.read(thing)["status"] for thing in (settled, in_flight, draft, packed, later)} == {"SETTLED"}
    assert acme.read(draft)["payments"][0]["memo"] == "gAAAAA is only a memo"
    assert ok(world.operator.post("/ops/v1/reconciliations"))["discrepancies"] == []


def test_workers_that_write_between_its_reads_and_writes_lose_nothing(world, acme, settings):
    batches = [acme.batch(acme.instruction(), acme.instruction(source=acme.card())) for _ in range(3)]
    settings.ENCRYPTION_KEYS = [NEW_KEY, *settings.ENCRYPTION_KEYS]
    world.run_message(world.messages.popleft())
    reseal = sealing.reseal

    def reseal_after_other_work(sealed):
        if world.messages:
            world.run_message(world.messages.popleft())
        else:
            world.tick(0.2)
        return reseal(sealed)

    with mock.patch.object(sealing, "reseal", reseal_after_other_work):
        rotate()

    assert key_rotation.reseal_everything().outdated == 0
    drop_old_keys(world, settings)
    world.run()
    assert [acme.read(batch)["status"] for batch in batches] == ["SETTLED"] * 3
    assert len(world.providers.transfers()) == 12


def test_a_pack_of_many_slices_is_read_whole_while_it_is_rewritten(world, acme, settings):
    with mock.patch.object(packs, "_CHUNK_BYTES", 200):
        bills = {os.urandom(30).hex(): 1 for _ in range(80)}
        payment = acme.batch(acme.instruction(bills=bills), submit=False)["payments"][0]
        settings.ENCRYPTION_KEYS = [NEW_KEY, *settings.ENCRYPTION_KEYS]

        def rotate_before_the_later_slices_are_read(attempt, proceed):
            if attempt.operation == "BatchGetItem":
                world.dynamodb.around = lambda _, proceed: proceed()
                rotate()
            return proceed()

        world.dynamodb.around = rotate_before_the_later_slices_are_read
        (read,) = packs.read_pack(payment["batchId"], 0)

    drop_old_keys(world, settings)
    assert [bill.number for bill in read.bills] == list(bills)
    assert read.source.account.bank_account().account_number == "11110000"


def test_bank_files_and_a_correction_still_to_be_made_outlive_the_old_key(world, acme, settings):
    channel, vendor = add_file_channel(), acme.vendor("55507777")
    payment = acme.pay(vendor=vendor)
    for _ in range(8):
        world.tick(days=1)
        exchange.run(channel)
        AchFile.objects.filter(state="READY").update(state="SETTLED")
        world.run(1)
    trace = acme.read(payment)["transfers"][1]["traceNumber"]
    with mock.patch.dict(chores._DOERS, {ChoreKind.CORRECT_ACCOUNT: lambda *_: False}):
        change = answer_records("C01", trace=trace, account="55507777", corrected="55508888")
        ok(world.operator.post("/ops/v1/return-files", content=change))
        world.drain()
    assert reading.load([payment["id"]])[0].chores[0].corrected
    before = tokens(world)
    settings.ENCRYPTION_KEYS = [NEW_KEY, *settings.ENCRYPTION_KEYS]

    rotate()

    drop_old_keys(world, settings)
    assert set(tokens(world)).isdisjoint(before)
    assert "55507777" in sealing.unseal(AchFile.objects.latest("pk").content)
    world.tick(hours=1)
    assert ok(acme.api.get(f"/vendors/{vendor}"))["bankAccount"]["last4"] == "8888"


def test_a_key_dropped_too_early_is_reported(acme, settings):
    settings.ENCRYPTION_KEYS = [NEW_KEY]

    with pytest.raises(CommandError, match="None of the keys opens"):
        rotate()


def test_a_process_that_still_seals_with_the_old_key_is_reported(acme, settings):
    old = settings.ENCRYPTION_KEYS

    def add_an_account_under_the_old_key(_seconds):
        settings.ENCRYPTION_KEYS = [*old, NEW_KEY]
        acme.vendor()
        settings.ENCRYPTION_KEYS = [NEW_KEY, *old]

    add_an_account_under_the_old_key(0)
    with (
        mock.patch.object(rotate_keys, "time", mock.Mock(sleep=add_an_account_under_the_old_key)),
        pytest.raises(CommandError, match="still seals"),
    ):
        rotate()
