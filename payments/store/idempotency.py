"""Idempotency keys, kept for good. A key is stored in the same transaction as what it made.

pk: `idempotency#<digest of the company and key>`. Only a request that may be a repeat reads it.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pynamodb.attributes import UnicodeAttribute

from core import store
from core.problems import Conflict, Problem
from core.records import Record
from core.table import Item, Key

T = TypeVar("T")


class UsedIdempotencyKey(Record, kw_only=True):
    digest: str
    request_digest: str
    resource_id: str = ""


class UsedIdempotencyKeyItem(Item[UsedIdempotencyKey], discriminator="idempotency_key"):
    digest = UnicodeAttribute()
    request_digest = UnicodeAttribute()
    resource_id = UnicodeAttribute(null=True)

    @classmethod
    def key_of(cls, record: UsedIdempotencyKey) -> Key:
        return Key(f"idempotency#{record.digest}")


class KeyTaken(Exception):
    """Another request stored this key first."""


def claim_for(company_id: str, key: str, request: bytes) -> UsedIdempotencyKey:
    """Return the record that will mark `key` as used for `request`, once it is saved."""
    digest = hashlib.sha256(f"{company_id} {key}".encode()).hexdigest()[:40]
    return UsedIdempotencyKey(digest=digest, request_digest=hashlib.sha256(request).hexdigest()[:40])


def find(idempotency_key: UsedIdempotencyKey) -> UsedIdempotencyKey | None:
    """Return what is stored under the same key, by this request or another."""
    return store.get(UsedIdempotencyKeyItem, UsedIdempotencyKeyItem.key_of(idempotency_key))


def is_used(idempotency_key: UsedIdempotencyKey) -> bool:
    return find(idempotency_key) is not None


def mark_used(idempotency_key: UsedIdempotencyKey, resource_id: str) -> None:
    """Store the key of a change that is already saved. A repeat of the request may have stored it first."""
    idempotency_key.resource_id = resource_id
    with suppress(store.Stale):
        store.save(idempotency_key)


def once(idempotency_key: UsedIdempotencyKey, create: Callable[[], T], replay: Callable[[str], T]) -> T:
    """Return what `create` makes or, if the key was used for the same request, `replay` of that resource's id.

    Repeats are rare, so the key is read only after `create` has been refused.
    """
    try:
        return create()
    except (KeyTaken, Problem):
        used = find(idempotency_key)
        if used is None:
            raise
    if used.request_digest != idempotency_key.request_digest:
        raise Conflict("IDEMPOTENCY_MISMATCH", "This Idempotency-Key was used for another path, query or body.")
    return replay(used.resource_id)
