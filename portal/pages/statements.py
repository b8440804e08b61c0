"""The company's statement for a period."""

from functools import partial

from django.http import HttpRequest, HttpResponse

from company_forms.blocks import Link
from company_forms.statements import PeriodForm, export_statement, read_statement
from core.problems import Problem
from portal.blocks import BlockPage
from portal.views import show_on_form


class Statement(BlockPage):
    section = "Payments"
    tab = "Statement"

    def get(self, request: HttpRequest) -> HttpResponse:
        form = PeriodForm(request.GET)
        if form.is_valid():
            try:
                return export_statement(self.company, form) if "export" in request.GET else self._statement(form)
            except Problem as problem:
                show_on_form(form, problem)
        return self.show("Statement", [], filters=form, status=400)

    def _statement(self, form: PeriodForm) -> HttpResponse:
        statement = read_statement(
            self.company, form, partial(self.url, "payment"), add_up="totals" in self.request.GET
        )
        period = f"?first_day={statement.first_day}&last_day={statement.last_day}"
        links = [Link("First", period)] if form.cleaned_data["cursor"] else []
        if statement.next_cursor is not None:
            links.append(Link("Later", f"{period}&cursor={statement.next_cursor}"))
        statement.lines.links = links
        buttons = [] if statement.has_totals else [Link("Add up", f"{period}&totals=yes")]
        lead = f"From {statement.first_day} to {statement.last_day}."
        blocks = [statement.summary, statement.lines]
        return self.show(
            "Statement", blocks, lead=lead, filters=form, can_export=True, buttons=buttons, pages_itself=True
        )
