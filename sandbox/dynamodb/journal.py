"""The embedded DynamoDB's contents on disk."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sandbox.dynamodb.engine import Change, Engine

_SCHEMA = """
PRAGMA journal_mode=WAL;
PRAGMA synchronous=FULL;
PRAGMA cache_size=-65536;
CREATE TABLE IF NOT EXISTS schema_changes (operation TEXT, request BLOB);
CREATE TABLE IF NOT EXISTS items (table_name TEXT, pk TEXT, sk TEXT, item BLOB, UNIQUE (table_name, pk, sk));
"""
_PUT = "INSERT INTO items VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET item = excluded.item"
_DELETE = "DELETE FROM items WHERE table_name = ? AND pk = ? AND sk = ?"


class Journal:
    """What is recorded becomes durable, all of it or none, at the next `commit`."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)

    def replay(self) -> Engine:
        engine = Engine()
        for operation, request in self._database.execute("SELECT * FROM schema_changes ORDER BY rowid").fetchall():
            engine.execute(operation, msgspec.json.decode(request))
        rows = self._database.execute("SELECT * FROM items")
        engine.load(Change(table, pk, sk, msgspec.json.decode(item)) for table, pk, sk, item in rows)
        return engine

    def record_schema_change(self, operation: str, request: bytes) -> None:
        self._database.execute("INSERT INTO schema_changes VALUES (?, ?)", (operation, request))

    def record(self, changes: Sequence[Change]) -> None:
        for table, pk, sk, item in changes:
            if item is None:
                self._database.execute(_DELETE, (table, pk, sk))
            else:
                self._database.execute(_PUT, (table, pk, sk, msgspec.json.encode(item)))

    @property
    def uncommitted(self) -> bool:
        return self._database.in_transaction

    def commit(self) -> None:
        self._database.commit()
