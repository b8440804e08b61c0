"""Who may call what, on every route."""

import re
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.security import stored
from tests.security.routes import API_ROUTES, COMPANY_ROUTES, OPERATOR_ROUTES, ROUTES
from tests.support.driver import Api, ok, refusal

WAYS_IN = {"/admin/login/", "/admin/enrol/"}
OPEN = {
    "GET /",
    "GET /healthz",
    "GET /readyz",
    "GET /api/schema",
    "GET /api/docs",
    # Checks the provider's signature.
    "POST /webhooks/{name}",
    # Checks a `state` that was handed to a key, and works once.
    "GET /api/v1/quickbooks/callback",
}
CALLS_QUICKBOOKS = "GET /api/v1/quickbooks/accounts"
NEEDS_APPROVE = {"POST /api/v1/batches/{id}/approve", "POST /api/v1/batches/{id}/reject"}


@pytest.fixture
def stranger(world, owned):
    company = world.new_company()
    # Its first call to QuickBooks stores a token, which is no change to anyone else's things.
    ok(company.api.get("/quickbooks/accounts"))
    return company


def statuses(owned, api, routes):
    return {str(route): owned.call(api, route).status_code for route in routes}


def each(routes, status):
    return dict.fromkeys(map(str, routes), status)


def nobody():
    api = Api("none", prefix="")
    del api.headers["Authorization"]
    return api


def test_every_route_is_guarded_or_meant_to_be_open():
    assert {
        str(route) for route in ROUTES if route not in API_ROUTES and not route.path.startswith(("/admin/", "/portal/"))
    } == OPEN
    assert [route for route in COMPANY_ROUTES if not route.path.startswith("/api/v1/")] == []
    assert [route for route in OPERATOR_ROUTES if route.path.startswith("/api/v1/")] == []


def test_no_route_answers_without_its_own_kind_of_key(world, acme, owned):
    before = stored.in_process(world)

    for api in (nobody(), Api("bp_unknown"), Api(settings.OPERATOR_KEY[:-1])):
        assert statuses(owned, api, API_ROUTES) == each(API_ROUTES, 401)
    assert statuses(owned, world.operator, COMPANY_ROUTES) == each(COMPANY_ROUTES, 401)
    assert statuses(owned, acme.api, OPERATOR_ROUTES) == each(OPERATOR_ROUTES, 401)
    assert stored.in_process(world) == before


def test_no_console_page_opens_without_a_login_or_to_an_api_key(world):
    pages = {re.sub(r"\(\?P<app_label>.*", "core/", route.path) for route in ROUTES if route.path.startswith("/admin/")}
    pages = {re.sub(r"{\w+}|\(.*\)\$?", "1", page).replace("^", "") for page in pages} - WAYS_IN

    answers = {page: world.operator.get(page) for page in pages}

    assert len(pages) > 10
    assert {page: answer.status_code for page, answer in answers.items()} == dict.fromkeys(pages, 302)
    assert {answer.headers["Location"].partition("?")[0] for answer in answers.values()} <= {"/admin/login/", "/admin/"}


def test_another_companys_things_do_not_exist(world, acme, owned, stranger):
    by_id = [route for route in COMPANY_ROUTES if "{" in route.path]
    lists = [route for route in COMPANY_ROUTES if route.method == "GET" and route not in by_id]
    # The owner reads first, so that whatever is cached is in the cache.
    assert set(statuses(owned, acme.api, [route for route in by_id if route.method == "GET"]).values()) == {200}
    before = stored.in_process(world)

    assert statuses(owned, stranger.api, by_id) == each(by_id, 404)
    shown = "".join(owned.call(stranger.api, route).text for route in lists)
    for filters in ({"vendorId": owned.vendor}, {"billNumber": "A-1"}, {"externalId": "x"}):
        assert acme.api.all("/payments", **filters) and acme.api.all("/batches", **filters)
        assert stranger.api.all("/payments", **filters) == stranger.api.all("/batches", **filters) == []
    assert stranger.api.get("/events", params={"batchId": owned.ids["batches"]}).status_code == 404

    assert [owned_id for owned_id in owned.ids.values() if owned_id in shown] == []
    assert stored.in_process(world) == before


def test_another_companys_things_cannot_be_named_in_a_body(world, owned, stranger):
    naming = [
        route
        for route in COMPANY_ROUTES
        if "{" not in route.path and any(owned_id in str(owned.body(route)) for owned_id in owned.ids.values())
    ]
    own = stranger.instruction()
    before = stored.in_process(world)

    assert len(naming) >= 3
    assert {refusal(owned.call(stranger.api, route)) for route in naming} == {(400, "UNKNOWN_REFERENCE")}
    for theirs in ({"vendorId": owned.vendor}, {"fundingSourceId": owned.company.bank}):
        assert refusal(stranger.post_batch(own | theirs)) == (400, "UNKNOWN_REFERENCE")
    assert stranger.api.post("/orders", {"serviceId": "refund", "paymentId": owned.payment["id"]}).status_code == 404
    assert stored.in_process(world) == before


@pytest.mark.parametrize("role", ["read", "submit", "approve"])
def test_a_role_reads_everything_and_writes_only_what_is_its_own(acme, owned, role):
    def needs(route):
        return role if route.method == "GET" else "approve" if str(route) in NEEDS_APPROVE else "submit"

    answers = statuses(owned, acme.new_key([role]), COMPANY_ROUTES)

    assert {name for name, status in answers.items() if status == 403} == {
        str(route) for route in COMPANY_ROUTES if needs(route) != role
    }
    assert {name: status for name, status in answers.items() if status == 401 or status >= 500} == {}


def test_no_key_is_issued_that_has_already_expired(world, acme):
    asked = {"name": "Late", "roles": ["read"], "expiresAt": world.now.isoformat()}

    assert refusal(world.operator.post(f"/ops/v1/companies/{acme.id}/api-keys", asked)) == (400, "INVALID_REQUEST")


def test_a_key_works_until_it_expires_or_is_revoked(world, acme, owned):
    expiring = acme.new_key(expiresAt=(world.now + timedelta(hours=1)).isoformat())
    made = ok(world.operator.post(f"/ops/v1/companies/{acme.id}/api-keys", {"name": "Leaver", "roles": ["submit"]}))
    revoked = Api(made["key"])
    world.advance(minutes=59, seconds=59)
    assert expiring.get("/vendors").status_code == revoked.get("/vendors").status_code == 200

    ok(world.operator.delete(f"/ops/v1/companies/{acme.id}/api-keys/{made['id']}"))
    world.advance(1)

    for api in (expiring, revoked):
        assert statuses(owned, api, COMPANY_ROUTES) == each(COMPANY_ROUTES, 401)


def test_a_key_past_its_rate_waits_for_the_next_minute_and_others_do_not(world, acme, owned, settings):
    settings.RATE_LIMIT_PER_MINUTE = 3
    busy = acme.new_key()
    other = acme.new_key()
    world.advance(60 - world.now.second + 18)

    assert [busy.get("/vendors").status_code for _ in range(4)] == [200, 200, 200, 429]
    assert statuses(owned, busy, COMPANY_ROUTES) == each(COMPANY_ROUTES, 429)
    refused = busy.get("/vendors")
    assert (refusal(refused), refused.headers["Retry-After"]) == ((429, "RATE_LIMITED"), "42")
    assert other.get("/vendors").status_code == 200

    world.advance(42)
    assert busy.get("/vendors").status_code == 200


def test_the_query_role_serves_every_read_and_writes_nothing(world, acme, owned, settings):
    in_chunk = acme.pay()
    world.redis.flushall()
    # Long enough for the QuickBooks token to need renewing.
    world.advance(hours=2)
    world.dynamodb.forget_calls()
    settings.ROLE = "query"

    with CaptureQueriesContext(connection) as sql:
        for routes, api in ((COMPANY_ROUTES, acme.api), (OPERATOR_ROUTES, world.operator)):
            assert statuses(owned, api, routes) == {
                str(route): 200 if route.method == "GET" and str(route) != CALLS_QUICKBOOKS else 405 for route in routes
            }
        assert acme.read(in_chunk)["status"] == "PENDING"
        assert nobody().post("/webhooks/bank").status_code == nobody().get("/admin/login/").status_code == 405
        assert nobody().get("/api/v1/quickbooks/callback?state=1").status_code == 405

    assert {call.operation for call in world.dynamodb.calls} <= {"GetItem", "BatchGetItem", "Query"}
    assert {query["sql"].split()[0] for query in sql} == {"SELECT"}
