from datetime import UTC, datetime

import pytest

from core import store
from core.records import Due, Key, Lane, Listing, Placement, Record
from tests.support.dynamodb import InProcessDynamoDB, cancellation, lost_reply

NOTES = Listing(0, "notes")


class Note(Record, kw_only=True):
    name: str
    due_hour: int = 0

    def key(self):
        return Key(self.name)

    def placement(self):
        due = Due(Lane("job", "company"), self.name, datetime(2027, 1, 1, self.due_hour, tzinfo=UTC))
        return Placement(due=due, listings=[NOTES], position=self.name)


@pytest.fixture
def table():
    with InProcessDynamoDB().installed() as installed:
        yield installed


def test_write_units_count_indexes_transactions_and_refusals(table):
    note = Note(name="a")
    store.save(note)  # The item and two index entries.
    note.due_hour = 1
    store.save(note)  # The item, and one entry deleted and put again.
    store.save(Note(name="b"), Note(name="c"))  # Each item twice, and its entries once.
    with pytest.raises(store.Stale):
        store.save(Note(name="a"))

    assert [call.write_units for call in table.calls] == [3, 3, 8, 1]
    assert table.usage.write_units == 15
    assert [item.pk for item in table.items()] == ["a", "b", "c"]


def test_reads_are_recorded_with_their_keys_and_index(table):
    store.save(Note(name="a"), Note(name="b"))
    table.forget_calls()

    store.get_many(Note, [Key("a"), Key("missing")])
    list(store.listed(NOTES))

    by_key, by_index = table.calls
    assert (sorted(by_key.keys), by_key.items_read, by_key.consistent) == ([("a", "-"), ("missing", "-")], 1, True)
    assert (by_index.operation, by_index.index, by_index.items_read) == ("Query", "list0", 2)


def test_a_transaction_is_applied_once_through_a_conflict_and_a_lost_reply(table):
    faults = ["conflict", "lose"]

    def around(attempt, proceed):
        fault = faults.pop(0) if faults else None
        if fault == "conflict":
            return cancellation(["TransactionConflict", "None"])
        outcome = proceed()
        if fault == "lose":
            raise lost_reply()
        return outcome

    table.around = around
    store.save(Note(name="a"), Note(name="b"))

    assert [call.write_units for call in table.calls] == [8, 0]


def test_frozen_indexes_lag_behind_the_table(table):
    store.save(Note(name="a"))
    table.freeze_indexes()
    store.delete([Key("a")])
    store.save(Note(name="b"))

    assert [position for position, _ in store.listed(NOTES)] == ["a"]
    table.thaw_indexes()
    assert [position for position, _ in store.listed(NOTES)] == ["b"]
