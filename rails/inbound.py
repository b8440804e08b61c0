"""What providers tell us unasked. Payments registers here at start-up, so rails need not know it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rails.files.entries import Answer, Entry
from rails.transfers import TransferKey


class Match(NamedTuple):
    channel: str
    key: TransferKey


NoticeHandler = Callable[[str, Sequence[str]], None]
ReturnFileHandler = Callable[[Sequence[tuple[Entry, Answer]]], Sequence[Match | None]]
TransfersHandler = Callable[[Sequence[TransferKey]], None]

_notice_handlers: list[NoticeHandler] = []
_return_file_handlers: list[ReturnFileHandler] = []
_rejection_handlers: list[TransfersHandler] = []
_handover_handlers: list[TransfersHandler] = []


def on_notice(*handlers: NoticeHandler) -> None:
    """Have each `handler(channel, references)` told of transfers that changed, perhaps twice or out of order."""
    _notice_handlers[:] = handlers


def on_return_file(handler: ReturnFileHandler) -> None:
    """Have `handler` apply a file's returns and changes, perhaps again, and say which transfer each was about."""
    _return_file_handlers[:] = [handler]


def on_rejection(handler: TransfersHandler) -> None:
    """Have `handler` store that the bank rejected these entries of our files, perhaps again."""
    _rejection_handlers[:] = [handler]


def before_handover(handler: TransfersHandler) -> None:
    """Have `handler` withdraw those of a file's entries that may no longer go out, just before the file does."""
    _handover_handlers[:] = [handler]


def announce_rejections(keys: Sequence[TransferKey]) -> None:
    for handler in _rejection_handlers:
        handler(keys)


def check_before_handover(keys: Sequence[TransferKey]) -> None:
    for handler in _handover_handlers:
        handler(keys)


def notify(channel: str, references: Sequence[str]) -> None:
    if references:
        for handler in _notice_handlers:
            handler(channel, references)


def apply_answers(answered: Sequence[tuple[Entry, Answer]]) -> Sequence[Match | None]:
    [handler] = _return_file_handlers
    return handler(answered)
