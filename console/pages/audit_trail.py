"""The audit trail: its list, its search and each entry's page."""

import json
from datetime import UTC, datetime, time, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.contrib.admin import SimpleListFilter
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from companies.models import Company
from company_forms import cells
from company_forms.audit_entries import changes_of
from company_forms.blocks import Block, Facts, Table
from company_forms.exports import MAX_EXPORTED
from company_forms.fields import DayField
from console.kit.links import row_link
from console.kit.matching import matches
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.pages import subjects
from core import audit
from core.models import AuditEntry
from payments.models import Vendor
from payments.queries.audit_trail import about

_ENTRIES_SEARCHED = 20_000
_MOST_NAMED = 200


class SubjectFilter(SimpleListFilter):
    """Where a page's “All entries” leads."""

    title = "subject"
    parameter_name = "about"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        subjects = self.value()
        return [(subjects, subjects)] if subjects else []

    def queryset(self, request: HttpRequest, queryset: QuerySet[AuditEntry]) -> QuerySet[AuditEntry]:
        subjects = self.value()
        return queryset.filter(reduce(or_, map(about, subjects.split(",")[:10]))) if subjects else queryset


class DateRangeForm(forms.Form):
    since = DayField(label="From", required=False)
    until = DayField(label="To", required=False)

    def conditions(self) -> dict[str, datetime]:
        since = self.cleaned_data["since"]
        until = self.cleaned_data["until"]
        bounds = {"at__gte": since, "at__lt": until and until + timedelta(days=1)}
        return {lookup: datetime.combine(day, time(), UTC) for lookup, day in bounds.items() if day}


def _what(entry: AuditEntry) -> str:
    return cells.noted(entry.action, subjects.link(entry.subject))


class AuditTrail(ModelSection):
    title = "Audit trail"
    icon = "history"
    list_display = [
        column("When", lambda entry: cells.moment(entry.at)),
        column("Who", lambda entry: cells.wrapped(entry.actor_name or entry.actor)),
        column("What", _what),
        column("Why", lambda entry: cells.wrapped(entry.reason)),
    ]
    filter_form = DateRangeForm
    list_filter = [SubjectFilter]
    search_fields = ["actor_name", "actor", "action", "subject", "reason", "details__vendor_name"]
    list_note = (
        f"An id, or a vendor's or company's name, finds its entries of any age. Other text is looked for in the latest "
        f"{_ENTRIES_SEARCHED:,} entries that the filters leave."
    )
    ordering = ["-pk"]
    exported_fields = ("at", "actor", "action", "subject", "reason", "details", "actor_name", "company_id")

    def get_ordering(self, request: HttpRequest) -> list[str]:
        # So that old days are read from the index by time, and not after all that is newer.
        return ["-at", "-pk"] if request.GET.get("since") or request.GET.get("until") else ["-pk"]

    def search(self, rows: QuerySet[AuditEntry], query: str) -> QuerySet[AuditEntry]:
        """The trail only grows, so each part reads an index or a bounded number of entries."""
        ids = rows.order_by("-pk").values_list("pk", flat=True)
        vendors = Vendor.objects.filter(matches(query, ["name"])).values_list("pk", flat=True)[:_MOST_NAMED]
        companies = Company.objects.filter(matches(query, ["=id", "name"])).values_list("pk", flat=True)[:_MOST_NAMED]
        oldest_searched = next(iter(ids[_ENTRIES_SEARCHED - 1 : _ENTRIES_SEARCHED]), 0)
        conditions = [
            about(query) | Q(subject__in=list(vendors)),
            Q(actor=query),
            Q(company_id__in=list(companies)),
            Q(pk__gte=oldest_searched) & matches(query, self.search_fields),
        ]
        found = {pk for condition in conditions for pk in ids.filter(condition)[: MAX_EXPORTED + 1]}
        return rows.filter(pk__in=found)

    def page(self, request: HttpRequest, item: AuditEntry) -> Page:
        company = Company.objects.filter(pk=item.company_id).first()
        facts = {
            "When": cells.moment(item.at),
            "Who": cells.noted(item.actor_name, item.actor) if item.actor_name != item.actor else item.actor,
            "Company": company and row_link(company),
            "Subject": subjects.link(item.subject),
            "Why": item.reason,
        }
        blocks: list[Block] = [Facts("", facts)]
        if changes := changes_of(item):
            blocks.append(Table("Changes", ["Field", "Was", "Now"], changes))
        details = {
            cells.words(name): cells.code(json.dumps(value, ensure_ascii=False))
            for name, value in item.details.items()
            if not audit.is_change(value)
        }
        if details:
            blocks.append(Facts("Details", details))
        return Page(item.action, blocks)
