"""What the release with format 1 stored opens whole, and its unfinished work finishes."""

from collections import Counter
from datetime import timedelta

import msgspec
import pytest
from cryptography.fernet import Fernet
from django.core.management import call_command

from companies.models import ApiKey
from core import health
from core.api.openapi import nodes
from core.models import AuditEntry
from core.table import OtherFormat
from lifecycle import occurrences, sweep
from maintenance.from_format_1 import migration, old_items
from maintenance.item_models import MODELS
from payments.queries.totals import FINISHED_STATUSES, Totals
from payments.store.payments import load_payments
from sandbox.reserve import record_opening_reserve
from tests.api.schema import faults
from tests.console.client import Staff
from tests.notifications.outside import Receivers
from tests.support.driver import Api, ok


@pytest.fixture
def stored(unmigrated):
    list(migration.migrate())
    return unmigrated


def differences(then, now, place=""):
    """Yield where `now` has lost or changed something of `then`. It may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            yield from differences(value, now.get(name, "absent"), f"{place}/{name}")
    elif isinstance(then, list) and isinstance(now, list | tuple) and len(then) == len(now):
        for index, (before, after) in enumerate(zip(then, now, strict=True)):
            yield from differences(before, after, f"{place}/{index}")
    elif then != now:
        yield f"{place}: {then!r} is now {now!r}"


def texts_in(value):
    """Yield every string and time in stored data, however deep."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)
    elif isinstance(value, str):
        yield value


def test_every_item_is_migrated_with_all_that_it_said(world, unmigrated):
    before = {item.key: item.fields() for item in old_items.OldItem.scan()}

    list(migration.migrate())

    assert [item for item in world.dynamodb.raw_items() if "type" not in item] == []
    after = {item.key: msgspec.to_builtins(item.to_record()) for item in world.dynamodb.items()}
    kept = {key: fields for key, fields in before.items() if key in after}
    assert {key.pk.partition("#")[0][:4] for key in before.keys() - kept.keys()} == {
        "bat_",
        "bill",
        "clai",
        "leas",
        "swee",
        "told",
    }
    for key, fields in kept.items():
        said = set(texts_in(msgspec.to_builtins(fields, builtin_types=[bytes]))) - {
            fields.get("revision"),
            "reference",
            "trace",
        }
        assert said - set(texts_in(after[key])) == set(), key


def test_the_fixture_has_every_kind_of_item_that_outlives_a_process(world, stored):
    absent = {model.__name__ for model in MODELS} - {type(item).__name__ for item in world.dynamodb.items()}

    assert absent == {
        "BookmarksItem",
        "JournalEntryItem",
        "LatestReconciliationItem",
        "LeaseItem",
        "MarkItem",
        "PaidAmountItem",
        "ProbeItem",
        "QueuedAuditEntryItem",
        "QueuedTermsItem",
        "SkippedVendorsItem",
        "TableFormatItem",
    }


def test_nothing_is_misread_before_the_migration(unmigrated):
    assert health.check()["dynamodb"] == "OtherFormat"
    with pytest.raises(OtherFormat, match="billpay setup"):
        load_payments(unmigrated["endings"])


def test_the_api_answers_as_it_did(stored):
    api = Api(stored["key"])
    repeat = stored["repeat"]

    assert list(differences(stored["answers"], {path: ok(api.get(path)) for path in stored["answers"]})) == []
    assert ok(api.post("/batches", {"payments": repeat["payments"]}, key=repeat["key"]))["id"] == repeat["batchId"]


def test_the_console_counts_and_finds_what_was_migrated(world, stored):
    payments = load_payments(item.pk for item in world.dynamodb.items() if item.pk.startswith("pay_"))
    executed = [payment for payment in payments if not payment.is_imported]
    totals = Totals(world.now - timedelta(days=365))
    staff = Staff.in_group("viewer", "vera")

    for status in FINISHED_STATUSES:
        amounts = [payment.amount_cents for payment in executed if payment.status is status]
        assert (totals.count(status), totals.cents(status)) == (len(amounts), sum(amounts))
    assert totals.count("SETTLED") > 0 < totals.count("FAILED")
    assert totals.count("ACH_DEBIT") > totals.count("RETURN") > 0
    billed = next(payment for payment in executed if payment.bills and payment.bills[0].number)
    imported = next(payment for payment in payments if payment.is_imported)
    for payment, query in ((billed, f"0{billed.bills[0].number.lower()}"), (imported, imported.payee.name)):
        assert payment.id in staff.get("/admin/search/", {"q": query}).content.decode()


@pytest.mark.parametrize("keys", ["same keys", "rotated keys"])
def test_unfinished_work_finishes_once(world, stored, keys, settings):
    if keys == "rotated keys":
        settings.ENCRYPTION_KEYS = [Fernet.generate_key().decode(), *settings.ENCRYPTION_KEYS]
        call_command("rotate_keys", pause=0)
        settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS[:1]
        world.advance(1)
    api = Api(stored["key"])
    record_opening_reserve()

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
    paid = [
        transfer
        for transfer in world.providers.transfers()
        if (transfer["kind"], transfer["status"]) == ("DELIVERY", "SETTLED")
    ]
    assert Counter(transfer["paymentId"] for transfer in paid) == Counter(payment["id"] for payment in settled)
    assert ok(world.operator.post("/ops/v1/reconciliations"))["discrepancies"] == []
    delivered = [*stored["delivered"], *(hook.event["id"] for hook in receivers.tried)]
    assert sorted(delivered) == sorted(event["id"] for event in api.all("/events"))
    events = [*api.all("/events"), *(hook.event for hook in receivers.tried)]
    assert {event["companyId"] for event in events} == {load_payments(payments)[0].company_id}
    assert [fault for event in events for fault in faults(event, nodes.ref("Event"))] == []


def test_an_item_of_a_later_format_is_refused_and_not_misread(world, stored):
    payment_id = next(iter(stored["endings"]))
    item = next(item for item in world.dynamodb.items() if item.pk == payment_id)
    item.format += 1
    item.save()

    with pytest.raises(OtherFormat, match="later release"):
        load_payments([payment_id])


def test_audit_entries_gain_their_company_and_their_actors_name(stored):
    entries = AuditEntry.objects.filter(unique_id=None)
    by_key = entries.filter(actor__startswith="key_")
    assert by_key and not by_key.filter(company_id="")
    assert {entry.actor_name for entry in by_key} <= set(ApiKey.objects.values_list("name", flat=True))
    assert not entries.filter(action="api_key.issued", company_id="")
    staff = Staff.in_group("viewer", "vera")
    for entry in {entry.action: entry for entry in entries}.values():
        assert entry.action in staff.read(f"/admin/core/auditentry/{entry.pk}/")
