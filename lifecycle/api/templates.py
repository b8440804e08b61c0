"""A company's calls for recurring templates."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

import msgspec
from django.http import HttpResponse
from pydantic import Field, model_validator
from rest_framework.request import Request

from companies.access import CompanyView
from core.api.idempotency import IDEMPOTENCY_KEY, create_once, keyed_request
from core.api.inputs import Day, DryRunQuery, Input, WithReason, parse_body
from core.api.paging import Page, PageQuery, page_of_rows
from core.api.schema import documented
from core.api.views import respond
from lifecycle import recurring
from lifecycle.models import RecurringTemplate
from lifecycle.schedule import Frequency, Schedule
from payments.api.common import company_key
from payments.services.instructions import Instructions
from payments.store import idempotency

_UPCOMING_SHOWN = 12


class ScheduleInput(Input):
    frequency: Frequency
    start_date: Day
    end_date: Day | None = None
    count: Annotated[int, Field(ge=1, le=10_000)] | None = None

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end_date and self.end_date < self.start_date:
            raise ValueError("endDate is before startDate")
        return self


class NewTemplate(Input):
    payments: Instructions
    schedule: ScheduleInput


class ScheduleOut(msgspec.Struct, rename="camel"):
    frequency: Frequency
    start_date: date
    end_date: date | None
    count: int | None


class UpcomingDate(msgspec.Struct, rename="camel"):
    nominal_date: date
    pay_date: date


class RefusedDate(msgspec.Struct, rename="camel"):
    nominal_date: date
    detail: str


class TemplateOut(msgspec.Struct, rename="camel", omit_defaults=True):
    id: str
    status: Literal["ACTIVE", "PAUSED", "CANCELLED", "COMPLETED"]
    created_at: datetime
    schedule: ScheduleOut
    payment_count: int
    total_cents: int
    upcoming: list[UpcomingDate]
    batch_ids: list[str]
    refused: list[RefusedDate]
    # Left out of lists.
    payments: list[dict[str, Any]] | None = None


def _summarise(template: RecurringTemplate) -> TemplateOut:
    past = list(template.occurrences.all())
    dates = template.upcoming_dates(_UPCOMING_SHOWN)
    status: Any = template.shown_status
    return TemplateOut(
        id=template.id,
        status=status,
        created_at=template.created_at,
        schedule=ScheduleOut(*template.schedule),
        payment_count=template.payment_count,
        total_cents=template.total_cents,
        upcoming=[UpcomingDate(nominal, template.pay_date_for(nominal)) for nominal in dates],
        batch_ids=[occurrence.batch_id for occurrence in past if occurrence.batch_id],
        refused=[
            RefusedDate(occurrence.nominal_date, occurrence.detail)
            for occurrence in past
            if occurrence.outcome == occurrence.Outcome.REFUSED
        ],
    )


def _show(template: RecurringTemplate) -> TemplateOut:
    return msgspec.structs.replace(_summarise(template), payments=template.payments)


def _respond(template: RecurringTemplate) -> HttpResponse:
    return respond(_show(template))


class Templates(CompanyView):
    @documented("List recurring templates", {200: Page[TemplateOut]}, query=PageQuery)
    def get(self, request: Request, query: PageQuery) -> HttpResponse:
        rows = self.company.recurring_templates.defer("payments").prefetch_related("occurrences")
        return respond(page_of_rows(rows, query, _summarise))

    @documented(
        "Create a recurring template",
        {200: TemplateOut, 201: TemplateOut},
        body=NewTemplate,
        query=DryRunQuery,
        headers=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request, query: DryRunQuery) -> HttpResponse:
        """Each date becomes a batch when its pay date comes. Send an Idempotency-Key to make a retry safe."""
        new = parse_body(request, NewTemplate)
        asked = new.schedule
        schedule = Schedule(asked.frequency, asked.start_date, asked.end_date, asked.count)
        if query.dry_run:
            return _respond(recurring.prepare(self.caller, new.payments, schedule))

        def create() -> HttpResponse:
            return create_once(
                company_key(request, self.company.id, new),
                lambda: _show(recurring.create(self.caller, new.payments, schedule)),
                reread,
            )

        def reread(template_id: str) -> TemplateOut:
            return _show(recurring.get(self.company.id, template_id))

        if (keyed := keyed_request(request, self.company.id, new)) is None:
            return create()
        # Stored format 1 kept a template's key in DynamoDB, and a repeat must still find it there.
        return idempotency.once(idempotency.claim_for(*keyed), create, lambda first_id: respond(reread(first_id)))


class OneTemplate(CompanyView):
    @documented("Read a recurring template", {200: TemplateOut})
    def get(self, request: Request, id: str) -> HttpResponse:
        return _respond(recurring.get(self.company.id, id))


class Pause(CompanyView):
    @documented("Pause a recurring template", {200: TemplateOut}, body=WithReason)
    def post(self, request: Request, id: str) -> HttpResponse:
        """Batches already made are not touched."""
        return _respond(recurring.pause(self.caller, id))


class Resume(CompanyView):
    @documented("Resume a recurring template", {200: TemplateOut}, body=WithReason)
    def post(self, request: Request, id: str) -> HttpResponse:
        """Dates that passed during the pause are not paid."""
        return _respond(recurring.resume(self.caller, id))


class Cancel(CompanyView):
    @documented("Cancel a recurring template", {200: TemplateOut}, body=WithReason)
    def post(self, request: Request, id: str) -> HttpResponse:
        """For good. Batches already made are not touched."""
        return _respond(recurring.cancel(self.caller, id))
