"""One simulated QuickBooks company's records. Amounts in them are decimal dollars, as on the wire."""

import sqlite3
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import msgspec

from sandbox.providers.quickbooks import queries
from sandbox.providers.quickbooks.faults import Fault

Body = dict[str, Any]

SCHEMA = """
CREATE TABLE IF NOT EXISTS companies (realm TEXT PRIMARY KEY, habits BLOB);
CREATE TABLE IF NOT EXISTS entities (
    realm TEXT, id INTEGER, kind TEXT, label TEXT, created INTEGER, updated INTEGER, deleted INTEGER, body TEXT,
    first_total TEXT, PRIMARY KEY (realm, id)
);
CREATE INDEX IF NOT EXISTS by_label ON entities (realm, kind, label);
CREATE INDEX IF NOT EXISTS by_update ON entities (realm, kind, updated, id);
CREATE INDEX IF NOT EXISTS by_creation ON entities (realm, kind, created, id);
CREATE TABLE IF NOT EXISTS replies (realm TEXT, request_id TEXT, body TEXT, PRIMARY KEY (realm, request_id));
"""
BANK_ACCOUNT_ID = "1"
CARD_ACCOUNT_ID = "2"
EXPENSE_ACCOUNT_ID = "3"
PAYABLE_ACCOUNT_ID = "6"
_ACCOUNTS = (
    ("Checking", "Bank"),
    ("Company Card", "Credit Card"),
    ("Uncategorized Expense", "Expense"),
    ("Savings", "Bank"),
    ("Supplies", "Expense"),
    ("Accounts Payable (A/P)", "Accounts Payable"),
)
encode = msgspec.json.Encoder(decimal_format="number").encode
decode = msgspec.json.Decoder(float_hook=Decimal).decode


class CompanySettings(msgspec.Struct, rename="camel"):
    closed_through: date | None = None
    ignores_request_id: bool = False
    subscription_ended: bool = False


class Company:
    """A company comes to exist, with a small chart of accounts, when it is first asked for."""

    def __init__(self, database: sqlite3.Connection, realm: str, now: datetime) -> None:
        self._database = database
        self.realm = realm
        self.now = now
        row = database.execute("SELECT habits FROM companies WHERE realm = ?", (realm,)).fetchone()
        self.settings = msgspec.json.decode(row[0], type=CompanySettings) if row else CompanySettings()
        if row is None:
            self.set_settings(self.settings)
            for name, kind in _ACCOUNTS:
                self.add("Account", {"Name": name, "AccountType": kind, "Active": True})

    def set_settings(self, settings: CompanySettings) -> None:
        self.settings = settings
        self._database.execute("INSERT OR REPLACE INTO companies VALUES (?, ?)", (self.realm, encode(settings)))

    def find(self, kind: str, entity_id: object) -> Body | None:
        found = self._bodies("kind = ? AND id = ? AND NOT deleted", kind, str(entity_id))
        return found[0] if found else None

    def get(self, kind: str, entity_id: object) -> Body:
        found = self.find(kind, entity_id)
        if found is None or found.get("Active") is False:
            raise Fault(610, "Object Not Found", f"{kind} {entity_id} has been deleted or made inactive.")
        return found

    def named(self, kind: str, label: str) -> Body | None:
        return next(iter(self._bodies("kind = ? AND label = ? AND NOT deleted", kind, label.casefold())), None)

    def add(self, kind: str, body: Body) -> Body:
        last = self._database.execute("SELECT max(id) FROM entities WHERE realm = ?", (self.realm,)).fetchone()[0]
        number = (last or 0) + 1
        stamp = self._stamp()
        at = int(self.now.timestamp())
        body = body | {"Id": str(number), "SyncToken": "0", "MetaData": {"CreateTime": stamp, "LastUpdatedTime": stamp}}
        self._database.execute(
            "INSERT INTO entities VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?)",
            (self.realm, number, kind, _label(body), at, at, encode(body).decode(), str(body.get("TotalAmt", 0))),
        )
        return body

    def save(self, body: Body, *, deleted: bool = False) -> Body:
        body["SyncToken"] = str(int(body["SyncToken"]) + 1)
        body["MetaData"]["LastUpdatedTime"] = self._stamp()
        self._database.execute(
            "UPDATE entities SET label = ?, updated = ?, deleted = ?, body = ? WHERE realm = ? AND id = ?",
            (_label(body), int(self.now.timestamp()), deleted, encode(body).decode(), self.realm, body["Id"]),
        )
        return body

    def query(self, text: str) -> Body:
        query = queries.parse(text)
        found = self._bodies(f"kind = ? AND NOT deleted {query.sql}", query.kind, *query.values)
        return {query.kind: found, "startPosition": query.start, "maxResults": len(found)} if found else {}

    def changes(self, kinds: Sequence[str], since: int) -> list[Body]:
        results = []
        room = queries.MOST_ROWS
        for kind in kinds:
            rows = self._database.execute(
                "SELECT deleted, body FROM entities WHERE realm = ? AND kind = ? AND updated >= ? LIMIT ?",
                (self.realm, kind, since, room),
            ).fetchall()
            room -= len(rows)
            found = [tombstone(decode(body)) if deleted else decode(body) for deleted, body in rows]
            results.append({kind: found} if found else {})
        return results

    def payments_out(self, after: int, limit: int) -> list[tuple[str, Body, bool, Decimal]]:
        """Return (kind, body, whether deleted, first total) of BillPayments and Purchases, the deleted ones too."""
        rows = self._database.execute(
            "SELECT kind, body, deleted, first_total FROM entities"
            " WHERE realm = ? AND id > ? AND +kind IN ('BillPayment', 'Purchase') ORDER BY id LIMIT ?",
            (self.realm, after, limit),
        )
        return [(kind, decode(body), bool(deleted), Decimal(total)) for kind, body, deleted, total in rows]

    def earlier_reply(self, request_id: str) -> Body | None:
        query = "SELECT body FROM replies WHERE realm = ? AND request_id = ?"
        row = self._database.execute(query, (self.realm, request_id)).fetchone()
        return decode(row[0]) if row and not self.settings.ignores_request_id else None

    def remember_reply(self, request_id: str, reply: Body) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (self.realm, request_id, encode(reply))
        )

    def _bodies(self, conditions: str, *values: object) -> list[Body]:
        query = f"SELECT body FROM entities WHERE realm = ? AND {conditions}"
        return [decode(body) for (body,) in self._database.execute(query, (self.realm, *values))]

    def _stamp(self) -> str:
        return self.now.isoformat(timespec="seconds")


def tombstone(body: Body) -> Body:
    return {"Id": body["Id"], "status": "Deleted", "MetaData": {"LastUpdatedTime": body["MetaData"]["LastUpdatedTime"]}}


def _label(body: Body) -> str:
    return str(body.get("DocNumber") or body.get("DisplayName") or body.get("Name") or "").casefold()
