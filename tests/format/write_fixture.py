"""Writes the fixture of the current format: `pytest tests/format/write_fixture.py`.

Once a format is released, its fixture is never written again. Raise FORMAT_VERSION, and this adds another beside it.
"""

from unittest import mock

from console import tasks
from core import cases, counters, records, store
from lifecycle import draft_warnings, sweep
from tests.bookkeeping.books import Books
from tests.format import snapshot
from tests.notifications.outside import Receivers
from tests.support.driver import ok

HOOK_URL = "http://127.0.0.1:1/hook"


def finished_work(world, acme):
    """Return each payment's id with the status in which it should end."""
    Books(acme).enter("Paper Co", {"P-1": 75_00})
    card = acme.card("card_limit_15000")
    mixed = acme.batch(
        acme.instruction(vendor=acme.vendor(name="Paper Co"), bills={"P-1": 75_00}, externalId="erp-1", memo="Paper"),
        acme.instruction(method="CHECK"),
        acme.instruction(vendor=acme.vendor("900000002")),
        *(acme.instruction(source=card) for _ in range(3)),
    )
    past = {"externalId": "old", "vendorName": "Old", "amountCents": 5, "status": "FAILED", "failureType": "GONE"}
    history = ok(world.operator.post(f"/ops/v1/companies/{acme.id}/history", {"payments": [past]}))
    world.run(20)
    return endings(mixed, "SETTLED", "SETTLED", "FAILED", "SETTLED", "FAILED", "FAILED") | endings(history, "FAILED")


def unfinished_work(world, acme):
    waiting = acme.batch(
        acme.instruction(payDate="2027-03-12"),
        acme.instruction(source=acme.bank_account("900000001")),
        acme.instruction(5_000_00),
    )
    draft = acme.batch(acme.instruction(), submit=False)
    schedule = {"frequency": "MONTHLY", "startDate": "2027-03-15", "count": 1}
    ok(acme.api.post("/recurring-templates", {"payments": [acme.instruction(42_42)], "schedule": schedule}))
    world.run()
    world.providers.set_fault("quickbooks", "lose_reply")
    unbooked = acme.batch(acme.instruction())
    world.run(3)
    in_flight = acme.batch(acme.instruction(method="RTP"))
    world.drain()
    world.providers.set_fault("card", "hang")
    in_doubt = acme.batch(acme.instruction(source=acme.card()))
    world.drain()
    packed = acme.batch(acme.instruction(), acme.instruction(), key="packed")
    expected = endings(waiting, "SETTLED", "FAILED", "PENDING") | endings(draft, "ABORTED")
    for batch in (unbooked, in_flight, in_doubt, packed):
        expected |= endings(batch, *["SETTLED"] * batch["paymentCount"])
    return expected, {"key": "packed", "payments": [acme.instruction()] * 2, "batchId": packed["id"]}


def periodic_work(world, acme):
    vendor = acme.vendor()
    acme.edit_account(vendor, "55509999")
    cases.open_case(kind="decision_not_carried_out", subject="example", summary="Raises an alert.")
    counters.store_pending()
    sweep.run()
    draft_warnings.warn_of_expiry()
    tasks.check_alerts()
    tasks.reconcile_nightly()
    world.drain()


def endings(batch, *statuses):
    return {payment["id"]: status for payment, status in zip(batch["payments"], statuses, strict=True)}


def test_write_the_fixture(world):
    kinds = {}

    def note_kind(record):
        kinds["|".join(record.key())] = type(record).__name__
        return records.to_item(record)

    with mock.patch.object(store, "to_item", note_kind), Receivers().installed() as receivers:
        acme = world.new_company(approvalThresholdCents=1_000_00, dailyLimitCents=10**9)
        ok(acme.api.post("/webhook-endpoints", {"url": HOOK_URL}))
        expected = finished_work(world, acme)
        periodic_work(world, acme)
        receivers.around = lambda hook, proceed: 503
        unfinished, repeat = unfinished_work(world, acme)

    reads = ["/payments?includeFailedCards=true", "/batches", "/events?limit=1000", "/vendors", "/funding-sources"]
    reads += ["/recurring-templates", "/webhook-endpoints", "/statements?from=2027-03-10&to=2027-03-10"]
    reads += [f"/payments/{payment_id}/timeline" for payment_id in expected]
    snapshot.write(
        snapshot.FOLDER / f"format-{records.FORMAT_VERSION}.json.gz",
        world,
        kinds=kinds,
        key=acme.api.headers["Authorization"].split()[1],
        answers={path: ok(acme.api.get(path)) for path in reads},
        endings=expected | unfinished,
        repeat=repeat,
        delivered=[event["id"] for event in receivers.events(HOOK_URL)],
    )
