"""Gathers a channel's waiting entries into files at its cut-offs."""

import string
from collections.abc import Iterable, Sequence
from datetime import datetime, time

import msgspec
import structlog
from django.db import transaction
from django.db.models import QuerySet

from core import clock, encryption, restores
from core.banking_days import FED_TIME_ZONE
from rails.files import timetable, writer
from rails.files.entries import MAX_TOTAL_CENTS, Entry, Totals
from rails.models import AchFile, Channel, FileEntry

logger = structlog.get_logger()

MAX_ENTRIES_PER_FILE = 20_000
# One for each file of a day, by which the bank tells a new file from a duplicate.
_MODIFIERS = string.ascii_uppercase + string.digits


def cut_due_files(channel: Channel) -> list[AchFile]:
    return cut_files(channel, up_to=timetable.last_cut_off(clock.now(), channel.parsed_settings().cut_offs))


def cut_files(channel: Channel, *, up_to: datetime, is_recovering: bool = False) -> list[AchFile]:
    """Put each entry made by `up_to` into exactly one file."""
    # A restore may have lost the day's latest files. The bank would take new ones of their names for those.
    modifiers = _MODIFIERS[::-1] if is_recovering or _has_recovered_today() else _MODIFIERS
    files = []
    while _waiting(channel, up_to).exists() and (file := _cut_file(channel, up_to, modifiers)):
        logger.info("file.cut", file=file.name, entries=file.entry_count)
        files.append(file)
    return files


def _has_recovered_today() -> bool:
    recovery = restores.last_recovery()
    return recovery is not None and timetable.fed_date(recovery.finished_at) == timetable.fed_date(clock.now())


@transaction.atomic
def _cut_file(channel: Channel, up_to: datetime, modifiers: str) -> AchFile | None:
    # Two workers take turns here, and so does whoever cancels an entry.
    Channel.objects.select_for_update().get(pk=channel.pk)
    now = clock.now().astimezone(FED_TIME_ZONE)
    files_today = channel.files.filter(created_at__gte=datetime.combine(now.date(), time(), FED_TIME_ZONE))
    used = set(map(_modifier_in, files_today.values_list("name", flat=True)))
    modifier = next((modifier for modifier in modifiers if modifier not in used), None)
    waiting = _waiting(channel, up_to)
    rows = _as_many_as_fit(waiting.order_by("pk")[:MAX_ENTRIES_PER_FILE])
    if not rows or modifier is None:
        return None
    entries = [_entry_of(row) for row in rows]
    totals = Totals.of(entries)
    file = AchFile(
        channel=channel,
        name=f"{channel.name}-{now:%Y%m%d}-{modifier}.ach",
        created_at=now,
        effective_date=timetable.effective_date(now),
        entry_count=len(entries),
        debit_cents=totals.debit_cents,
        credit_cents=totals.credit_cents,
    )
    _write(file, entries)
    file.save()
    if waiting.filter(pk__lte=rows[-1].pk).update(file=file) != len(rows):
        # An older entry was committed meanwhile, and the file does not hold it. The next run starts afresh.
        transaction.set_rollback(True)
        return None
    return file


def write_if_blank(file: AchFile) -> None:
    """Give a file that has lost entries the content of those that are left. Nothing is stored."""
    if not file.content:
        entries = [_entry_of(row) for row in file.entries.all()]
        file.entry_count = len(entries)
        _write(file, entries)


def _write(file: AchFile, entries: Sequence[Entry]) -> None:
    content = writer.write(
        entries,
        file.channel.parsed_settings(),
        created_at=file.created_at.astimezone(FED_TIME_ZONE),
        modifier=_modifier_in(file.name),
        effective_date=file.effective_date,
        offset_account_number=file.channel.parsed_secrets().offset_account_number or "",
    )
    file.content = encryption.encrypt(content)


def _modifier_in(name: str) -> str:
    return name.removesuffix(".ach")[-1]


def _waiting(channel: Channel, up_to: datetime) -> QuerySet[FileEntry]:
    return FileEntry.objects.filter(channel=channel, file=None, is_cancelled=False, created_at__lte=up_to)


def _as_many_as_fit(rows: Iterable[FileEntry]) -> list[FileEntry]:
    fitting = []
    cents = 0
    for row in rows:
        cents += row.amount_cents
        if cents > MAX_TOTAL_CENTS:
            break
        fitting.append(row)
    return fitting


def _entry_of(row: FileEntry) -> Entry:
    entry = msgspec.json.decode(encryption.decrypt(row.details), type=Entry)
    return msgspec.structs.replace(entry, trace_number=row.trace_number)
