"""The bank accounts and cards that the company pays from, and their verification."""

from django.http import HttpRequest, HttpResponse

from companies.models import PersonRole
from company_forms import cells
from company_forms.blocks import Block, Facts, Link, Notice, Table
from company_forms.funding_sources import (
    VERIFICATION_NOTES,
    DepositAmountsForm,
    FundingSourceForm,
    is_bank_account,
    source_badge,
)
from payments.domain.verification import Verification
from payments.models import FundingSource
from payments.services import funding_sources, verification
from payments.store import blocks
from portal import paging
from portal.blocks import BlockPage, when
from portal.form_pages import FormPage, Made


class VerificationForm(DepositAmountsForm):
    def prepare(self) -> None:
        """Consent to debits is asked for once."""
        self.fields["holder"].label = "Who authorizes Billpay to debit this account"
        for name in ("holder", "accepted_on"):
            self.fields[name].required = True
            if self.target.authorized_at:
                del self.fields[name]


class _AccountsPage(BlockPage):
    section = "Accounts"

    def back_url(self) -> str:
        return self.url("accounts")


class Accounts(_AccountsPage):
    def get(self, request: HttpRequest) -> HttpResponse:
        page = paging.page_of(request, blocks.with_blocks(self.company.funding_sources.order_by("-pk")))
        rows = [(self.link(source, "account", source.id), _kind(source), source_badge(source)) for source in page]
        table = Table("", ["Account", "Kind", "Status"], rows, empty="There is nothing to pay from yet.")
        buttons = self.buttons_for(PersonRole.SUBMIT, Link("Add an account", self.url("add_account"), "primary"))
        return self.show(
            "Accounts", [table], lead="The bank accounts and cards that you pay from.", buttons=buttons, page=page
        )


class Account(_AccountsPage):
    def get(self, request: HttpRequest, source_id: str) -> HttpResponse:
        source = funding_sources.get(self.company.id, source_id)
        facts = {
            "Kind": _kind(source),
            "Routing number": source.routing_number,
            "Ends in": source.last4,
            "Added": when(source.created_at),
            "Verified": when(source.verified_at),
            "Debits authorized by": source.authorized_name,
            "Disabled": when(source.disabled_at),
        }
        shown: list[Block] = [Facts("Details", facts)]
        buttons = []
        if not source.disabled_at:
            if is_bank_account(source) and (
                note := source.verification_note or VERIFICATION_NOTES.get(source.verification)
            ):
                shown.insert(0, Notice("", note, cells.tone_of(source.verification)))
            if is_bank_account(source) and source.verification == Verification.PENDING:
                buttons.append(Link("Enter the deposits", self.url("verify_account", source.id), "primary"))
            buttons.append(Link("Disable", self.url("disable_account", source.id), "danger"))
        return self.show(
            str(source), shown, badge=source_badge(source), buttons=self.buttons_for(PersonRole.SUBMIT, *buttons)
        )


class Add(_AccountsPage, FormPage):
    form_class = FundingSourceForm
    title = "Add an account"
    lead = "A card can be charged at once. A bank account gets two small deposits, and can pay once you enter them."

    def carry_out(self, form: FundingSourceForm) -> HttpResponse:
        made = self.once_in_sql(lambda: Made(form.source.add_for(self.caller).id))
        return self.done("It is added.", self.url("account", made.id))


class _AccountAction(_AccountsPage, FormPage):
    def find(self, source_id: str) -> FundingSource:
        return funding_sources.get(self.company.id, source_id)

    def blocks_above(self, form: object) -> list[Block]:
        return [Facts("", {"Account": self.target, "Status": source_badge(self.target)})]

    def back_url(self) -> str:
        return self.url("account", self.target.id)


class Verify(_AccountAction):
    form_class = VerificationForm
    title = "Enter the deposits"
    lead = "Find the two small deposits on the account's statement. A wrong pair uses up one of three tries."
    button = "Verify"

    def carry_out(self, form: VerificationForm) -> HttpResponse:
        amounts = [form.cleaned_data["first"], form.cleaned_data["second"]]
        verification.by_amounts(self.target, amounts, form.authorization, actor=self.caller.actor)
        return self.done("The account is verified.")


class Disable(_AccountAction):
    title = button = "Disable for good"
    lead = "Nothing more can be paid from it. Payments from it that have not started will fail."
    is_dangerous = True

    def carry_out(self, form: object) -> HttpResponse:
        funding_sources.disable(self.target, actor=self.caller.actor)
        return self.done("It is disabled.")


def _kind(source: FundingSource) -> str:
    return f"{cells.words(source.account_type)} account" if is_bank_account(source) else "Card"
