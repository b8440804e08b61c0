"""What the bank and card simulators share: durable transfers, their events, and the sandbox's view of them."""

import hashlib
import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from rails.transfers import Kind, TransferKey
from sandbox.providers.wire import Request, Response

API_KEY = "sk_test_simulator"
WEBHOOK_SECRET = "whsec_simulator"
SECOND = 1_000_000
FOREVER = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COLUMNS = "number, id, kind, key, created, sealed"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, key TEXT, company TEXT, parent TEXT, created INTEGER,
    sealed BLOB
);
CREATE INDEX IF NOT EXISTS by_key ON entries (key);
CREATE INDEX IF NOT EXISTS by_kind ON entries (kind, created);
CREATE INDEX IF NOT EXISTS by_time ON entries (created);
CREATE INDEX IF NOT EXISTS by_company ON entries (company, created);
CREATE INDEX IF NOT EXISTS by_parent ON entries (parent, created) WHERE parent IS NOT NULL;
CREATE TABLE IF NOT EXISTS unsent_webhooks (event_id TEXT PRIMARY KEY, due INTEGER);
CREATE INDEX IF NOT EXISTS by_due ON unsent_webhooks (due);
"""


def micros(at: datetime) -> int:
    return (at - _EPOCH) // timedelta(microseconds=1)


def moment(epoch_micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=epoch_micros)


@dataclass(slots=True)
class Entry:
    """A transfer, an event or anything else that a simulator keeps. Times are epoch microseconds."""

    number: int
    id: str
    kind: str
    key: str | None
    created: int
    data: dict[str, Any]


class Movement(msgspec.Struct, rename="camel", kw_only=True):
    id: str
    provider: str = ""
    company_id: str | None
    payment_id: str | None
    kind: Kind | None
    amount_cents: int
    routing_number: str | None = None
    account_number: str | None = None
    status: str
    created_at: datetime
    trace_number: str | None = None
    description: str | None = None
    code: str | None = None


class Rejection(Exception):
    """Ends a request with an error, undoing what it wrote."""

    def __init__(self, status: int, body: Mapping[str, Any]) -> None:
        self.response = Response(status, msgspec.json.encode(body))


class Ledger(ABC):
    # The kinds of entry that can be a movement of money.
    transfer_kinds: ClassVar[tuple[str, ...]]

    def __init__(self, database: sqlite3.Connection, now: Callable[[], datetime], key: bytes | None = None) -> None:
        """`key` encrypts the records, since people try the sandbox with real account numbers."""
        self._database = database
        self._now = now
        self._cipher = AESGCM(key or bytes(32))
        database.executescript(_SCHEMA)

    @abstractmethod
    def return_transfer(self, transfer_id: str, code: str) -> Movement | None:
        """Send a transfer back now, even after it has settled. None if it is not this provider's."""

    @abstractmethod
    def _answer(self, request: Request) -> Response: ...

    @abstractmethod
    def _movement_of(self, entry: Entry) -> Movement | None: ...

    @abstractmethod
    def _webhook_of(self, event: Entry) -> tuple[dict[str, str], bytes]: ...

    def handle(self, request: Request) -> Response:
        try:
            with self._database:
                return self._answer(request)
        except Rejection as rejection:
            return rejection.response

    def is_write(self, request: Request) -> bool:
        return request.method != "GET"

    def movements(self, company_id: str | None, after: tuple[int, int], limit: int) -> list[tuple[int, int, Movement]]:
        """Return (created, number, movement) for the first `limit` from the given (created, number) on."""
        index, company = ("by_company", "AND company = ?") if company_id else ("by_time", "")
        rows = self._database.execute(
            f"SELECT {_COLUMNS} FROM entries INDEXED BY {index} WHERE (created, number) >= (?, ?) {company}"
            f" AND kind IN ({','.join('?' * len(self.transfer_kinds))}) ORDER BY created, number",
            (*after, *([company_id] if company_id else []), *self.transfer_kinds),
        )
        found = []
        for entry in map(self._entry_of, rows):
            if movement := self._movement_of(entry):
                found.append((entry.created, entry.number, movement))
            if len(found) == limit:
                break
        return found

    def take_webhooks(self, limit: int) -> list[tuple[dict[str, str], bytes]]:
        """Return signed webhooks that are due, as (headers, body). Each is offered once, so some are lost."""
        with self._database:
            query = "SELECT event_id FROM unsent_webhooks WHERE due <= ? ORDER BY due LIMIT ?"
            due = self._database.execute(query, (self._time(), limit)).fetchall()
            if due:
                self._database.executemany("DELETE FROM unsent_webhooks WHERE event_id = ?", due)
        return [self._webhook_of(event) for (event_id,) in due if (event := self._find("id", event_id))]

    def _time(self) -> int:
        return micros(self._now())

    def _add(
        self,
        kind: str,
        prefix: str,
        data: dict[str, Any],
        *,
        key: str | None = None,
        parent: str | None = None,
        at: int | None = None,
    ) -> Entry:
        created = at or self._time()
        number = self._database.execute("SELECT coalesce(max(number), 0) + 1 FROM entries").fetchone()[0]
        # Ids look random, as real ones do, yet repeat from run to run of a seeded test.
        digest = hashlib.sha256(f"{type(self).__name__} {number} {created}".encode()).hexdigest()
        entry = Entry(number, f"{prefix}_{digest[:20]}", kind, key, created, data)
        ours = TransferKey.parse(key) if kind in self.transfer_kinds else None
        self._database.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (number, entry.id, kind, key, ours and ours.company_id, parent, created, self._seal(data)),
        )
        return entry

    def _save(self, entry: Entry) -> None:
        self._database.execute("UPDATE entries SET sealed = ? WHERE number = ?", (self._seal(entry.data), entry.number))

    def _announce(self, prefix: str, data: dict[str, Any], at: int | None = None) -> None:
        """Record an event, which is listed and sent as a webhook from `at` on."""
        event = self._add("event", prefix, data, at=at)
        self._database.execute("INSERT INTO unsent_webhooks VALUES (?, ?)", (event.id, event.created))

    def _find(self, column: str, value: str | None, kinds: Iterable[str] = ()) -> Entry | None:
        """Return the latest entry with this id or key."""
        query = f"SELECT {_COLUMNS} FROM entries WHERE {column} = ? ORDER BY number DESC"
        rows = self._database.execute(query, (value,)).fetchall()
        return next((self._entry_of(row) for row in rows if not kinds or row[2] in kinds), None)

    def _newest_first(
        self, kind: str, *, since: int, until: int, below: Entry | None, limit: int, parent: str | None = None
    ) -> tuple[list[Entry], bool]:
        """Return a page of entries made from `since` to `until`, and whether there are more."""
        top = min((min(until, self._time()), FOREVER), (below.created, below.number) if below else (FOREVER, 0))
        index, of_parent = ("by_parent", "AND parent = ?") if parent else ("by_kind", "")
        rows = self._database.execute(
            f"SELECT {_COLUMNS} FROM entries INDEXED BY {index} WHERE kind = ? {of_parent} AND created >= ?"
            " AND (created, number) < (?, ?) ORDER BY created DESC, number DESC LIMIT ?",
            (kind, *([parent] if parent else []), since, *top, limit + 1),
        ).fetchall()
        return [self._entry_of(row) for row in rows[:limit]], len(rows) > limit

    def _seal(self, data: Mapping[str, Any]) -> bytes:
        nonce = os.urandom(12)
        return nonce + self._cipher.encrypt(nonce, msgspec.json.encode(data), None)

    def _entry_of(self, row: Any) -> Entry:
        number, entry_id, kind, key, created, sealed = row
        data = msgspec.json.decode(self._cipher.decrypt(sealed[:12], sealed[12:], None))
        return Entry(number, entry_id, kind, key, created, data)


def movement_of(entry: Entry, **details: Any) -> Movement:
    key = TransferKey.parse(entry.key)
    return Movement(
        id=entry.id,
        company_id=key.company_id if key else None,
        payment_id=key.payment_id if key else None,
        kind=key.kind if key else None,
        created_at=moment(entry.created),
        **details,
    )


def reply(body: object, status: int = 200, **headers: str) -> Response:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(status, msgspec.json.encode(body), {"content-type": "application/json", **named})
