"""Companies, with their limits, flags and keys."""

from typing import Any

from django.http import HttpRequest

from bookkeeping.models import Connection
from companies import keys
from companies.models import ApiKey, Company, Membership
from company_forms import cells
from company_forms.blocks import Facts, Link, Table
from company_forms.fields import DollarsField
from company_forms.keys import ApiKeyForm, key_badge
from console.kit.actions import Call, Done, Role, action
from console.kit.forms import EditForm
from console.kit.links import batches_url, list_url, payments_url, row_link, row_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.kit.sections import button_row
from console.pages import flags
from console.pages.bank_accounts import block_account
from console.pages.flags import set_company_flag
from console.pages.funding_sources import add_funding_source
from console.pages.people import invite_person
from console.pages.quickbooks import connect_quickbooks
from console.pages.recurring import make_template
from console.pages.statements import statements
from console.pages.uploads import import_vendors, upload_bill_run
from console.pages.vendors import add_vendor
from core.money import format_cents
from core.words import counted
from lifecycle.models import RecurringTemplate
from payments.models import FundingSource, Vendor

_LIMITS = {
    "approval_threshold_cents": "Approval threshold",
    "second_approval_threshold_cents": "Second approval threshold",
    "payment_limit_cents": "Payment limit",
    "daily_limit_cents": "Daily limit",
}


class CompanyForm(EditForm):
    class Meta:
        model = Company
        fields = ["name", "email", "time_zone", *_LIMITS, "funding_hold_days", "card_fee_basis_points"]
        field_classes = dict.fromkeys(_LIMITS, DollarsField)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, label in _LIMITS.items():
            self.fields[name].label = f"{label} in dollars"


@action(
    "Add a company",
    "It can do nothing until it has a key.",
    audited_as="company.created",
    form=CompanyForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def add_company(call: Call) -> Done:
    company = call.form.save()
    details = call.form.changes() | {"company_id": company.id}
    return Done("The company is added.", row_url(Company, company.id), company.id, details)


@action(
    "Edit",
    "Limits apply from now on. An empty limit means none.",
    audited_as="company.changed",
    form=CompanyForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def change_company(call: Call) -> Done:
    call.form.save()
    return Done("The company is changed.", details=call.form.changes())


@action(
    "Issue a key",
    "Whoever holds the key can act for this company.",
    form=ApiKeyForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def issue_key(call: Call) -> Done:
    data = call.data
    key, secret = keys.issue(
        call.target,
        actor=call.actor,
        name=data["name"],
        roles=data["roles"],
        email=data["email"],
        expires_at=call.form.expires_at,
    )
    facts = Facts("", {"Company": row_link(call.target), "Name": key.name, "Key": cells.code(secret)})
    page = Page("New key", [facts], lead="Copy the key now. It is not stored, and cannot be shown again.", tone="warn")
    return Done("The key is issued.", result=page)


@action(
    "Revoke",
    "The key stops working within 2 seconds, for good.",
    applies=keys.is_valid,
    role=Role.ADMINISTRATOR,
    tone="danger",
    atomic=True,
)
def revoke_key(call: Call) -> Done:
    keys.revoke(call.target, actor=call.actor)
    return Done(f"The key “{call.target}” is revoked.", row_url(Company, call.target.company_id))


class Keys(ModelSection):
    title = "API keys"
    icon = "key"
    list_display = ["name", "company", column("Roles", lambda key: ", ".join(key.roles)), column("State", key_badge)]
    search_fields = ["=id", "name", "company__name"]
    ordering = ["-pk"]
    item_actions = (revoke_key,)

    def page(self, request: HttpRequest, item: ApiKey) -> Page:
        facts = {
            "Company": row_link(item.company),
            "Roles": ", ".join(item.roles),
            "Email": item.email,
            "Issued": cells.moment(item.created_at),
            "Expires": cells.moment(item.expires_at),
            "Revoked": cells.moment(item.revoked_at),
        }
        return Page(item.name, [Facts("", facts)], key_badge(item), cells.code(item.id))


class Companies(ModelSection):
    title = "Companies"
    icon = "apartment"
    list_display = [
        "name",
        "email",
        column("Approval above", lambda company: cells.money(company.approval_threshold_cents)),
    ]
    search_fields = ["=id", "name", "email"]
    ordering = ["-pk"]
    list_actions = (add_company,)
    item_actions = (
        upload_bill_run,
        make_template,
        change_company,
        set_company_flag,
        invite_person,
        issue_key,
        add_vendor,
        import_vendors,
        add_funding_source,
        connect_quickbooks,
        block_account,
    )
    inline_actions = (set_company_flag,)

    def row_buttons(self, request: HttpRequest, item: Company) -> list[Link]:
        return [button._replace(tone="") for button in self.buttons(request, item, [upload_bill_run])]

    def page(self, request: HttpRequest, item: Company) -> Page:
        related = {
            "Payments": payments_url(company=item.id),
            "Batches": batches_url(company=item.id),
            "Vendors": list_url(Vendor, company=item.id),
            "Funding sources": list_url(FundingSource, company=item.id),
            "People": list_url(Membership, company=item.id),
            "Recurring": list_url(RecurringTemplate, company=item.id),
            "Statement": f"{statements.url()}?company={item.id}",
        }
        if connection := Connection.find(item.id):
            related["QuickBooks"] = row_url(Connection, connection.pk)
        details = {"Email": item.email, "Time zone": item.time_zone, "Added": cells.moment(item.created_at)}
        limits = {
            label: "None" if getattr(item, name) is None else format_cents(getattr(item, name))
            for name, label in _LIMITS.items()
        }
        blocks = [
            Facts("Details", details, half=True, links=[Link(*pair) for pair in related.items()]),
            Facts(
                "Limits",
                limits
                | {
                    "Funding hold": counted(item.funding_hold_days, "banking day"),
                    "Card fee": f"{item.card_fee_basis_points / 100:g}%",
                },
                half=True,
            ),
            flags.of_company(item, self.buttons(request, item, [set_company_flag])),
            self._keys(request, item),
        ]
        return Page(item.name, blocks, subtitle=cells.code(item.id))

    def _keys(self, request: HttpRequest, company: Company) -> Table:
        section = self.admin_site.get_model_admin(ApiKey)
        rows = [
            (
                row_link(key),
                cells.code(key.id),
                ", ".join(key.roles),
                key_badge(key),
                button_row(section.buttons(request, key)),
            )
            for key in company.api_keys.order_by("-pk")[:20]
        ]
        links = [Link("All keys", list_url(ApiKey, company=company.id))]
        return Table("API keys", ["Name", "Id", "Roles", "State", ""], rows, links=links)
