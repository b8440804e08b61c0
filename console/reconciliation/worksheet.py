"""A reconciliation's working data, in a temporary SQLite file so that memory does not grow with the window."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from console.reconciliation.comparison import Discrepancy, Item

_GROUP_SIZE = 100
_SCHEMA = """
CREATE TABLE subjects (subject TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE items (subject TEXT, item BLOB, PRIMARY KEY (subject, item)) WITHOUT ROWID;
CREATE TABLE suspects (subject TEXT, discrepancy BLOB, reference TEXT, PRIMARY KEY (subject, discrepancy));
CREATE INDEX by_reference ON suspects (reference);
"""


class Worksheet:
    """Everything is filed under a subject: a payment's id, or the reference of an item that names no payment."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def add_payments(self, payment_ids: Iterable[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO subjects VALUES (?)", ((one,) for one in payment_ids))

    def add_items(self, items: Iterable[Item]) -> None:
        """Add all the items or, if their source breaks off, none."""
        rows = ((subject_of(item), msgspec.msgpack.encode(item)) for item in items)
        self._database.commit()
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO items VALUES (?, ?)", rows)

    def unlabelled(self, source: str, company_id: str, reference: str | None) -> list[Item]:
        """Return the item with this reference, if it names no payment."""
        subject = subject_of(Item(source, company_id, None, reference, 0))
        rows = self._database.execute("SELECT item FROM items WHERE subject = ?", (subject,))
        return [msgspec.msgpack.decode(item, type=Item) for (item,) in rows]

    def clear_items(self) -> None:
        self._database.execute("DELETE FROM items")

    def add_suspects(self, found: Iterable[Discrepancy]) -> None:
        rows = ((subject_of(one), msgspec.msgpack.encode(one), one.reference) for one in found)
        self._database.executemany("INSERT OR IGNORE INTO suspects VALUES (?, ?, ?)", rows)

    def suspects_reference(self, reference: str) -> bool:
        return self._database.execute("SELECT 1 FROM suspects WHERE reference = ?", (reference,)).fetchone() is not None

    def is_suspect(self, found: Discrepancy) -> bool:
        row = (subject_of(found), msgspec.msgpack.encode(found))
        query = "SELECT 1 FROM suspects WHERE subject = ? AND discrepancy = ?"
        return self._database.execute(query, row).fetchone() is not None

    def all_groups(self) -> Iterator[dict[str, list[Item]]]:
        """Yield every subject with its items, a group at a time."""
        self._database.execute("INSERT OR IGNORE INTO subjects SELECT subject FROM items")
        return self._groups("subjects")

    def suspect_groups(self) -> Iterator[dict[str, list[Item]]]:
        return self._groups("suspects")

    def _groups(self, table: str) -> Iterator[dict[str, list[Item]]]:
        last = ""
        page = f"SELECT DISTINCT subject FROM {table} WHERE subject > ? ORDER BY subject LIMIT {_GROUP_SIZE}"
        while subjects := [subject for (subject,) in self._database.execute(page, (last,))]:
            items = defaultdict(list)
            query = f"SELECT subject, item FROM items WHERE subject IN ({','.join('?' * len(subjects))})"
            for subject, item in self._database.execute(query, subjects):
                items[subject].append(msgspec.msgpack.decode(item, type=Item))
            yield {subject: items[subject] for subject in subjects}
            last = subjects[-1]


def subject_of(thing: Item | Discrepancy) -> str:
    return thing.payment_id or " ".join(filter(None, (thing.source, thing.company_id, thing.reference)))
