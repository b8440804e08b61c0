"""Sections over SQL tables, whose lists are Django admin's."""

from collections.abc import Callable, Sequence
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.utils import unquote
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from unfold.admin import ModelAdmin
from unfold.paginator import InfinitePaginator
from unfold.views import ChangeList

from company_forms.blocks import Block, Link
from company_forms.exports import MAX_EXPORTED
from console.kit.exports import export, export_button, wants_export
from console.kit.matching import clean_query, matches
from console.kit.sections import Section, button_row


class _FilteredByForm(ChangeList):
    root_queryset: Any

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        own = self.model_admin.filter_form.base_fields
        return {name: value for name, value in super().get_filters_params(params).items() if name not in own}

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> Any:
        form = self.model_admin.filter_form(request.GET)
        self.root_queryset = (
            self.root_queryset.filter(**form.conditions()) if form.is_valid() else self.root_queryset.none()
        )
        return super().get_queryset(request, exclude_parameters)


class ModelSection(Section, ModelAdmin):
    """A section over an SQL table. The list is Django's; its add, change and delete views are not served."""

    actions = None
    # Sorting by a column without an index would read the whole table.
    sortable_by = ()
    list_per_page = 50
    list_filter_sheet = False
    list_max_show_all = 0
    # Counting rows would take longer as the table grows.
    paginator = InfinitePaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    exported_fields: Sequence[str] = ()
    list_note = ""
    # Drawn above the list. Its `conditions()` narrow the rows.
    filter_form: Any = None
    when_empty = "There are none."

    def __init__(self, model: Any, admin_site: Any) -> None:
        super().__init__(model, admin_site)
        self.key = f"{self.opts.app_label}_{self.opts.model_name}"

    def get_urls(self) -> list[URLPattern]:
        return self.routes()

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_view(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: Any, request: HttpRequest | None = None) -> bool:
        """Django would filter by any column, which reveals a hidden one a character at a time."""
        filters = (f"{field}__exact" if isinstance(field, str) else field.parameter_name for field in self.list_filter)
        return lookup in (*filters, "company")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return _FilteredByForm if self.filter_form else ChangeList

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        query = clean_query(search_term)
        return (self.search(queryset, query) if query and self.search_fields else queryset), False

    def search(self, rows: Any, query: str) -> Any:
        return rows.filter(matches(query, self.search_fields))

    def id_of(self, item: Any) -> str:
        return str(item.pk)

    def subject_of(self, item: Any) -> str:
        return item.pk if isinstance(item.pk, str) else f"{self.opts.model_name} {item.pk}"

    def find(self, request: HttpRequest, item_id: str) -> Any:
        return self.get_object(request, unquote(item_id))

    def row_buttons(self, request: HttpRequest, item: Any) -> list[Link]:
        return []

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @admin.display(description="")
        def buttons(item: Any) -> str:
            return button_row(self.row_buttons(request, item))

        has_buttons = type(self).row_buttons is not ModelSection.row_buttons
        return [*self.list_display, buttons] if has_buttons else list(self.list_display)

    def list_blocks(self, request: HttpRequest) -> Sequence[Block]:
        """Return what to show above the list."""
        return ()

    def list_view(self, request: HttpRequest) -> HttpResponse:
        buttons = self.buttons(request)
        if self.exported_fields:
            if wants_export(request):
                return self._export(request)
            buttons.append(export_button(request))
        # Unfold draws its header with nothing of this context but the request.
        request.list_title = self.title  # type: ignore[attr-defined]
        context: dict[str, Any] = {"title": self.title, "buttons": buttons, "blocks": self.list_blocks(request)}
        if self.filter_form:
            context["filters"] = self.filter_form(request.GET)
            context["kept"] = {
                name: value for name, value in request.GET.items() if name not in (*context["filters"].fields, "p")
            }
        response: HttpResponse = self.changelist_view(request, context)
        return response

    def _export(self, request: HttpRequest) -> HttpResponse:
        request.GET = query = request.GET.copy()  # type: ignore[assignment]
        del query["export"]
        try:
            rows = self.get_changelist_instance(request).queryset.values_list(*self.exported_fields)
        except IncorrectLookupParameters:
            return redirect(self.url())
        return export(request, self.title, self.exported_fields, list(rows[: MAX_EXPORTED + 1]))


def column(heading: str, value: Callable[[Any], object], ordering: str | None = None) -> Callable[[Any], object]:
    """Return a column for `list_display`."""
    return admin.display(description=heading, ordering=ordering)(lambda item: value(item))
