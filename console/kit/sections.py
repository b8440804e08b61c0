"""A section is one kind of thing: its list, a page for each, and the actions on them."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_safe

from company_forms import cells
from company_forms.audit_entries import changes_in_words
from company_forms.blocks import Block, Link, Notice, Table
from console.kit.actions import Action, Role, actor_of
from console.kit.confirming import ConfirmationPage
from console.kit.exports import wants_export
from console.kit.links import list_url, row_url
from console.kit.pages import Page, render_page
from core.models import AuditEntry
from payments.queries.audit_trail import about

_AUDIT_ENTRIES_SHOWN = 20


class Section:
    # `<app>_<thing>`, from which the names of its URLs and of its permission to view are made.
    key: str
    title: str
    icon: str
    view_role = Role.VIEWER
    item_actions: Sequence[Action] = ()
    list_actions: Sequence[Action] = ()
    # Item actions whose buttons stand in a table of the page, and not at its top.
    inline_actions: Sequence[Action] = ()

    def list_view(self, request: HttpRequest) -> HttpResponse:
        raise NotImplementedError

    def find(self, request: HttpRequest, item_id: str) -> Any:
        """Return the item with this id, or None. A section that is a single page has no items."""
        return None

    def page(self, request: HttpRequest, item: Any) -> Page:
        raise NotImplementedError

    def export_item(self, request: HttpRequest, item: Any) -> HttpResponse:
        raise Http404

    def id_of(self, item: Any) -> str:
        return str(item.id)

    def subject_of(self, item: Any) -> str:
        """Return what audit entries and cases call the item."""
        return self.id_of(item)

    def name_of(self, item: Any) -> str:
        return str(item)

    def may_view(self, request: HttpRequest) -> bool:
        return request.user.has_perm(f"console.view_{self.key}")

    def url(self, item: Any = None) -> str:
        if item is None:
            return reverse(f"admin:{self.key}_changelist")
        return reverse(f"admin:{self.key}_change", args=[self.id_of(item)])

    def buttons(self, request: HttpRequest, item: Any = None, among: Iterable[Action] | None = None) -> list[Link]:
        """Return the actions that apply now and that this user may take."""
        if among is None and item is None:
            among = self.list_actions
        elif among is None:
            among = [action for action in self.item_actions if action not in self.inline_actions]
        return [
            Link(action.label, f"{self.url(item)}do/{action.name}/", action.tone)
            for action in among
            if action.is_allowed(request) and action.applies(item) and not action.why_not(actor_of(request), item)
        ]

    def _withheld(self, request: HttpRequest, item: Any) -> list[Block]:
        """Say why this user lacks a button that a colleague would have."""
        offered = (action for action in self.item_actions if action.is_allowed(request) and action.applies(item))
        reasons = dict.fromkeys(action.why_not(actor_of(request), item) for action in offered)
        return [Notice("", reason) for reason in reasons if reason]

    def routes(self) -> list[URLPattern]:
        return [
            path("", self._guarded(require_safe(self.list_view)), name=f"{self.key}_changelist"),
            path("do/<slug:name>/", self._guarded(self._action_view), name=f"{self.key}_do"),
            path("<str:item_id>/", self._guarded(require_safe(self._item_view)), name=f"{self.key}_change"),
            path("<str:item_id>/do/<slug:name>/", self._guarded(self._action_view), name=f"{self.key}_item_do"),
        ]

    def _guarded(self, view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        def guarded(request: HttpRequest, **arguments: str) -> HttpResponse:
            if not self.may_view(request):
                raise PermissionDenied
            return view(request, **arguments)

        return admin.site.admin_view(guarded)

    def _get(self, request: HttpRequest, item_id: str) -> Any:
        item = self.find(request, item_id) if item_id.isprintable() else None
        if item is None:
            raise Http404
        return item

    def _item_view(self, request: HttpRequest, item_id: str) -> HttpResponse:
        item = self._get(request, item_id)
        if wants_export(request):
            return self.export_item(request, item)
        page = self.page(request, item)
        page.buttons = [*self.buttons(request, item), *page.buttons]
        page.blocks = [*self._withheld(request, item), *page.blocks, *audit_trail(request, self.subject_of(item))]
        return render_page(request, page, back=Link(self.title, self.url()))

    def _action_view(self, request: HttpRequest, name: str, item_id: str | None = None) -> HttpResponse:
        actions = self.item_actions if item_id else self.list_actions
        action = next((offered for offered in actions if offered.name == name), None)
        if action is None:
            raise Http404
        if not action.is_allowed(request):
            raise PermissionDenied
        item = self._get(request, item_id) if item_id else None
        back = Link(self.title if item is None else self.name_of(item), self.url(item))
        if not action.applies(item):
            messages.info(request, f"“{action.label}” does not apply any more, so nothing was done.")
            return redirect(back.url)
        if refusal := action.why_not(actor_of(request), item):
            messages.warning(request, refusal)
            return redirect(back.url)
        subject = self.key if item is None else self.subject_of(item)
        return ConfirmationPage(request, action, item, subject, back).respond()


def button_row(buttons: Iterable[Link]) -> str:
    return cells.several(
        format_html('<a class="bp-button small {}" href="{}">{}</a>', tone, url, label) for label, url, tone in buttons
    )


def audit_trail(request: HttpRequest, *subjects: str) -> list[Block]:
    if not request.user.has_perm("console.view_core_auditentry"):
        return []
    entries = AuditEntry.objects.filter(reduce(or_, map(about, subjects))).order_by("-pk")[:_AUDIT_ENTRIES_SHOWN]
    rows = [
        (
            cells.moment(entry.at),
            entry.actor_name or entry.actor,
            cells.noted(cells.link(row_url(AuditEntry, entry.pk), entry.action), changes_in_words(entry)),
            entry.reason,
        )
        for entry in entries
    ]
    links = [Link("All entries", list_url(AuditEntry, about=",".join(subjects)))]
    return [Table("Audit trail", ["When", "Who", "What", "Why"], rows, links=links)] if rows else []
