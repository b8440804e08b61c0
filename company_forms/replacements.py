"""The terms on which failed payments are paid again."""

from collections.abc import Sequence
from typing import Any

from django import forms

from companies.tenants import get_company
from company_forms import cells, pickers
from company_forms.base import ActionForm
from company_forms.blocks import Facts
from company_forms.fields import choices
from company_forms.vendors import account_in_words
from core.money import format_cents
from core.problems import PreconditionFailed
from core.words import counted
from payments.domain import replacement
from payments.domain.payment import Payment
from payments.domain.states import DeliveryMethod, Phase
from payments.services import replacing, vendors
from payments.store.payments import load_payments
from rails.transfers import State


class ReplacementForm(ActionForm):
    funding_source_id = forms.ChoiceField(label="Pay from", required=False)

    def replaced(self) -> Sequence[Payment]:
        return [self.target]

    def prepare(self) -> None:
        """A source that has just refused to pay is never the default."""
        company = get_company(self.target.company_id)
        offered = dict(pickers.source_choices(company.id))
        used = {payment.funding_source_id for payment in self.replaced()}
        refused = {payment.funding_source_id for payment in self.replaced() if _was_refused_by_source(payment)}
        for source_id in refused & offered.keys():
            offered[source_id] += " (failed last time)"
        field: Any = self.fields["funding_source_id"]
        field.required = bool(refused or used - offered.keys())
        same = "As before: " + ", ".join(sorted(offered.get(source_id, "") for source_id in used))
        field.choices = {"": "Choose a funding source" if field.required else same} | offered
        self.fields["pay_date"] = pickers.PayDateField(company)

    def overrides(self) -> replacing.Overrides:
        return replacing.Overrides(**{name: value for name, value in self.cleaned_data.items() if value})


def _was_refused_by_source(payment: Payment) -> bool:
    return bool(payment.transfers) and payment.first_funding.state in (State.DECLINED, State.RETURNED)


class RescheduleForm(ReplacementForm):
    seen_payee = forms.CharField(widget=forms.HiddenInput)

    def prepare(self) -> None:
        super().prepare()
        self.vendor = vendors.get(self.target.company_id, self.target.vendor_id)
        self.initial["seen_payee"] = f"{self.vendor.account_version} {self.vendor.payee_version}"

    def overrides(self) -> replacing.Overrides:
        if self.cleaned_data.pop("seen_payee") != self.initial["seen_payee"]:
            raise PreconditionFailed("PRECONDITION_FAILED", "The vendor was edited after the form was opened.")
        return super().overrides()

    def destination(self, vendor_link: str) -> Facts:
        vendor = self.vendor
        before = self.target.payee.account
        account = vendor.last4 and f"{account_in_words(vendor)} at {vendor.routing_number}"
        if before and account:
            is_same = before.fingerprint == vendor.fingerprint
            account = cells.noted(account, "The same as before" if is_same else f"Before, one ending {before.last4}")
        facts = {
            "Vendor": vendor_link,
            "By ACH, RTP or wire": account or "It has no bank account",
            "By check": vendor.address_in_words or "It has no address",
        }
        return Facts("The new payment goes to", facts)


class ReissueForm(RescheduleForm):
    delivery_method = forms.ChoiceField(label="Pay by", required=False)

    def prepare(self) -> None:
        super().prepare()
        field: Any = self.fields["delivery_method"]
        field.choices = choices(DeliveryMethod, f"As before: {cells.words(self.target.delivery_method)}")


class BatchRescheduleForm(ReplacementForm):
    phase = Phase.FAILED
    when_empty = "Trying again cannot mend these failures, or they have been replaced. See each payment's page."
    # So that a payment which fails while the form is open is not paid unseen.
    payment_ids = forms.CharField(widget=forms.HiddenInput, required=False)

    def prepare(self) -> None:
        failed = load_payments(self.target.payment_ids([self.phase]))
        self.eligible = [payment for payment in failed if replacement.why_not_reschedule(payment) is None]
        self.initial["payment_ids"] = " ".join(payment.id for payment in self.eligible)
        super().prepare()

    def replaced(self) -> Sequence[Payment]:
        return self.eligible

    def total_in_words(self) -> str:
        cents = sum(payment.amount_cents for payment in self.eligible)
        return f"{counted(len(self.eligible), 'payment')}, {format_cents(cents)} in all"

    def clean(self) -> None:
        self.chosen = self.cleaned_data.pop("payment_ids", "").split()
        if not self.chosen:
            raise forms.ValidationError("No payment of this batch can be rescheduled.")
