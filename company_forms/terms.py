"""A payment's terms, and why it is held, as someone looks them over."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any

from django.utils.formats import date_format
from django.utils.html import format_html, format_html_join
from more_itertools import map_reduce

from company_forms import cells
from company_forms.blocks import Table
from core import audit
from core.money import format_cents
from core.words import counted, first_few
from payments.domain import approving, blocks
from payments.domain.payment import Payment
from payments.domain.states import HoldReason
from payments.queries.matches import Match, Matches, overpayment_in_words, read_matches
from payments.queries.presentation import approvals_needed
from payments.queries.wording import HOLDS
from rails.facts import goes_by_mail

_BILLS_NAMED = 5
PaymentUrl = Callable[[str], str]


def terms_table(
    title: str, payments: Sequence[Payment], payment_url: PaymentUrl, *, preview: Sequence[Payment] = (), **options: Any
) -> Table:
    """`preview` is the dry run that the payments are from, if any. Its payments are not stored, and have no URL."""
    matches = read_matches(payments, preview)
    unstored = {payment.id for payment in preview}

    def url_of(payment_id: str) -> str:
        return "" if payment_id in unstored else payment_url(payment_id)

    rows = [
        (
            cells.noted(
                payment.payee.name if preview else cells.link(url_of(payment.id), payment.payee.name),
                bill_numbers(payment),
            ),
            cells.noted(
                cells.money(payment.amount_cents),
                f"plus {format_cents(payment.fee_cents)} fee" if payment.fee_cents else "",
            ),
            cells.noted(route_of(payment), f"to {destination_of(payment)}"),
            cells.noted(
                date_format(payment.pay_date) if payment.pay_date else "Now", _arrival_of(payment) if preview else ""
            ),
            cells.noted(
                " and ".join(HOLDS[reason].clause for reason in payment.holds), _particulars(payment, matches, url_of)
            ),
        )
        for payment in payments
    ]
    return Table(title, ["Payment to", "Amount>", "Route", "Pay date", "Held because"], rows, **options)


def _arrival_of(payment: Payment) -> str:
    condition = " if approved in time" if payment.holds else ""
    return f"arrives {date_format(payment.arrival_date)}{condition}" if payment.arrival_date else ""


def bill_notes(payment: Payment, matches: Matches, url_of: PaymentUrl) -> dict[int, str]:
    """Return, by index, why a bill holds the payment. A payment of the same preview has no URL."""
    notes = [(match.index, _where_else(match, url_of)) for match in matches.get(payment.id, ())]
    notes += [(excess.index, overpayment_in_words(excess)) for excess in payment.overpayments if payment.holds]
    return map_reduce(notes, itemgetter(0), itemgetter(1), _joined)


def _where_else(match: Match, url_of: PaymentUrl) -> str:
    before, payment_id, after = match.in_words()
    if not (url := url_of(payment_id)):
        return "it is also in another payment of this preview"
    return format_html("{}{}{}", before, cells.link(url, cells.code(payment_id)), after)


def _joined(notes: Iterable[str]) -> str:
    return format_html_join("; ", "{}", ((note,) for note in notes))


def _particulars(payment: Payment, matches: Matches, url_of: PaymentUrl) -> str:
    by_bill = sorted(bill_notes(payment, matches, url_of).items())
    notes: list[str] = [
        format_html("{}: {}", payment.bills[index].label, note) for index, note in by_bill[:_BILLS_NAMED]
    ]
    if rest := by_bill[_BILLS_NAMED:]:
        notes.append(f"and {counted(len(rest), 'more bill')}")
    if HoldReason.PAYEE_CHANGED in payment.holds and payment.payee.former_name:
        notes.append(f"formerly {payment.payee.former_name}")
    if payment.holds and payment.transfers:
        notes.append("its funding has begun")
    if approvals := approvals_in_words(payment):
        notes.append(approvals)
    return format_html_join("", "{}<br>", ((note,) for note in notes))


def approvals_in_words(payment: Payment) -> str:
    """Say who has approved, and whether that is enough."""
    given = [
        f"approved by {audit.name_of(approval.actor or '')}" + (f" (“{approval.comment}”)" if approval.comment else "")
        for approval in approving.approvals(payment)
    ]
    if approvals_needed(payment) > 1:
        return "needs two approvers"
    return "; ".join([*given, "needs one more"] if given and payment.awaits_approval else given)


def destination_of(payment: Payment) -> str:
    payee = payment.payee
    if goes_by_mail(payment.delivery_method):
        return str(payee.address or "no address")
    account = f"account ending {payee.account.last4}" if payee.account else ""
    return f"{account} (blocked)" if blocks.BlockWarning.VENDOR_ACCOUNT_BLOCKED in blocks.warnings(payment) else account


def bill_numbers(payment: Payment) -> str:
    return first_few([bill.number for bill in payment.bills if bill.number], 3)


def route_of(payment: Payment) -> str:
    funding = "Card" if payment.is_card_funded else "Bank"
    return f"{funding} → {cells.words(payment.delivery_method)}" if payment.delivery_method else ""
