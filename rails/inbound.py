"""What providers tell us unasked. Payments registers here at start-up, so rails need not know it."""

from collections.abc import Callable, Sequence
from typing import Any

NoticeHandler = Callable[[str, Sequence[str]], None]
ReturnFileHandler = Callable[..., Any]

_notice_handlers: list[NoticeHandler] = []
_return_file_handlers: list[ReturnFileHandler] = []


def on_notice(handler: NoticeHandler) -> None:
    """Have `handler(channel, references)` told of transfers that changed, perhaps twice or out of order."""
    _notice_handlers[:] = [handler]


def on_return_file(handler: ReturnFileHandler) -> None:
    _return_file_handlers[:] = [handler]


def notify(channel: str, references: Sequence[str]) -> None:
    for handler in _notice_handlers if references else ():
        handler(channel, references)
