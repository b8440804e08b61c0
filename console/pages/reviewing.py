"""What an approver looks over, and the form that carries it back as it was seen."""

from collections.abc import Sequence

from django import forms
from django.utils.html import format_html

from companies.access import Caller
from companies.tenants import get_company
from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Block
from company_forms.terms import bill_notes, terms_table
from console.kit.links import payment_url
from core.money import format_cents
from core.words import counted
from payments.domain.batch import Batch
from payments.domain.exclusions import BillPosition
from payments.domain.payment import Payment
from payments.domain.states import AWAITING_APPROVAL
from payments.queries.matches import read_matches
from payments.services.approvers import Approver, may_decide
from payments.store.batches import get_batch
from payments.store.payments import get_payment, load_payments

MOST_SHOWN = 200
_MOST_BILLS_OFFERED = 500


def why_not_decide(actor: str, batch: Batch) -> str:
    if may_decide(Caller(get_company(batch.company_id), actor), batch):
        return ""
    return "You made this batch, so someone else must approve or reject it."


def why_not_approve_batch(actor: str, batch: Batch) -> str:
    """Judge by the payments that the form shows. Approving checks them all."""
    return why_not_decide(actor, batch) or _why_not_approve(actor, batch.company_id, _first_held(batch))


def why_not_reject_payment(actor: str, payment: Payment) -> str:
    return why_not_decide(actor, get_batch(payment.company_id, payment.batch_id))


def why_not_approve_payment(actor: str, payment: Payment) -> str:
    return why_not_reject_payment(actor, payment) or _why_not_approve(actor, payment.company_id, [payment])


def _why_not_approve(actor: str, company_id: str, held: Sequence[Payment]) -> str:
    approver = Approver(Caller(get_company(company_id), actor))
    undecided = [payment for payment in held if not approver.has_approved(payment)]
    return next((refusal.detail for refusal in map(approver.why_not, undecided or held) if refusal), "")


def _first_held(batch: Batch) -> list[Payment]:
    return load_payments(batch.payment_ids(AWAITING_APPROVAL)[:MOST_SHOWN])


def still_held_in_words(payments: Sequence[Payment]) -> str:
    """Say, after an approval, how many of its payments wait for another. Empty if none does."""
    waiting = sum(payment.awaits_approval for payment in payments)
    if not waiting:
        return ""
    return f"Your approval has been recorded. Still held for another approver: {counted(waiting, 'payment')}."


class ReviewForm(ActionForm):
    seen_digest = forms.CharField(widget=forms.HiddenInput)
    comment = forms.CharField(
        max_length=500, required=False, empty_value=None, help_text="The company and other approvers can read this."
    )


class BatchReviewForm(ReviewForm):
    def prepare(self) -> None:
        self.initial["seen_digest"] = self.target.review_digest()
        self.shown = _first_held(self.target)

    def review(self) -> Sequence[Block]:
        held = self.target.payment_ids(AWAITING_APPROVAL)
        cents = sum(self.target.cents.get(phase, 0) for phase in AWAITING_APPROVAL)
        title = f"{counted(len(held), 'held payment')}, {format_cents(cents)} in all"
        note = f"The first {MOST_SHOWN} are shown. The batch's page lists and exports all." if held[MOST_SHOWN:] else ""
        return [terms_table(title, self.shown, payment_url, note=note)]


class BatchApprovalForm(BatchReviewForm):
    def prepare(self) -> None:
        super().prepare()
        unfunded = [payment for payment in self.shown if not payment.transfers]
        matches = read_matches(unfunded)
        choices = [
            _bill_choice(payment, place, f"{payment.payee.name}, {payment.bills[place].number or 'no number'}", note)
            for payment in unfunded
            for place, note in sorted(bill_notes(payment, matches, payment_url).items())
        ]
        if choices:
            help_text = "A payment that has no bill left is rejected. Leave out any other bill on its payment's page."
            self.fields["leave_out"] = _leave_out_field(choices[:_MOST_BILLS_OFFERED], help_text)


class PaymentReviewForm(ReviewForm):
    def prepare(self) -> None:
        self.batch = get_batch(self.target.company_id, self.target.batch_id)
        self.initial["seen_digest"] = self.batch.review_digest()
        # Read after the digest, so that the digest is never newer than what is shown.
        self.target = get_payment(self.target.company_id, self.target.id)

    def review(self) -> Sequence[Block]:
        return [terms_table("", [self.target], payment_url)]


class PaymentApprovalForm(PaymentReviewForm):
    def prepare(self) -> None:
        super().prepare()
        if len(self.target.bills) > 1 and not self.target.transfers:
            notes = bill_notes(self.target, read_matches([self.target]), payment_url)
            bills = enumerate(self.target.bills)
            choices = [_bill_choice(self.target, place, bill.number, notes.get(place)) for place, bill in bills]
            self.fields["leave_out"] = _leave_out_field(choices)


def _bill_choice(payment: Payment, place: int, name: str, note: str | None) -> tuple[str, str]:
    label = cells.noted(f"{name}, {format_cents(payment.bills[place].amount_cents)}", note)
    return f"{payment.id} {place}", format_html("<span>{}</span>", label)


def _leave_out_field(choices: Sequence[tuple[str, str]], help_text: str = "") -> forms.Field:
    def position_of(choice: str) -> BillPosition:
        payment_id, place = choice.split()
        return BillPosition(payment_id, int(place))

    return forms.TypedMultipleChoiceField(
        label="Bills to leave out",
        choices=choices,
        coerce=position_of,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=help_text,
    )
