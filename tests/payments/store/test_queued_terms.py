import pytest

from payments.store import lookups
from tests.support.driver import ok


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(lookups, "_MOST_TERMS_AT_ONCE", 2)
    monkeypatch.setattr(lookups, "_QUEUED_TERMS_PER_ITEM", 2)


def stored(world, kind):
    return [item for item in world.dynamodb.raw_items() if item["type"]["S"] == kind]


def submit_at_once(acme):
    """Submit a draft with five terms that no worker has seen. Return the ids of the two that pay A-1, newest first."""
    first = acme.instruction(bills={"A-1": 1_00, "B-2": 2_00})
    second = acme.instruction(vendor=acme.vendor(), bills={"a-1": 3_00, "C-3": 4_00}, externalId="B-2")
    draft = acme.batch(first, second, submit=False)
    ok(acme.api.post(f"/batches/{draft['id']}/submit"))
    return [payment["id"] for payment in reversed(draft["payments"])]


def found(company, **filters):
    return [payment["id"] for payment in company.api.all("/payments", limit=1, **filters)]


def test_a_request_queues_many_terms_and_searches_find_them_at_every_step(world, acme):
    earlier = acme.pay(vendor=acme.vendor(), bills={"A-1": 5_00})
    world.run()
    other = world.new_company()
    second, first = submit_at_once(acme)

    assert (len(stored(world, "queued_terms")), stored(world, "batch_chunk")) == (3, [])
    while world.messages:
        assert found(acme, billNumber="A-1") == [second, first, earlier["id"]]
        assert (found(acme, billNumber="B-2"), found(acme, externalId="B-2")) == ([first], [second])
        assert found(other, billNumber="A-1") == []
        world.run_message(world.messages.popleft())
    assert stored(world, "queued_terms") == []
    assert found(acme, billNumber="A-1") == [second, first, earlier["id"]]


def test_queued_terms_are_stored_though_redis_is_lost(world, acme):
    expected = submit_at_once(acme)
    world.redis.flushall()
    world.messages.clear()

    world.tick(20)

    assert stored(world, "queued_terms") == []
    assert found(acme, billNumber="A-1") == expected


def test_a_search_finds_terms_that_leave_the_queue_while_it_runs(world, acme):
    expected = submit_at_once(acme)

    def work_after_the_first_query(attempt, proceed):
        outcome = proceed()
        if attempt.operation == "Query" and not attempt.index:
            world.dynamodb.around = lambda _attempt, proceed: proceed()
            world.drain()
        return outcome

    world.dynamodb.around = work_after_the_first_query

    assert list(lookups.payment_ids(lookups.Term.BILL_NUMBER, "A-1", company_id=acme.id)) == expected
    assert stored(world, "queued_terms") == []
