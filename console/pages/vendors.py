"""Vendors."""

from django.http import HttpRequest

from company_forms import cells
from company_forms.blocks import Facts, Link
from company_forms.vendors import VendorForm, unapproved_edits
from console.kit.actions import Call, Done, Role, action
from console.kit.links import payments_url, row_link, row_url
from console.kit.model_sections import column
from console.kit.pages import Page
from console.pages.bank_accounts import AccountHolders, account_facts, block_held_account
from console.pages.payment_tables import payment_table
from payments.models import Vendor
from payments.queries import searching
from payments.services import vendors
from payments.store import blocks


@action("Add a vendor", "The company can pay it at once.", form=VendorForm, role=Role.ADMINISTRATOR)
def add_vendor(call: Call) -> Done:
    vendor = vendors.save(call.caller(call.target.id), None, **call.form.details)
    return Done("The vendor is added.", row_url(Vendor, vendor.id))


@action(
    "Edit",
    "A new bank account holds the payments that go to it, and a new name or address the checks, until someone "
    "else approves them. The company is told, and so is the vendor, at the mail address that it had before.",
    form=VendorForm,
    atomic=True,
)
def change_vendor(call: Call) -> Done:
    return Done(call.form.save_edit(call.caller(call.target.company_id)))


def _account_cell(vendor: Vendor) -> str:
    return cells.several([vendor.last4, cells.badge("BLOCKED")]) if blocks.is_blocked(vendor) else vendor.last4


class Vendors(AccountHolders):
    title = "Vendors"
    icon = "storefront"
    list_display = ["name", "company", "external_id", "email", column("Account ends in", _account_cell)]
    search_fields = ["=id", "name", "=external_id"]
    ordering = ["-pk"]
    item_actions = (change_vendor, block_held_account)
    exported_fields = ("id", "company__name", "name", "external_id", "email", "last4", "has_block")

    def page(self, request: HttpRequest, item: Vendor) -> Page:
        facts = {
            "Company": row_link(item.company),
            "External id": item.external_id,
            "Email": item.email,
            "Address": item.address_in_words,
        }
        page = Page(item.name, [Facts("", facts | account_facts(item))], subtitle=cells.code(item.id), tone="warn")
        if request.user.has_perm("console.view_console_payment"):
            recent = searching.list_payments(searching.Filter(company_id=None, vendor_id=item.id), limit=10).data
            links = [Link("All payments", payments_url(vendor=item.id))]
            page.blocks = [*page.blocks, payment_table("Latest payments", recent, links=links)]
        page.lead = " ".join(unapproved_edits(item))
        page.badge = cells.badge("BLOCKED") if item.fingerprint and blocks.is_blocked(item) else ""
        return page
