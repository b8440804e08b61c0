"""A file channel's only record is our own database. If that went back, no unsent entry is known to be unsent."""

from collections.abc import Sequence

from django.core.management.color import no_style
from django.db import connection, transaction

from core import audit, cases, clock, memo
from maintenance.recovery.loss import Loss, file_channels
from maintenance.recovery.lost_batches import ACTOR
from payments.domain.payment import Payment
from payments.jobs.transfer_requests import request_for
from rails.adapters.nacha import NachaAdapter
from rails.files import cutting, outcomes, transmission
from rails.models import AchFile, Channel, FileEntry
from rails.transfers import State

_UNSENT = (AchFile.State.READY, AchFile.State.STAGED, AchFile.State.DOWNLOADED)
_IDS_SKIPPED_PER_DAY = 100_000
# Trace numbers come round again after ten million.
_MOST_DAYS_SKIPPED = 10


def restore_entries(payments: Sequence[Payment]) -> int:
    """Make the entries agree with payments that know more: store those that were lost, and withdraw again.

    Return the highest id of an entry that these payments have had.
    """
    highest_id = 0
    by_name = {channel.name: channel for channel in file_channels()}
    for payment in payments:
        for transfer in payment.transfers:
            if (channel := by_name.get(transfer.channel or "")) is None:
                continue
            request = request_for(payment, transfer)
            if transfer.reference:
                highest_id = max(highest_id, FileEntry.id_in(transfer.reference))
            is_stored = FileEntry.objects.filter(channel=channel, key=str(request.key)).exists()
            if is_stored and transfer.withdrawn:
                outcomes.withdraw(channel, request)
            elif not is_stored and transfer.state is State.PENDING:
                NachaAdapter(channel).store_again(request)
    return highest_id


@transaction.atomic
def skip_used_trace_numbers(loss: Loss, highest_known_id: int) -> None:
    """An entry's id is in its trace number. Go on past those that payments know, and those that nothing remembers."""
    if not (channels := file_channels()):
        return
    days_lost = min((clock.now() - loss.since).days + 1, _MOST_DAYS_SKIPPED)
    # Django can only set a sequence to the highest id in its table, so a placeholder stands there meanwhile.
    placeholder = FileEntry(channel=channels[0], key=loss.occasion, amount_cents=0, details="")
    last_id = max(highest_known_id, _last_id_given_out())
    placeholder.pk = last_id + days_lost * _IDS_SKIPPED_PER_DAY
    placeholder.save(force_insert=True)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [FileEntry]):
            cursor.execute(statement)
    placeholder.delete()


def _last_id_given_out() -> int:
    """An earlier recovery may have left the sequence far ahead of the entries."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT nextval(pg_get_serial_sequence(%s, 'id'))", [FileEntry._meta.db_table])
        else:
            cursor.execute(
                "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [FileEntry._meta.db_table]
            )
        return int(cursor.fetchone()[0])


def doubt_unsent_files(loss: Loss) -> None:
    """Put every waiting entry in a file, and let none of those files go until its bank has been asked."""
    for channel in file_channels():
        cutting.cut_files(channel, up_to=clock.now(), is_recovering=True)
        for file in channel.files.filter(state__in=_UNSENT).defer("content"):
            _doubt(loss, file)
        if loss.lost_bank_files:
            _pause(channel)


@transaction.atomic
def _doubt(loss: Loss, file: AchFile) -> None:
    AchFile.objects.filter(pk=file.pk).update(state=AchFile.State.UNCERTAIN)
    summary = (
        f"After a restore, it is not known whether the entries of {file} went to the bank, in this file or another."
        f" Ask the bank what it has received since {loss.since:%Y-%m-%d %H:%M} UTC. If it has none of them, record that"
        " it did not get the file. If it has any, confirm the file as sent, and record each of the others as not gone"
        " through. Nothing in it is sent until then."
    )
    cases.open_case(kind=transmission.UNCERTAIN, subject=file.name, summary=summary, occasion=loss.occasion)


@transaction.atomic
def _pause(channel: Channel) -> None:
    if Channel.objects.filter(pk=channel.pk, paused=False).update(paused=True):
        audit.record(actor=ACTOR, action="channel.paused", subject=channel.name, reason="Bank files may be lost.")
        memo.forget()
