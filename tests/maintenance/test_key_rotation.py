import json
import os
import re
from pathlib import Path
from unittest import mock

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command

from core import encryption
from maintenance import key_rotation
from maintenance.management.commands import rotate_keys
from payments.accounts import decrypt_bank_account
from payments.domain.value_objects import ActionKind
from payments.jobs import carrying_out
from payments.store.payments import load_payments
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
    reencrypt = encryption.reencrypt

    def reencrypt_after_other_work(encrypted):
        if world.messages:
            world.run_message(world.messages.popleft())
        else:
            world.tick(0.2)
        return reencrypt(encrypted)

    with mock.patch.object(encryption, "reencrypt", reencrypt_after_other_work):
        rotate()

    assert key_rotation.reencrypt_everything().outdated == 0
    drop_old_keys(world, settings)
    world.run()
    assert [acme.read(batch)["status"] for batch in batches] == ["SETTLED"] * 3
    assert len(world.providers.transfers()) == 12


def test_a_payment_that_is_still_in_its_chunk_is_read_whole_after_a_rotation(world, acme, settings):
    bills = {os.urandom(30).hex(): 1 for _ in range(80)}
    payment = acme.batch(acme.instruction(bills=bills))["payments"][0]
    settings.ENCRYPTION_KEYS = [NEW_KEY, *settings.ENCRYPTION_KEYS]

    rotate()
    (read,) = load_payments([payment["id"]])

    assert read.revision is None
    drop_old_keys(world, settings)
    assert [bill.number for bill in read.bills] == list(bills)
    assert decrypt_bank_account(read.source.account).account_number == "11110000"


def test_bank_files_and_a_correction_still_to_be_made_outlive_the_old_key(world, acme, settings):
    channel = add_file_channel()
    vendor = acme.vendor("55507777")
    payment = acme.pay(vendor=vendor)
    for _ in range(8):
        world.tick(days=1)
        exchange.run(channel)
        AchFile.objects.filter(state="READY").update(state="SETTLED")
        world.run(1)
    trace = acme.read(payment)["transfers"][1]["traceNumber"]
    with mock.patch.dict(carrying_out._DOERS, {ActionKind.CORRECT_ACCOUNT: lambda *_: False}):
        change = answer_records("C01", trace=trace, account="55507777", corrected="55508888")
        ok(world.operator.post("/ops/v1/return-files", content=change))
        world.drain()
    assert load_payments([payment["id"]])[0].pending_actions[0].corrected
    before = tokens(world)
    settings.ENCRYPTION_KEYS = [NEW_KEY, *settings.ENCRYPTION_KEYS]

    rotate()

    drop_old_keys(world, settings)
    assert set(tokens(world)).isdisjoint(before)
    assert "55507777" in encryption.decrypt(AchFile.objects.latest("pk").content)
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
        pytest.raises(CommandError, match="still encrypts"),
    ):
        rotate()
