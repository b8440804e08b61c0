"""A reconciliation's working data, in a temporary SQLite file so that memory does not grow with the window."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from console.reconciliation.comparison import Discrepancy, ExternalRecord

_GROUP_SIZE = 100
_SCHEMA = """
CREATE TABLE subjects (subject TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE records (subject TEXT, record BLOB, PRIMARY KEY (subject, record)) WITHOUT ROWID;
CREATE TABLE suspects (subject TEXT, discrepancy BLOB, reference TEXT, PRIMARY KEY (subject, discrepancy));
CREATE INDEX by_reference ON suspects (reference);
"""


class Worksheet:
    """Everything is filed under a subject: a payment's id, or the reference of a record that names no payment."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def add_payments(self, payment_ids: Iterable[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO subjects VALUES (?)", zip(payment_ids))

    def add_records(self, records: Iterable[ExternalRecord]) -> None:
        """Add all the records or, if their source breaks off, none."""
        rows = ((subject_of(record), msgspec.msgpack.encode(record)) for record in records)
        self._database.commit()
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO records VALUES (?, ?)", rows)

    def unlabelled(self, source: str, company_id: str, reference: str | None) -> list[ExternalRecord]:
        """Return the record with this reference, if it names no payment."""
        subject = subject_of(ExternalRecord(source, company_id, None, reference, 0))
        rows = self._database.execute("SELECT record FROM records WHERE subject = ?", (subject,))
        return [msgspec.msgpack.decode(record, type=ExternalRecord) for (record,) in rows]

    def clear_records(self) -> None:
        self._database.execute("DELETE FROM records")

    def add_suspects(self, found: Iterable[Discrepancy]) -> None:
        rows = (
            (subject_of(discrepancy), msgspec.msgpack.encode(discrepancy), discrepancy.reference)
            for discrepancy in found
        )
        self._database.executemany("INSERT OR IGNORE INTO suspects VALUES (?, ?, ?)", rows)

    def has_suspect_with_reference(self, reference: str) -> bool:
        return self._database.execute("SELECT 1 FROM suspects WHERE reference = ?", (reference,)).fetchone() is not None

    def is_suspect(self, found: Discrepancy) -> bool:
        row = (subject_of(found), msgspec.msgpack.encode(found))
        query = "SELECT 1 FROM suspects WHERE subject = ? AND discrepancy = ?"
        return self._database.execute(query, row).fetchone() is not None

    def all_groups(self) -> Iterator[dict[str, list[ExternalRecord]]]:
        """Yield every subject with its records, a group at a time."""
        self._database.execute("INSERT OR IGNORE INTO subjects SELECT subject FROM records")
        return self._groups("subjects")

    def suspect_groups(self) -> Iterator[dict[str, list[ExternalRecord]]]:
        return self._groups("suspects")

    def _groups(self, table: str) -> Iterator[dict[str, list[ExternalRecord]]]:
        last = ""
        page = f"SELECT DISTINCT subject FROM {table} WHERE subject > ? ORDER BY subject LIMIT {_GROUP_SIZE}"
        while subjects := [subject for (subject,) in self._database.execute(page, (last,))]:
            records = defaultdict(list)
            query = f"SELECT subject, record FROM records WHERE subject IN ({','.join('?' * len(subjects))})"
            for subject, record in self._database.execute(query, subjects):
                records[subject].append(msgspec.msgpack.decode(record, type=ExternalRecord))
            yield {subject: records[subject] for subject in subjects}
            last = subjects[-1]


def subject_of(thing: ExternalRecord | Discrepancy) -> str:
    return thing.payment_id or " ".join(filter(None, (thing.source, thing.company_id, thing.reference)))
