"""Every release must read what each earlier one stored, and finish its work. write_fixture.py makes the fixtures."""

from collections import Counter

import msgspec
import pytest
from cryptography.fernet import Fernet
from django.core.management import call_command

from core import records, store
from core.records import FORMAT_VERSION, Key, NewerFormat
from lifecycle import occurrences, sweep
from payments.payment import Payment
from tests.format import snapshot
from tests.notifications.outside import Receivers
from tests.support.driver import Api, ok


@pytest.fixture(params=sorted(snapshot.FOLDER.glob("format-*.json.gz")), ids=lambda path: path.name)
def stored(request, world):
    snapshot.restore(saved := snapshot.read(request.param), world)
    return saved


def differences(then, now, place=""):
    """Yield where `now` has lost or changed something of `then`. It may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            yield from differences(value, now.get(name, "absent"), f"{place}/{name}")
    elif isinstance(then, list) and isinstance(now, set):
        yield from differences(set(then), now, place)
    elif isinstance(then, list) and isinstance(now, list | tuple) and len(then) == len(now):
        for index, (before, after) in enumerate(zip(then, now, strict=True)):
            yield from differences(before, after, f"{place}/{index}")
    elif then != now:
        yield f"{place}: {then!r} is now {now!r}"


def test_the_current_format_has_a_fixture_with_every_kind_of_record(world):
    saved = snapshot.read(snapshot.FOLDER / f"format-{FORMAT_VERSION}.json.gz")

    held = {saved["kinds"].get(f"{item['pk']['S']}|{item['sk']['S']}") for item in saved["items"]}

    assert set(snapshot.record_kinds()) - held == set(), "Have write_fixture.py store these, and run it."


def test_every_item_reads_back_whole_and_belongs_where_it_is(world, stored):
    kinds = snapshot.record_kinds()
    for item in world.dynamodb.items():
        if item.body:
            record = records.from_item(item, kinds[stored["kinds"][f"{item.pk}|{item.sk}"]])
            assert record.key() == (item.pk, item.sk)
            then, now = records.from_item(item, dict), records.unpack(records.pack(record), dict)
            sets = {name: value for name, value in msgspec.structs.asdict(record).items() if isinstance(value, set)}
            assert list(differences(then, now | sets, item.pk)) == []


def test_the_api_answers_as_it_did(stored):
    api, repeat = Api(stored["key"]), stored["repeat"]

    assert list(differences(stored["answers"], {path: ok(api.get(path)) for path in stored["answers"]})) == []
    assert ok(api.post("/batches", {"payments": repeat["payments"]}, key=repeat["key"]))["id"] == repeat["batchId"]


@pytest.mark.parametrize("keys", ["same keys", "rotated keys"])
def test_unfinished_work_finishes_once(world, stored, keys, settings):
    if keys == "rotated keys":
        settings.ENCRYPTION_KEYS = [Fernet.generate_key().decode(), *settings.ENCRYPTION_KEYS]
        call_command("rotate_keys", pause=0)
        settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS[:1]
        world.advance(1)
    api = Api(stored["key"])

    with Receivers().installed() as receivers:
        for days in (0, 2, 3, 3, 3):
            world.tick(days=days, minutes=1)
            sweep.run()
            occurrences.find_due()
            world.run()
        world.tick(hours=1)

    payments = {payment["id"]: payment for payment in api.all("/payments", includeFailedCards=True)}
    assert {name: payments[name]["status"] for name in stored["endings"]} == stored["endings"]
    (recurring,) = (payment for name, payment in payments.items() if name not in stored["endings"])
    assert (recurring["amountCents"], recurring["status"]) == (42_42, "SETTLED")
    settled = [payment for payment in payments.values() if payment["status"] == "SETTLED"]
    assert {payment["booking"]["status"] for payment in settled} == {"BOOKED"}
    paid = [one for one in world.providers.transfers() if (one["kind"], one["status"]) == ("DELIVERY", "SETTLED")]
    assert Counter(one["paymentId"] for one in paid) == Counter(payment["id"] for payment in settled)
    assert ok(world.operator.post("/ops/v1/reconciliations"))["discrepancies"] == []
    delivered = [*stored["delivered"], *(hook.event["id"] for hook in receivers.tried)]
    assert sorted(delivered) == sorted(event["id"] for event in api.all("/events"))


def test_an_item_of_a_later_format_is_refused_and_not_misread(world, stored):
    payment_id = next(iter(stored["endings"]))
    item = next(item for item in world.dynamodb.items() if item.pk == payment_id)
    item.format = FORMAT_VERSION + 1
    item.save()

    with pytest.raises(NewerFormat):
        store.get(Payment, Key(payment_id))
