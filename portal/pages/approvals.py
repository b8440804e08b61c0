"""What awaits approval in all batches, and the decision, which a batch's own page also posts here."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from more_itertools import map_reduce

from companies.models import PersonRole
from core.money import format_cents
from core.problems import PreconditionFailed, Problem
from core.words import counted
from payments.domain import identity
from payments.domain.batch import Batch
from payments.domain.exclusions import BillPosition
from payments.domain.payment import Payment
from payments.domain.states import AWAITING_APPROVAL, ApprovalStatus, BatchStatus
from payments.queries import searching
from payments.services import approvals
from payments.store.batches import get_batch
from payments.store.payments import load_payments
from portal import reviewing
from portal.views import CompanyPage

_BATCHES_A_PAGE = 20
# A batch with more held payments than this is reviewed on its own page.
_MOST_INLINE = 5
_PAYMENT_ID = r"pay_\w+_\d{4}"
_STALE = "This changed while you had the page open, so nothing of it was decided. Look at it again."


class _ListField(forms.Field):
    """Any number of values, each in a form that the page wrote."""

    widget = forms.MultipleHiddenInput

    def __init__(self, pattern: str) -> None:
        super().__init__(required=False)
        self._pattern = re.compile(pattern, re.ASCII)

    def clean(self, value: Any) -> list[tuple[str, ...]]:
        found = [match.groups() for text in value if (match := self._pattern.fullmatch(text))]
        if len(found) < len(value):
            raise forms.ValidationError("The form is damaged, so nothing was decided.")
        return found


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices={"approve": "Approve", "reject": "Reject"})
    chosen = _ListField(f"({_PAYMENT_ID})")
    # The payments on the page, and each batch's review digest as the page had it.
    shown = _ListField(f"({_PAYMENT_ID})")
    seen = _ListField(r"(bat_\w+):(\w+)")
    leave_out = _ListField(rf"({_PAYMENT_ID}):(\d{{1,6}})")
    includes_other_pages = forms.BooleanField(required=False)
    comment = forms.CharField(max_length=500, required=False, empty_value=None)

    def ids(self, field: str) -> list[str]:
        return [payment_id for (payment_id,) in self.cleaned_data[field]]


class Approvals(CompanyPage):
    section = "Approvals"
    write_role = PersonRole.APPROVE

    def get(self, request: HttpRequest) -> HttpResponse:
        wanted = searching.Filter(company_id=self.company.id)
        cursor = request.GET.get("cursor", "")
        found = searching.list_batches(
            wanted,
            BatchStatus.PENDING_APPROVAL,
            limit=_BATCHES_A_PAGE,
            cursor=cursor if identity.is_batch_id(cursor) else None,
        )
        held_ids = {batch.id: batch.payment_ids(AWAITING_APPROVAL) for batch in found.data}
        inline = {batch.id: batch for batch in found.data if len(held_ids[batch.id]) <= _MOST_INLINE}
        payments = load_payments([payment_id for batch_id in inline for payment_id in held_ids[batch_id]])
        for payment in payments:
            inline[payment.batch_id].fold({payment.index: payment.events})
        return self.render(
            "portal/approvals.html",
            reviews=reviewing.reviews_of(self.caller, inline, [held for held in payments if held.awaits_approval]),
            reviewed_batches=inline.values(),
            large_batches=[batch for batch in found.data if batch.id not in inline],
            next_cursor=found.next_cursor,
        )

    def post(self, request: HttpRequest, batch_id: str | None = None) -> HttpResponse:
        own_batch = get_batch(self.company.id, batch_id) if batch_id else None
        form = DecisionForm(request.POST)
        if form.is_valid():
            self._decide(form, own_batch)
        else:
            messages.error(request, " ".join(str(errors[0]) for errors in form.errors.values()))
        return self.redirect("batch", batch_id) if batch_id else self.redirect("approvals")

    def _decide(self, form: DecisionForm, own_batch: Batch | None) -> None:
        is_approval = form.cleaned_data["decision"] == "approve"
        chosen = form.ids("chosen")
        if own_batch and is_approval and form.cleaned_data["includes_other_pages"]:
            chosen += reviewing.routine_ids(self.caller, own_batch, besides=form.ids("shown"))
        if not chosen:
            messages.error(self.request, "Tick at least one payment.")
        by_batch = map_reduce(chosen, identity.batch_id_of)
        batches = [get_batch(self.company.id, batch_id) for batch_id in by_batch]
        decided: list[Payment] = []
        refusals = []
        for batch in batches:
            try:
                decided += self._decide_in(batch, by_batch[batch.id], form)
            except PreconditionFailed:
                refusals.append(_STALE)
            except Problem as problem:
                refusals += [fault.detail for fault in problem.faults[:5]]
        if decided:
            messages.success(self.request, _outcome_in_words(decided))
        for refusal in dict.fromkeys(refusals):
            messages.error(self.request, refusal)

    def _decide_in(self, batch: Batch, payment_ids: list[str], form: DecisionForm) -> list[Payment]:
        data = form.cleaned_data
        seen = [digest for batch_id, digest in data["seen"] if batch_id == batch.id]
        terms = {"payment_ids": payment_ids, "comment": data["comment"], "seen_digests": seen}
        if data["decision"] == "reject":
            return approvals.reject(self.caller, batch, **terms)
        left_out = [BillPosition(owner, int(place)) for owner, place in data["leave_out"] if owner in payment_ids]
        return approvals.approve(self.caller, batch, exclude_bills=left_out, **terms)


class BatchDecision(Approvals):
    http_method_names = ["post"]


def _outcome_in_words(decided: Sequence[Payment]) -> str:
    """Say where the payments stand now, which a race can make other than what was asked."""
    headings = {
        ApprovalStatus.APPROVED: "Approved",
        ApprovalStatus.REJECTED: "Rejected",
        ApprovalStatus.PENDING_APPROVAL: "Still needing another approval",
        ApprovalStatus.NOT_REQUIRED: "Stopped meanwhile",
    }
    by_status = map_reduce(decided, lambda payment: payment.approval, lambda payment: payment.amount_cents)
    return " ".join(
        f"{heading}: {counted(len(amounts), 'payment')}, {format_cents(sum(amounts))}."
        for status, heading in headings.items()
        if (amounts := by_status.get(status))
    )
