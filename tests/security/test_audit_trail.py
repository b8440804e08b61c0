"""Walks every API route and console action that writes. None may change anything and leave no audit entry."""

from contextlib import contextmanager
from unittest import mock

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import OperationalError

from companies.access import CompanyView
from console.site import ConsoleSite
from core import sql, work
from core.api.inputs import WithReason
from core.models import AuditEntry
from tests.console.client import Staff, page_of, text_of
from tests.security.routes import API_ROUTES, PORTAL_ROUTES, ROUTES
from tests.security.writes import API_CALLS, CONSOLE_FORMS, PASSWORD, Call, Scene
from tests.support.driver import ok, refusal

REASON = "Asked for by phone"
WRITING_ROUTES = [route for route in API_ROUTES if route.method != "GET" and not route.path.startswith("/sandbox/")]
ACTIONS = sorted(
    {
        action.name
        for section in admin.site.sections().values()
        for action in (*section.list_actions, *section.item_actions)
    }
)
# These only set off what workers also do unasked, and their entry, which gives the outcome, comes at the end.
AUDITED_AT_THE_END = {
    *("POST /ops/v1/sweeps", "run_sweep", "dry_run_sweep"),
    *("POST /ops/v1/reconciliations", "reconcile", "ask_again"),
    *("POST /ops/v1/return-files", "upload_return_file"),
}
SECRETS = ("44556677", "55501234", "card_ok", "whsec_", "bp_", "/hook", PASSWORD)


def everything_stored(world):
    models = [model for model in apps.get_models() if model._meta.managed and model._meta.app_label != "sessions"]
    return [list(model._base_manager.order_by("pk").values()) for model in models], list(world.dynamodb.raw_items())


@contextmanager
def trail_unavailable():
    def refuse(_model, entries):
        if entries:
            raise OperationalError("The audit trail cannot be written.")

    with mock.patch.object(sql, "insert_new", refuse):
        yield


def entries_left_by(world, name, write):
    """Write while the trail is away. If that changed nothing, write again; if it did, the entry must follow."""
    known = set(AuditEntry.objects.values_list("pk", flat=True))
    before = everything_stored(world)
    if name not in AUDITED_AT_THE_END:
        with trail_unavailable():
            write(must_succeed=False)
    if everything_stored(world) == before:
        write(must_succeed=True)
        world.drain()
    else:
        world.redis.flushall()
        world.messages.clear()
        for _ in range(2):
            world.tick(2 * work.GRACE.total_seconds())
    return list(AuditEntry.objects.exclude(pk__in=known))


def check(entries, *, actor_name, reason=None, company_id=None):
    own = [entry for entry in entries if entry.actor_name == actor_name]
    assert own, "It left no audit entry."
    assert len({(entry.action, entry.subject) for entry in own}) == len(own)
    assert reason is None or {entry.reason for entry in own} == {reason}
    assert company_id is None or {entry.company_id for entry in own} == {company_id}
    assert not [secret for secret in SECRETS if secret in str([entry.details for entry in own])]


def test_only_providers_webhooks_write_without_a_key_or_a_login():
    others = [str(route) for route in ROUTES if route.method != "GET" and route not in API_ROUTES + PORTAL_ROUTES]
    assert others == ["POST /webhooks/{name}"]


@pytest.mark.parametrize("route", WRITING_ROUTES, ids=str)
def test_an_api_route_is_audited_with_its_change(world, owned, route):
    call = API_CALLS.get(str(route), lambda scene: Call())(Scene(world, owned))
    owned.ids |= call.ids
    is_company_route = route.is_a(CompanyView)
    name = "Writer" if is_company_route else "operator"
    api = owned.company.new_key(name=name) if is_company_route else world.operator
    body = getattr(route.view, route.method.lower()).operation.body
    takes_reason = bool(body) and issubclass(body, WithReason)
    options = call.options
    if takes_reason:
        options = {"json": (options["json"] if "json" in options else owned.body(route)) | {"reason": REASON}}

    def write(must_succeed):
        response = owned.call(api, route, **options)
        assert response.is_success or not must_succeed, response.text

    entries = entries_left_by(world, str(route), write)

    concerns_company = is_company_route or "/companies/{id}" in route.path
    check(
        entries,
        actor_name=name,
        reason=REASON if takes_reason else None,
        company_id=owned.company.id if concerns_company else None,
    )


@pytest.mark.parametrize("action", ACTIONS)
def test_a_console_action_is_audited_with_its_change(world, owned, action, settings, monkeypatch):
    settings.CONSOLE_REQUIRES_TOTP = True
    monkeypatch.setattr(ConsoleSite, "has_permission", lambda _site, request: request.user.is_staff)
    form = CONSOLE_FORMS[action](Scene(world, owned))
    ada = Staff.in_group("administrator", "ada")
    ada.raise_request_exception = False
    url = f"{form.page}do/{action}/"
    page = ada.post(url, form.first_step) if form.first_step else ada.get(url)

    def write(must_succeed):
        response = ada.post(url, ada.form_on(page) | (form.values(page) if callable(form.values) else form.values))
        if must_succeed:
            assert response.status_code < 400 and "forms" not in (response.context or ()), text_of(response)

    entries = entries_left_by(world, action, write)

    of_company = (
        form.page.startswith(("/admin/console/payments/", "/admin/console/batches/", "/admin/payments/"))
        or owned.company.id in form.page
    )
    check(entries, actor_name="ada (staff)", reason=REASON, company_id=owned.company.id if of_company else None)


def test_changing_ones_own_password_is_audited(world):
    ada = Staff.in_group("viewer", "ada")
    form = {"old_password": "a long enough password", "new_password1": PASSWORD, "new_password2": PASSWORD}
    ada.post("/admin/password_change/", form | {"old_password": "wrong"})
    ada.post("/admin/password_change/", form)
    assert list(AuditEntry.objects.filter(actor="staff:ada").values_list("action", flat=True)) == [
        "user.password_changed"
    ]


def test_accepting_and_paying_write_one_entry_for_the_batch_and_not_in_the_request(world, acme):
    instructions = [acme.instruction(cents) for cents in (1_00, 2_00, 3_00)]
    before = AuditEntry.objects.count()
    batch = acme.batch(*instructions)
    assert AuditEntry.objects.count() == before

    world.run()
    (entry,) = acme.api.all("/audit-entries", subject=batch["id"])
    assert (entry["action"], entry["details"]) == ("batch.created", {"paymentCount": 3, "totalCents": 6_00})
    assert AuditEntry.objects.count() == before + 1


def test_an_entry_that_is_copied_out_twice_stands_once(world, acme, monkeypatch):
    batch = acme.batch(acme.instruction(), submit=False)
    copy = sql.insert_new

    def copy_and_die(model, entries):
        copy(model, entries)
        raise OperationalError("The answer was lost.")

    with monkeypatch.context() as broken:
        broken.setattr(sql, "insert_new", copy_and_die)
        assert acme.api.post(f"/batches/{batch['id']}/abort").status_code == 503
    world.tick(2 * work.GRACE.total_seconds())

    (entry,) = acme.api.all("/audit-entries", action="payment.aborted")
    assert entry["changes"] == [{"field": "status", "was": "PENDING", "now": "ABORTED"}]


def test_a_company_reads_only_its_own_entries_by_page_and_filter(world, acme):
    other = world.new_company()
    theirs = other.vendor()
    world.advance(hours=1)
    batch = ok(acme.new_key(name="Clerk").post("/batches", {"payments": [acme.instruction()], "submit": False}))
    world.run(1)
    world.advance(hours=1)
    Staff.in_group("operator", "otto").do(page_of(batch), "abort_batch")
    reader = acme.new_key(roles=["read"])

    def actions(**filters):
        return [entry["action"] for entry in reader.all("/audit-entries", limit=2, **filters)]

    everything = reader.all("/audit-entries", limit=2)
    assert len({entry["id"] for entry in everything}) == AuditEntry.objects.filter(company_id=acme.id).count() == 9
    assert actions(subject=theirs) == actions(subject=other.id) == []
    assert actions(action="api_key.*") == ["api_key.issued"] * 4
    assert actions(actor=batch["createdBy"]) == ["batch.created"]
    assert actions(createdAfter="2027-03-10T15:30:00Z", createdBefore="2027-03-10T16:30:00Z", action="b*") == [
        "batch.created"
    ]
    of_batch = reader.all("/audit-entries", subject=batch["id"])
    assert [(entry["actorName"], entry["reason"]) for entry in of_batch] == [("otto (staff)", None), ("Clerk", None)]
    assert refusal(reader.get("/audit-entries", params={"cursor": "9" * 30})) == (400, "INVALID_REQUEST")
