"""The audit trail, which the API and the console share.

A change in SQL calls `record` in its own transaction. A change in DynamoDB stores a `pending` entry in the record
that it changes, and whoever finds it there calls `copy_out`, which can be repeated.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec

from core import clock, sql
from core.ids import new_id
from core.models import AuditEntry
from core.records import PendingAuditEntry

STAFF_PREFIX = "staff:"
# Each returns the name of an actor that is known by an id, such as an API key, or None.
name_finders: list[Callable[[str], str | None]] = []


@dataclass
class Context:
    """What the request being served gives to each entry that does not say so itself."""

    company_id: str = ""
    reason: str = ""


_context: ContextVar[Context | None] = ContextVar("audit_context", default=None)


@contextmanager
def context(*, company_id: str = "", reason: str = "") -> Iterator[None]:
    token = _context.set(Context(company_id, reason))
    try:
        yield
    finally:
        _context.reset(token)


def current() -> Context:
    return _context.get() or Context()


def record(*, actor: str, action: str, subject: str, reason: str = "", company_id: str = "", **details: Any) -> None:
    """Write an entry now. See `pending` for the arguments."""
    copy_out([pending(actor=actor, action=action, subject=subject, reason=reason, company_id=company_id, **details)])


def pending(
    *, actor: str, action: str, subject: str, reason: str = "", company_id: str = "", **details: Any
) -> PendingAuditEntry:
    """Return an entry for `action`, a dotted name such as `vendor.added`.

    The company can read it. Details hold no secrets, and give old and new values as `changes` returns them.
    """
    now = clock.now()
    return PendingAuditEntry(
        id=new_id("aud", now),
        at=now,
        actor=actor,
        action=action,
        subject=subject,
        reason=reason or current().reason,
        company_id=company_id or current().company_id,
        details=msgspec.to_builtins(details, enc_hook=str),
    )


def copy_out(entries: Iterable[PendingAuditEntry]) -> None:
    """Write those of the entries that the trail does not have yet."""
    name_once = cache(name_of)
    rows = [
        {
            "unique_id": entry.id,
            "at": entry.at,
            "actor": entry.actor,
            "actor_name": name_once(entry.actor),
            "action": entry.action,
            "subject": entry.subject,
            "reason": entry.reason,
            "company_id": entry.company_id,
            "details": json.dumps(entry.details),
        }
        for entry in entries
    ]
    sql.insert_new(AuditEntry, rows)


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Return the old and the new value of each field of `after` that differs."""
    return {field: {"was": before.get(field), "now": now} for field, now in after.items() if before.get(field) != now}


def is_change(detail: object) -> bool:
    return isinstance(detail, dict) and detail.keys() == {"was", "now"}


def name_of(actor: str) -> str:
    if actor.startswith(STAFF_PREFIX):
        return f"{actor.removeprefix(STAFF_PREFIX)} (staff)"
    return next(filter(None, (find(actor) for find in name_finders)), actor)
