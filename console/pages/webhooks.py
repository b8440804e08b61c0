"""The webhook endpoints of companies and of the operator, and what was delivered to them."""

import re
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest

from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Facts, Link, Table
from company_forms.webhooks import endpoint_badge, replay_recent
from console.kit import paging
from console.kit.actions import Call, Done, Role, action
from console.kit.links import list_url, row_link
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.kit.sections import button_row
from core.words import counted
from notifications.models import WebhookEndpoint
from notifications.webhooks import endpoints, log


class ReplayDeliveryForm(ActionForm):
    delivery = forms.CharField(max_length=200, widget=forms.HiddenInput)
    prefilled = ("delivery",)


def _is_enabled(endpoint: WebhookEndpoint) -> bool:
    return endpoint.disabled_at is None


@action(
    "Replay",
    "Sends this event again, with the same id.",
    form=ReplayDeliveryForm,
    applies=_is_enabled,
)
def replay_webhook(call: Call) -> Done:
    log.replay_one(call.target, call.data["delivery"], actor=call.actor)
    return Done("It is queued to be sent again.")


@action(
    "Replay undelivered",
    "Sends again, now, whatever has failed or waits for a retry.",
    applies=_is_enabled,
)
def replay_undelivered(call: Call) -> Done:
    return Done(replay_recent(call.target, actor=call.actor))


@action(
    "Enable",
    "Events are delivered to it again.",
    applies=lambda endpoint: endpoint.disabled_at,
    tone="primary",
    atomic=True,
)
def enable_endpoint(call: Call) -> Done:
    endpoints.enable(call.target, actor=call.actor)
    return Done("The endpoint is enabled.")


@action(
    "Delete",
    "Whatever is still to be delivered to it is dropped.",
    role=Role.ADMINISTRATOR,
    tone="danger",
    atomic=True,
)
def delete_endpoint(call: Call) -> Done:
    endpoints.delete(call.target, actor=call.actor)
    return Done("The endpoint is deleted.", list_url(WebhookEndpoint))


def _host(endpoint: WebhookEndpoint) -> str:
    return endpoints.host_of(endpoint.url)


def _owner(endpoint: WebhookEndpoint) -> str:
    return row_link(endpoint.company) if endpoint.company else "Every company"


def failures_in_words() -> str:
    count = WebhookEndpoint.objects.filter(failing_since__isnull=False, disabled_at=None).count()
    return f"Deliveries to {counted(count, 'webhook endpoint')} are failing." if count else ""


class Endpoints(ModelSection):
    title = "Webhooks"
    icon = "webhook"
    list_display = [
        column("Host", _host),
        column("Company", _owner),
        column("State", endpoint_badge),
        column("Added", lambda endpoint: cells.moment(endpoint.created_at)),
    ]
    list_select_related = ["company"]
    search_fields = ["=id", "company__name"]
    ordering = ["-pk"]
    item_actions = (enable_endpoint, replay_undelivered, replay_webhook, delete_endpoint)
    inline_actions = (replay_webhook,)

    def name_of(self, item: WebhookEndpoint) -> str:
        return _host(item)

    def page(self, request: HttpRequest, item: WebhookEndpoint) -> Page:
        cursor = request.GET.get("cursor", "")
        found = log.read(
            item, status=None, limit=paging.PAGE_SIZE, cursor=cursor if re.match(log.CURSOR, cursor) else None
        )
        replays = self.buttons(request, item, [replay_webhook])
        rows = [
            (
                cells.noted(delivery.event_type, delivery.event_id),
                cells.noted(cells.badge(delivery.status), delivery.attempts[-1].detail if delivery.attempts else ""),
                cells.number(len(delivery.attempts)),
                cells.moment(delivery.attempts[-1].at if delivery.attempts else None),
                cells.moment(delivery.next_attempt_at),
                button_row(Link(label, f"{url}?{urlencode({'delivery': delivery.id})}") for label, url, _ in replays),
            )
            for delivery in found.data
        ]
        facts = {"Company": _owner(item), "Events": ", ".join(item.event_types or ["All"])}
        table = Table("Deliveries", ["Event", "Status", "Attempts>", "Last", "Next", ""], rows)
        table.links = paging.page_links(request, found.next_cursor)
        return Page(_host(item), [Facts("", facts), table], endpoint_badge(item), cells.code(item.id))
