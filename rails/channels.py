"""The channels as each process sees them: at most a second old, and fresh at once where they were saved."""

from collections.abc import Sequence

from core import memo
from rails.models import Channel


@memo.briefly
def _by_name() -> dict[str, Channel]:
    return {channel.name: channel for channel in Channel.objects.all()}


def all_channels() -> Sequence[Channel]:
    """Return every channel, paused ones too, by priority. The objects are shared: do not change them."""
    return tuple(_by_name().values())


def find(name: str) -> Channel | None:
    return _by_name().get(name)


def concurrency(name: str) -> int:
    channel = find(name)
    return channel.concurrency if channel else 1
