"""Channels: their settings, their write-only secrets, and pausing, pinning and testing them."""

from collections.abc import Sequence

from django.http import HttpRequest

from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Block, Facts, Link, Notice, Table
from console.kit.actions import Call, Done, Role, action
from console.kit.links import row_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.pages.channel_form import FIELDS, ChannelForm, flattened
from core import audit, memo
from core.problems import Unavailable
from core.words import counted
from rails import breaker, routing
from rails.adapters.registry import adapter_of
from rails.files import transmission
from rails.models import Channel
from rails.transfers import OutcomeUnknown, Rail, Refused


class PauseForm(ActionForm):
    def review(self) -> Sequence[Block]:
        backups = {rail: _backups(self.target, rail) for rail in Rail if rail in self.target.rails}
        rows = [
            (cells.words(rail), ", ".join(names) or cells.badge("NO_BACKUP", "bad")) for rail, names in backups.items()
        ]
        table = Table("While it is paused", ["Rail", "Goes to"], rows, empty="It carries nothing.")
        stranded = ", ".join(cells.words(rail) for rail, names in backups.items() if not names)
        warning = f"No other channel can take over: {stranded}. New payments that need one will fail after an hour."
        return [Notice("", warning, "bad"), table] if stranded else [table]


def _backups(channel: Channel, rail: Rail) -> list[str]:
    """A vendor is paid from the bank that collected the money, so a bank that cannot collect is no backup."""
    needed = (rail, Rail.ACH_DEBIT) if Rail.ACH_DEBIT in channel.rails else (rail,)
    return [other.name for other in routing.carriers(*needed) if other.name != channel.name and not other.paused]


def _setting_in_words(name: str, value: object) -> str:
    return cells.yes_or_no(value) if isinstance(value, bool) else cells.code(FIELDS[name].prepare_value(value))


@action(
    "Add a channel",
    "It starts to carry payments within 2 seconds.",
    audited_as="channel.added",
    form=ChannelForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def add_channel(call: Call) -> Done:
    channel = call.form.save()
    return Done("The channel is added.", row_url(Channel, channel.pk), channel.name, call.form.changes())


@action(
    "Edit",
    "The change is in force within 2 seconds.",
    audited_as="channel.changed",
    form=ChannelForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def change_channel(call: Call) -> Done:
    call.form.save()
    return Done("The channel is changed.", details=call.form.changes())


def _set(call: Call, field: str, value: bool) -> Done:
    setattr(call.target, field, value)
    call.target.save(update_fields=[field])
    changed = audit.changes({field: not value}, {field: value})
    return Done(f"{call.target} is {'' if value else 'no longer '}{field}.", details=changed)


@action(
    "Pause",
    "Nothing more is sent through it. New payments take another channel that can both collect and deliver them, or "
    "fail after an hour. Money that it collected waits for it. Transfers already sent are still followed.",
    audited_as="channel.paused",
    form=PauseForm,
    applies=lambda channel: not channel.paused,
    tone="danger",
    atomic=True,
)
def pause_channel(call: Call) -> Done:
    return _set(call, "paused", True)


@action(
    "Resume",
    "It carries payments again.",
    audited_as="channel.resumed",
    applies=lambda channel: channel.paused,
    tone="primary",
    atomic=True,
)
def resume_channel(call: Call) -> Done:
    return _set(call, "paused", False)


@action(
    "Pin",
    "It is tried first, whatever its priority and health. Money that another bank collected stays with that bank.",
    audited_as="channel.pinned",
    applies=lambda channel: not channel.pinned,
    atomic=True,
)
def pin_channel(call: Call) -> Done:
    return _set(call, "pinned", True)


@action(
    "Unpin",
    "Priority and health decide again.",
    audited_as="channel.unpinned",
    applies=lambda channel: channel.pinned,
    atomic=True,
)
def unpin_channel(call: Call) -> Done:
    return _set(call, "pinned", False)


@action(
    "Refresh",
    "Reads its settings afresh and tries the provider. If that answers, an open breaker closes.",
    audited_as="channel.refreshed",
)
def refresh_channel(call: Call) -> Done:
    memo.forget()
    breaker.forget()
    try:
        adapter_of(call.target).ping()
    except (Refused, OutcomeUnknown) as error:
        raise Unavailable("UNAVAILABLE", f"{call.target} does not answer. {error}") from None
    breaker.note_success(call.target.name)
    return Done(f"{call.target} answers.")


@action(
    "Cut files now",
    "Makes files of all waiting entries, without waiting for a cut-off.",
    applies=lambda channel: channel.adapter == Channel.Adapter.NACHA and not channel.paused,
)
def cut_files(call: Call) -> Done:
    return Done(f"{counted(len(transmission.cut_now(call.target, actor=call.actor)), 'file')} made.")


def state_of(channel: Channel) -> str:
    if channel.paused:
        return "PAUSED"
    if breaker.health(channel.name).is_open:
        return "BREAKER_OPEN"
    return "PINNED" if channel.pinned else "HEALTHY"


def _rails(channel: Channel) -> str:
    return ", ".join(map(cells.words, channel.rails))


class Channels(ModelSection):
    title = "Channels"
    icon = "alt_route"
    list_display = [
        "name",
        "adapter",
        column("Carries", _rails),
        "priority",
        column("State", lambda channel: cells.badge(state_of(channel))),
    ]
    ordering = ["priority"]
    list_actions = (add_channel,)
    item_actions = (
        resume_channel,
        change_channel,
        refresh_channel,
        cut_files,
        pin_channel,
        unpin_channel,
        pause_channel,
    )

    def subject_of(self, item: Channel) -> str:
        return item.name

    def row_buttons(self, request: HttpRequest, item: Channel) -> list[Link]:
        return self.buttons(request, item, [resume_channel, pause_channel])

    def page(self, request: HttpRequest, item: Channel) -> Page:
        facts = {
            "Carries": _rails(item),
            "Priority": f"{item.priority}{', pinned' if item.pinned else ''}",
            "Calls at once": item.concurrency,
            "Timeout": f"{item.timeout_seconds:g} s",
            "Recent failures": f"{breaker.health(item.name).recent_failures} of the last {breaker.WINDOW} calls",
        }
        stored = flattened(item.settings)
        secrets = item.secret_values()
        settings = {
            str(field.label): "Stored encrypted" if name in secrets else _setting_in_words(name, stored[name])
            for name, field in FIELDS.items()
            if name in stored or name in secrets
        }
        blocks = [Facts("Routing", facts, half=True), Facts("Settings", settings, half=True)]
        return Page(item.name, blocks, cells.badge(state_of(item)), item.get_adapter_display())
