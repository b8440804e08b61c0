"""Walks every URL of the admin site, over one of each kind of thing."""

import uuid

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group
from django.test import Client
from django.urls import URLResolver, reverse

from companies import people
from companies.models import Company
from console.kit.actions import Role
from core import cases, clock
from lifecycle import sweep
from lifecycle.models import RecurringTemplate
from notifications.webhooks import endpoints
from payments.models import BlockedAccount
from rails.models import AchFile, Channel, ReceivedFile
from tests.console.client import Staff

MARKUP = '<img src=x onerror="alert(1)">'
# A user's own session and password, and Django's helpers, which only read.
NOT_OF_A_SECTION = {
    *("index", "search", "app_list", "autocomplete", "jsi18n", "view_on_site", None),
    *("login", "enrol", "logout", "password_change", "password_change_done"),
}


@pytest.fixture
def things(world):
    """For each section, the ids of some of its items."""
    acme = world.new_company(name=MARKUP, approvalThresholdCents=50_00)
    company = Company.objects.get(pk=acme.id)
    for owner in (company.id, None):
        endpoints.add(owner, "http://127.0.0.1:1/hook", ["batch.*"], actor="test")
    terms = {"vendor": acme.vendor(name=MARKUP), "memo": MARKUP}
    batch = acme.batch(
        acme.instruction(bills={MARKUP: 60_00, "2": 1_00}, **terms),
        acme.instruction(1_00, **terms),
        acme.instruction(2_00, source=acme.card("card_insufficient_funds"), **terms),
    )
    world.run()
    cases.open_case(kind="transfer_stuck", subject=batch["payments"][1]["id"], summary=MARKUP, company_id=acme.id)
    sweep.run(actor=MARKUP)
    BlockedAccount.objects.create(company=company, fingerprint="f", reason=MARKUP)
    totals = {"entry_count": 1, "debit_cents": 1, "credit_cents": 0, "effective_date": clock.now().date()}
    AchFile.objects.create(channel=Channel.objects.first(), name="one.ach", state="DOWNLOADED", **totals)
    ReceivedFile.objects.create(name=MARKUP, identity="i", fault=MARKUP)
    schedule = {"frequency": "MONTHLY", "start_date": clock.now().date(), "is_card_only": False}
    RecurringTemplate.objects.create(company=company, payments=[], payment_count=1, total_cents=1, **schedule)
    Group.objects.create(name=MARKUP)
    people.invite(company, actor="test", email="clerk@example.com", name=MARKUP, roles=["submit"])
    acme.set_flag("reject_cc_rtp", False)
    Staff.in_group("viewer", "someone")
    found = {"console_batch": [batch["id"]], "console_payment": [payment["id"] for payment in batch["payments"]]}
    found["console_money"] = found["console_statement"] = found["core_runtimesettings"] = []
    for key, section in admin.site.sections().items():
        if key not in found:
            found[key] = list(section.model.objects.order_by("-pk").values_list("pk", flat=True)[:1])
            assert found[key], key
    return found


def pages(things):
    for key, section in admin.site.sections().items():
        for url in (section.url(), *(reverse(f"admin:{key}_change", args=[item]) for item in things[key])):
            yield section, url


def actions(things):
    for section, url in pages(things):
        for action in section.list_actions if url == section.url() else section.item_actions:
            yield action, f"{url}do/{action.name}/"


def url_names(patterns):
    for pattern in patterns:
        yield from url_names(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern.name]


def everything_stored(world):
    rows = {model: list(model.objects.values()) for model in apps.get_models() if model._meta.app_label != "sessions"}
    return rows, world.dynamodb.usage.write_units, list(world.messages)


def test_the_site_serves_only_sections_and_each_action_has_a_permission_of_its_own():
    sections = admin.site.sections()
    of_sections = {f"{key}_{view}" for key in sections for view in ("changelist", "do", "change", "item_do")}
    assert set(url_names(admin.site.get_urls())) == of_sections | NOT_OF_A_SECTION

    declared = {
        id(action): action for section in sections.values() for action in (*section.list_actions, *section.item_actions)
    }
    assert len({action.name for action in declared.values()}) == len(declared)
    assert all(action.role > Role.VIEWER for action in declared.values())


def test_a_viewer_can_change_nothing_by_button_or_by_post(world, things):
    viewer = Staff.in_group("viewer", "vera")
    form = {"reason": "Trying", "idempotency_key": uuid.uuid4(), "action": "delete_selected", "_selected_action": 1}
    before = everything_stored(world)

    for section, url in pages(things):
        shown = viewer.get(url)
        assert shown.status_code == (200 if section.view_role is Role.VIEWER else 403), url
        assert b"/do/" not in shown.content, url
        for stock_view in ("", "add/", "change/", "delete/"):
            assert viewer.post(url + stock_view, form).status_code in (403, 404, 405), url + stock_view
    for _, url in actions(things):
        assert (viewer.get(url).status_code, viewer.post(url, form).status_code) == (403, 403), url
        assert Client().post(url, form).url.startswith("/admin/login/")

    assert everything_stored(world) == before


def test_sql_lists_page_and_filter_only_by_what_they_show(acme, staff, monkeypatch):
    monkeypatch.setattr(admin.site.sections()["payments_vendor"], "list_per_page", 1)
    acme.vendor(name="Older"), acme.vendor(name="Newer")

    assert "Older" not in staff.read("/admin/payments/vendor/", company=acme.id)
    assert "Older" in staff.read("/admin/payments/vendor/", company=acme.id, p=2)
    assert "Nothing matches" in staff.read("/admin/rails/achfile/", state__exact="SENT")
    assert "Nothing matches" in staff.read("/admin/core/case/", standing="closed", kind="refund_failed")
    assert "company.created" in staff.read("/admin/core/auditentry/", about=acme.id)
    assert staff.get("/admin/notifications/webhookendpoint/", {"url__contains": "a"}).status_code == 400


def test_an_operator_cannot_administer(things, operator):
    refused = [operator.post(url).status_code for action, url in actions(things) if action.role is Role.ADMINISTRATOR]
    assert set(refused) == {403}


def test_every_page_and_form_opens_changes_nothing_and_shows_text_as_text(world, things, staff):
    urls = ["/admin/", "/admin/search/?q=img", *(url for _, url in pages(things)), *(url for _, url in actions(things))]
    before = everything_stored(world)
    escaped = 0

    for url in urls:
        shown = staff.get(url)
        assert shown.status_code in ((200, 302) if "/do/" in url else (200,)), url
        assert b"<img src=x" not in shown.content.lower(), url
        escaped += b"&lt;img src=x" in shown.content

    assert escaped > 30
    assert everything_stored(world) == before
