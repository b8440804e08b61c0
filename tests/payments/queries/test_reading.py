import pytest

from core import cache
from payments.queries import searching
from payments.queries.searching import Filter, list_batches
from tests.support.driver import ok, refusal


def ids(things):
    return [thing["id"] for thing in things]


def test_an_unchanged_batch_is_polled_without_reading_the_store(world, acme):
    batch = acme.batch(*[acme.instruction()] * 3, submit=False)
    etag = acme.api.get(f"/batches/{batch['id']}").headers["ETag"]
    world.dynamodb.forget_calls()

    unchanged = acme.api.get(f"/batches/{batch['id']}", headers={"If-None-Match": etag})
    acme.read(batch["payments"][0])

    assert (unchanged.status_code, unchanged.content, world.dynamodb.calls) == (304, b"", [])


def test_a_poll_shows_a_write_at_once_and_reads_only_what_changed(world, acme):
    batch = acme.batch(*[acme.instruction()] * 50, submit=False)
    etag = acme.api.get(f"/batches/{batch['id']}").headers["ETag"]
    ok(acme.api.post(f"/batches/{batch['id']}/abort", {"paymentIds": [batch["payments"][7]["id"]]}))
    world.dynamodb.forget_calls()

    changed = acme.api.get(f"/batches/{batch['id']}", headers={"If-None-Match": etag}).json()

    assert (changed["counts"], changed["payments"][7]["status"]) == ({"PENDING": 49, "ABORTED": 1}, "ABORTED")
    assert world.dynamodb.usage.items_read <= 2


@pytest.mark.parametrize("interruption", ["invalidate", "flush"])
def test_a_fill_that_races_a_write_is_never_served(world, interruption):
    def read_then_be_overtaken(subjects):
        cache.invalidate(subjects)
        if interruption == "flush":
            world.redis.flushall()
        return {"thing": b"old"}

    cache.read_through(["thing"], "v", read_then_be_overtaken)

    assert cache.read_through(["thing"], "v", lambda _: {"thing": b"new"}) == {"thing": b"new"}
    assert cache.read_through(["thing"], "v", lambda _: {"thing": b"unread"}) == {"thing": b"new"}


def test_a_writer_that_is_slow_to_leave_its_copy_does_not_hide_a_later_write(world):
    with cache.writing_through("thing", b"old"):
        with cache.writing_through("thing", b"new"):
            assert cache.last_written("thing") is None
        assert cache.last_written("thing") == b"new"

    assert cache.last_written("thing") is None


def test_a_write_that_may_have_landed_voids_the_copy_before_it(world):
    with cache.writing_through("thing", b"old"):
        pass
    with pytest.raises(TimeoutError), cache.writing_through("thing", b"new"):
        raise TimeoutError

    assert cache.last_written("thing") is None


def test_the_header_just_written_serves_its_own_companys_next_poll(world, acme):
    batch = acme.batch(*[acme.instruction()] * 2, submit=False)
    other = world.new_company()
    ok(acme.api.post(f"/batches/{batch['id']}/abort", {"paymentIds": [batch["payments"][1]["id"]]}))
    world.dynamodb.forget_calls()

    assert ok(acme.api.get(f"/batches/{batch['id']}?limit=1"))["counts"] == {"PENDING": 1, "ABORTED": 1}
    assert world.dynamodb.calls == []
    assert refusal(other.api.get(f"/batches/{batch['id']}")) == (404, "NOT_FOUND")


def test_a_batch_is_accepted_and_read_while_redis_is_away(world, acme):
    server = world.redis.connection_pool.connection_kwargs["server"]
    server.connected = False
    batch = acme.batch(acme.instruction())
    assert acme.read(batch)["status"] == "PROCESSING"

    server.connected = True
    world.tick(16)
    world.run()

    assert acme.read(batch)["status"] == "SETTLED"


def test_counts_agree_with_the_payments_shown_before_their_events_are_published(world, acme, monkeypatch):
    batch = acme.batch(acme.instruction(), acme.instruction(2_00), submit=False)
    monkeypatch.setattr("payments.jobs.publishing.publish", lambda _: None)

    answer = ok(acme.api.post(f"/batches/{batch['id']}/abort"))

    assert (answer["status"], answer["cents"]) == ("ABORTED", {"ABORTED": 102_00})


@pytest.mark.parametrize("unpacked", [False, True])
def test_filters_find_payments_and_their_batches_from_the_moment_they_are_accepted(world, acme, unpacked):
    vendor = acme.vendor()
    old = acme.batch(acme.instruction(vendor=vendor, bills={"INV-1": 1_00}), acme.instruction(externalId="e"))
    world.run()
    new = acme.batch(
        acme.instruction(externalId="e", payDate="2027-04-01"), acme.instruction(vendor=vendor, bills={"inv-1": 2_00})
    )
    other = world.new_company()
    other.pay(externalId="e", bills={"INV-1": 1_00})
    if unpacked:
        world.drain()
    a, b, c, d = ids(old["payments"] + new["payments"])

    for filters, payments, batches in [
        ({}, [d, c, b, a], [new, old]),
        ({"vendorId": vendor}, [d, a], [new, old]),
        ({"externalId": "e"}, [c, b], [new, old]),
        ({"billNumber": "INV-1"}, [d, a], [new, old]),
        ({"billNumber": "INV-1", "externalId": "e"}, [], []),
        ({"status": "SETTLED"}, [b, a], [old]),
        ({"bookingStatus": "BOOKED"}, [b, a], [old]),
        ({"createdAfter": old["createdAt"]}, [d, c], [new]),
        ({"createdBefore": new["createdAt"]}, [b, a], [old]),
        ({"createdBefore": "2027-03-10"}, [], []),
    ]:
        for limit in (1, 100):
            assert ids(acme.api.all("/payments", limit=limit, **filters)) == payments, filters
            assert ids(acme.api.all("/batches", limit=limit, **filters)) == ids(batches), filters
    assert ids(acme.api.all("/payments", status="SCHEDULED")) == [c]
    assert other.api.all("/payments", vendorId=vendor) == []


@pytest.mark.parametrize("others", [{}, {"payDate": "2027-04-01"}], ids=["settled", "scheduled"])
def test_a_rare_status_is_listed_without_reading_the_batches_that_pile_up(world, acme, others):
    draft = acme.batch(acme.instruction(), submit=False)
    for _ in range(10):
        acme.pay(**others)
    world.run()
    world.dynamodb.forget_calls()

    assert ids(acme.api.all("/payments", status="PENDING")) == ids(draft["payments"])
    assert world.dynamodb.usage.items_read <= 3


def test_a_batch_that_only_waits_for_its_date_is_in_every_list_that_it_belongs_in(world, acme):
    waiting = acme.batch(*[acme.instruction(cents, payDate="2027-04-01") for cents in (1_00, 2_00)])
    world.run()
    first, second = ids(waiting["payments"])

    assert ids(acme.api.all("/batches", status="PROCESSING")) == [waiting["id"]]
    assert ids(acme.api.all("/payments", status="SCHEDULED")) == [second, first]
    assert [batch.id for batch in list_batches(Filter(company_id=None), None, limit=10).data] == [waiting["id"]]

    ok(acme.api.post(f"/batches/{waiting['id']}/abort", {"paymentIds": [first]}))

    assert ids(acme.api.all("/payments", status="ABORTED")) == [first]
    assert ids(acme.api.all("/payments", status="SCHEDULED")) == [second]


def test_a_full_page_looks_only_one_batch_further(world, acme):
    for _ in range(110):
        acme.batch(acme.instruction(), submit=False)
    world.dynamodb.forget_calls()

    assert ok(acme.api.get("/batches"))["nextCursor"]
    assert sum(len(call.keys) for call in world.dynamodb.calls) == 101


def test_a_list_of_batches_by_their_payments_goes_on_past_its_limit_of_work(acme, monkeypatch):
    monkeypatch.setattr(searching, "_MAX_EXAMINED", 25)
    vendor = acme.vendor()
    made = [acme.batch(*[acme.instruction(vendor=vendor)] * size, submit=False) for size in (1, 2, 101, 1)]

    for limit in (1, 100):
        assert ids(acme.api.all("/batches", vendorId=vendor, limit=limit)) == ids(reversed(made))


def test_events_page_in_order_and_resume_where_they_ended(world, acme):
    first = acme.batch(*[acme.instruction()] * 3)
    second = acme.batch(acme.instruction())
    world.run()
    everything = ok(acme.api.get("/events"))

    assert acme.api.all("/events", limit=4) == everything["data"]
    assert len(set(ids(everything["data"]))) == 4 * 5 + 2
    for batch in (first, second):
        own = [event for event in everything["data"] if event["data"]["batchId"] == batch["id"]]
        assert acme.api.all("/events", limit=2, batchId=batch["id"]) == own

    acme.batch(acme.instruction(), submit=False)
    world.drain()
    news = ok(acme.api.get("/events", params={"cursor": everything["resumeCursor"]}))["data"]
    assert [event["type"] for event in news] == ["payment.created"]


@pytest.mark.parametrize(
    "path",
    [
        "/events?cursor=x",
        "/payments?limit=0",
        "/payments?limit=1001",
        "/payments?status=NOPE",
        "/statements?from=2027-02-01&to=2027-01-01",
    ],
)
def test_a_bad_query_is_refused(acme, path):
    assert refusal(acme.api.get(path)) == (400, "INVALID_REQUEST")
