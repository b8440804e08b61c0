"""Takes in banks' returns, changes and acknowledgements, however they arrive. Reading one again changes nothing."""

import base64
import hashlib
import posixpath
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import paramiko
from django.db import transaction
from more_itertools import chunked

from core import audit, cases, encryption
from core.problems import Problem
from rails import inbound, return_codes
from rails.files import acknowledgements, matching, messages, reader
from rails.files.entries import OFFSET, Answer, Entry
from rails.models import AchFile, Channel, FileEntry, ReceivedFile

FAULTY_FILE = "faulty_return_file"


class Line(NamedTuple):
    entry: Entry
    answer: Answer
    match: inbound.Match | None


class Offered(NamedTuple):
    """A file in a bank's returns directory."""

    name: str
    identity: str
    content: bytes


class Receipt(NamedTuple):
    lines: list[Line]
    warnings: list[str]
    # What a message or a document was taken to mean.
    finding: str = ""

    def summary(self) -> list[tuple[str, str, int, str | None]]:
        """Return the lines as `ReceivedFile` keeps them."""
        return [
            (
                answer.reject_code or answer.code,
                answer.original_trace,
                entry.amount_cents,
                match.key.payment_id if match else None,
            )
            for entry, answer, match in self.lines
        ]


def upload(content: bytes, *, actor: str, name: str = "") -> Receipt:
    """Apply a file for any channel. Raise a Problem, having changed nothing, if it cannot be read."""
    identity = encryption.fingerprint(hashlib.sha256(content).hexdigest())
    name = name[:200] or f"upload-{identity[:8]}"
    if kind := messages.document_kind(content):
        raise Problem("INVALID_FILE", f"This is {kind}. Upload the bank's NACHA file, or its answer in plain text.")
    text = reader.text_of(content)
    if messages.is_message(text) and (files := acknowledgements.files_named(f"{name} {text}", AchFile.objects.all())):
        finding = acknowledgements.apply_message(text, files, name=name, identity=identity, actor=actor)
        receipt = Receipt([], [], finding)
    else:
        receipt = _apply_upload(reader.read(content))
    _keep(content, name, identity, actor, receipt)
    return receipt


def content_of(file: ReceivedFile) -> bytes:
    return base64.b64decode(encryption.decrypt(file.content))


def message_in(file: ReceivedFile) -> str:
    """Return the text of a file that is not NACHA, fit to be shown to staff. A document has none."""
    content = content_of(file)
    if messages.document_kind(content):
        return ""
    text = reader.text_of(content)
    ours = matching.own_entries(set(re.findall(r"\b[0-9]{15}\b", text)[:500]))
    return messages.masked(text, set(ours.values()))


def _apply_upload(contents: reader.Contents) -> Receipt:
    if _is_our_own(contents.entries):
        detail = "This is a file of payments that Billpay made for the bank. Upload the bank's file of returns instead."
        raise Problem("INVALID_FILE", detail)
    return _apply(contents)


def collect_by_sftp(channel: Channel, server: paramiko.SFTPClient) -> None:
    """Apply each file in the bank's returns directory that is new or has changed. The files stay there."""
    for name, identity, content in unread_files(channel, server):
        try:
            receipt = _apply_collected(channel, content, name, identity)
        except reader.Unreadable as problem:
            receipt = Receipt([], [problem.detail])
        _keep(content, name, identity, "system", receipt, channel)


def unread_files(channel: Channel, server: paramiko.SFTPClient) -> Iterator[Offered]:
    directory = channel.parsed_settings().sftp.returns_directory
    offered = {
        encryption.fingerprint(channel.name, item.filename, str(item.st_size), str(item.st_mtime)): item
        for item in sorted(server.listdir_attr(directory), key=lambda item: (item.st_mtime or 0, item.filename))
        if item.st_size and not stat.S_ISDIR(item.st_mode or 0) and not item.filename.startswith(".")
    }
    for group in chunked(list(offered), 500):
        for identity in ReceivedFile.objects.filter(identity__in=group).values_list("identity", flat=True):
            del offered[identity]
    for identity, item in offered.items():
        with server.open(posixpath.join(directory, item.filename)) as remote:
            content = remote.read(reader.MAX_BYTES + 1)
        yield Offered(f"{channel.name}/{item.filename}"[:200], identity, content)


def _apply_collected(channel: Channel, content: bytes, name: str, identity: str) -> Receipt:
    if kind := messages.document_kind(content):
        return Receipt([], [], acknowledgements.hand_over_document(kind, channel, name=name, identity=identity))
    text = reader.text_of(content)
    if not messages.is_message(text):
        return _apply(reader.read(content))
    files = acknowledgements.files_named(f"{name} {text}", channel.files.all())
    finding = acknowledgements.apply_message(text, files, name=name, identity=identity, actor="bank", channel=channel)
    return Receipt([], [], finding)


def _is_our_own(entries: Sequence[Entry]) -> bool:
    if any(entry.answer for entry in entries):
        return False
    return bool(matching.own_entries({entry.trace_number for entry in entries[:100]}))


def _apply(contents: reader.Contents) -> Receipt:
    entries, warnings = contents
    # An offsetting entry is rejected with its batch, and belongs to no payment.
    entries = [entry for entry in entries if not (entry.identification == OFFSET and _is_reject(entry))]
    answered = [(entry, matching.with_whole_trace(entry.answer)) for entry in entries if entry.answer]
    matches = inbound.apply_answers(answered)
    lines = [Line(*pair, match) for pair, match in zip(answered, matches, strict=True)]
    _note_on_own_entries(lines)
    return Receipt(lines, warnings)


def _is_reject(entry: Entry) -> bool:
    return bool(entry.answer and entry.answer.reject_code)


def _note_on_own_entries(lines: Sequence[Line]) -> None:
    """A file channel is its own provider, so its entries must tell the same story when asked."""
    for _, answer, match in lines:
        if match is None:
            continue
        entry = FileEntry.objects.filter(channel__name=match.channel, key=str(match.key))
        if answer.is_change:
            entry.update(correction=encryption.encrypt(msgspec.json.encode(answer.correction()).decode()))
        elif not return_codes.lookup(answer.code).is_dishonor:
            entry.filter(return_code="").update(return_code=answer.code)


@transaction.atomic
def _keep(
    content: bytes, name: str, identity: str, actor: str, receipt: Receipt, channel: Channel | None = None
) -> None:
    """Comes last, so that a crash before it has the file read again."""
    fault = " ".join(receipt.warnings[:5])
    if fault:
        summary = f"{name} may hold returns that were not read. {fault}"
        if channel:
            summary += (
                f" Nothing settles on {channel} until this case is closed. Download the file to see what it is."
                " If it holds returns, first upload a sound copy."
            )
        cases.open_case(kind=FAULTY_FILE, subject=name, summary=summary, occasion=identity)
    elif not messages.document_kind(content):
        cases.close_cases(
            kind=FAULTY_FILE, subject=name, resolution="A sound file of this name was read.", closed_by=actor
        )
    changes = sum(line.answer.is_change for line in receipt.lines)
    details = {
        "name": name,
        "content": encryption.encrypt(base64.b64encode(content).decode()),
        "received_by": actor,
        "return_count": len(receipt.lines) - changes,
        "change_count": changes,
        "unmatched_count": sum(line.match is None for line in receipt.lines),
        "fault": fault,
        "finding": receipt.finding,
        "lines": receipt.summary(),
    }
    if ReceivedFile.objects.get_or_create(identity=identity, defaults=details)[1]:
        audit.record(actor=actor, action="file.received", subject=name)
