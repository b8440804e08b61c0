"""Funding sources, and their verification. Staff can see what became of micro-deposits, and not their amounts."""

from collections.abc import Iterator

from django import forms
from django.http import HttpRequest

from company_forms import cells
from company_forms.blocks import Block, Facts, Table
from company_forms.funding_sources import (
    VERIFICATION_NOTES,
    AuthorizationForm,
    DepositAmountsForm,
    FundingSourceForm,
    is_bank_account,
    source_badge,
)
from console.kit.actions import Call, Done, Role, action
from console.kit.links import row_link, row_url
from console.kit.model_sections import column
from console.kit.pages import Page
from console.pages.bank_accounts import AccountHolders, account_facts, block_held_account
from payments.domain.verification import Verification
from payments.models import FundingSource
from payments.services import funding_sources, verification


class EvidenceForm(AuthorizationForm):
    reference = forms.CharField(max_length=200, help_text="Where the evidence and the authorization are kept.")

    field_order = ["reference"]


@action(
    "Add a funding source",
    "A card can be charged at once. A bank account must be verified before it can be debited.",
    form=FundingSourceForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def add_funding_source(call: Call) -> Done:
    source = call.form.source.add_for(call.caller(call.target.id))
    return Done("The funding source is added.", row_url(FundingSource, source.id))


@action(
    "Disable",
    "Refuses new payments from this source for good, and declines those that are not yet being funded.",
    applies=lambda source: source.disabled_at is None,
    tone="danger",
    atomic=True,
)
def disable_funding_source(call: Call) -> Done:
    funding_sources.disable(call.target, actor=call.actor)
    return Done("The funding source is disabled.")


def _can_be_verified(source: FundingSource) -> bool:
    return is_bank_account(source) and not source.disabled_at and source.verification != Verification.VERIFIED


@action(
    "Enter the deposits",
    "Verifies the account if these are the amounts that its holder saw. A wrong pair uses up one of three tries.",
    form=DepositAmountsForm,
    applies=lambda source: _can_be_verified(source) and source.verification == Verification.PENDING,
)
def enter_deposit_amounts(call: Call) -> Done:
    amounts = [call.data["first"], call.data["second"]]
    verification.by_amounts(call.target, amounts, call.form.authorization, actor=call.actor)
    return Done("The account is verified.")


@action(
    "Verify by other evidence",
    "Lets the company debit this account, on your word that it is theirs and that its holder has authorized debits.",
    form=EvidenceForm,
    role=Role.ADMINISTRATOR,
    applies=_can_be_verified,
)
def verify_funding_source(call: Call) -> Done:
    verification.by_operator(call.target, call.data["reference"], call.form.authorization, actor=call.actor)
    return Done("The account is verified.")


def _verification_blocks(source: FundingSource) -> Iterator[Block]:
    if not is_bank_account(source):
        return
    facts = {
        "Status": cells.badge(source.verification),
        "Why": source.verification_note or VERIFICATION_NOTES.get(source.verification),
        "Verified": cells.moment(source.verified_at),
        "Evidence": source.verification_reference,
        "Held by": cells.words(source.holder_type),
        "Authorized by": source.authorized_name,
        "Authorized": cells.moment(source.authorized_at),
        "Authorization": source.authorization_reference,
    }
    yield Facts("Verification", facts)
    if deposits := source.micro_deposits:
        rows = [
            (
                "Debit" if entry.is_debit else "Credit",
                cells.badge(entry.state or ("UNCONFIRMED" if deposits.open_attempts else "NOT_SENT")),
                entry.code,
                deposits.channel if deposits.open_attempts else "",
                entry.trace_number,
            )
            for entry in deposits.entries.all()
        ]
        yield Table("Micro-deposits", ["Entry", "State", "Code", "Channel", "Trace"], rows)


class FundingSources(AccountHolders):
    title = "Funding sources"
    icon = "account_balance_wallet"
    list_display = [
        column("Name", str),
        "company",
        column("Method", lambda source: cells.words(source.method)),
        column("State", source_badge),
    ]
    search_fields = ["=id", "name", "company__name", "=last4"]
    ordering = ["-pk"]
    item_actions = (
        enter_deposit_amounts,
        verify_funding_source,
        block_held_account,
        disable_funding_source,
    )

    def page(self, request: HttpRequest, item: FundingSource) -> Page:
        facts = {"Company": row_link(item.company), "Method": cells.words(item.method), **account_facts(item)}
        badge = source_badge(item)
        blocks = [Facts("", facts | {"Disabled": cells.moment(item.disabled_at)}), *_verification_blocks(item)]
        return Page(str(item), blocks, badge, cells.code(item.id))
