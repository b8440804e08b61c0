"""The one queue of everything that needs a person."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest

from bookkeeping.connecting import LAPSE_CASE
from bookkeeping.rules.outcomes import ATTENTION_CASE
from companies.models import Company
from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Block, Facts, Link
from console import reconciliation
from console.kit.actions import Call, Done, action
from console.kit.links import company_link, list_url, payment_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.pages import (
    bank_files,
    channels,
    debt_actions,
    payment_actions,
    reconciling,
    recurring,
    return_files,
    subjects,
)
from core import audit, cases
from core.models import Case
from core.money import format_cents
from ledger import payouts
from lifecycle.occurrences import REFUSAL_CASE
from payments.domain.pending_actions import CaseKind
from payments.jobs import micro_deposits
from payments.store.payments import load_payments
from rails.files import acknowledgements, receiving, transmission

_ASK_OR_SAY = (payment_actions.ask_again, payment_actions.resolve_transfer)
# Closing a case is always on offer, for what is mended outside the system.
_ACTIONS_BY_KIND = {
    CaseKind.TRANSFER_STUCK: _ASK_OR_SAY,
    CaseKind.CONFLICTING_REPORT: _ASK_OR_SAY,
    CaseKind.LOOK_UP_FAILS: _ASK_OR_SAY,
    CaseKind.PAID_OUT_TWICE: (payment_actions.ask_again, payment_actions.recall_payment, *debt_actions.SETTLING),
    CaseKind.FUNDING_RETURNED: debt_actions.SETTLING,
    CaseKind.MONEY_OWED: debt_actions.SETTLING,
    CaseKind.CHARGE_DISPUTED: (payment_actions.ask_again, *debt_actions.SETTLING),
    CaseKind.REIMBURSEMENT_FAILED: (debt_actions.reimburse_again,),
    CaseKind.DECISION_NOT_CARRIED_OUT: (payment_actions.ask_again,),
    CaseKind.UNKNOWN_RETURN_CODE: (payment_actions.reissue_payment,),
    CaseKind.REFUND_FAILED: (payment_actions.refund_again,),
    ATTENTION_CASE: (payment_actions.book_again,),
    REFUSAL_CASE: (recurring.pause_template,),
    reconciliation.CASE_KIND: (payment_actions.ask_again, payment_actions.book_again),
    transmission.NOT_SENT: (bank_files.confirm_file_sent, bank_files.download_file),
    transmission.UNCERTAIN: (bank_files.confirm_file_sent, bank_files.confirm_file_not_received),
    transmission.IN_QUESTION: (bank_files.acknowledge_file, bank_files.reject_entries, bank_files.reject_file),
    acknowledgements.LATE: (bank_files.acknowledge_file, bank_files.reject_file),
    acknowledgements.UNREAD_MESSAGE: (return_files.download_return_file,),
    receiving.FAULTY_FILE: (return_files.download_return_file,),
    "returns_not_collected": (channels.refresh_channel, channels.change_channel),
}
# Billpay sees the causes of these end, so it knows when one that was closed by hand still has its cause.
_COME_BACK = {
    *(CaseKind.TRANSFER_STUCK, CaseKind.NOT_COVERED, CaseKind.LOOK_UP_FAILS, CaseKind.DECISION_NOT_CARRIED_OUT),
    *(CaseKind.FUNDING_RETURNED, CaseKind.MONEY_OWED, CaseKind.PAID_OUT_TWICE, CaseKind.CHARGE_DISPUTED),
    *(CaseKind.REFUND_FAILED, CaseKind.REIMBURSEMENT_FAILED, ATTENTION_CASE, LAPSE_CASE),
    *(transmission.NOT_SENT, transmission.UNCERTAIN, acknowledgements.LATE),
    *(payouts.UNCONFIRMED_CASE, micro_deposits.STUCK),
}


class CloseCaseForm(ActionForm):
    for_good = forms.BooleanField(label="Keep it closed even if its cause remains", required=False)

    def prepare(self) -> None:
        if self.target.kind in _COME_BACK:
            self.fields["for_good"].help_text = "Otherwise it comes back in a day, unless its cause has ended by then."
        elif self.target.kind == reconciliation.CASE_KIND:
            self.fields["for_good"].help_text = "Otherwise it comes back when a reconciliation finds it again."
        else:
            del self.fields["for_good"]

    def review(self) -> Sequence[Block]:
        return [Facts("", {"What is wrong": self.target.summary, "About": subjects.link(self.target.subject)})]


@action(
    "Close",
    "Takes the case off the queue and changes nothing else. Say how it was resolved.",
    audited_as="case.closed",
    form=CloseCaseForm,
    applies=lambda case: case.closed_at is None,
    atomic=True,
)
def close_case(call: Call) -> Done:
    case = call.target
    for_good = call.data.get("for_good", False)
    comes_back = case.kind in _COME_BACK
    cases.close_by_hand(case, resolution=call.reason, actor=call.actor, comes_back=comes_back, is_dismissed=for_good)
    warning = " It comes back in a day if its cause remains." if comes_back and not for_good else ""
    details = {"kind": case.kind, "about": case.subject, "for_good": for_good}
    return Done(f"The case is closed.{warning}", list_url(Case), details=details)


class StatusFilter(admin.SimpleListFilter):
    title = "standing"
    parameter_name = "standing"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("closed", "Closed")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        unfiltered, closed = super().choices(changelist)
        return iter([unfiltered | {"display": "Open"}, closed])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        if self.value():
            return queryset.filter(closed_at__isnull=False)
        return queryset.filter(closed_at=None)


class KindFilter(admin.SimpleListFilter):
    title = "kind"
    parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        kinds = Case.objects.filter(closed_at=None).values_list("kind", flat=True).distinct()
        return [(kind, cells.words(kind)) for kind in sorted({*kinds, *filter(None, [self.value()])})]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        return queryset.filter(kind=self.value()) if self.value() else queryset


def _about(case: Any) -> str:
    if payment := case.payment:
        about = cells.link(payment_url(payment.id), f"{payment.payee.name}, {format_cents(payment.amount_cents)}")
    else:
        about = subjects.link(case.subject)
    return cells.wrapped(cells.noted(about, case.company_name))


class Cases(ModelSection):
    title = "Cases"
    icon = "inbox"
    list_display = [
        column("Case", lambda case: cells.noted(cells.words(case.kind), cells.moment(case.opened_at))),
        column("What is wrong", lambda case: cells.wrapped(case.summary)),
        column("About", _about),
    ]
    list_filter = [StatusFilter, KindFilter]
    list_per_page = 25
    when_empty = "Nothing needs a person."
    search_fields = ["subject", "summary", "=company_id", "company_name"]
    ordering = ["-opened_at"]
    list_actions = (reconciling.reconcile,)
    item_actions = (close_case,)
    exported_fields = ("opened_at", "kind", "subject", "company_id", "summary", "closed_at", "closed_by", "resolution")

    def get_queryset(self, request: HttpRequest) -> Any:
        name = Company.objects.filter(pk=OuterRef("company_id")).values("name")
        return super().get_queryset(request).annotate(company_name=Subquery(name))

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        shown = changelist.result_list
        found = load_payments({case.subject for case in shown if subjects.is_payment(case.subject)})
        payments = {payment.id: payment for payment in found}
        for case in shown:
            case.payment = payments.get(case.subject)
        return changelist

    def name_of(self, item: Case) -> str:
        return cells.words(item.kind)

    def row_buttons(self, request: HttpRequest, item: Case) -> list[Link]:
        return [*_suggested_actions(request, item), *self.buttons(request, item)]

    def page(self, request: HttpRequest, item: Any) -> Page:
        about = item.subject
        if found := subjects.find(request, item.subject):
            section, subject = found
            about = cells.link(section.url(subject), section.name_of(subject))
        facts = {
            "About": about,
            "Company": item.company_name and company_link(item.company_id, item.company_name),
            "Opened": cells.moment(item.opened_at),
            "Closed": item.closed_at
            and cells.noted(cells.moment(item.closed_at), f"by {audit.name_of(item.closed_by)}"),
            "Comes back": item.reopens_at and cells.noted(cells.moment(item.reopens_at), "unless its cause ends"),
            "Resolution": item.resolution,
        }
        state = "CLOSED" if item.closed_at else "OPEN"
        page = Page(self.name_of(item), [Facts("", facts)], cells.badge(state), lead=item.summary)
        page.tone = cells.tone_of(state)
        page.buttons = _suggested_actions(request, item)
        return page


def _suggested_actions(request: HttpRequest, case: Case) -> list[Link]:
    if case.closed_at:
        return []
    uploading = subjects.section("rails_receivedfile").buttons(request) if case.kind == receiving.FAULTY_FILE else []
    found = subjects.find(request, case.subject) if case.kind in _ACTIONS_BY_KIND else None
    if found is None:
        return uploading
    section, item = found
    actions = [action for action in _ACTIONS_BY_KIND[case.kind] if action in section.item_actions]
    return [*uploading, *section.buttons(request, item, actions)]
