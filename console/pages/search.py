"""The one search box. Each kind of match is a look-up by key, apart from names, which SQL searches."""

from collections.abc import Sequence
from itertools import islice

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from more_itertools import flatten

from companies.models import Company
from company_forms import cells
from company_forms.blocks import Block, Link, Table
from console.kit.links import list_url, payments_url, row_link, row_url
from console.kit.matching import clean_query, matches
from console.kit.pages import Page, render_page
from console.pages import subjects
from console.pages.payment_tables import payment_table
from core.models import AuditEntry, Case
from payments.domain.bill_numbers import is_found_by
from payments.domain.payment import Payment
from payments.models import ImportedVendor, Vendor
from payments.queries.searching import Filter
from payments.store import lookups
from payments.store.lookups import Term
from payments.store.payments import load_payments

_MOST_SHOWN = 25
_HELP = (
    "Search by the id of a payment, batch, vendor, company, key or funding source, by a bill number, an external id, "
    "a provider's reference or a trace number, or by a vendor's or company's name."
)


def view(request: HttpRequest) -> HttpResponse:
    query = clean_query(request.GET.get("q", "")[:200])
    if found := subjects.find_by_id(request, query):
        section, item = found
        return redirect(section.url(item))
    blocks: list[Block] = []
    for permission, find in (
        ("console_payment", _payments),
        ("payments_vendor", _vendors),
        ("console_payment", _imported_payments),
        ("companies_company", _companies),
        ("core_case", _cases),
    ):
        if query and request.user.has_perm(f"console.view_{permission}") and (table := find(query)).rows:
            blocks.append(table)
    lead = f"Nothing matches “{query}”. {_HELP}" if query else _HELP
    may_audit = query and request.user.has_perm("console.view_core_auditentry")
    buttons = [Link("Search the audit trail", list_url(AuditEntry, q=query))] if may_audit else []
    page = Page("Search", blocks, lead="" if blocks else lead, buttons=buttons)
    return render_page(request, page, query=query)


def _payments(query: str) -> Table:
    candidates = lookups.payment_ids_by_reference([query])
    candidates += islice(lookups.payment_ids_with_bill_like(query), _MOST_SHOWN + 1)
    for term in (Term.EXTERNAL_ID, Term.TRACE_NUMBER):
        candidates += islice(lookups.payment_ids(term, query), _MOST_SHOWN + 1)
    found = [payment for payment in load_payments(sorted(candidates, reverse=True)) if _is_known_by(payment, query)]
    table = _first_payments("Payments", found)
    if table.note and any(map(Filter(company_id=None, bill_number=query).names, found)):
        table.links = [Link("All with exactly this bill number", payments_url(bill=query))]
    return table


def _is_known_by(payment: Payment, query: str) -> bool:
    names = {
        payment.external_id,
        *(name for transfer in payment.transfers for name in (transfer.reference, transfer.trace_number)),
    }
    return query in names or any(is_found_by(bill.number, query) for bill in payment.bills if bill.number)


def _imported_payments(query: str) -> Table:
    names = ImportedVendor.objects.filter(matches(query, ["name"])).values_list("name", flat=True)[: _MOST_SHOWN + 1]
    candidates = flatten(lookups.payment_ids(Term.VENDOR_NAME, name) for name in names)
    return _first_payments("Imported payments", load_payments(islice(candidates, _MOST_SHOWN + 1)))


def _first_payments(title: str, found: Sequence[Payment]) -> Table:
    note = f"There are more than these {_MOST_SHOWN}." if found[_MOST_SHOWN:] else ""
    return payment_table(title, found[:_MOST_SHOWN], note=note)


def _cases(query: str) -> Table:
    named = Company.objects.filter(matches(query, ["name"])).values("pk")
    found = list(Case.objects.filter(closed_at=None, company_id__in=named).order_by("-opened_at")[: _MOST_SHOWN + 1])
    rows = [(cells.link(row_url(Case, case.pk), cells.words(case.kind)), case.summary) for case in found]
    links = [Link("All matching cases", list_url(Case, q=query))] if found[_MOST_SHOWN:] else []
    return Table("Open cases", ["Case", "What is wrong"], rows[:_MOST_SHOWN], links=links)


def _vendors(query: str) -> Table:
    found = list(
        Vendor.objects.filter(matches(query, ["=external_id", "name"])).select_related("company")[: _MOST_SHOWN + 1]
    )
    rows = [
        (
            row_link(vendor),
            vendor.company.name,
            vendor.external_id,
            cells.link(payments_url(vendor=vendor.id), "Payments"),
        )
        for vendor in found[:_MOST_SHOWN]
    ]
    links = [Link("All matching vendors", list_url(Vendor, q=query))] if found[_MOST_SHOWN:] else []
    return Table("Vendors", ["Vendor", "Company", "External id", ""], rows, links=links)


def _companies(query: str) -> Table:
    found = Company.objects.filter(matches(query, ["name"]))[:_MOST_SHOWN]
    rows = [
        (row_link(match), cells.code(match.id), cells.link(payments_url(company=match.id), "Payments"))
        for match in found
    ]
    return Table("Companies", ["Company", "Id", ""], rows)
