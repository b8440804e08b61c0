"""Gets each file to its bank once, by SFTP or through staff.

An upload goes to a temporary name of its own, and one upload is recorded as the file's. Only that one is
ever renamed into place, and a file can be renamed away only once, whoever tries and however often.
"""

import io
import posixpath
from typing import Any

import paramiko
import structlog
from django.db import transaction
from more_itertools import chunked

from core import audit, cases, clock, encryption, ids, restores
from core.models import Case
from core.problems import Conflict, invalid
from rails import inbound
from rails.config import Sftp
from rails.files import cutting, sftp
from rails.models import AchFile, Channel
from rails.transfers import TransferKey

logger = structlog.get_logger()

State = AchFile.State
NOT_SENT = "file_not_sent"
UNCERTAIN = "file_uncertain"
# The bank has said something of the file that a person must read. Until then it is neither sent nor settled.
IN_QUESTION = "file_in_question"


def send_by_sftp(channel: Channel, server: paramiko.SFTPClient) -> None:
    if channel.paused:
        return
    settings: Sftp = channel.parsed_settings().sftp
    unsent = channel.files.filter(state__in=[State.READY, State.STAGED]).exclude(name__in=names_in_question())
    for file in unsent.order_by("pk"):
        if file.state == State.STAGED or _stage(file, server, settings):
            _put_in_place(file, server, posixpath.join(settings.upload_directory, file.name))


def names_in_question() -> list[str]:
    return list(Case.objects.filter(kind=IN_QUESTION, closed_at=None).values_list("subject", flat=True))


@transaction.atomic
def cut_now(channel: Channel, *, actor: str) -> list[AchFile]:
    """Make files of all waiting entries without waiting for a cut-off."""
    if not channel.takes_files or channel.paused:
        raise Conflict("NO_FILES", f"{channel} is paused, or does not pay by file.")
    files = cutting.cut_files(channel, up_to=clock.now())
    audit.record(actor=actor, action="channel.files_cut", subject=channel.name, files=[file.name for file in files])
    return files


def download(file: AchFile, *, actor: str, reason: str = "") -> bytes:
    """Hand a file to staff, after which SFTP leaves it alone. Any later copy needs a reason."""
    _check_entries(file)
    with transaction.atomic():
        is_first_copy = _move(file, [State.READY], State.DOWNLOADED)
        if file.state == State.STAGED:
            raise Conflict("FILE_IS_BEING_SENT", f"{file} is on its way to the bank by SFTP.")
        if file.state in (State.CANCELLED, State.REJECTED):
            raise Conflict("FILE_STATE", f"{file} must not go to the bank: {file.get_state_display().lower()}.")
        if not is_first_copy and not reason.strip():
            raise invalid(f"The bank may have {file} already, and would pay it twice. Give a reason for another copy.")
        file.refresh_from_db()
        cutting.write_if_blank(file)
        file.save(update_fields=["content"])
        audit.record(actor=actor, action="file.downloaded", subject=file.name, reason=reason)
    return encryption.decrypt(file.content).encode()


@transaction.atomic
def confirm_sent(file: AchFile, *, actor: str, reason: str = "") -> None:
    """Record that the bank has a downloaded or uncertain file, which starts the wait for its returns."""
    if not mark_sent(file, [State.DOWNLOADED, State.UNCERTAIN], actor):
        raise wrong_state(file)
    audit.record(actor=actor, action="file.confirmed_sent", subject=file.name, reason=reason)


@transaction.atomic
def confirm_not_received(file: AchFile, *, actor: str, reason: str) -> None:
    """Record the bank's word that it never got a downloaded or uncertain file, so that it can be sent after all."""
    if not reason.strip():
        raise invalid("Say who at the bank confirmed that the file never arrived.")
    if not _move(file, [State.DOWNLOADED, State.UNCERTAIN], State.READY, staged_path=""):
        raise wrong_state(file)
    cases.close_cases(kind=UNCERTAIN, subject=file.name, resolution=reason, closed_by=actor)
    audit.record(actor=actor, action="file.confirmed_not_received", subject=file.name, reason=reason)


def wrong_state(file: AchFile) -> Conflict:
    return Conflict("FILE_STATE", f"{file} is not waiting for that: {file.get_state_display().lower()}.")


def _check_entries(file: AchFile) -> None:
    """Days can pass between storing an entry and sending its file, and its payment may have changed."""
    # No key protects a file, so the answer of a second ago is not good enough.
    if why := restores.peek():
        raise restores.halted(why)
    keys = file.entries.filter(file__state=State.READY).order_by("pk").values_list("key", flat=True)
    for group in chunked(filter(None, map(TransferKey.parse, keys)), 100):
        inbound.check_before_handover(group)


def _stage(file: AchFile, server: paramiko.SFTPClient, settings: Sftp) -> bool:
    _check_entries(file)
    file.refresh_from_db()
    if file.state != State.READY:
        return False
    cutting.write_if_blank(file)
    path = posixpath.join(settings.staging_directory, f".{ids.new_token()}.part")
    server.putfo(io.BytesIO(encryption.decrypt(file.content).encode()), path)
    # Entries only ever leave a file, so the count shows whether the upload holds one that has been withdrawn since.
    unchanged = AchFile.objects.filter(pk=file.pk, state=State.READY, entry_count=file.entry_count)
    if unchanged.update(state=State.STAGED, staged_path=path, content=file.content):
        file.staged_path = path
        return True
    server.remove(path)
    return False


def _put_in_place(file: AchFile, server: paramiko.SFTPClient, path: str) -> None:
    if not _rename(file, server, path) and not sftp.exists(server, path):
        # The bank has collected it or has cleared the temporary file away, and only the bank knows which.
        summary = (
            f"Ask the bank whether it received {file}, then record its answer. It will not be sent again until then."
        )
        occasion = posixpath.basename(file.staged_path)
        with transaction.atomic():
            if _move(file, [State.STAGED], State.UNCERTAIN):
                cases.open_case(kind=UNCERTAIN, subject=file.name, summary=summary, occasion=occasion)
        return
    mark_sent(file, [State.STAGED, State.UNCERTAIN], "system")


def _rename(file: AchFile, server: paramiko.SFTPClient, path: str) -> bool:
    """Return False if the temporary file is gone."""
    try:
        server.rename(file.staged_path, path)
    except OSError:
        if not sftp.exists(server, file.staged_path):
            return False
        # Being able to remove it proves that it was never renamed, and frees the file for staff to download.
        server.remove(file.staged_path)
        _move(file, [State.STAGED], State.READY, staged_path="")
        raise
    return True


@transaction.atomic
def mark_sent(file: AchFile, sources: list[State], actor: str) -> bool:
    if not _move(file, sources, State.SENT, sent_at=clock.now()):
        return False
    for kind in (NOT_SENT, UNCERTAIN):
        cases.close_cases(kind=kind, subject=file.name, resolution="The bank has the file.", closed_by=actor)
    logger.info("file.sent", file=file.name)
    return True


def _move(file: AchFile, sources: list[State], target: State, **changes: Any) -> bool:
    """Change the state if it is one of `sources`. Either way `file` then shows what is stored."""
    moved = AchFile.objects.filter(pk=file.pk, state__in=sources).update(state=target, **changes)
    file.refresh_from_db(fields=["state", "staged_path", "sent_at"])
    return bool(moved)
