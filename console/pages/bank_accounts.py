"""The accounts of vendors and funding sources, and blocking them. An account number is never shown."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from company_forms import cells
from company_forms.base import checked_as
from company_forms.blocks import Facts, Link
from company_forms.vendors import BankAccountForm, account_in_words
from console.kit.actions import Call, Done, Role, action
from console.kit.links import list_url, row_link, row_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from payments.accounts import fingerprint_of
from payments.api.bank_accounts import BankAccountInput
from payments.models import AccountHolder, BlockedAccount
from payments.services import pending_events
from payments.store import blocks


class BlockAccountForm(BankAccountForm):
    def prepare(self) -> None:
        del self.fields["account_type"]
        for field in self.fields.values():
            field.required = True

    def clean(self) -> None:
        if not self.errors:
            self.account = checked_as(BankAccountInput, self.account_input() or {}).value()


def _block(call: Call, company_id: str, fingerprint: str, last4: str) -> Done:
    # The company is told the block's reason, so that of staff stays in the audit trail.
    block = blocks.block(company_id, fingerprint, last4=last4, reason="Staff blocked it.", actor=call.actor)
    _announce_on_commit(company_id)
    return Done("The account is blocked.", row_url(BlockedAccount, block.pk))


def _announce_on_commit(company_id: str) -> None:
    # The periodic pass does it if this cannot.
    transaction.on_commit(lambda: pending_events.publish(company_id), robust=True)


_BLOCKING: dict[str, Any] = {"tone": "danger", "atomic": True}
_BLOCK_EFFECT = (
    "The company's payments to or from this account are refused until the block is lifted. "
    "Those that are waiting are flagged, and fail when their time comes. What was collected for them is refunded."
)


@action("Block an account", _BLOCK_EFFECT, form=BlockAccountForm, **_BLOCKING)
def block_account(call: Call) -> Done:
    return _block(call, call.target.id, fingerprint_of(call.form.account), call.form.account.account_number[-4:])


@action(
    "Block its account",
    _BLOCK_EFFECT,
    applies=lambda party: party.fingerprint and not blocks.is_blocked(party),
    **_BLOCKING,
)
def block_held_account(call: Call) -> Done:
    return _block(call, call.target.company_id, call.target.fingerprint, call.target.last4)


@action(
    "Lift the block",
    "The company can pay to and from this account again. Debiting it without a new authorization breaks Nacha's rules.",
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def lift_block(call: Call) -> Done:
    blocks.lift(call.target, actor=call.actor)
    _announce_on_commit(call.target.company_id)
    return Done("The block is lifted.", list_url(BlockedAccount))


def account_facts(holder: AccountHolder) -> dict[str, object]:
    return {
        "Routing number": holder.routing_number,
        "Account": account_in_words(holder),
        "Added": cells.moment(holder.created_at),
    }


class AccountHolders(ModelSection):
    """Vendors or funding sources, read together with whether their accounts are blocked."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return blocks.with_blocks(super().get_queryset(request))


class BlockedAccounts(ModelSection):
    title = "Blocked accounts"
    icon = "block"
    list_display = [
        column("Account", str),
        "company",
        "reason",
        column("Since", lambda block: cells.moment(block.blocked_at)),
    ]
    search_fields = ["company__name", "=last4"]
    ordering = ["-pk"]
    item_actions = (lift_block,)
    list_note = "To block an account, open its vendor, funding source or company."

    def row_buttons(self, request: HttpRequest, item: BlockedAccount) -> list[Link]:
        return self.buttons(request, item)

    def page(self, request: HttpRequest, item: BlockedAccount) -> Page:
        facts = {"Company": row_link(item.company), "Why": item.reason, "Since": cells.moment(item.blocked_at)}
        return Page(str(item), [Facts("", facts)], cells.badge("BLOCKED"))
