"""The files that banks send back: returns, notifications of change and acknowledgements."""

import posixpath
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest

from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Facts, Table
from company_forms.exports import download
from company_forms.fields import UploadField
from console.kit import paging
from console.kit.actions import Call, Done, action
from console.kit.model_sections import column
from console.kit.pages import Page
from console.pages.bank_files import MOST_SHOWN, FileSection
from console.pages.payment_tables import name_payments
from core import audit
from core.words import counted
from rails.files import receiving
from rails.models import ReceivedFile


class ReturnFileForm(ActionForm):
    file = UploadField(label="The bank's file")


def _returns_table(title: str, lines: Sequence[Any], **options: Any) -> Table:
    named = name_payments(payment_id for *_, payment_id in lines if payment_id)
    rows = [
        (code, cells.code(trace), named.get(payment_id, "No match, so a case was opened"), cells.money(cents))
        for code, trace, cents, payment_id in lines
    ]
    return Table(title, ["Code", "Trace number", "Payment to", "Amount>"], rows, **options)


@action(
    "Upload a return file",
    "Applies the bank's returns, notifications of change or acknowledgement. Uploading a file again changes nothing.",
    form=ReturnFileForm,
    tone="primary",
)
def upload_return_file(call: Call) -> Done:
    file = call.data["file"]
    receipt = receiving.upload(file.read(), actor=call.actor, name=file.name)
    if receipt.finding:
        return Done(receipt.finding)
    note = f"The first {MOST_SHOWN}. The file's page has all." if receipt.lines[MOST_SHOWN:] else ""
    table = _returns_table(counted(len(receipt.lines), "line"), receipt.summary()[:MOST_SHOWN], note=note)
    page = Page(file.name, [table], lead=" ".join(receipt.warnings[:5]), tone="warn")
    return Done("The file is applied.", result=page)


@action(
    "Download",
    "It is as the bank sent it, and may hold whole account numbers.",
    audited_as="file.downloaded",
    applies=lambda file: bool(file.fault or file.finding),
)
def download_return_file(call: Call) -> Done:
    name = posixpath.basename(call.target.name)
    return Done("Downloaded.", result=download(name, receiving.content_of(call.target), "application/octet-stream"))


class ReturnFiles(FileSection):
    title = "Return files"
    icon = "assignment_return"
    list_display = [
        "name",
        column("Received", lambda file: cells.moment(file.received_at)),
        column("Returns", lambda file: file.return_count),
        column("Changes", lambda file: file.change_count),
        column("Unmatched", lambda file: file.unmatched_count),
        column("Note", lambda file: cells.wrapped(file.finding or file.fault)),
    ]
    list_actions = (upload_return_file,)
    item_actions = (download_return_file,)

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer("lines")

    def page(self, request: HttpRequest, item: ReceivedFile) -> Page:
        facts: dict[str, object] = {"Received": cells.moment(item.received_at), "By": audit.name_of(item.received_by)}
        if item.finding:
            lines = [(cells.code(line),) for line in receiving.message_in(item).splitlines() if line.strip()]
            note = f"Up to {MOST_SHOWN} lines, with long numbers shortened."
            text = Table("What the bank wrote", [""], lines[:MOST_SHOWN], note=note)
            return Page(item.name, [Facts("", facts), text] if lines else [Facts("", facts)], lead=item.finding)
        facts |= {"Returns": item.return_count, "Changes": item.change_count, "Unmatched": item.unmatched_count}
        returns, links = paging.paginate(request, item.lines)
        empty = "It was read before lines were kept." if item.return_count or item.change_count else "None."
        blocks = [Facts("", facts), _returns_table("Returns and changes", returns, links=links, empty=empty)]
        return Page(item.name, blocks, lead=item.fault, tone="bad")
