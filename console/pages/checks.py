"""The list of checks that are issued, and neither cashed nor stopped."""

from collections.abc import Sequence
from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse

from company_forms import cells, exports
from company_forms.blocks import Link, Table
from company_forms.terms import destination_of
from console.kit.exports import export, export_button, wants_export
from console.kit.links import payment_url, payments_url
from console.kit.pages import Page, render_page
from console.pages.filters import Filters
from core.money import to_dollars
from payments.domain.payment import Payment
from payments.queries import searching

TITLE = "Outstanding checks"
_EXPORTED = ["Payment", "Company", "Vendor", "Address", "Amount", "Check number", "Channel", "Mailed", "Valid until"]
_SHOWN = ["Check to", "Company", "Amount>", "Number", "Mailed", "Valid until"]


class CheckFilters(Filters):
    show = forms.CharField(widget=forms.HiddenInput)


def button() -> Link:
    return Link(TITLE, payments_url(show="checks"))


def is_wanted(request: HttpRequest) -> bool:
    return request.GET.get("show") == "checks"


def list_view(request: HttpRequest) -> HttpResponse:
    filters = CheckFilters(request.GET)
    lead = "These are issued, and neither cashed nor stopped. To stop one, recall its payment."
    page = Page(TITLE, [], lead=lead, buttons=[export_button(request)])
    if filters.is_valid():
        read = partial(searching.list_outstanding_checks, filters.wanted())
        if wants_export(request):
            return export(request, TITLE, _EXPORTED, exports.read_all(read, _exported_row))
        page.blocks = [filters.read_page(request, read, lambda found: Table("", _SHOWN, list(map(_shown_row, found))))]
    return render_page(request, page, filters=filters)


def _shown_row(payment: Payment) -> Sequence[object]:
    check = payment.check or payment.transfers[-1]
    return (
        cells.noted(cells.link(payment_url(payment.id), payment.payee.name), destination_of(payment)),
        payment.company_name,
        cells.money(check.amount_cents),
        cells.code(check.trace_number),
        cells.moment(check.mailed_at) if check.mailed_at else "Not yet",
        str(check.valid_until or "No end date"),
    )


def _exported_row(payment: Payment) -> Sequence[object]:
    check = payment.check or payment.transfers[-1]
    return (
        *(payment.id, payment.company_name, payment.payee.name, destination_of(payment)),
        *(to_dollars(check.amount_cents), check.trace_number, check.channel, check.mailed_at, check.valid_until),
    )
