"""A channel's form, with a field for each setting and secret of its adapter."""

import copy
from typing import Any

from django import forms

from company_forms import cells
from company_forms.editing import fingerprint_in_words
from company_forms.fields import SecretField, choices
from console.kit.forms import EditForm
from core import audit
from core.problems import Fault, Problem
from rails import config
from rails.models import Channel
from rails.transfers import Rail

_SFTP = "sftp_"


class _PastedKey(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class _TimesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [time.zfill(5) for time in super().clean(value).replace(",", " ").split()]


def _text(label: str, help_text: str = "") -> forms.Field:
    return forms.CharField(label=label, help_text=help_text)


# By their names in `rails.config`, which says what each adapter needs.
FIELDS: dict[str, forms.Field] = {
    "base_url": _text("API address", "Leave it empty for the provider's live API."),
    "account_id": _text("Account id"),
    "account_number_id": _text("Account number id", "RTP and checks are drawn on it."),
    "api_key": SecretField(label="API key"),
    "webhook_secret": SecretField(label="Webhook secret"),
    "bank_routing_number": _text("Bank's routing number"),
    "bank_name": _text("Bank's name"),
    "company_id": _text("Company id", "As the bank knows you."),
    "company_name": _text("Company name", "As the bank knows you."),
    "origin": _text("Immediate origin", "Only if the bank wants something other than the company id."),
    "cut_offs": _TimesField(label="Cut-offs", help_text="Eastern time, on banking days, such as 11:00, 16:30."),
    "acknowledges_within_hours": forms.FloatField(
        label="Acknowledges within hours", help_text="Only if it acknowledges every file. Nothing then settles without."
    ),
    "line_ending": forms.ChoiceField(label="Line ending", choices={"LF": "LF", "CRLF": "CRLF"}),
    "upper_case": forms.BooleanField(label="All text in capitals"),
    "payer_as_company_name": forms.BooleanField(label="Show vendors the paying company's name"),
    "balanced": forms.BooleanField(label="Balanced files"),
    "offset_account_number": SecretField(label="Offset account number", help_text="Only for balanced files."),
    "sftp_host": _text("SFTP host", "Leave all of SFTP empty to carry files by hand."),
    "sftp_port": forms.IntegerField(label="SFTP port", help_text="22 if left empty."),
    "sftp_username": _text("SFTP username"),
    "sftp_host_key": _text("SFTP host key", "Get it from the bank. It starts like ssh-ed25519 AAAA."),
    "sftp_upload_directory": _text("SFTP directory for uploads"),
    "sftp_returns_directory": _text("SFTP directory of returns"),
    "sftp_staging_directory": _text("SFTP staging directory", "Uploads wait here. The bank must not collect from it."),
    "password": SecretField(label="SFTP password"),
    "private_key": SecretField(label="SFTP private key", widget=_PastedKey(attrs={"rows": 3})),
}


def fields_of(adapter: str) -> set[str]:
    kind = config.SETTINGS_TYPES[adapter]
    names = {*kind.model_fields, *kind.secrets_type.model_fields}
    return names - {"sftp"} | {_SFTP + name for name in config.Sftp.model_fields if "sftp" in names}


def flattened(settings: dict[str, Any]) -> dict[str, Any]:
    """Return stored settings by the names of their fields."""
    own = {name: value for name, value in settings.items() if name != "sftp"}
    return own | {_SFTP + name: value for name, value in (settings.get("sftp") or {}).items()}


def _destination(settings: dict[str, Any]) -> object:
    return [flattened(settings).get(name) for name in ("base_url", "sftp_host", "sftp_host_key")]


class ChannelForm(EditForm):
    rails = forms.MultipleChoiceField(
        label="Carries", choices=choices(Rail), widget=forms.CheckboxSelectMultiple, required=False
    )

    class Meta:
        model = Channel
        fields = ["name", "adapter", "rails", "priority", "concurrency", "timeout_seconds"]
        labels = {"concurrency": "Calls at once", "timeout_seconds": "Timeout in seconds"}

    def __init__(self, target: Channel | None, *args: Any, **kwargs: Any) -> None:
        super().__init__(target, *args, **kwargs)
        self._stored = flattened(self.instance.settings)
        self.initial.update({"line_ending": "LF", "payer_as_company_name": True} | self._stored)
        adapters = [target.adapter] if target else list(config.SETTINGS_TYPES)
        for name, field in FIELDS.items():
            if needed_by := [adapter for adapter in adapters if name in fields_of(adapter)]:
                self.fields[name] = copy.deepcopy(field)
                self.fields[name].required = False
                self.fields[name].widget.attrs["data-only-for"] = " ".join(needed_by)
        if target:
            del self.fields["name"], self.fields["adapter"]
            rails: Any = self.fields["rails"]
            rails.choices = choices(rail for rail in Rail if rail in config.SETTINGS_TYPES[target.adapter].can_serve)
            for name in target.secret_values():
                self.fields[name].help_text = "One is stored. Leave this empty to keep it."
        else:
            adapter: Any = self.fields["adapter"]
            adapter.choices = Channel.Adapter.choices

    def watched(self) -> dict[str, str]:
        channel = self.instance
        secrets = {
            str(self[name].label): f"Stored, {fingerprint_in_words(secret)}"
            for name, secret in channel.secret_values().items()
        }
        return {"Paused": cells.yes_or_no(channel.paused), "Pinned": cells.yes_or_no(channel.pinned), **secrets}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Channel.objects.filter(name__iexact=name).exists():
            raise forms.ValidationError("A channel has this name already.")
        return name

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        channel = self.instance
        channel.adapter = self.cleaned_data.get("adapter", channel.adapter)
        given = {name: self.cleaned_data[name] for name in FIELDS if name in fields_of(channel.adapter)}
        given = {name: value for name, value in given.items() if value not in forms.Field.empty_values}
        self.typed = {name: given.pop(name) for name in list(given) if isinstance(FIELDS[name], SecretField)}
        settings = self._settings_from(given)
        kept = channel.secret_values()
        # Otherwise pointing the channel at one's own server would read its secrets out.
        if kept and _destination(settings) != _destination(channel.settings):
            if not self.typed.keys() - {"offset_account_number"}:
                raise forms.ValidationError("Stored secrets are not sent to a new address. Type them again.")
            kept = {}
        channel.set_secrets(kept | self.typed)
        channel.settings = settings
        channel.rails = self.cleaned_data["rails"]
        if faults := channel.faults():
            raise Problem.of(faults)

    def _post_clean(self) -> None:
        # The model would find fault with settings that were never put together.
        if not self.errors:
            super()._post_clean()  # type: ignore[misc]

    def _settings_from(self, given: dict[str, Any]) -> dict[str, Any]:
        """A default that was never chosen is not stored."""
        known = config.SETTINGS_TYPES[self.instance.adapter].model_fields
        sftp = {name.removeprefix(_SFTP): value for name, value in given.items() if name not in known}
        settings = {
            name: value
            for name, value in given.items()
            if name in known and (name in self._stored or value != known[name].default)
        }
        return settings | ({"sftp": sftp} if sftp else {})

    def field_at_fault(self, fault: Fault) -> str | None:
        if fault.pointer == "/sftp":
            return "sftp_returns_directory"
        name = "_".join(part for part in (fault.pointer or "").split("/") if part and not part.isdigit())
        return name if name in self.fields else None

    def changes(self) -> dict[str, Any]:
        now = dict.fromkeys(self._stored) | flattened(self.instance.settings)
        # The audit trail has other uses for some of their names.
        settings = {f"setting.{name}": change for name, change in audit.changes(self._stored, now).items()}
        return super().changes() | settings | {"secrets_set": sorted(self.typed)}
