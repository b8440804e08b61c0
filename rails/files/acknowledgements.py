"""The bank's word that it accepted a file, or rejected it or some of its entries, from the bank or through staff."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from more_itertools import chunked

from core import audit, cases, clock
from core.problems import Conflict, invalid
from rails import inbound
from rails.files import messages, transmission
from rails.files.messages import Meaning
from rails.models import AchFile, Channel, FileEntry
from rails.return_codes import REJECTED
from rails.transfers import TransferKey

State = AchFile.State
LATE = "file_not_acknowledged"
FILE_REJECTED = "file_rejected"
UNREAD_MESSAGE = "bank_message"
MAY_BE_AT_BANK = (State.STAGED, State.DOWNLOADED, State.UNCERTAIN, State.SENT, State.SETTLED)
# A request announces this many rejections itself, and leaves the rest to the channel's next round.
_ANNOUNCED_AT_ONCE = 200
LONGEST_MESSAGE = 100_000


@transaction.atomic
def acknowledge(file: AchFile, *, actor: str, reason: str) -> None:
    """Record that the bank accepted the file, which also shows that it was sent."""
    _lock_sent_file(file, actor)
    AchFile.objects.filter(pk=file.pk, acknowledged_at=None).update(acknowledged_at=clock.now())
    cases.close_cases(kind=LATE, subject=file.name, resolution="The bank accepted the file.", closed_by=actor)
    audit.record(actor=actor, action="file.acknowledged", subject=file.name, reason=reason)


def reject_file(file: AchFile, *, actor: str, reason: str) -> None:
    """Record that the bank sent on none of the file's entries, even if they have been counted as settled."""
    with transaction.atomic():
        _lock_sent_file(file, actor)
        if file.entries.exclude(return_code__in=["", REJECTED], correction="").exists():
            detail = f"An entry of {file} drew a return or a change, so the bank did send the file on."
            raise Conflict("FILE_WENT_OUT", detail)
        _reject(file.entries.all())
        AchFile.objects.filter(pk=file.pk).update(state=State.REJECTED)
        for kind in (LATE, transmission.IN_QUESTION):
            cases.close_cases(kind=kind, subject=file.name, resolution="The bank rejected the file.", closed_by=actor)
        audit.record(actor=actor, action="file.rejected", subject=file.name, reason=reason)
    announce_rejections(file.channel, limit=_ANNOUNCED_AT_ONCE)


def reject_entries(file: AchFile, trace_numbers: Collection[str], *, actor: str, reason: str) -> None:
    """Record that the bank did not send on these entries. A refusal changes nothing."""
    with transaction.atomic():
        _lock_sent_file(file, actor)
        entries = {entry.trace_number: entry for entry in file.entries.defer("details")}
        for trace in trace_numbers:
            if trace not in entries:
                raise invalid(f"No entry of {file} has the trace number {trace}.")
            if entries[trace].correction or entries[trace].return_code not in ("", REJECTED):
                raise Conflict("FILE_WENT_OUT", f"{trace} drew a return or a change, so the bank did send it on.")
        for group in chunked(trace_numbers, 500):
            _reject(file.entries.filter(pk__in=[entries[trace].pk for trace in group]))
        traces = sorted(trace_numbers)
        audit.record(actor=actor, action="file.entries_rejected", subject=file.name, reason=reason, traces=traces)
    announce_rejections(file.channel, limit=_ANNOUNCED_AT_ONCE)


def announce_rejections(channel: Channel, *, limit: int | None = None) -> None:
    """Tell payments of their rejected entries. An entry stays marked until that is stored, so a crash loses none."""
    waiting = FileEntry.objects.filter(channel=channel, rejection_unannounced=True)
    for group in chunked(waiting.order_by("pk").values_list("key", flat=True)[:limit], 50):
        inbound.announce_rejections([key for key in map(TransferKey.parse, group) if key])
        waiting.filter(key__in=group).update(rejection_unannounced=False)


def flag_late_files(channel: Channel) -> None:
    hours = channel.parsed_settings().acknowledges_within_hours
    if hours is None:
        return
    sent_by = clock.now() - timedelta(hours=hours)
    for file in channel.files.filter(state=State.SENT, acknowledged_at=None, sent_at__lte=sent_by).defer("content"):
        summary = f"The bank has not acknowledged {file}, so it cannot settle. Ask the bank, and record its answer."
        cases.open_case(kind=LATE, subject=file.name, summary=summary)


def files_named(text: str, among: QuerySet[AchFile]) -> list[AchFile]:
    found: list[AchFile] = []
    for name in sorted(messages.file_names(text[:LONGEST_MESSAGE]))[:100]:
        same_day = among.filter(name__iendswith=name[-len("-YYYYMMDD-A.ach") :]).defer("content")
        fitting = [file for file in same_day if name.endswith(file.name.lower())]
        found += sorted(fitting, key=lambda file: len(file.name))[-1:]
    return list(dict.fromkeys(found))


def apply_message(
    text: str, files: list[AchFile], *, name: str, identity: str, actor: str, channel: Channel | None = None
) -> str:
    """Act on a bank's plain text about `files`, or hand it to a person. Return what it was taken to mean."""
    meaning = messages.meaning_of(text) if len(text) <= LONGEST_MESSAGE else Meaning.TROUBLE
    if len(files) == 1 and (finding := _apply_if_consistent(files[0], meaning, name=name, actor=actor)):
        return finding
    if channel and meaning is Meaning.REJECTED and not messages.file_names(f"{name} {text}"):
        # It rejects a file without naming it, which may be any that has no answer yet.
        files = list(channel.files.filter(state=State.SENT, acknowledged_at=None).defer("content"))
    if files and meaning is not Meaning.UNKNOWN:
        _put_in_question(files, name, identity)
    else:
        summary = f"{name} is not a NACHA file, and does not clearly accept or reject one of ours. Read it."
        cases.open_case(kind=UNREAD_MESSAGE, subject=name, summary=summary, occasion=identity)
    return "Its meaning is not certain, so it was left to a person in a case."


def hand_over_document(kind: str, channel: Channel, *, name: str, identity: str) -> str:
    """Leave a document that Billpay cannot read to a person. Return what it was taken for."""
    files = files_named(name, channel.files.all())
    if files and messages.has_trouble_in_name(name):
        _put_in_question(files, name, identity)
    else:
        summary = (
            f"{name} is {kind}, not a NACHA file, so settlement goes on. Download and read it. If it reports returns,"
            " ask the bank for them as a NACHA file. If it rejects a file, record that on the file's page."
        )
        cases.open_case(kind=UNREAD_MESSAGE, subject=name, summary=summary, occasion=identity)
    return f"It is {kind}, so it was left to a person in a case."


def _put_in_question(files: list[AchFile], name: str, identity: str) -> None:
    for file in files:
        summary = (
            f"Billpay cannot be sure what the bank's {name} means for {file}. "
            "Read that under Return files, record what the bank accepted or rejected, then close this case. "
            "Until then the file is neither sent nor settled."
        )
        cases.open_case(kind=transmission.IN_QUESTION, subject=file.name, summary=summary, occasion=identity)


def _apply_if_consistent(file: AchFile, meaning: Meaning, *, name: str, actor: str) -> str | None:
    """The bank's word is not acted on where it contradicts its earlier word, or what we know of the file."""
    reason = f"The bank says so in {name}."
    try:
        if meaning is Meaning.ACCEPTED:
            acknowledge(file, actor=actor, reason=reason)
            return f"The bank accepted {file}."
        if meaning is Meaning.REJECTED and (file.state == State.REJECTED or not file.acknowledged_at):
            if file.state != State.REJECTED:
                reject_file(file, actor=actor, reason=reason)
            summary = (
                f"The bank rejected {file}, so none of its entries went through. Read why in {name} and mend it, "
                "then reschedule the payments that failed."
            )
            cases.open_case(kind=FILE_REJECTED, subject=file.name, summary=summary)
            return f"The bank rejected {file}."
    except Conflict:
        return None
    return None


def _lock_sent_file(file: AchFile, actor: str) -> None:
    file.state = AchFile.objects.select_for_update().values_list("state", flat=True).get(pk=file.pk)
    if file.state not in MAY_BE_AT_BANK:
        raise transmission.wrong_state(file)
    transmission.mark_sent(file, [State.STAGED, State.DOWNLOADED, State.UNCERTAIN], actor)


def _reject(entries: QuerySet[FileEntry]) -> None:
    entries.filter(return_code="", is_cancelled=False).update(return_code=REJECTED, rejection_unannounced=True)
