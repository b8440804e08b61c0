"""Recurring payments."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse

from companies.models import PersonRole
from company_forms import cells
from company_forms.blocks import Facts, Link, Table
from company_forms.recurring import TemplateForm, for_list, payees_in_words, payees_of, template_badge, upcoming_dates
from core import audit
from lifecycle import recurring
from lifecycle.models import RecurringTemplate
from portal import paging
from portal.blocks import BlockPage, when
from portal.form_pages import FormPage, Made

_DATES_SHOWN = 24


class _RecurringPage(BlockPage):
    section = "Payments"
    tab = "Recurring"


class Templates(_RecurringPage):
    def get(self, request: HttpRequest) -> HttpResponse:
        page = paging.page_of(request, for_list(self.company.recurring_templates.order_by("-pk")))
        rows = []
        for template in page:
            link = cells.noted(self.link(payees_in_words(template), "template", template.id), template)
            rows.append((link, template_badge(template), _next_date(template), cells.money(template.total_cents)))
        table = Table("", ["Pays", "Status", "Next", "Each time>"], rows, empty="Nothing is paid on a schedule yet.")
        buttons = self.buttons_for(PersonRole.SUBMIT, Link("Set one up", self.url("pay_recurring"), "primary"))
        return self.show("Recurring payments", [table], buttons=buttons, page=page)


class Template(_RecurringPage):
    def get(self, request: HttpRequest, template_id: str) -> HttpResponse:
        template = recurring.get(self.company.id, template_id)
        facts = {
            "Each time": cells.money(template.total_cents),
            "Next": _next_date(template),
            "Ends": template.end_date,
            "Times in all": template.count,
            "Made by": cells.noted(audit.name_of(template.created_by), when(template.created_at)),
        }
        dates = [
            (
                past.nominal_date,
                self.link("Its batch", "batch", past.batch_id)
                if past.batch_id
                else cells.noted(cells.words(past.outcome), past.detail),
            )
            for past in template.occurrences.order_by("-number")[:_DATES_SHOWN]
        ]
        page = paging.page_of(request, template.payments)
        blocks = [
            Facts("Schedule", facts, half=True),
            replace(upcoming_dates(template), half=True),
            Table("Latest dates", ["Date", "Outcome"], dates, empty="None has come up yet."),
            payees_of(list(page)),
        ]
        buttons = self.buttons_for(PersonRole.SUBMIT, *self._buttons(template))
        return self.show(str(template), blocks, badge=template_badge(template), buttons=buttons, page=page)

    def _buttons(self, template: RecurringTemplate) -> list[Link]:
        if template.is_completed or template.status == RecurringTemplate.Status.CANCELLED:
            return []
        cancel = Link("Cancel for good", self.url("cancel_template", template.id), "danger")
        if template.status == RecurringTemplate.Status.PAUSED:
            return [Link("Resume", self.url("resume_template", template.id), "primary"), cancel]
        return [Link("Pause", self.url("pause_template", template.id)), cancel]


class NewTemplate(FormPage):
    section = "Pay"
    tab = "On a schedule"
    form_class = TemplateForm
    title = "Pay on a schedule"
    lead = "Each date becomes a batch, with the usual approvals. Each preview adds rows for more vendors."
    button = "Confirm the schedule"

    def carry_out(self, form: TemplateForm) -> HttpResponse:
        made = self.once_in_sql(lambda: Made(form.save()))
        return self.done("The schedule is set up.", self.url("template", made.id))


class _TemplateAction(_RecurringPage, FormPage):
    def find(self, template_id: str) -> RecurringTemplate:
        return recurring.get(self.company.id, template_id)

    def blocks_above(self, form: object) -> list[Table]:
        return [payees_of(self.target.payments[: paging.PAGE_SIZE], note=str(self.target))]

    def back_url(self) -> str:
        return self.url("template", self.target.id)


class Pause(_TemplateAction):
    title = button = "Pause"
    lead = "No batch is made until it is resumed. Those already made go on."

    def carry_out(self, form: object) -> HttpResponse:
        recurring.pause(self.caller, self.target.id)
        return self.done("It is paused.")


class Resume(_TemplateAction):
    title = button = "Resume"
    lead = "It goes on from its next date. Dates that passed meanwhile are not paid."

    def carry_out(self, form: object) -> HttpResponse:
        template = recurring.resume(self.caller, self.target.id)
        return self.done("It has no dates left, so it is completed." if template.is_completed else "It is resumed.")


class Cancel(_TemplateAction):
    title = button = "Cancel for good"
    lead = "It makes no more batches. Those already made go on."
    is_dangerous = True

    def carry_out(self, form: object) -> HttpResponse:
        recurring.cancel(self.caller, self.target.id)
        return self.done("It is cancelled.")


def _next_date(template: RecurringTemplate) -> object:
    return template.due_at and template.due_at.astimezone(template.company.zone).date()
