"""A company's statement for a period."""

from django.http import HttpRequest, HttpResponse

from companies.models import Company
from company_forms.blocks import Link
from company_forms.statements import PeriodForm, export_statement, read_statement
from console.kit import paging
from console.kit.exports import export_button, wants_export
from console.kit.forms import CompanyField
from console.kit.links import payment_url, with_query
from console.kit.pages import Page, render_page
from console.kit.sections import Section
from core.problems import Problem


class StatementFilters(PeriodForm):
    company = CompanyField(required=False)

    field_order = ["company"]


class Statements(Section):
    key = "console_statement"
    title = "Statements"
    icon = "receipt_long"

    def list_view(self, request: HttpRequest) -> HttpResponse:
        filters = StatementFilters(request.GET)
        page = Page(self.title, [], lead="Choose a company. Without dates, you get this month so far.")
        if filters.is_valid() and (company := filters.cleaned_data["company"]):
            try:
                if wants_export(request):
                    return export_statement(company, filters)
                page = self._statement(request, company, filters)
            except Problem as problem:
                page = Page(self.title, [], lead=problem.detail, tone="bad")
        return render_page(request, page, filters=filters)

    def _statement(self, request: HttpRequest, company: Company, filters: PeriodForm) -> Page:
        statement = read_statement(company, filters, payment_url, add_up="totals" in request.GET)
        following = None if statement.next_cursor is None else str(statement.next_cursor)
        statement.lines.links = paging.page_links(request, following, first="First", more="Later")
        buttons = [] if statement.has_totals else [Link("Add up", with_query(request, totals="yes"))]
        buttons.append(export_button(request))
        lead = f"{company}, from {statement.first_day} to {statement.last_day}."
        return Page(self.title, [statement.summary, statement.lines], lead=lead, buttons=buttons)


statements = Statements()
