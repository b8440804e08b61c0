"""The forms and fields that only the console has."""

import uuid
from typing import Any

from django import forms
from django.db.models import Q

from companies.models import Company
from company_forms.base import Form
from company_forms.fields import SuggestingInput

_SUGGESTED_COMPANIES = 200


class ConfirmationForm(forms.Form):
    reason = forms.CharField(
        label="Why?",
        max_length=500,
        widget=forms.Textarea(attrs={"rows": 2}),
        help_text="Kept in the audit trail with your name.",
    )
    idempotency_key = forms.UUIDField(initial=uuid.uuid4, widget=forms.HiddenInput)


class EditForm(Form, forms.ModelForm[Any]):
    def __init__(self, target: Any, data: Any = None, files: Any = None, **kwargs: Any) -> None:
        super().__init__(data, files, instance=target, **kwargs)

    @classmethod
    def edits(cls, target: Any) -> bool:
        return target is not None

    def changes(self) -> dict[str, Any]:
        """Return each changed column's old and new value, for the audit trail."""
        columns = [name for name in self._meta.fields or () if name in self.fields]
        pairs = {name: (_plain(self.initial.get(name)), _plain(self.cleaned_data[name])) for name in columns}
        return {name: {"was": was, "now": now} for name, (was, now) in pairs.items() if was != now}


def _company_names() -> list[str]:
    return sorted(set(Company.objects.order_by("-pk").values_list("name", flat=True)[:_SUGGESTED_COMPANIES]))


class CompanyField(forms.CharField):
    widget = SuggestingInput("companies", _company_names)

    def clean(self, value: Any) -> Company | None:
        if not (text := super().clean(value)):
            return None
        found = list(Company.objects.filter(Q(pk=text) | Q(name__iexact=text))[:2])
        if len(found) != 1:
            raise forms.ValidationError(
                "Several companies have this name. Use the id." if found else "No such company."
            )
        return found[0]


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float | dict | None):
        return value
    return sorted(map(str, value)) if hasattr(value, "__iter__") else str(value)
