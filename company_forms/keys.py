"""Issuing an API key."""

from datetime import UTC, date, datetime, time

from django import forms

from companies import keys
from companies.models import ApiKey, Role
from company_forms import cells
from company_forms.base import ActionForm
from company_forms.fields import DayField, choices
from core import clock


class ApiKeyForm(ActionForm):
    name = forms.CharField(max_length=200)
    roles = forms.MultipleChoiceField(choices=choices(Role), widget=forms.CheckboxSelectMultiple, initial=["read"])
    email = forms.EmailField(required=False, max_length=254, help_text="Where approval requests go, if it can approve.")
    expires = DayField(required=False, help_text="It stops working when this day begins in UTC.")

    def clean_expires(self) -> date | None:
        day: date | None = self.cleaned_data["expires"]
        if day and day <= clock.now().date():
            raise forms.ValidationError("Give a day after today, or the key would never work.")
        return day

    @property
    def expires_at(self) -> datetime | None:
        day = self.cleaned_data["expires"]
        return datetime.combine(day, time(), UTC) if day else None


def key_badge(key: ApiKey) -> str:
    if keys.is_valid(key):
        return cells.badge("ACTIVE")
    return cells.badge("REVOKED" if key.revoked_at else "EXPIRED")
