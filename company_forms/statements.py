"""Choosing a statement's period, and showing a part of it."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from django import forms
from django.http import HttpResponse

from companies.models import Company
from company_forms import cells
from company_forms.blocks import Table, Tile, Tiles
from company_forms.exports import download
from company_forms.fields import DayField
from core.money import format_cents
from payments.domain.statement_lines import Line, LineKind
from payments.queries import statement_csv, statements
from payments.queries.statements import Part, Totals


class PeriodForm(forms.Form):
    first_day = DayField(label="From", required=False)
    last_day = DayField(label="To", required=False)
    cursor = forms.IntegerField(required=False, min_value=0, max_value=10**11, widget=forms.HiddenInput)

    def clean(self) -> None:
        first_day = self.cleaned_data.get("first_day")
        last_day = self.cleaned_data.get("last_day")
        if first_day and last_day and last_day < first_day:
            self.add_error("last_day", "This is before the first day.")

    def period(self, company: Company) -> tuple[date, date]:
        """By default, the month so far."""
        first_day = self.cleaned_data["first_day"]
        last_day = self.cleaned_data["last_day"] or max(company.today(), first_day or date.min)
        return first_day or last_day.replace(day=1), last_day


class Statement(NamedTuple):
    first_day: date
    last_day: date
    summary: Tiles
    lines: Table
    next_cursor: int | None
    has_totals: bool


def read_statement(company: Company, form: PeriodForm, payment_url: Callable[[str], str], *, add_up: bool) -> Statement:
    """Return one page of it. Totals of a longer period take reading all of it, so they wait for `add_up`."""
    first_day, last_day = form.period(company)
    part = statements.read_part(company, first_day, last_day, cursor=form.cleaned_data["cursor"])
    totals = None
    if part.is_whole:
        totals = statements.totals_of(part.lines)
    elif add_up:
        totals = statements.build(company, first_day, last_day).totals
    lines = _lines_table(company, part, payment_url)
    return Statement(first_day, last_day, _summary(part, totals), lines, part.next_cursor, totals is not None)


def _summary(part: Part, totals: Totals | None) -> Tiles:
    tiles = [Tile("In transit at the start", format_cents(part.opening_cents))]
    if totals:
        tiles += [
            Tile("Debited", format_cents(totals.debited_cents)),
            Tile("Delivered", format_cents(totals.delivered_cents)),
            Tile("Refunded", format_cents(totals.refunded_cents)),
            Tile("Returned", format_cents(totals.returned_cents)),
        ]
    return Tiles("", [*tiles, Tile("In transit at the end", format_cents(part.closing_cents))])


def _lines_table(company: Company, part: Part, payment_url: Callable[[str], str]) -> Table:
    rows = []
    in_transit = part.brought_forward_cents
    for line in part.lines:
        in_transit += line.in_transit_change
        fee = f"with {format_cents(line.fee_cents)} fee" if line.fee_cents else ""
        rows.append(
            (
                cells.moment(line.at.astimezone(company.zone)),
                cells.noted(_kind_of(line), line.return_code),
                cells.noted(
                    cells.link(payment_url(line.payment_id), line.vendor_name), ", ".join(line.bill_numbers or ())
                ),
                cells.noted(cells.money(line.amount_cents), fee),
                cells.money(in_transit),
                cells.code(line.trace_number or line.reference),
            )
        )
    headings = ["When", "What", "Payment to", "Amount>", "In transit>", "Trace"]
    empty = "No money moved in this period." if part.is_whole else "No money moved in this part of the period."
    return Table("Lines", headings, rows, empty=empty, note=f"Days and times are in {company.time_zone}.")


def export_statement(company: Company, filters: PeriodForm) -> HttpResponse:
    first_day, last_day = filters.period(company)
    content = statement_csv.as_csv(statements.build(company, first_day, last_day), company)
    return download(f"statement-{first_day}-{last_day}.csv", content, "text/csv; charset=utf-8")


def _kind_of(line: Line) -> str:
    return f"{cells.words(line.transfer_kind)} returned" if line.kind is LineKind.RETURN else cells.words(line.kind)
