"""What can be stored in DynamoDB, and how it becomes an item."""

import zlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import msgspec

from core.table import Item
from core.vocabulary import DICTIONARY

# Raise this when older code would misread or drop what newer code writes.
FORMAT_VERSION = 1
DUE_SHARDS = 8


class Key(NamedTuple):
    pk: str
    sk: str = "-"


class Lane(NamedTuple):
    """A queue of one job's work for one company, and for one channel or endpoint where that could stall."""

    job: str
    company_id: str
    channel: str = ""

    def __str__(self) -> str:
        return "|".join(self)


class Due(NamedTuple):
    """Hand `member` to the job of `lane` at `at`."""

    lane: Lane
    member: str
    at: datetime


class Listing(NamedTuple):
    """A named list, kept in one of the table's four listing indexes."""

    slot: int
    name: str


class Pending(NamedTuple):
    shard: int
    since: datetime
    company_id: str
    status: str
    awaits_approval: bool


class Placement(NamedTuple):
    """The indexes that a record appears in. Listings need a `position`."""

    due: Due | None = None
    listings: Sequence[Listing] = ()
    position: str | None = None
    pending: Pending | None = None
    expires_at: datetime | None = None


class Record(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Base of stored things. A field at its default is not stored, so a default never changes."""

    # Changes with each write; None until the first.
    revision: str | None = None

    def key(self) -> Key:
        raise NotImplementedError

    def placement(self) -> Placement:
        return Placement()


R = TypeVar("R", bound=Record)
T = TypeVar("T")


class NewerFormat(Exception):
    """A later release wrote this item."""


def pack(value: object) -> bytes:
    compressor = zlib.compressobj(level=4, zdict=DICTIONARY)
    return compressor.compress(msgspec.msgpack.encode(value)) + compressor.flush()


def decompress(packed: bytes) -> bytes:
    return zlib.decompressobj(zdict=DICTIONARY).decompress(packed)


def unpack(packed: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(decompress(packed), type=kind)


def millis(at: datetime) -> int:
    return round(at.timestamp() * 1000)


def to_item(record: Record) -> Item:
    key, place = record.key(), record.placement()
    item = Item(key.pk, key.sk, format=FORMAT_VERSION, revision=record.revision, body=pack(record))
    if due := place.due:
        item.due_shard = str(zlib.crc32(due.member.encode()) % DUE_SHARDS)
        item.due_at = millis(due.at)
        item.due_work = f"{due.lane}|{due.member}"
    if place.listings:
        item.position = place.position
        for listing in place.listings:
            setattr(item, f"list{listing.slot}", listing.name)
    if pending := place.pending:
        item.pending_shard = str(pending.shard)
        item.pending_since = millis(pending.since)
        item.pending_company = pending.company_id
        item.pending_status = pending.status
        item.pending_awaits_approval = pending.awaits_approval
    if place.expires_at:
        item.expires = int(place.expires_at.timestamp())
    return item


def from_item(item: Item, kind: type[T]) -> T:
    if item.format > FORMAT_VERSION:
        raise NewerFormat(f"{item.pk} has format {item.format}; this release reads up to {FORMAT_VERSION}.")
    record: T = unpack(item.body, kind)
    return record
