"""Adding and editing a vendor. An account number is typed in and never shown again."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.db import transaction

from companies.access import Caller
from company_forms import cells
from company_forms.base import ActionForm, checked_as
from company_forms.editing import fingerprint_in_words
from company_forms.fields import SecretField, choices
from core import audit
from payments.api.vendors import NewVendor
from payments.models import AccountHolder, Vendor
from payments.services import vendor_announcements, vendor_history, vendors

_ADDRESS = ("line1", "line2", "city", "state", "postalCode")


class BankAccountForm(ActionForm):
    routing_number = forms.CharField(required=False)
    account_number = SecretField(required=False)
    account_type = forms.ChoiceField(choices=choices(["CHECKING", "SAVINGS"]), required=False)

    def account_input(self) -> dict[str, Any] | None:
        """Return the account as the API takes it, or None if none was typed."""
        data = self.cleaned_data
        if not data.get("routing_number") and not data.get("account_number"):
            return None
        return {name: data.get(name) or None for name in BankAccountForm.base_fields}


class VendorForm(BankAccountForm):
    name = forms.CharField()
    external_id = forms.CharField(required=False, empty_value=None)
    email = forms.CharField(required=False, empty_value=None)
    line1 = forms.CharField(label="Street", required=False, help_text="Checks need an address.")
    line2 = forms.CharField(label="Suite or floor", required=False)
    city = forms.CharField(required=False)
    state = forms.CharField(required=False)
    postalCode = forms.CharField(label="ZIP code", required=False)

    field_order = ["name", "external_id", "email", *_ADDRESS]

    @classmethod
    def edits(cls, target: Any) -> bool:
        return isinstance(target, Vendor)

    def watched(self) -> dict[str, str]:
        vendor = self.target
        if not vendor.fingerprint:
            return {}
        account = f"Ending {vendor.last4} at {vendor.routing_number}"
        return {"Bank account": f"{account}, {fingerprint_in_words(vendor.fingerprint)}"}

    def prepare(self) -> None:
        if isinstance(vendor := self.target, Vendor):
            self.initial.update(vendor.address or {}, name=vendor.name, external_id=vendor.external_id)
            self.initial.update(email=vendor.email, account_type=vendor.account_type)
            self.fields["routing_number"].help_text = "Leave both numbers empty to keep the account as it is."

    def clean(self) -> None:
        if not self.errors:
            data = self.cleaned_data
            if self.initial.get("account_type") and "account_type" in self.changed_data and not self.account_input():
                raise forms.ValidationError("To change the account's type, give both of its numbers again.")
            values = {name: data[name] for name in ("name", "external_id", "email")}
            values["address"] = {name: data[name] for name in _ADDRESS if data[name]} or None
            self.details = checked_as(NewVendor, values | {"bank_account": self.account_input()}).details()

    def save_edit(self, caller: Caller) -> str:
        """Return what was done, in words. Call it in the transaction that locked the vendor."""
        vendor = vendors.save_unannounced(caller, self.target.id, **self.details)
        if not vendor_history.changes(vendor_history.Edit(self.target, vendor)):
            return "The vendor already had these details, so nothing was changed."
        # The edit is saved either way, and the periodic pass announces it if this cannot.
        transaction.on_commit(lambda: vendor_announcements.announce_edit(vendor), robust=True)
        return "The vendor is changed."


def unapproved_edits(vendor: Vendor) -> Iterator[str]:
    if vendor.account_awaits_approval:
        editor = audit.name_of(vendor.account_changed_by)
        yield f"{editor} changed its account, so its payments are held until one is approved."
    if vendor.payee_awaits_approval:
        editors = " and ".join(map(audit.name_of, vendor.payee_changed_by))
        yield f"{editors} changed its name or address, so its checks are held until one is approved."


def account_in_words(holder: AccountHolder) -> str:
    """Empty if the vendor or funding source has no bank account."""
    return f"{cells.words(holder.account_type)}, ending {holder.last4}" if holder.last4 else ""
