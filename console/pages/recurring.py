"""Recurring templates."""

from dataclasses import replace
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from company_forms import cells
from company_forms.blocks import Facts, Table
from company_forms.fields import choices
from company_forms.recurring import TemplateForm, for_list, payees_in_words, payees_of, template_badge, upcoming_dates
from console.kit import paging
from console.kit.actions import Call, Done, action
from console.kit.links import batch_link, row_link, row_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from core import audit
from core.words import counted
from lifecycle import recurring
from lifecycle.models import RecurringTemplate

Status = RecurringTemplate.Status
_COMPLETED = "COMPLETED"


@action(
    "Make a template",
    "Pays the same vendors the same amounts on a schedule. Each date becomes a batch, with the usual approvals.",
    form=TemplateForm,
)
def make_template(call: Call) -> Done:
    template_id = call.once_in_sql(call.target.id, call.form.save)
    return Done("The template is made.", row_url(RecurringTemplate, template_id))


@action(
    "Pause",
    "No batch is made until it is resumed.",
    applies=lambda template: template.status == Status.ACTIVE and not template.is_completed,
)
def pause_template(call: Call) -> Done:
    recurring.pause(call.caller(call.target.company_id), call.target.id)
    return Done("The template is paused.")


@action(
    "Resume",
    "It goes on from its next date. Dates that passed meanwhile are not paid.",
    applies=lambda template: template.status == Status.PAUSED,
    tone="primary",
)
def resume_template(call: Call) -> Done:
    template = recurring.resume(call.caller(call.target.company_id), call.target.id)
    return Done(
        "It has no dates left, so it is completed." if template.is_completed else "The template is active again."
    )


@action(
    "Cancel for good",
    "It makes no more batches. Those already made go on.",
    applies=lambda template: template.status != Status.CANCELLED and not template.is_completed,
    tone="danger",
)
def cancel_template(call: Call) -> Done:
    recurring.cancel(call.caller(call.target.company_id), call.target.id)
    return Done("The template is cancelled.")


class StatusFilter(admin.SimpleListFilter):
    title = "status"
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return choices([*Status, _COMPLETED])

    def queryset(self, request: HttpRequest, queryset: QuerySet[RecurringTemplate]) -> QuerySet[RecurringTemplate]:
        if self.value() in (Status.ACTIVE, _COMPLETED):
            return queryset.filter(status=Status.ACTIVE, due_at__isnull=self.value() == _COMPLETED)
        return queryset.filter(status=self.value()) if self.value() else queryset


class Templates(ModelSection):
    title = "Recurring"
    icon = "event_repeat"
    list_display = [
        column("Schedule", str),
        column("Pays", payees_in_words),
        "company",
        column("Amount", lambda template: cells.money(template.total_cents)),
        column("Status", template_badge),
        column("Next", lambda template: cells.moment(template.due_at)),
    ]
    list_filter = [StatusFilter]
    search_fields = ["=id", "company__name"]
    ordering = ["-pk"]
    item_actions = (resume_template, pause_template, cancel_template)
    list_note = "To make a template, open its company."

    def get_queryset(self, request: HttpRequest) -> Any:
        return for_list(super().get_queryset(request))

    def page(self, request: HttpRequest, item: RecurringTemplate) -> Page:
        facts = {
            "Company": row_link(item.company),
            "Each time": cells.noted(cells.money(item.total_cents), counted(item.payment_count, "payment")),
            "Next": cells.moment(item.due_at),
            "Ends": str(item.end_date or ""),
            "Dates in all": item.count,
            "Made by": audit.name_of(item.created_by),
        }
        rows = [
            (
                str(occurrence.nominal_date),
                cells.words(occurrence.outcome),
                batch_link(occurrence.batch_id) if occurrence.batch_id else occurrence.detail,
            )
            for occurrence in item.occurrences.order_by("-number")[:24]
        ]
        shown, links = paging.paginate(request, item.payments)
        blocks = [
            Facts("Schedule", facts, half=True),
            replace(upcoming_dates(item), half=True),
            payees_of(shown, links=links),
            Table("Latest dates", ["Date", "Outcome", "Batch"], rows),
        ]
        return Page(str(item), blocks, template_badge(item), cells.code(item.id))
