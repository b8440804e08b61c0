"""Choosing one of a company's funding sources or vendors, and a day to pay on."""

from collections import Counter
from datetime import date
from typing import Any

from django import forms
from django.db.models import Q

from companies.models import Company
from company_forms.fields import DayField, SuggestingInput
from payments.domain.states import FundingMethod
from payments.domain.verification import MAY_BE_DEBITED
from payments.models import FundingSource, Vendor
from payments.services.vendors import name_key
from payments.store import blocks

_MOST_OFFERED = 500


def source_choices(company_id: str, **conditions: str) -> list[tuple[str, str]]:
    """Return the sources that can pay, newest first, no two under one label."""
    usable = FundingSource.objects.filter(Q(method=FundingMethod.CREDIT_CARD) | Q(verification__in=MAY_BE_DEBITED))
    sources = usable.filter(company_id=company_id, disabled_at=None, **conditions).order_by("-pk")[:_MOST_OFFERED]
    blocked = blocks.fingerprints(company_id)
    labels = labels_of(list(sources))
    return [(source.id, labels[source.id] + " (blocked)" * (source.fingerprint in blocked)) for source in sources]


def labels_of(sources: list[FundingSource]) -> dict[str, str]:
    alike = Counter(map(str, sources))
    return {
        source.id: f"{source} (id ending {source.id[-4:]})" if alike[str(source)] > 1 else str(source)
        for source in sources
    }


class SourceField(forms.ChoiceField):
    def __init__(self, company_id: str) -> None:
        offered = source_choices(company_id)
        help_text = "" if offered else "There is no card or verified bank account to pay from yet."
        super().__init__(label="Pay from", choices=[("", "Choose a funding source"), *offered], help_text=help_text)

    def label_of(self, source_id: str) -> str:
        offered: Any = self.choices
        return str(dict(offered)[source_id])


class PayDateField(DayField):
    """The API pays a past date at once. On a form it is a slip of the hand."""

    def __init__(self, company: Company, **options: Any) -> None:
        defaults: dict[str, Any] = {"required": False, "help_text": "Leave it empty to pay now."}
        super().__init__(**defaults | options)
        self._today = company.today()
        self.widget.attrs["min"] = self._today.isoformat()

    def validate(self, value: date | None) -> None:
        super().validate(value)
        if value and value < self._today:
            raise forms.ValidationError(f"This day has passed. Choose {self._today} or later.")


def vendor_names(company_id: str) -> list[str]:
    """Return names to suggest. Any other vendor's can be typed in full."""
    newest = Vendor.objects.filter(company_id=company_id).order_by("-pk")
    return sorted(set(newest.values_list("name", flat=True)[:_MOST_OFFERED]))


class VendorField(forms.CharField):
    """Takes a vendor's name, external id or id. Only one field of a page needs the `suggestions`."""

    def __init__(self, company_id: str, suggestions: list[str] | None = None, **options: Any) -> None:
        super().__init__(max_length=200, widget=SuggestingInput("vendors", lambda: suggestions), **options)
        self._company_id = company_id

    def clean(self, value: Any) -> Vendor | None:
        if not (text := super().clean(value)):
            return None
        vendors = Vendor.objects.filter(company_id=self._company_id)
        found = list(vendors.filter(Q(pk=text) | Q(external_id=text) | Q(name_key=name_key(text)))[:5])
        if len(found) > 1:
            ids = " or ".join(vendor.external_id or vendor.id for vendor in found)
            raise forms.ValidationError(f"Several vendors go by this. Give the id of one: {ids}.")
        if not found:
            raise forms.ValidationError("No vendor has this name or id.")
        return found[0]
