"""Fields that several forms share."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from company_forms import cells
from core.money import to_dollars

_MAX_UPLOAD_BYTES = 10 * 2**20


class DayField(forms.DateField):
    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")

    def validate(self, value: date | None) -> None:
        super().validate(value)
        if value and not 2000 <= value.year <= 2200:
            raise forms.ValidationError("Give a date from the year 2000 to 2200.")


class SecretField(forms.CharField):
    """Never sent back to the browser."""

    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})


class UploadField(forms.FileField):
    def validate(self, value: UploadedFile | None) -> None:
        super().validate(value)
        if value and (value.size or 0) > _MAX_UPLOAD_BYTES:
            raise forms.ValidationError(f"The file is larger than {_MAX_UPLOAD_BYTES // 2**20} MB.")


class DollarsField(forms.DecimalField):
    """Is typed in dollars and holds cents."""

    def __init__(self, *, min_value: Any = 0, required: bool = False, **options: Any) -> None:
        shown = {name: options[name] for name in ("label", "help_text") if name in options}
        super().__init__(min_value=min_value, max_value=10**13, decimal_places=2, required=required, **shown)

    def prepare_value(self, value: Any) -> Any:
        return to_dollars(value) if isinstance(value, int) else value

    def clean(self, value: Any) -> Any:
        dollars = super().clean(value)
        return None if dollars is None else int(dollars * 100)


class SuggestingInput(forms.TextInput):
    template_name = "company_forms/suggesting_input.html"

    def __init__(
        self, list_id: str, suggest: Callable[[], Iterable[str] | None], placeholder: str = "Name or id"
    ) -> None:
        super().__init__({"list": list_id, "placeholder": placeholder, "autocomplete": "off"})
        self._suggest = suggest

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {"suggestions": self._suggest()}


def choices(names: Any, blank: str | None = None) -> list[tuple[str, str]]:
    return [*([("", blank)] if blank else []), *((str(name), cells.words(name)) for name in names)]
