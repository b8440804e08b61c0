"""Settings: webhook endpoints, and what was delivered to them."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from companies.models import PersonRole
from company_forms import cells
from company_forms.base import ActionForm, checked_as
from company_forms.blocks import Facts, Link, Table
from company_forms.webhooks import endpoint_badge, replay_recent
from notifications.api import EndpointChange, NewEndpoint
from notifications.event_types import FILTERS
from notifications.models import WebhookEndpoint
from notifications.webhooks import endpoints, log
from portal import paging
from portal.blocks import BlockPage, when
from portal.form_pages import FormPage, Made

_OLD_SECRET_LASTS = timedelta(hours=24)


class EndpointForm(ActionForm):
    url = forms.CharField(label="URL", help_text="It starts with https://")
    event_types = forms.MultipleChoiceField(
        label="Events",
        choices={name: cells.words(name.removesuffix(".*")) for name in FILTERS if name.endswith(".*")},
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Tick none to get them all.",
    )

    def clean(self) -> None:
        if not self.errors:
            data = self.cleaned_data
            self.endpoint = checked_as(NewEndpoint, {"url": data["url"], "event_types": data["event_types"] or None})


class UrlForm(ActionForm):
    url = forms.CharField(label="URL", help_text="It starts with https://")

    @classmethod
    def edits(cls, target: Any) -> bool:
        return True

    def prepare(self) -> None:
        self.initial["url"] = self.target.url

    def clean(self) -> None:
        if not self.errors:
            self.change = checked_as(EndpointChange, {"url": self.cleaned_data["url"]})


class _WebhooksPage(BlockPage):
    section = "Settings"
    tab = "Webhooks"
    read_role = write_role = PersonRole.MANAGE

    def back_url(self) -> str:
        return self.url("webhooks")


class Endpoints(_WebhooksPage):
    def get(self, request: HttpRequest) -> HttpResponse:
        rows = [
            (
                self.link(endpoints.host_of(endpoint.url), "webhook", endpoint.id),
                _events(endpoint),
                endpoint_badge(endpoint),
            )
            for endpoint in self.company.webhook_endpoints.order_by("-pk")
        ]
        table = Table("", ["Endpoint", "Events", "Status"], rows, empty="No endpoint has been added.")
        buttons = [Link("Add an endpoint", self.url("add_webhook"), "primary")]
        return self.show("Webhooks", [table], lead="Where Billpay tells your programs what happened.", buttons=buttons)


class Endpoint(_WebhooksPage):
    def get(self, request: HttpRequest, endpoint_id: str) -> HttpResponse:
        endpoint = endpoints.get(self.company.id, endpoint_id)
        found = log.read(endpoint, status=None, limit=paging.PAGE_SIZE, cursor=paging.cursor_of(request, log.CURSOR))
        rows = [
            (
                cells.noted(delivery.event_type, delivery.event_id),
                cells.noted(cells.badge(delivery.status), delivery.attempts[-1].detail if delivery.attempts else ""),
                when(delivery.attempts[-1].at if delivery.attempts else None),
                when(delivery.next_attempt_at),
            )
            for delivery in found.data
        ]
        buttons = [
            Link("Enable", self.url("enable_webhook", endpoint.id), "primary")
            if endpoint.disabled_at
            else Link("Replay undelivered", self.url("replay_webhook", endpoint.id)),
            Link("Change the URL", self.url("edit_webhook", endpoint.id)),
            Link("New secret", self.url("rotate_webhook", endpoint.id)),
            Link("Delete", self.url("delete_webhook", endpoint.id), "danger"),
        ]
        blocks = [_facts(endpoint), Table("Deliveries", ["Event", "Status", "Last tried", "Next try"], rows)]
        return self.show(endpoints.host_of(endpoint.url), blocks, buttons=buttons, next_cursor=found.next_cursor)


class Add(_WebhooksPage, FormPage):
    form_class = EndpointForm
    title = button = "Add an endpoint"

    def carry_out(self, form: EndpointForm) -> HttpResponse:
        def add() -> Made:
            asked = form.endpoint
            endpoint, secret = endpoints.add(self.company.id, asked.url, asked.event_types, actor=self.caller.actor)
            return Made(endpoint.id, secret)

        made = self.once_in_sql(add, shows_secret=True)
        return self.show_secret("The endpoint is added", "Signing secret", made.secret)


class _EndpointAction(_WebhooksPage, FormPage):
    def find(self, endpoint_id: str) -> WebhookEndpoint:
        return endpoints.get(self.company.id, endpoint_id)

    def blocks_above(self, form: object) -> list[Facts]:
        return [_facts(self.target)]

    def back_url(self) -> str:
        return self.url("webhook", self.target.id)


class Edit(_EndpointAction):
    form_class = UrlForm
    title = "Change the URL"
    lead = "Whatever waits for a retry goes to the new URL. The signing secret stays."

    def carry_out(self, form: UrlForm) -> HttpResponse:
        endpoints.change(self.company.id, self.target.id, {"url": form.change.url}, actor=self.caller.actor)
        return self.done("The URL is saved.")


class Enable(_EndpointAction):
    title = button = "Enable"
    lead = "Events are delivered to it again."

    def carry_out(self, form: object) -> HttpResponse:
        endpoints.enable(self.target, actor=self.caller.actor)
        return self.done("The endpoint is enabled.")


class Replay(_EndpointAction):
    title = button = "Replay undelivered"
    lead = "Sends again, now, whatever has failed or waits for a retry."

    def carry_out(self, form: object) -> HttpResponse:
        return self.done(replay_recent(self.target, actor=self.caller.actor))


class RotateSecret(_EndpointAction):
    title = button = "Make a new secret"
    lead = "For 24 hours, deliveries are signed with the old secret as well."

    def carry_out(self, form: object) -> HttpResponse:
        def rotate() -> Made:
            secret = endpoints.rotate_secret(self.target, overlap=_OLD_SECRET_LASTS, actor=self.caller.actor)
            return Made(self.target.id, secret)

        made = self.once_in_sql(rotate, shows_secret=True)
        return self.show_secret("The secret is changed", "Signing secret", made.secret)


class Delete(_EndpointAction):
    title = button = "Delete the endpoint"
    lead = "Whatever is still to be delivered to it is dropped."
    is_dangerous = True

    def carry_out(self, form: object) -> HttpResponse:
        endpoints.delete(self.target, actor=self.caller.actor)
        return self.done("The endpoint is deleted.", self.url("webhooks"))


def _events(endpoint: WebhookEndpoint) -> str:
    return ", ".join(endpoint.event_types or ["All"])


def _facts(endpoint: WebhookEndpoint) -> Facts:
    return Facts("", {"URL": endpoint.url, "Events": _events(endpoint), "Status": endpoint_badge(endpoint)})
