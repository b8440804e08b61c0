"""Adding a funding source, and verifying a bank account."""

from datetime import UTC, datetime, time

from django import forms

from company_forms import cells
from company_forms.base import ActionForm, checked_as
from company_forms.fields import SecretField, choices
from company_forms.vendors import BankAccountForm
from payments.api.funding_sources import AuthorizationInput, NewFundingSource
from payments.domain.states import FundingMethod
from payments.domain.verification import MAX_DEPOSIT_CENTS, Authorization, HolderType, Verification
from payments.models import FundingSource
from payments.services import funding_sources
from payments.store import blocks

VERIFICATION_NOTES = {
    Verification.PENDING.value: "It cannot be debited until the amounts of its two micro-deposits are given.",
    Verification.NEVER_VERIFIED.value: "It was added before accounts were verified, and can still be debited.",
}


class FundingSourceForm(BankAccountForm):
    kind = forms.ChoiceField(
        choices={"BANK_ACCOUNT": "Bank account", "CREDIT_CARD": "Card"},
        widget=forms.RadioSelect,
        initial="BANK_ACCOUNT",
    )
    name = forms.CharField(help_text="Such as Operating, or Visa ending 4242. It is what lists and pickers show.")
    card_token = SecretField(required=False, help_text="The card processor's token, never the card's number.")
    holder_type = forms.ChoiceField(label="Held by", choices=choices(list(HolderType)), required=False)

    field_order = ["kind", "name"]

    def prepare(self) -> None:
        for name in (*BankAccountForm.base_fields, "holder_type"):
            self.fields[name].widget.attrs["data-only-for"] = FundingMethod.BANK_ACCOUNT
        self.fields["card_token"].widget.attrs["data-only-for"] = FundingMethod.CREDIT_CARD

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        values = {"method": FundingMethod(data["kind"]), "name": data["name"]}
        if values["method"] is FundingMethod.CREDIT_CARD:
            values["card_token"] = data["card_token"]
        else:
            holder = {"holder_type": HolderType(data["holder_type"] or HolderType.BUSINESS)}
            values["bank_account"] = (self.account_input() or {}) | holder
        self.source = checked_as(NewFundingSource, values)
        account = self.source.bank_account
        funding_sources.refuse_repeat(self.target.id, account.value() if account else data["card_token"])


class AuthorizationForm(ActionForm):
    holder = forms.CharField(label="Authorized by", required=False, help_text="The holder, as the account names it.")
    accepted_on = forms.DateField(label="Authorized on", required=False, widget=forms.DateInput({"type": "date"}))

    def clean(self) -> None:
        self.authorization: Authorization | None = None
        holder = self.cleaned_data.get("holder")
        day = self.cleaned_data.get("accepted_on")
        if self.errors or not (holder or day):
            return
        if not (holder and day):
            raise forms.ValidationError("Give both who authorized debits and when, or neither.")
        given = {"name": holder, "accepted_at": datetime.combine(day, time(12), UTC)}
        self.authorization = checked_as(AuthorizationInput, given).value()


class DepositAmountsForm(AuthorizationForm):
    first = forms.IntegerField(label="One deposit, in cents", min_value=1, max_value=MAX_DEPOSIT_CENTS)
    second = forms.IntegerField(label="The other, in cents", min_value=1, max_value=MAX_DEPOSIT_CENTS)

    field_order = ["first", "second"]


def is_bank_account(source: FundingSource) -> bool:
    return source.method == FundingMethod.BANK_ACCOUNT


def source_badge(source: FundingSource) -> str:
    if blocks.is_blocked(source):
        return cells.badge("BLOCKED")
    if source.disabled_at:
        return cells.badge("DISABLED")
    return cells.badge(source.verification if is_bank_account(source) else "ACTIVE")
