"""A company's statement for a period."""

from django.http import HttpRequest, HttpResponse

from companies.models import Company
from company_forms.blocks import Link
from company_forms.statements import PeriodForm, export_statement, lines_table, summary
from console.kit import paging
from console.kit.exports import export_button, wants_export
from console.kit.forms import CompanyField
from console.kit.links import payment_url, with_query
from console.kit.pages import Page, render_page
from console.kit.sections import Section
from core.problems import Problem
from payments.queries import statements as queries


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
        period = filters.period(company)
        part = queries.read_part(company, *period, cursor=filters.cleaned_data["cursor"])
        lines = lines_table(company, part, payment_url)
        following = None if part.next_cursor is None else str(part.next_cursor)
        lines.links = paging.page_links(request, following, first="First", more="Later")
        buttons = [export_button(request)]
        totals = None
        if part.is_whole:
            totals = queries.totals_of(part.lines)
        elif "totals" in request.GET:
            totals = queries.build(company, *period).totals
        else:
            # That reads the whole period, which the page itself must not.
            buttons.insert(0, Link("Add up", with_query(request, totals="yes")))
        lead = f"{company}, from {period[0]} to {period[1]}."
        return Page(self.title, [summary(part, totals), lines], lead=lead, buttons=buttons)


statements = Statements()
