"""Flags: their defaults, and each company's own choice."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from companies import flags
from companies.models import Company, CompanyFlag, Flag
from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Block, Facts, Link, Table
from console.kit.actions import Call, Done, Role, action
from console.kit.links import row_link
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.kit.sections import button_row
from console.pages import subjects

_FLAG_MEANINGS = {
    flags.REJECT_CC_RTP: "Refuses an RTP payment or a wire that is funded by card.",
    flags.STALE_SWEEP: "Expires payments that stay pending for longer than the TTL.",
}
_CHOICES = {"on": True, "off": False, "default": None}


class FlagForm(ActionForm):
    flag = forms.ChoiceField(choices=[(name, f"{name}: {_FLAG_MEANINGS[name]}") for name in flags.NAMES])

    @classmethod
    def edits(cls, target: Company | None) -> bool:
        return True

    @classmethod
    def lock(cls, target: Company | None) -> None:
        for name in flags.NAMES:
            flags.lock(name)


class CompanyFlagForm(FlagForm):
    state = forms.ChoiceField(
        choices={"on": "On", "off": "Off", "default": "As the default says"}, widget=forms.RadioSelect
    )
    prefilled = ("flag", "state")

    def watched(self) -> dict[str, str]:
        chosen = CompanyFlag.objects.filter(company=self.target).values_list("flag__name", "enabled")
        own = {name: "On" if enabled else "Off" for name, enabled in chosen}
        return dict.fromkeys(flags.NAMES, "As the default says") | own


class FlagDefaultForm(FlagForm):
    percent = forms.FloatField(
        label="On for this percentage of companies",
        min_value=0,
        max_value=100,
        help_text="100 is everyone and 0 is no one. Raising it only ever adds companies.",
    )

    prefilled = ("flag",)

    def review(self) -> Sequence[Block]:
        return [_defaults()]

    def watched(self) -> dict[str, str]:
        return {name: _default_of(name) for name in flags.NAMES}


@action(
    "Set a flag",
    "The company's own choice wins over the default. It is in force within 2 seconds.",
    form=CompanyFlagForm,
    atomic=True,
)
def set_company_flag(call: Call) -> Done:
    name = call.data["flag"]
    enabled = _CHOICES[call.data["state"]]
    flags.set_for_company(name, call.target.id, enabled=enabled, actor=call.actor)
    state = "on" if flags.is_enabled_now(name, call.target.id) else "off"
    return Done(f"{name} is now {state} for {call.target}.")


@action(
    "Set a flag's default",
    "Applies to every company that has made no choice of its own.",
    form=FlagDefaultForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def set_flag_default(call: Call) -> Done:
    percent = call.data["percent"]
    flags.set_default(call.data["flag"], everyone=False, percent=percent or None, actor=call.actor)
    return Done("The default is set.")


def _default_of(name: str) -> str:
    flag = Flag.get(name)
    if flag.everyone is None and flag.percent:
        return f"On for {flag.percent}% of companies"
    return "On" if flag.pk is None or flag.everyone else "Off"


def _defaults() -> Table:
    rows = []
    for name in flags.NAMES:
        default = _default_of(name)
        shown = cells.badge(default.upper()) if default in ("On", "Off") else default
        rows.append((cells.code(name), _FLAG_MEANINGS[name], shown))
    return Table("Defaults", ["Flag", "When on", "Default"], rows)


def _changes(buttons: Sequence[Link], name: str, *, is_on: bool, is_own_choice: bool) -> list[Link]:
    """`buttons` has the company's button to set a flag, if the user may."""
    other = "off" if is_on else "on"
    states = {f"Turn {other}": other} | ({"Use the default": "default"} if is_own_choice else {})
    return [
        Link(label, f"{button.url}?flag={name}&state={state}") for button in buttons for label, state in states.items()
    ]


def _badge(is_on: bool) -> str:
    return cells.badge("ON" if is_on else "OFF")


def of_company(company: Company, buttons: Sequence[Link]) -> Table:
    chosen = set(CompanyFlag.objects.filter(company=company).values_list("flag__name", flat=True))
    rows = []
    for name in flags.NAMES:
        is_on = flags.is_enabled_now(name, company.id)
        changes = _changes(buttons, name, is_on=is_on, is_own_choice=name in chosen)
        origin = "Its own choice" if name in chosen else "The default"
        rows.append((cells.code(name), _FLAG_MEANINGS[name], _badge(is_on), origin, button_row(changes)))
    return Table("Flags", ["Flag", "When on", "State", "Set by", ""], rows)


class FlagFilter(admin.SimpleListFilter):
    title = "flag"
    parameter_name = "flag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in flags.NAMES]

    def queryset(self, request: HttpRequest, queryset: QuerySet[CompanyFlag]) -> QuerySet[CompanyFlag]:
        return queryset.filter(flag__name=self.value()) if self.value() else queryset


class Flags(ModelSection):
    title = "Flags"
    icon = "flag"
    list_display = [
        column("Company with its own choice", lambda choice: choice.company.name),
        column("Flag", lambda choice: cells.code(choice.flag.name)),
        column("State", lambda choice: _badge(choice.enabled)),
    ]
    list_select_related = ["company", "flag"]
    list_filter = [FlagFilter]
    list_note = "A company's own choice wins over the default. To give it one, open the company."
    when_empty = "Every company follows the defaults."
    search_fields = ["company__name", "=company__id"]
    ordering = ["-pk"]
    list_actions = (set_flag_default,)

    def list_blocks(self, request: HttpRequest) -> Sequence[Block]:
        return [_defaults()]

    def subject_of(self, item: CompanyFlag) -> str:
        return item.flag.name

    def row_buttons(self, request: HttpRequest, item: CompanyFlag) -> list[Link]:
        buttons = subjects.section("companies_company").buttons(request, item.company, [set_company_flag])
        return _changes(buttons, item.flag.name, is_on=item.enabled, is_own_choice=True)

    def page(self, request: HttpRequest, item: CompanyFlag) -> Page:
        name = item.flag.name
        facts = {
            "Company": row_link(item.company),
            "When on": _FLAG_MEANINGS.get(name),
            "Default": _default_of(name),
        }
        return Page(str(item), [Facts("", facts)], _badge(item.enabled), buttons=self.row_buttons(request, item))
