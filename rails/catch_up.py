"""Reads the providers' event lists, so that a lost webhook loses no late return or change."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from more_itertools import chunked

from core import clock, slots
from rails import channels, gateway, inbound
from rails.models import Channel, EventCursor
from rails.transfers import OutcomeUnknown

# Events are read once they are this old, which allows for clocks that differ and lists that lag.
LAG = timedelta(seconds=2) if settings.SANDBOX else timedelta(minutes=5)
# A new cursor starts this far back, to cover transfers made before the first run.
_FIRST_LOOK_BACK = timedelta(days=30)
_GROUP_SIZE = 500


def read_all_channels() -> None:
    for channel in channels.all_channels():
        # A channel that cannot be asked keeps its cursor, and is read next time.
        with slots.take(f"events:{channel.name}", 1) as is_ours, suppress(OutcomeUnknown):
            if is_ours:
                _read(channel)


def _read(channel: Channel) -> None:
    until = clock.now() - LAG
    cursor, _ = EventCursor.objects.get_or_create(channel=channel, defaults={"read_until": until - _FIRST_LOOK_BACK})
    if until <= cursor.read_until:
        return
    for references in chunked(gateway.changes(channel.name, since=cursor.read_until, until=until), _GROUP_SIZE):
        inbound.notify(channel.name, list(dict.fromkeys(references)))
    EventCursor.objects.filter(channel=channel, read_until=cursor.read_until).update(read_until=until)
