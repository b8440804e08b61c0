import re

import httpx
import pytest

from companies import people
from companies.models import ApiKey
from notifications.models import WebhookEndpoint
from tests.portal.client import Person
from tests.security.routes import HOOK_URL
from tests.support.driver import Api, ok, refusal


@pytest.fixture
def controller(acme):
    return Person.of(acme, "submit", "approve", "manage", name="Controller")


def key_of(person, *roles, **typed):
    return Api(re.search(r"bp_\S+", person.fill("issue_key", name="Own", roles=roles, **typed))[0])


def test_a_key_has_only_its_issuers_roles_and_is_issued_once(manager):
    assert "not one of the available choices" in manager.fill("issue_key", name="Own", roles=["approve"])
    form = manager.open_form("issue_key") | {"name": "Own"}

    assert manager.send("issue_key", **form) == manager.send("issue_key", **form)
    key = ApiKey.objects.get(name="Own")
    assert key.roles == ["read"]
    assert "is revoked" in manager.fill("revoke_key", key.id)


def test_a_person_and_their_keys_cannot_approve_each_others_payments(world, acme, controller):
    ok(world.operator.patch(f"/ops/v1/companies/{acme.id}", json={"approvalThresholdCents": 0}))
    paying = key_of(controller, "submit")
    approving = key_of(controller, "approve", email="someone.else@example.com")
    by_key = ok(paying.post("/batches", {"payments": [acme.instruction()]}))
    _, form = controller.preview(
        "pay", vendor="Vendor 1", amount="5", funding_source_id=acme.bank, delivery_method="ACH"
    )
    controller.send("pay", **form)

    refusals = [refusal(approving.post(f"/batches/{batch['id']}/approve", {})) for batch in acme.api.all("/batches")]
    assert refusals == [(403, "SELF_APPROVAL")] * 2
    assert "Approve 1" not in controller.read("home") + controller.read("batch", by_key["id"])


def test_a_key_goes_with_its_issuers_roles(world, acme, controller):
    keys = [key_of(controller, role) for role in ("approve", "submit")]

    def working():
        world.advance(3)
        return [key.get("/vendors").is_success for key in keys]

    people.set_roles(
        acme.id, controller.actor, actor="operator", roles=["submit", "manage"], seen=["submit", "approve", "manage"]
    )
    assert working() == [False, True]
    people.remove(acme.id, controller.actor, actor="operator")
    assert working() == [False, False]


def test_a_webhook_endpoint_is_added_given_a_new_secret_and_deleted(manager):
    assert "Give a whole URL" in manager.fill("add_webhook", url="hook")
    first = re.search(r"whsec_\S+", manager.fill("add_webhook", url=HOOK_URL, event_types=["batch.*"]))[0]
    endpoint = WebhookEndpoint.objects.get(event_types=["batch.*"])

    assert re.search(r"whsec_\S+", manager.fill("rotate_webhook", endpoint.id))[0] != first
    assert "0 events queued" in manager.fill("replay_webhook", endpoint.id)
    assert "No endpoint has been added." in manager.fill("delete_webhook", endpoint.id)


def test_an_endpoints_url_is_edited_and_its_events_and_secret_stay(acme, manager):
    events = ["batch.*", "payment.failed"]
    endpoint_id = ok(acme.api.post("/webhook-endpoints", {"url": HOOK_URL, "eventTypes": events}))["id"]
    secret = WebhookEndpoint.objects.get().encrypted_secret
    stale = manager.open_form("edit_webhook", endpoint_id)

    assert "Give a whole URL" in manager.fill("edit_webhook", endpoint_id, url="hook")
    assert f"{HOOK_URL}2" in manager.fill("edit_webhook", endpoint_id, url=f"{HOOK_URL}2")
    assert "changed after you opened" in manager.send("edit_webhook", endpoint_id, **stale | {"url": f"{HOOK_URL}3"})

    endpoint = WebhookEndpoint.objects.get()
    assert (endpoint.url, endpoint.event_types, endpoint.encrypted_secret) == (f"{HOOK_URL}2", events, secret)


def test_quickbooks_is_disconnected_connected_again_and_mapped(world, controller):
    assert "Not connected." in controller.fill("disconnect_quickbooks")
    assert "A manager can connect it." in controller.read("pay_bills")

    consent = controller.post(controller.url("connect_quickbooks"), controller.open_form("connect_quickbooks")).url
    with httpx.Client(transport=world.providers.transport) as intuit:
        callback = intuit.get(consent).headers["Location"]

    assert controller.get(callback).url.endswith(f"{controller.url('quickbooks')}?quickbooks=CONNECTED")
    assert "The accounts are mapped. QuickBooks" in controller.fill("map_quickbooks")
    assert "Connected." in controller.fill("sync_quickbooks")
