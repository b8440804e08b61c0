"""Looks on the banks' SFTP servers for a sign of a file that Billpay does not remember sending.

A file is stored as staged before it gets its name on the server. So only a restore explains one.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta

import paramiko

from core import restores
from core.banking_days import fed_date
from core.restores import Testimony
from rails import channels
from rails.files import acknowledgements, messages, reader, receiving, sftp
from rails.models import AchFile, Channel

# A file that is cut before a long weekend may be sent after it.
_LONGEST_UNSENT = timedelta(days=5)


def ask_banks(since: datetime) -> Testimony:
    first_day = fed_date(since - _LONGEST_UNSENT)
    if recovery := restores.last_recovery():
        # What an earlier restore lost stays on the server.
        first_day = max(first_day, fed_date(recovery.finished_at) + timedelta(days=1))
    unanswered = []
    for channel in channels.all_channels():
        if not channel.takes_files or channel.parsed_settings().sftp is None:
            continue
        try:
            with sftp.connect(channel) as server:
                names = {name for text in _texts_on(server, channel) for name in messages.file_names(text)}
        except sftp.SftpFailed:
            if not channel.paused:
                unanswered.append(channel.name)
            continue
        for name in sorted(names):
            if _is_forgotten(name, channel, first_day):
                return Testimony(
                    f"The stores went back in time: the bank of {channel} has {name}, which they never sent."
                )
    return Testimony(unanswered=tuple(unanswered))


def _texts_on(server: paramiko.SFTPClient, channel: Channel) -> Iterator[str]:
    """Yield the names of uploads that the bank has not collected, and whatever it has written that is unread."""
    # Some banks let nobody list the uploads, or clear an empty directory away.
    with suppress(PermissionError, FileNotFoundError):
        yield from server.listdir(channel.parsed_settings().sftp.upload_directory)
    with suppress(FileNotFoundError):
        for file in receiving.unread_files(channel, server):
            yield file.name
            with suppress(reader.Unreadable):
                yield reader.text_of(file.content)[: acknowledgements.LONGEST_MESSAGE]


def _is_forgotten(name: str, channel: Channel, first_day: date) -> bool:
    ours = re.search(rf"{re.escape(channel.name)}-(\d{{8}})-.\.ach$", name, re.IGNORECASE)
    if not ours or ours[1] < f"{first_day:%Y%m%d}":
        return False
    return not acknowledgements.files_named(name, AchFile.objects.exclude(state=AchFile.State.READY))
