"""The admin site: who gets in, and which pages there are."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import include, path
from unfold.sites import UnfoldAdminSite

from console import enrolment
from console.kit.actions import actor_of
from console.kit.model_sections import ModelSection
from console.kit.pages import Page, render_page
from console.kit.sections import Section
from console.pages import dashboard, search
from console.pages.batches import batches
from console.pages.money import money
from console.pages.payments import payments
from console.pages.statements import statements
from core import audit
from core.store import StoreUnavailable


class ConsoleSite(UnfoldAdminSite):
    def register(self, model: Any, admin_class: Any = None, **options: Any) -> None:
        """Leave out the pages that libraries bring along, which would change things unaudited."""
        if admin_class and issubclass(admin_class, ModelSection):
            super().register(model, admin_class, **options)

    def sections(self) -> dict[str, Section]:
        return {section.key: section for section in (payments, batches, money, statements, *self._registry.values())}

    def extra_urls(self) -> list[Any]:
        return [
            path("enrol/", enrolment.view, name="enrol"),
            path("console/payments/", include(payments.routes())),
            path("console/batches/", include(batches.routes())),
            path("console/money/", include(money.routes())),
            path("console/statements/", include(statements.routes())),
        ]

    def has_permission(self, request: Any) -> bool:
        return super().has_permission(request) and (not settings.CONSOLE_REQUIRES_TOTP or request.user.is_verified())

    def admin_view(self, view: Callable[..., HttpResponse], cacheable: bool = False) -> Any:
        @wraps(view)
        def explaining_outages(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                return view(request, *args, **kwargs)
            except StoreUnavailable:
                page = Page("Unavailable", [], lead="DynamoDB did not answer. Load the page again.", tone="bad")
                return render_page(request, page, status=503)

        return super().admin_view(explaining_outages, cacheable)

    @transaction.atomic
    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        response: HttpResponse = super().password_change(request, extra_context)
        if isinstance(response, HttpResponseRedirect):
            audit.record(actor=actor_of(request), action="user.password_changed", subject=actor_of(request))
        return response

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return dashboard.view(request)

    def search(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return search.view(request)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """Django would work this out for every page, and `console.navigation` has taken its place."""
        return []

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:index")


site = ConsoleSite()
