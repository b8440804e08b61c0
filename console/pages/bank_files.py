"""The NACHA files that go to a bank."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.http import HttpRequest

from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Block, Facts, Link, Notice, Table
from company_forms.exports import download
from console.kit import paging
from console.kit.actions import Call, Done, action
from console.kit.links import row_link
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.pages.payment_tables import name_payments
from core import clock
from core.banking_days import FED_TIME_ZONE
from rails.files import acknowledgements, transmission
from rails.models import AchFile, FileEntry, ReceivedFile
from rails.return_codes import REJECTED
from rails.transfers import TransferKey

_UNCONFIRMED = (AchFile.State.DOWNLOADED, AchFile.State.UNCERTAIN)
MOST_SHOWN = 200


class FileActionForm(ActionForm):
    def review(self) -> Sequence[Block]:
        return [Facts("", _facts_of(self.target))]


class RejectEntriesForm(FileActionForm):
    trace_numbers = forms.CharField(
        widget=forms.Textarea(attrs={"rows": 3}), max_length=20_000, help_text="15 digits each, one to a line."
    )

    def clean_trace_numbers(self) -> set[str]:
        if not (traces := set(re.findall(r"[^\s,;]+", self.cleaned_data["trace_numbers"]))):
            raise forms.ValidationError("Give at least one trace number.")
        return traces

    def review(self) -> Sequence[Block]:
        note = f"The first {MOST_SHOWN}. The file's page has all." if self.target.entry_count > MOST_SHOWN else ""
        return [_entries_table(list(_entries_of(self.target)[:MOST_SHOWN]), note=note)]


class DownloadForm(FileActionForm):
    def prepare(self) -> None:
        self.warnings = list(_reasons_not_to_send(self.target))
        if self.warnings:
            self.fields["despite_warning"] = forms.BooleanField(
                label="I have read the warning, and still want the file"
            )

    def review(self) -> Sequence[Block]:
        return [*(Notice("", warning) for warning in self.warnings), *super().review()]


def _reasons_not_to_send(file: AchFile) -> Iterator[str]:
    if file.state != AchFile.State.READY:
        yield f"This file was handed over before ({file.get_state_display().lower()}), so the bank may have it already."
    if file.name in transmission.names_in_question():
        yield "The bank has said something about this file, and its case is still open. Read that first."
    is_unsent = file.state in (AchFile.State.READY, *_UNCONFIRMED)
    if is_unsent and file.effective_date < clock.now().astimezone(FED_TIME_ZONE).date():
        yield (
            f"Its effective date, {file.effective_date}, has passed. A bank may reject it or settle it at once, "
            "so ask yours before you send it."
        )


def _may_be_at_bank(file: AchFile) -> bool:
    return file.state in acknowledgements.MAY_BE_AT_BANK


def _facts_of(file: AchFile) -> dict[str, object]:
    return {
        "Channel": row_link(file.channel),
        "Entries": f"{file.entry_count:,}",
        "Debits": cells.money(file.debit_cents),
        "Credits": cells.money(file.credit_cents),
        "Effective date": str(file.effective_date),
        "Made": cells.moment(file.created_at),
        "Sent": cells.moment(file.sent_at),
        "Acknowledged": cells.moment(file.acknowledged_at),
    }


def _entries_of(file: AchFile) -> Any:
    return file.entries.defer("details").order_by("pk")


def _entries_table(entries: Sequence[FileEntry], **options: Any) -> Table:
    keys = [TransferKey.parse(entry.key) for entry in entries]
    named = name_payments(key.payment_id for key in keys if key)
    rows = [
        (
            cells.code(entry.trace_number),
            *((named[key.payment_id], cells.words(key.kind)) if key else ("", "")),
            cells.money(entry.amount_cents),
            _outcome_of(entry),
        )
        for entry, key in zip(entries, keys, strict=True)
    ]
    return Table("Entries", ["Trace number", "Payment to", "For", "Amount>", "Outcome"], rows, **options)


def _outcome_of(entry: FileEntry) -> str:
    if entry.return_code == REJECTED:
        return cells.badge("REJECTED")
    if entry.return_code:
        return cells.noted(cells.badge("RETURNED"), entry.return_code)
    return cells.badge("CANCELLED") if entry.is_cancelled else ""


@action(
    "Download",
    "It holds whole account numbers. Once you have it, SFTP leaves it alone. A bank that gets it twice pays twice.",
    form=DownloadForm,
    applies=lambda file: file.state not in (AchFile.State.STAGED, AchFile.State.CANCELLED, AchFile.State.REJECTED),
)
def download_file(call: Call) -> Done:
    content = transmission.download(call.target, actor=call.actor, reason=call.reason)
    return Done("Downloaded.", result=download(call.target.name, content, "text/plain"))


@action(
    "The bank has it",
    "Starts the wait for its returns.",
    applies=lambda file: file.state in _UNCONFIRMED,
    tone="primary",
)
def confirm_file_sent(call: Call) -> Done:
    transmission.confirm_sent(call.target, actor=call.actor, reason=call.reason)
    return Done("The file is recorded as sent.")


@action(
    "The bank never got it",
    "The file will be sent again. Say who at the bank confirmed this: if they are wrong, it is paid twice.",
    applies=lambda file: file.state in _UNCONFIRMED,
    tone="danger",
)
def confirm_file_not_received(call: Call) -> Done:
    transmission.confirm_not_received(call.target, actor=call.actor, reason=call.reason)
    return Done("The file is ready to be sent again.")


@action(
    "The bank accepted it",
    "Records the bank's acknowledgement. The file settles once the time for returns has passed.",
    form=FileActionForm,
    applies=lambda file: _may_be_at_bank(file) and not file.acknowledged_at,
)
def acknowledge_file(call: Call) -> Done:
    acknowledgements.acknowledge(call.target, actor=call.actor, reason=call.reason)
    return Done("The acknowledgement is recorded.")


_AFTER_REJECTION = (
    "even if counted as settled. A debit fails its payment, or is owed if the vendor was paid. A delivery fails and "
    "is refunded. A refund opens a case. This cannot be undone: if the bank did send it on, money is paid twice."
)


@action(
    "The bank rejected it",
    f"No entry of this file went through, {_AFTER_REJECTION}",
    form=FileActionForm,
    applies=_may_be_at_bank,
    tone="danger",
)
def reject_file(call: Call) -> Done:
    acknowledgements.reject_file(call.target, actor=call.actor, reason=call.reason)
    return Done("The file is recorded as rejected.")


@action(
    "The bank rejected entries",
    f"The entries that you name did not go through, {_AFTER_REJECTION}",
    form=RejectEntriesForm,
    applies=_may_be_at_bank,
    tone="danger",
)
def reject_entries(call: Call) -> Done:
    acknowledgements.reject_entries(call.target, call.data["trace_numbers"], actor=call.actor, reason=call.reason)
    return Done("The rejection is recorded.")


class FileSection(ModelSection):
    search_fields = ["name"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer("content")

    def subject_of(self, item: AchFile | ReceivedFile) -> str:
        return item.name


class OutgoingFiles(FileSection):
    title = "Outgoing files"
    icon = "upload_file"
    list_display = [
        "name",
        "channel",
        column("State", lambda file: cells.badge(file.state)),
        column("Debits", lambda file: cells.money(file.debit_cents)),
        column("Credits", lambda file: cells.money(file.credit_cents)),
        column("Made", lambda file: cells.moment(file.created_at)),
    ]
    list_filter = ["state"]
    item_actions = (
        confirm_file_sent,
        acknowledge_file,
        download_file,
        confirm_file_not_received,
        reject_entries,
        reject_file,
    )

    def row_buttons(self, request: HttpRequest, item: AchFile) -> list[Link]:
        return self.buttons(request, item, [download_file if item.state == AchFile.State.READY else confirm_file_sent])

    def page(self, request: HttpRequest, item: AchFile) -> Page:
        entries, links = paging.paginate(request, _entries_of(item))
        blocks = [Facts("", _facts_of(item)), _entries_table(entries, links=links)]
        return Page(item.name, blocks, cells.badge(item.state), item.get_state_display())
