"""A file channel's round: cut what is due, collect returns, send files, and settle what drew none."""

from datetime import datetime, timedelta

import structlog
from django.db.models import QuerySet
from more_itertools import chunked

from core import cases, clock, metrics, slots
from core.models import Case
from rails import channels, inbound
from rails.files import acknowledgements, cutting, receiving, sftp, timetable, transmission
from rails.models import AchFile, Channel

logger = structlog.get_logger()

COLLECT_EVERY = timedelta(minutes=15)
# SFTP gets this long to mend itself before staff are told.
_GRACE_PERIOD = timedelta(minutes=15)
_UNREACHABLE = "returns_not_collected"
_UNSENT = [AchFile.State.READY, AchFile.State.STAGED]

_collected_at: dict[int, datetime] = {}


def run_all_channels() -> None:
    for channel in channels.all_channels():
        if not channel.takes_files:
            continue
        # The slot only saves effort: each step is safe with two workers in it.
        with slots.take(f"files:{channel.name}", 1) as is_ours:
            try:
                if is_ours:
                    run(channel)
            except Exception:
                logger.exception("files.round_failed", channel=channel.name)
                metrics.count("work_failures", job="files")


def run(channel: Channel) -> None:
    try:
        acknowledgements.announce_rejections(channel)
        if not channel.paused:
            cutting.cut_due_files(channel)
        _exchange_and_settle(channel)
        acknowledgements.flag_late_files(channel)
    finally:
        _flag_unsent_files(channel)


def _exchange_and_settle(channel: Channel) -> None:
    settings = channel.parsed_settings()
    started = clock.now()
    # That nothing came back is known only after looking.
    must_collect = bool(_due_to_settle(channel, started))
    has_looked = settings.sftp is None or _exchange_by_sftp(channel, must_collect=must_collect)
    faulty_returns = _open_cases(receiving.FAULTY_FILE).filter(subject__startswith=f"{channel.name}/")
    if has_looked and not faulty_returns.exists():
        for file in _due_to_settle(channel, started):
            _settle(channel, file)


def _due_to_settle(channel: Channel, now: datetime) -> list[AchFile]:
    sent = channel.files.filter(state=AchFile.State.SENT).exclude(name__in=transmission.names_in_question())
    if channel.parsed_settings().acknowledges_within_hours:
        sent = sent.exclude(acknowledged_at=None)
    return [file for file in sent.defer("content") if file.sent_at and timetable.returns_due_by(file.sent_at) <= now]


def _flag_unsent_files(channel: Channel) -> None:
    has_sftp = channel.parsed_settings().sftp is not None
    late = channel.files.filter(state__in=[*_UNSENT, AchFile.State.DOWNLOADED]).defer("content")
    if has_sftp:
        late = late.filter(created_at__lte=clock.now() - _GRACE_PERIOD)
    for file in late:
        how = "SFTP has not delivered it. " if has_sftp else ""
        summary = (
            f"The bank does not have {file} yet. {how}Download it, hand it to the bank and confirm that it was sent."
        )
        cases.open_case(kind=transmission.NOT_SENT, subject=file.name, summary=summary)


def _exchange_by_sftp(channel: Channel, *, must_collect: bool) -> bool:
    """Return whether returns were collected just now."""
    now = clock.now()
    has_files = not channel.paused and channel.files.filter(state__in=_UNSENT).exists()
    last = _collected_at.get(channel.pk)
    if not has_files and not must_collect and last and timedelta() <= now - last < COLLECT_EVERY:
        return False
    try:
        with sftp.connect(channel) as server:
            try:
                # First, because a debit that has come back withdraws the delivery that is about to be sent.
                receiving.collect_by_sftp(channel, server)
            except OSError:
                # A bank that has cleared its returns directory away still takes files.
                transmission.send_by_sftp(channel, server)
                raise
            transmission.send_by_sftp(channel, server)
    except sftp.SftpFailed as error:
        logger.warning("files.sftp_failed", channel=channel.name, error=str(error))
        metrics.count("provider_calls", channel=channel.name, action="sftp", outcome="unknown")
        is_reported = _open_cases(_UNREACHABLE).filter(subject=channel.name).exists()
        if not is_reported and (not last or now - last >= COLLECT_EVERY + _GRACE_PERIOD):
            summary = f"SFTP to {channel} fails, so its returns are not read and nothing settles. {error}"
            cases.open_case(kind=_UNREACHABLE, subject=channel.name, summary=summary, occasion=now.isoformat())
        return False
    _collected_at[channel.pk] = now
    metrics.count("provider_calls", channel=channel.name, action="sftp", outcome="ok")
    cases.close_cases(kind=_UNREACHABLE, subject=channel.name, resolution="SFTP works again.")
    return True


def _open_cases(kind: str) -> QuerySet[Case]:
    return Case.objects.filter(kind=kind, closed_at=None)


def _settle(channel: Channel, file: AchFile) -> None:
    AchFile.objects.filter(pk=file.pk, state=AchFile.State.SENT).update(state=AchFile.State.SETTLED)
    logger.info("file.settled", file=file.name)
    for entries in chunked(file.entries.only("channel_id", "file_id"), 500):
        inbound.notify(channel.name, [entry.reference for entry in entries])
