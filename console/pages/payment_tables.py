"""Payments as rows of a table."""

from collections.abc import Iterable, Sequence
from typing import Any

from company_forms import cells
from company_forms.blocks import Table
from company_forms.terms import bill_numbers, route_of
from console.kit.links import payment_url
from payments.domain import blocks, failures
from payments.domain.payment import Payment
from payments.domain.states import Phase
from payments.store.payments import load_payments


def status_badge(payment: Payment) -> str:
    if payment.awaits_approval:
        return cells.badge("PENDING_APPROVAL")
    return cells.badge("DRAFT" if payment.phase is Phase.DRAFT else payment.status)


def _status_cell(payment: Payment) -> str:
    causes: Sequence[object]
    if failure := failures.details_of(payment):
        causes = [failure.type]
    else:
        causes = [*payment.holds, *blocks.warnings(payment)] or [payment.abort_reason]
    return cells.noted(status_badge(payment), ", ".join(map(cells.words, causes)))


def name_payments(payment_ids: Iterable[str]) -> dict[str, str]:
    """Return a link to each, by its vendor. Micro-deposits go by a funding source's id, and have no payment."""
    wanted = set(payment_ids)
    found = load_payments(payment_id for payment_id in wanted if payment_id.startswith("pay_"))
    named = {
        payment.id: cells.noted(cells.link(payment_url(payment.id), payment.payee.name), payment.company_name)
        for payment in found
    }
    return {payment_id: named.get(payment_id) or cells.code(payment_id) for payment_id in wanted}


def payment_table(title: str, payments: Sequence[Payment], **options: Any) -> Table:
    rows = [
        (
            cells.noted(cells.link(payment_url(payment.id), payment.payee.name), bill_numbers(payment)),
            payment.company_name,
            cells.money(payment.amount_cents),
            _status_cell(payment),
            route_of(payment),
            cells.moment(payment.created_at),
            cells.number(f"{payment.paid_at:%Y-%m-%d}") if payment.paid_at else "",
        )
        for payment in payments
    ]
    return Table(title, ["Payment to", "Company", "Amount>", "Status", "Route", "Created", "Paid>"], rows, **options)
