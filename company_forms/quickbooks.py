"""Mapping a company's QuickBooks accounts and vendors, and paying its open bills."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.utils.formats import date_format
from django.utils.html import format_html

from bookkeeping import local_copy, mapping, payables
from bookkeeping.models import AccountType, Connection
from bookkeeping.payables import Payable
from company_forms import cells, pickers
from company_forms.base import CallerForm
from company_forms.blocks import Link
from company_forms.fields import SuggestingInput
from company_forms.paying import NewBatchForm
from core.money import format_cents
from core.problems import Fault
from payments.domain.batch import Accepted
from payments.domain.states import FundingMethod

BILLS_AT_ONCE = 200
_MOST_OFFERED = 500
# Each default account's label, and what it means to choose none.
_DEFAULTS = {
    "bank_account_id": ("Any bank account", "Not chosen"),
    "card_account_id": ("Any card", "Not chosen"),
    "expense_account_id": ("Payments that match no bill", "Not chosen"),
    "card_fee_account_id": ("Card fees", "As payments that match no bill"),
}


class MappingForm(CallerForm):
    """Saves only the choices that its user changed, so a stale form undoes no one's work."""

    def prepare(self) -> None:
        connection = Connection.usable(self.company.id)
        self._accounts = mapping.accounts(connection)
        for name, (label, blank) in _DEFAULTS.items():
            self._add_choice(name, label, mapping.DEFAULT_ACCOUNTS[name], blank, getattr(connection, name))
        mapped = mapping.mapped_sources(connection)
        sources = list(self.company.funding_sources.order_by("-pk")[:_MOST_OFFERED])
        labels = pickers.labels_of(sources)
        for source in sources:
            is_card = source.method == FundingMethod.CREDIT_CARD
            kind = AccountType.CREDIT_CARD if is_card else AccountType.BANK
            blank = "As any card" if is_card else "As any bank account"
            label = labels[source.id] + " (disabled)" * bool(source.disabled_at)
            self._add_choice(source.id, label, kind, blank, mapped.get(source.id, ""))

    def _add_choice(self, name: str, label: str, kind: AccountType, blank: str, current: str) -> None:
        offered = {"": blank} | {account.id: account.name for account in self._accounts if account.type is kind}
        offered.setdefault(current, "An account that is no longer active")
        self.fields[name] = forms.ChoiceField(
            label=label, choices=offered, initial=current, required=False, show_hidden_initial=True
        )

    def save(self) -> None:
        changed = {name: self.cleaned_data[name] or None for name in self.changed_data}
        defaults = {name: changed.pop(name) for name in _DEFAULTS if name in changed}
        mapping.map_accounts(self.caller, sources=changed, defaults=defaults)


class VendorLinkForm(CallerForm):
    theirs = forms.CharField(label="Vendor in QuickBooks", max_length=500)
    prefilled = ("theirs",)

    def prepare(self) -> None:
        self._active = Connection.usable(self.company.id).vendors.filter(is_active=True)
        names = self._active.order_by("-pk").values_list("name", flat=True)[:_MOST_OFFERED]
        self.fields["theirs"].widget = SuggestingInput("their-vendors", lambda: sorted(names), placeholder="Name")
        suggestions = pickers.vendor_names(self.company.id)
        self.fields["ours"] = pickers.VendorField(self.company.id, suggestions, label="Vendor in Billpay")

    def clean_theirs(self) -> str:
        found = self._active.filter(name_key=local_copy.key_of_name(self.cleaned_data["theirs"])).first()
        if found is None:
            raise forms.ValidationError("At the last sync, QuickBooks had no active vendor of this name.")
        return found.quickbooks_id

    def save(self) -> None:
        data = self.cleaned_data
        mapping.link_vendor(self.caller, quickbooks_id=data["theirs"], vendor_id=data["ours"].id)


class _BillBoxes(forms.CheckboxSelectMultiple):
    unpayable: Iterable[str] = ()

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        # A disabled box could not be unticked.
        option["attrs"]["disabled"] = value in self.unpayable and not option["selected"]
        return option


class OpenBillsForm(NewBatchForm):
    """Offers a page of open bills. A link to the form can `find` some, or go on `after` one."""

    bills = forms.MultipleChoiceField(
        label="Bills and credits", widget=_BillBoxes, error_messages={"required": "Tick at least one bill."}
    )
    find = forms.CharField(widget=forms.HiddenInput, required=False)
    after = forms.CharField(widget=forms.HiddenInput, required=False)
    prefilled = ("find", "after")
    search_label = "Vendor or bill number"

    def prepare(self) -> None:
        super().prepare()
        self.fields["pay_date"] = pickers.PayDateField(self.company)
        self.order_fields(["bills", "funding_source_id"])
        self._connection = Connection.usable(self.company.id)
        self._offered = {payable.bill.id: payable for payable in self._read_page()}
        field: Any = self.fields["bills"]
        field.choices = {bill_id: _label_of(payable) for bill_id, payable in self._offered.items()}
        field.widget.unpayable = {bill_id for bill_id, payable in self._offered.items() if payable.why_unpayable}
        synced_at = self._connection.synced_at
        field.help_text = f"As of {synced_at:%Y-%m-%d %H:%M} UTC." if synced_at else "The first sync is not done yet."
        if not self._offered:
            field.help_text = f"No open bill was found. {field.help_text}"

    def _read_page(self) -> list[Payable]:
        """Those already ticked stay on offer, even if the books have moved on."""
        find, after = (_printable(self[name].value()) for name in self.prefilled)
        open_bills = payables.select(self._connection).filter(pk__gt=after).order_by("pk")
        if find:
            open_bills = open_bills.filter(payables.matching(self._connection, find))
        found = list(open_bills[: BILLS_AT_ONCE + 1])
        page = found[:BILLS_AT_ONCE]
        if len(found) > BILLS_AT_ONCE:
            self.links = [Link("More open bills", f"?{urlencode({'find': find, 'after': page[-1].pk})}")]
        ticked = self._connection.bills.filter(pk__in=list(map(_printable, self["bills"].value() or ())))
        offered = payables.with_vendors(self._connection, list(dict.fromkeys([*page, *ticked])))
        return sorted(offered, key=lambda payable: ((payable.vendor_name or "").casefold(), payable.bill.number))

    def field_at_fault(self, fault: Fault) -> str | None:
        # What is wrong with one vendor is not the method's fault.
        return "funding_source_id" if fault.pointer == "/fundingSourceId" else None

    def prepare_batch(self) -> Accepted:
        data = self.cleaned_data
        terms = {name: data[name] for name in ("funding_source_id", "delivery_method", "pay_date")}
        chosen = [self._offered[bill_id] for bill_id in dict.fromkeys(data["bills"])]
        return payables.prepare_batch(self.caller, chosen, **terms)


def _printable(text: str | None) -> str:
    return "".join(filter(str.isprintable, text or "")).strip()[:200]


def _label_of(payable: Payable) -> str:
    bill = payable.bill
    amount = format_cents(payable.balance_cents)
    if bill.currency != "USD":
        amount = f"{amount.replace('$', '')} {bill.currency}"
    notes = [
        "A credit." if bill.is_credit else "",
        f"Due {date_format(bill.due_date)}." if bill.due_date else "",
        f"Of {format_cents(bill.total_cents)}." if bill.balance_cents != bill.total_cents else "",
        payable.why_unpayable,
    ]
    title = f"{payable.vendor_name or 'Unknown vendor'}, {bill.number or 'no number'}, {amount}"
    return format_html("<span>{}</span>", cells.noted(title, " ".join(filter(None, notes))))
