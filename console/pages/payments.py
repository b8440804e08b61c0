"""The list of payments, and a payment's page."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.text import capfirst

from company_forms import cells, exports
from company_forms.blocks import Block, Facts, Link, Table
from company_forms.fields import choices
from company_forms.terms import approvals_in_words, bill_notes, destination_of, route_of
from console import timeline
from console.explaining import explain
from console.kit.exports import export, export_button, wants_export
from console.kit.links import batch_link, company_link, payment_link, payment_url, row_url
from console.kit.pages import Page, render_page
from console.kit.sections import Section
from console.pages import checks, debt_actions, payment_actions
from console.pages.filters import Filters
from console.pages.payment_tables import payment_table, status_badge
from console.situations import situation_of
from core.api import paging
from core.models import Case
from core.money import format_cents
from notifications import message_log
from payments.domain import debts, failures
from payments.domain.booking import BookingStatus
from payments.domain.payment import Payment
from payments.domain.states import Status
from payments.models import FundingSource, Vendor
from payments.queries import searching, totals
from payments.queries.matches import read_matches
from payments.store import blocks
from payments.store.payments import INDEXED_BOOKING_STATUSES, load_payments
from rails.facts import goes_by_mail

_MOMENT = forms.DateTimeInput(attrs={"type": "datetime-local"})


class PaymentFilters(Filters):
    status = forms.TypedChoiceField(choices=choices(Status, "Any"), coerce=Status, empty_value=None, required=False)
    booking = forms.TypedChoiceField(
        choices=choices(INDEXED_BOOKING_STATUSES, "Any"), coerce=BookingStatus, empty_value=None, required=False
    )
    finished_since = forms.DateTimeField(label="Paid or ended from", required=False, widget=_MOMENT)
    finished_until = forms.DateTimeField(label="Before", required=False, widget=_MOMENT)

    def clean(self) -> None:
        if self._period() != (None, None) and self.cleaned_data.get("status") not in totals.FINISHED_STATUSES:
            self.add_error("status", "Choose Settled, Failed or Aborted too.")

    def reader(self) -> Callable[..., paging.Page[Payment]]:
        wanted = self.wanted(status=self.cleaned_data["status"], booking_status=self.cleaned_data["booking"])
        since, until = self._period()
        if since or until:
            return partial(totals.list_finished, wanted, since=since, until=until)
        return partial(searching.list_payments, wanted)

    def _period(self) -> tuple[datetime | None, datetime | None]:
        return self.cleaned_data.get("finished_since"), self.cleaned_data.get("finished_until")

    def clean_booking(self) -> Any:
        if self.cleaned_data["booking"] and not self.data.get("company"):
            raise forms.ValidationError("Choose a company too.")
        return self.cleaned_data["booking"]


class Payments(Section):
    key = "console_payment"
    title = "Payments"
    icon = "payments"
    item_actions = (*debt_actions.ACTIONS, *payment_actions.ACTIONS)

    def list_view(self, request: HttpRequest) -> HttpResponse:
        if checks.is_wanted(request):
            return checks.list_view(request)
        filters = PaymentFilters(request.GET)
        page = Page(self.title, [], buttons=[checks.button(), export_button(request)])
        if filters.is_valid():
            read = filters.reader()
            if wants_export(request):
                return export(request, self.title, exports.PAYMENT_COLUMNS, exports.read_all(read, exports.payment_row))
            page.blocks = [filters.read_page(request, read, partial(payment_table, ""))]
        return render_page(request, page, filters=filters)

    def find(self, request: HttpRequest, item_id: str) -> Payment | None:
        return next(iter(load_payments([item_id])), None)

    def name_of(self, item: Payment) -> str:
        return f"{format_cents(item.amount_cents)} to {item.payee.name}"

    def page(self, request: HttpRequest, item: Payment) -> Page:
        situation = situation_of(item)
        last = situation.replacement
        sent = message_log.of_payment(item)
        return Page(
            self.name_of(item),
            [*_cases(item), timeline.draw(item, sent), *_facts(item), *_tables(item), *timeline.batch_messages(sent)],
            badge=status_badge(item),
            subtitle=cells.several([company_link(item.company_id, item.company_name), cells.code(item.id)]),
            lead=explain(item, situation),
            tone="bad" if debts.owed_cents(item) or situation.obstacle else cells.tone_of(item.status),
            buttons=[Link("Open the replacement", payment_url(last.id))] if last else [],
        )


def _cases(payment: Payment) -> Iterator[Block]:
    if cases := Case.objects.filter(subject=payment.id, closed_at=None)[:20]:
        rows = [(cells.link(row_url(Case, case.pk), cells.words(case.kind)), case.summary) for case in cases]
        yield Table("Open cases", ["Case", "What is wrong"], rows)


def _facts(payment: Payment) -> Iterator[Block]:
    payee = payment.payee
    source = payment.source
    booking = payment.booking
    failure = failures.details_of(payment)
    paid_from = source and (f"Account ending {source.account.last4}" if source.account.last4 else "Card")
    paid_to = capfirst(destination_of(payment))
    blocked = blocks.fingerprints(payment.company_id)
    if source and source.account.fingerprint in blocked:
        paid_from = f"{paid_from} (blocked)"
    if paid_from and payment.funding_source_id:
        paid_from = cells.link(row_url(FundingSource, payment.funding_source_id), paid_from)
    if payee.account and payee.account.fingerprint in blocked and not goes_by_mail(payment.delivery_method):
        paid_to = f"Account ending {payee.account.last4} (blocked)"
    terms = {
        "Vendor": cells.link(row_url(Vendor, payment.vendor_id), payee.name) if payment.vendor_id else payee.name,
        "Paid to": paid_to,
        "Paid from": paid_from,
        "Card fee": f"{format_cents(payment.fee_cents)} on top" if payment.fee_cents else "",
        "Route": route_of(payment),
        "Pay date": str(payment.pay_date or ""),
        "Memo": payment.memo,
        "External id": payment.external_id,
    }
    standing = {
        "Batch": batch_link(payment.batch_id),
        "Approval": cells.noted(cells.words(payment.approval), ", ".join(map(cells.words, payment.past_holds))),
        "Approvers": capfirst(approvals_in_words(payment)),
        "Failure": failure and cells.noted(cells.words(failure.type), failure.code),
        "Dispute": cells.several(
            [cells.noted(cells.badge(dispute.state), dispute.reference) for dispute in payment.disputes]
        ),
        "Owed": format_cents(owed) if (owed := debts.owed_cents(payment)) else "",
        "Written off": format_cents(payment.written_off_cents) if payment.written_off_cents else "",
        "Replaces": payment_link(payment.rescheduled_from),
        "Replaced by": payment_link(payment.rescheduled_to),
        "Booking": cells.noted(cells.badge(booking.status), " ".join(filter(None, (booking.cause, booking.remedy)))),
        "QuickBooks id": booking.transaction_id,
    }
    yield Facts("Terms", terms, half=True)
    yield Facts("Standing", standing, half=True)


def _tables(payment: Payment) -> Iterator[Block]:
    if payment.transfers:
        transfers = [
            (
                cells.noted(cells.words(transfer.kind), cells.words(transfer.rail)),
                cells.money(transfer.amount_cents),
                transfer.channel,
                cells.noted(
                    cells.badge("WITHDRAWN" if transfer.withdrawn else transfer.state or "UNCONFIRMED"), transfer.code
                ),
                cells.code(transfer.reference),
                cells.code(transfer.trace_number),
                cells.number(transfer.attempts),
            )
            for transfer in payment.transfers
        ]
        yield Table(
            "Transfers",
            ["Transfer", "Amount>", "Channel", "State", "Reference", "Trace or check number", "Attempts>"],
            transfers,
        )
    if payment.bills:
        notes = bill_notes(payment, read_matches([payment]), payment_url)
        bills = [
            (
                cells.noted(bill.number or "No number", notes.get(place)),
                cells.noted(
                    cells.money(bill.amount_cents), bill.total_cents and f"of {format_cents(bill.total_cents)}"
                ),
            )
            for place, bill in enumerate(payment.bills)
        ]
        yield Table("Bills", ["Number", "Amount>"], bills)


payments = Payments()
