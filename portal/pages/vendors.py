"""Vendors: finding, adding, editing and importing them."""

from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse

from bookkeeping import mapping
from bookkeeping.models import Connection
from companies.models import PersonRole
from company_forms import cells
from company_forms.blocks import Block, Facts, Link, Notice, Table
from company_forms.quickbooks import VendorLinkForm
from company_forms.vendor_lists import VendorListForm
from company_forms.vendors import VendorForm, account_in_words, unapproved_edits
from core.words import counted
from payments.models import Vendor
from payments.queries import searching
from payments.services import vendors
from payments.store import blocks
from portal import paging
from portal.blocks import BlockPage, PaymentList
from portal.form_pages import FormPage, Made

_LATEST_PAYMENTS = 10


class SearchForm(forms.Form):
    find = forms.CharField(label="Name or id", required=False, max_length=200)


class _VendorsPage(BlockPage):
    section = "Vendors"

    def back_url(self) -> str:
        return self.url("vendors")


class Vendors(_VendorsPage):
    def get(self, request: HttpRequest) -> HttpResponse:
        search = SearchForm(request.GET)
        found = blocks.with_blocks(Vendor.objects.filter(company=self.company)).order_by("name_key", "pk")
        if search.is_valid() and search.cleaned_data["find"]:
            found = found.filter(vendors.matching(search.cleaned_data["find"]))
        page = paging.page_of(request, found)
        rows = [
            (
                cells.noted(self.link(vendor.name, "vendor", vendor.id), vendor.external_id),
                vendor.email,
                _account(vendor),
                vendor.address_in_words,
            )
            for vendor in page
        ]
        table = Table("", ["Vendor", "Email", "Bank account", "Address"], rows, empty="No vendor was found.")
        buttons = self.buttons_for(PersonRole.SUBMIT, *self._buttons())
        return self.show("Vendors", [table], filters=search, page=page, buttons=buttons)

    def _buttons(self) -> list[Link]:
        buttons = [
            Link("Add a vendor", self.url("add_vendor"), "primary"),
            Link("Import a file", self.url("import_vendors")),
        ]
        if (connection := Connection.find(self.company.id)) and connection.is_usable:
            buttons.append(Link("Add from QuickBooks", self.url("add_quickbooks_vendors")))
            buttons.append(Link("Link to QuickBooks", self.url("link_vendor")))
        return buttons


class VendorPage(_VendorsPage):
    def get(self, request: HttpRequest, vendor_id: str) -> HttpResponse:
        vendor = vendors.get(self.company.id, vendor_id)
        facts = {
            "External id": vendor.external_id,
            "Email": vendor.email,
            "Bank account": _account(vendor) or "None, so it can be paid only by check",
            "Routing number": vendor.routing_number,
            "Address": vendor.address_in_words or "None, so it cannot be paid by check",
        }
        latest = searching.list_payments(
            searching.Filter(company_id=self.company.id, vendor_id=vendor.id), limit=_LATEST_PAYMENTS
        )
        query = urlencode({"vendor": vendor.id})
        shown: list[Block] = [Notice("", text) for text in unapproved_edits(vendor)]
        shown.append(Facts("Details", facts))
        shown.append(
            PaymentList("Latest payments", latest.data, links=[Link("All payments", f"{self.url('payments')}?{query}")])
        )
        pay = Link("Pay", f"{self.url('pay')}?{query}", "primary")
        buttons = self.buttons_for(PersonRole.SUBMIT, pay, Link("Edit", self.url("edit_vendor", vendor.id)))
        return self.show(vendor.name, shown, buttons=buttons)


class Add(_VendorsPage, FormPage):
    form_class = VendorForm
    title = "Add a vendor"
    lead = "Give a bank account to pay it by ACH, RTP or wire, and an address to pay it by check."

    def carry_out(self, form: VendorForm) -> HttpResponse:
        made = self.once_in_sql(lambda: Made(vendors.save(self.caller, None, **form.details).id))
        return self.done("The vendor is added.", self.url("vendor", made.id))


class Edit(_VendorsPage, FormPage):
    form_class = VendorForm
    title = "Edit a vendor"
    lead = (
        "A new bank account holds the payments that go to it, and a new name or address the checks, until someone "
        "else approves them. The vendor is told, at the mail address that it had before."
    )

    def find(self, vendor_id: str) -> Vendor:
        return vendors.get(self.company.id, vendor_id)

    def back_url(self) -> str:
        return self.url("vendor", self.target.id)

    def carry_out(self, form: VendorForm) -> HttpResponse:
        return self.done(form.save_edit(self.caller))


class Import(_VendorsPage, FormPage):
    form_class = VendorListForm
    title = "Import vendors"
    lead = "Adds and updates the file's vendors, all or none. Nothing is stored until you confirm the preview."
    button = "Confirm and import"
    changed_notice = "The vendors changed after the preview, perhaps by this same import. This is what is left to do."

    def carry_out(self, form: VendorListForm) -> HttpResponse:
        return self.done(form.save())


class AddFromQuickBooks(_VendorsPage, FormPage):
    title = "Add vendors from QuickBooks"
    lead = (
        "Adds each active QuickBooks vendor that is not here yet, with its name and mail address. "
        "Each needs a bank account or an address before it can be paid."
    )
    button = "Add them"

    def carry_out(self, form: object) -> HttpResponse:
        return self.done(f"{counted(mapping.import_vendors(self.caller), 'vendor')} added.")


class LinkToQuickBooks(_VendorsPage, FormPage):
    form_class = VendorLinkForm
    title = "Link a vendor to QuickBooks"
    lead = "Says that two vendors with different names are one, so that its bills are paid to it and booked against it."

    def carry_out(self, form: VendorLinkForm) -> HttpResponse:
        form.save()
        return self.done("The vendors are linked.")


def _account(vendor: Vendor) -> str:
    account = account_in_words(vendor)
    return f"{account} (blocked)" if account and blocks.is_blocked(vendor) else account
