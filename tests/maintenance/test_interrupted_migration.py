"""The migration through kills and other writers, and on shapes that the fixture lacks."""

import itertools
import json

import pytest

from core import table_format
from core.table import Key
from maintenance import table_setup
from maintenance.from_format_1 import migration, old_items
from payments.store import chunks
from payments.store.batches import find_batch
from payments.store.payments import load_payments
from settings import doctor
from tests.deploy.test_serving import allowed
from tests.maintenance import format_1
from tests.support.dynamodb import InProcessDynamoDB


class Killed(BaseException):
    pass


@pytest.fixture
def in_packs(unmigrated):
    """The header of a batch whose payments are all still in its pack."""
    headers = (item for item in old_items.OldItem.scan() if item.pk.startswith("bat_") and item.sk == "-")
    return next(header for header in headers if not any(header.fields()["published"]))


def contents(dynamodb):
    return sorted(
        json.dumps({name: value for name, value in item.items() if name != "revision"}, sort_keys=True)
        for item in dynamodb.raw_items()
    )


def kill_after(write_count):
    writes = itertools.count(1)

    def around(attempt, proceed):
        outcome = proceed()
        if attempt.is_write and next(writes) == write_count:
            raise Killed
        return outcome

    return around


def test_a_kill_after_any_write_changes_nothing_in_the_end(world, unmigrated, monkeypatch):
    monkeypatch.setattr(migration, "_PAGE_SIZE", len(unmigrated["items"]) // 4)
    world.dynamodb.forget_calls()
    list(migration.migrate())
    whole = contents(world.dynamodb)
    write_count = sum(
        call.operation not in ("GetItem", "BatchGetItem", "Query", "Scan") for call in world.dynamodb.calls
    )
    assert write_count > 20

    for number in range(1, write_count + 1):
        with InProcessDynamoDB().installed() as dynamodb:
            for item in unmigrated["items"]:
                dynamodb.put_raw(item)
            dynamodb.around = kill_after(number)
            with pytest.raises(Killed):
                list(migration.migrate())

            list(migration.migrate())

            assert contents(dynamodb) == whole, f"Killed after write {number}"


def test_a_pack_of_several_slices_and_skipped_vendors_are_read_whole(world, in_packs, monkeypatch):
    monkeypatch.setattr(migration, "_PAGE_SIZE", 3)
    payments = old_items.read_pack(f"{in_packs.pk}#0")
    slices = format_1.pack(f"{in_packs.pk}#0", payments, slice_bytes=30, generation="g")
    skipped = format_1.pack(f"{in_packs.pk}#skipped", [{"vendor": "V-104", "netCents": -5_00, "reason": "A credit."}])
    for item in (*slices, *skipped, format_1.item(*in_packs.key, in_packs.fields() | {"has_skipped": True})):
        world.dynamodb.put_raw(item)

    list(migration.migrate())

    batch = find_batch(in_packs.pk)
    assert len(slices) > 10
    assert [(payment.id, payment.amount_cents) for payment in load_payments(batch.payment_ids())] == [
        (payment["id"], payment["amount_cents"]) for payment in payments
    ]
    assert [(vendor.vendor, vendor.net_cents) for vendor in chunks.read_skipped(batch)] == [("V-104", -5_00)]
    assert [item for item in world.dynamodb.raw_items() if "f" in item] == []


@pytest.mark.parametrize("commitment", ["STAGING", "ABANDONED"])
def test_a_batch_that_was_never_committed_is_removed_with_its_packs(world, in_packs, commitment):
    staged = {"commitment": commitment, "staged_keys": [[f"{in_packs.pk}#0", "0"], [f"{in_packs.pk}#1", "0"]]}
    world.dynamodb.put_raw(format_1.item(*in_packs.key, in_packs.fields() | staged))

    list(migration.migrate())

    assert [item for item in world.dynamodb.raw_items() if item["pk"]["S"].startswith(in_packs.pk)] == []


def test_a_change_that_an_old_process_makes_meanwhile_is_not_overwritten(world, unmigrated):
    payment = next(item for item in old_items.OldItem.scan() if item.pk.startswith("pay_"))

    def write_after_the_scan(attempt, proceed):
        outcome = proceed()
        if attempt.operation == "Scan":
            world.dynamodb.put_raw(format_1.item(*payment.key, payment.fields() | {"memo": "Changed"}))
        return outcome

    world.dynamodb.around = write_after_the_scan
    with pytest.raises(migration.StillWritten):
        list(migration.migrate())
    world.dynamodb.around = lambda attempt, proceed: proceed()
    list(migration.migrate())

    assert load_payments([payment.pk])[0].memo == "Changed"


def test_an_item_written_behind_the_scan_is_migrated_too(world, unmigrated, monkeypatch):
    monkeypatch.setattr(migration, "_PAGE_SIZE", 50)
    steps = migration.migrate()
    next(steps)
    next(steps)
    next(steps)
    world.dynamodb.put_raw(format_1.item("bill#00", "com_1#pay_1", {}))

    list(steps)

    assert (old_items.find(Key("bill#00", "com_1#pay_1")), table_format.read().reached) == (None, 2)


def test_doctor_names_an_unmigrated_table(unmigrated):
    fault = next(fault for name, fault in doctor.examine() if name == "dynamodb")

    assert fault == "The table is in format 1, and this release works with format 2. Run `billpay setup` to migrate it."


def test_the_setup_policy_allows_what_an_upgrade_does(world, unmigrated):
    world.dynamodb.forget_calls()

    list(table_setup.bring_up_to_date())

    # IAM judges a transaction by its members, which are all puts.
    assert {call.operation.replace("TransactWriteItems", "PutItem") for call in world.dynamodb.calls} <= allowed(
        "setup"
    )
