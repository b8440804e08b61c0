"""What staff can do about money that a company owes for a payment."""

from collections.abc import Sequence
from typing import Any

from django import forms

from company_forms import pickers
from company_forms.blocks import Block, Facts
from console.kit.actions import Call, Done, Role, action
from console.pages.payment_actions import PaymentActionForm
from core import clock
from core.money import format_cents
from payments.domain import collecting, debts
from payments.domain.states import FundingMethod
from payments.services import debts as debt_services


class DebtActionForm(PaymentActionForm):
    seen_cents = forms.IntegerField(widget=forms.HiddenInput)

    def prepare(self) -> None:
        self.initial["seen_cents"] = debts.owed_cents(self.target)

    def review(self) -> Sequence[Block]:
        payment = self.target
        facts = {
            "Owed": format_cents(debts.owed_cents(payment)),
            "Dispute": "Still open. If it is won, this is undone." if payment.first_funding.has_open_dispute else "",
        }
        return [*super().review(), Facts("", facts)]


class CollectionForm(DebtActionForm):
    funding_source_id = forms.ChoiceField(label="Debit")
    authorization = forms.CharField(label="New authorization", max_length=200, required=False)

    def prepare(self) -> None:
        super().prepare()
        payment = self.target
        field: Any = self.fields["funding_source_id"]
        field.choices = pickers.source_choices(payment.company_id, method=FundingMethod.BANK_ACCOUNT)
        self.initial["funding_source_id"] = debts.last_source_id(payment)
        last_account = payment.account_of((debts.debits_made(payment) or payment.transfers)[-1])
        why = last_account and debts.why_not_present_again(payment, last_account, clock.now())
        self.fields["authorization"].help_text = (
            f"{why} Name the company's consent to this debit, such as a letter and its date."
            if why
            else "Leave it empty to present the returned debit again. Another account needs the company's consent."
        )


@action(
    "Collect",
    "Debits what is owed from the company's bank account. The company is told, and the debit can come back.",
    form=CollectionForm,
    applies=debts.may_be_settled,
    tone="primary",
)
def collect_debt(call: Call) -> Done:
    call.once(
        call.target.company_id, lambda key: debt_services.collect(call.target, key, actor=call.actor, **call.data).id
    )
    return Done("The debit is on its way.")


@action(
    "Write off",
    "Takes what is owed as the operator's loss, out of the reserve. It cannot be collected afterwards.",
    role=Role.ADMINISTRATOR,
    form=DebtActionForm,
    applies=debts.may_be_settled,
    tone="danger",
)
def write_off_debt(call: Call) -> Done:
    call.once(
        call.target.company_id, lambda key: debt_services.write_off(call.target, key, actor=call.actor, **call.data).id
    )
    return Done("The debt is written off.")


@action(
    "Reimburse again",
    "Sends back anew what was collected and is not owed, to the account that it came from.",
    form=PaymentActionForm,
    applies=collecting.has_failed_reimbursement,
    tone="primary",
)
def reimburse_again(call: Call) -> Done:
    debt_services.reimburse_again(call.target, actor=call.actor)
    return Done("The reimbursement is on its way.")


SETTLING = (collect_debt, write_off_debt)
ACTIONS = (*SETTLING, reimburse_again)
