"""The settings that can be changed without a restart."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from company_forms.blocks import Facts
from console.kit.actions import Call, Done, Role, action
from console.kit.forms import EditForm
from console.kit.model_sections import ModelSection
from console.kit.pages import Page, render_page
from console.kit.sections import audit_trail
from console.pages import sweeps
from core import runtime
from core.models import RuntimeSettings
from lifecycle import kill_switch, sweep


class SettingsForm(EditForm):
    # The shorter TTL whose consequences the user has been told.
    warned_of = forms.FloatField(widget=forms.HiddenInput, required=False)

    class Meta:
        model = RuntimeSettings
        fields = ["instruction_ttl_minutes", "sweep_shard_count", "sweep_max_candidates"]

    def __init__(self, target: None, *args: Any, **kwargs: Any) -> None:
        super().__init__(runtime.stored(), *args, **kwargs)

    def clean(self) -> None:
        super().clean()
        minutes = self.cleaned_data.get("instruction_ttl_minutes")
        is_shorter = minutes and 0 < minutes < self.initial["instruction_ttl_minutes"]
        if is_shorter and minutes != self.cleaned_data.get("warned_of"):
            stale = sweep.count_stale(timedelta(minutes=minutes or 0))
            if stale.number or not stale.is_whole:
                self.data = {**self.data.dict(), "warned_of": minutes}  # type: ignore[attr-defined]
                when = "at the next sweep" if kill_switch.sweep_is_enabled() else "once the sweep is started"
                raise forms.ValidationError(
                    f"With this TTL, {sweeps.count_in_words(stale)} will expire {when}. Confirm again to save it."
                )

    @classmethod
    def edits(cls, target: None) -> bool:
        return True

    @classmethod
    def lock(cls, target: None) -> None:
        runtime.lock()


@action(
    "Edit",
    "A change is in force within 2 seconds. If a shorter TTL would expire payments, you are first told how many.",
    audited_as="settings.changed",
    form=SettingsForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def change_settings(call: Call) -> Done:
    call.form.save()
    return Done("The settings are changed.", subject="settings", details=call.form.changes())


class Settings(ModelSection):
    title = "Runtime settings"
    icon = "tune"
    list_actions = (sweeps.start_sweep, change_settings, sweeps.stop_sweep)

    def find(self, request: HttpRequest, item_id: str) -> None:
        return None

    def list_view(self, request: HttpRequest) -> HttpResponse:
        stored = runtime.stored()
        facts = {
            **sweeps.standing().values,
            "Index shards": stored.sweep_shard_count,
            "Work limit": f"{stored.sweep_max_candidates:,} entries a run",
        }
        blocks = [
            Facts("Stale sweep", facts),
            *audit_trail(request, "settings", kill_switch.NAME),
        ]
        return render_page(request, Page(self.title, blocks, buttons=self.buttons(request)))
