"""Idempotency keys, kept for good. A key is stored in the same transaction as what it made."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from core import store
from core.problems import Conflict, Problem
from core.records import Key, Record

T = TypeVar("T")


class UsedKey(Record, kw_only=True):
    digest: str
    request_digest: str
    resource_id: str = ""

    def key(self) -> Key:
        return Key(f"idempotency#{self.digest}")


class KeyTaken(Exception):
    """Another request stored this key first."""


def claim_for(company_id: str, key: str, request: bytes) -> UsedKey:
    """Return the record that will mark `key` as used for `request`, once it is saved."""
    digest = hashlib.sha256(f"{company_id} {key}".encode()).hexdigest()[:40]
    return UsedKey(digest=digest, request_digest=hashlib.sha256(request).hexdigest()[:40])


def is_used(claim: UsedKey) -> bool:
    return store.get(UsedKey, claim.key()) is not None


def once(claim: UsedKey, create: Callable[[], T], replay: Callable[[str], T]) -> T:
    """Return what `create` makes or, if the key was used for the same request, `replay` of that resource's id.

    Repeats are rare, so the key is read only after `create` has been refused.
    """
    try:
        return create()
    except (KeyTaken, Problem):
        used = store.get(UsedKey, claim.key())
        if used is None:
            raise
    if used.request_digest != claim.request_digest:
        raise Conflict("IDEMPOTENCY_MISMATCH", "This Idempotency-Key was used for another path, query or body.")
    return replay(used.resource_id)
