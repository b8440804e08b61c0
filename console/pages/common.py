"""What the pages about payments and batches share."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.http import HttpRequest

from companies.models import Company
from company_forms.terms import bill_numbers, route_of
from console.kit import cells
from console.kit.blocks import Link, Table
from console.kit.forms import CompanyField, DayField
from console.kit.sections import with_query
from core.money import format_cents
from payments.domain import blocks, failures
from payments.domain.payment import Payment
from payments.domain.states import Phase
from payments.models import Vendor
from payments.queries.searching import Filter
from payments.store.payments import load_payments

PAGE_SIZE = 50


class Filters(forms.Form):
    company = CompanyField(required=False)
    bill = forms.CharField(label="Bill number", required=False, max_length=100)
    since = DayField(label="Created from", required=False)
    until = DayField(label="To", required=False)
    vendor = forms.RegexField(r"^ven_\w{1,36}$", required=False, widget=forms.HiddenInput)
    cursor = forms.RegexField(r"^\w{1,60}$", required=False, widget=forms.HiddenInput)

    field_order = ["company", "status"]

    def wanted(self, **more: Any) -> Filter:
        data = self.cleaned_data
        return Filter(
            company_id=data["company"].id if data["company"] else None,
            vendor_id=data["vendor"] or None,
            bill_number=data["bill"] or None,
            created_after=_midnight(data["since"]) - timedelta(milliseconds=1) if data["since"] else None,
            created_before=_midnight(data["until"]) + timedelta(days=1) if data["until"] else None,
            **more,
        )

    def note(self) -> str:
        vendor = Vendor.objects.filter(pk=self.cleaned_data["vendor"]).first() if self.cleaned_data["vendor"] else None
        return f"Only those to {vendor}." if vendor else ""


def paging(request: HttpRequest, next_cursor: str | None, *, first: str = "Newest", more: str = "Older") -> list[Link]:
    return [
        *([Link(first, with_query(request, cursor=None))] if request.GET.get("cursor") else []),
        *([Link(more, with_query(request, cursor=next_cursor))] if next_cursor else []),
    ]


def part_of(request: HttpRequest, rows: Any) -> tuple[list[Any], list[Link]]:
    """Return a page of a list or an ordered query that is of bounded length, and the links to its other pages."""
    cursor = request.GET.get("cursor", "")
    start = int(cursor) if cursor.isdecimal() and len(cursor) < 10 else 0
    end = start + PAGE_SIZE
    found = list(rows[start : end + 1])
    return found[:PAGE_SIZE], paging(request, str(end) if found[PAGE_SIZE:] else None, first="First", more="Next")


def nothing_found(next_cursor: str | None) -> str:
    return "Nothing matches among the most recent. Look at older ones." if next_cursor else "Nothing matches."


def company_link(company_id: str, name: str) -> str:
    return cells.link(cells.row_url(Company, company_id), name)


def company_names(company_ids: Iterable[str]) -> dict[str, str]:
    return dict(Company.objects.filter(pk__in=set(company_ids)).values_list("pk", "name"))


def fee_of(payment: Payment) -> str:
    return f"{format_cents(payment.fee_cents)} on top" if payment.fee_cents else ""


def status_badge(payment: Payment) -> str:
    if payment.awaits_approval or payment.phase is Phase.DRAFT:
        return cells.badge("PENDING_APPROVAL" if payment.awaits_approval else "DRAFT")
    return cells.badge(payment.status)


def status_cell(payment: Payment) -> str:
    failure = failures.details_of(payment)
    causes: Sequence[object] = (
        [failure.type] if failure else [*payment.holds, *blocks.warnings(payment)] or [payment.abort_reason]
    )
    return cells.noted(status_badge(payment), ", ".join(map(cells.words, causes)))


def name_payments(payment_ids: Iterable[str]) -> dict[str, str]:
    """Return a link to each, by its vendor. Micro-deposits go by a funding source's id, and have no payment."""
    wanted = set(payment_ids)
    found = load_payments(payment_id for payment_id in wanted if payment_id.startswith("pay_"))
    named = {
        payment.id: cells.noted(cells.link(cells.payment_url(payment.id), payment.payee.name), payment.company_name)
        for payment in found
    }
    return {payment_id: named.get(payment_id) or cells.code(payment_id) for payment_id in wanted}


def payment_table(title: str, payments: Sequence[Payment], **options: Any) -> Table:
    rows = [
        (
            cells.noted(cells.link(cells.payment_url(payment.id), payment.payee.name), bill_numbers(payment)),
            payment.company_name,
            cells.money(payment.amount_cents),
            status_cell(payment),
            route_of(payment),
            cells.moment(payment.created_at),
            cells.number(f"{payment.paid_at:%Y-%m-%d}") if payment.paid_at else "",
        )
        for payment in payments
    ]
    return Table(title, ["Payment to", "Company", "Amount>", "Status", "Route", "Created", "Paid>"], rows, **options)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
