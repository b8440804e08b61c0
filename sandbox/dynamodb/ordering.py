"""Keeps each index in order, so that a query or scan costs what it returns, as on AWS.

The engine sorts and filters a whole partition or table for every page. Here it is shown only the page.
"""

from base64 import b64decode
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from sortedcontainers import SortedList

from sandbox.dynamodb import internals
from sandbox.dynamodb.internals import Answer, Json

# Partition value, sort value, then the item's own key, which breaks ties as the engine does.
Entry = tuple[Any, ...]


class _Highest:
    def __lt__(self, other: object) -> bool:
        return False

    def __gt__(self, other: object) -> bool:
        return True


_HIGHEST = _Highest()
_AS_SORTED: dict[str, Callable[[str], Any]] = {"S": str, "N": Decimal, "B": b64decode}


class Index(NamedTuple):
    """The table's own order, or a global secondary index's. All have a sort key, and the table's keys are strings."""

    hash_name: str
    range_name: str
    range_type: str
    # The attributes that the index stores, or None for all.
    projected: tuple[str, ...] | None
    entries: SortedList

    def sort_value(self, value: Json) -> Any:
        return _AS_SORTED[self.range_type](value[self.range_type])

    def as_stored(self, item: Json) -> Json:
        return item if self.projected is None else {name: item[name] for name in self.projected if name in item}

    def entry(self, item: Json, key: tuple[str, str]) -> Entry:
        return _text_of(item[self.hash_name]), self.sort_value(item[self.range_name]), *key

    def move(self, key: tuple[str, str], old: Json | None, new: Json | None) -> bool:
        """Put an item where it now belongs. Return whether that is another place."""
        before = self.entry(old, key) if old else None
        after = self.entry(new, key) if new else None
        if before == after:
            return False
        if before:
            self.entries.remove(before)
        if after:
            self.entries.add(after)
        return True


class IndexWrite(NamedTuple):
    """What an index stored of an item, and what it now does."""

    before: Json | None
    after: Json | None
    has_moved: bool


class OrderedTable:
    def __init__(self, table: Json) -> None:
        self.table = table
        self.items: dict[str, dict[str, Json]] = table["items"]
        # Of the attributes that are a key of the table or of an index.
        self.key_types = {column["AttributeName"]: column["AttributeType"] for column in table["AttributeDefinitions"]}
        self.own = self._index(table)
        self.secondary = {spec["IndexName"]: self._index(spec) for spec in table.get("GlobalSecondaryIndexes", [])}

    def key_of(self, item: Json) -> tuple[str, str]:
        return item[self.own.hash_name]["S"], item[self.own.range_name]["S"]

    def get(self, key: tuple[str, str]) -> Json | None:
        partition = self.items.get(key[0])
        return partition.get(key[1]) if partition else None

    def reorder(self, key: tuple[str, str], old: Json | None, new: Json | None) -> list[IndexWrite]:
        """Take in that an item has changed. Return what that writes to the secondary indexes."""
        if not (old and new):
            self.own.move(key, old, new)
        old, new = old or {}, new or {}
        writes = []
        for index in self.secondary.values():
            was_held = index.range_name in old and index.hash_name in old
            is_held = index.range_name in new and index.hash_name in new
            if was_held or is_held:
                before = index.as_stored(old) if was_held else None
                after = index.as_stored(new) if is_held else None
                if before != after:
                    writes.append(IndexWrite(before, after, index.move(key, before, after)))
        return writes

    def read(self, operation: str, request: Json) -> Answer:
        """Answer a query or a scan."""
        try:
            page = self._page(operation, request)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            # A malformed or unusual request, which the engine takes whole.
            answer: Answer = internals.READS[operation](request)
            return answer
        return internals.read_among({self.key_of(item): item for item in page}, self.table, operation, request)

    def _index(self, spec: Json) -> Index:
        hash_name, range_name = (key["AttributeName"] for key in spec["KeySchema"])
        projection = spec.get("Projection", {})
        keys = (self.table["pk_name"], self.table["sk_name"], hash_name, range_name)
        stores_all = projection.get("ProjectionType", "ALL") == "ALL"
        projected = None if stores_all else (*keys, *projection.get("NonKeyAttributes", ()))
        index = Index(hash_name, range_name, self.key_types[range_name], projected, SortedList())
        index.entries.update(
            index.entry(item, (pk, sk))
            for pk, partition in self.items.items()
            for sk, item in partition.items()
            if hash_name in item and range_name in item
        )
        return index

    def _page(self, operation: str, request: Json) -> list[Json]:
        index = self.secondary[request["IndexName"]] if "IndexName" in request else self.own
        low, high = _bounds(index, request) if operation == "Query" else _bounds_of_scan(request)
        forward = request.get("ScanIndexForward", True)
        if start := request.get("ExclusiveStartKey"):
            passed = index.entry(start, self.key_of(start))
            low, high = (max(low, passed), high) if forward else (low, min(high, passed))
        entries = index.entries.irange(low, high, inclusive=(False, False), reverse=not forward)
        items: Iterator[Json] = (self.items[entry[2]][entry[3]] for entry in entries)
        if "Limit" in request:
            return list(islice(items, request["Limit"]))
        # A page also ends at a megabyte, and the engine must see one item past that to say there is more.
        fitting = internals.count_within_a_page(items, self.table, request.get("IndexName"))
        return self._page(operation, request | {"Limit": fitting + 1})


def _text_of(value: Json) -> Any:
    (text,) = value.values()
    return text


def _bounds_of_scan(request: Json) -> tuple[Entry, Entry]:
    if "IndexName" in request or "Segment" in request:
        raise ValueError("The engine orders such a scan in its own way.")
    return (), (_HIGHEST,)


def _bounds(index: Index, request: Json) -> tuple[Entry, Entry]:
    """Return bounds, themselves no entries, between which lie exactly the entries that the key condition takes."""
    names = request.get("ExpressionAttributeNames", {})
    values = request["ExpressionAttributeValues"]
    conditions = {}
    for words in internals.key_conditions(request["KeyConditionExpression"]):
        name, operator = (words[1], words[0]) if words[0] == "begins_with" else words[:2]
        conditions[names.get(name, name)] = operator.upper(), [values[word] for word in words if word[0] == ":"]
    partition = _text_of(conditions.pop(index.hash_name)[1][0])
    first = (partition,)
    last = (partition, _HIGHEST)
    if not conditions:
        return first, last
    operator, operands = conditions[index.range_name]
    lowest = index.sort_value(operands[0])
    highest = index.sort_value(operands[-1])
    below = (partition, lowest)
    above = (partition, highest, _HIGHEST)
    if operator == "BEGINS_WITH":
        return below, (partition, lowest[:-1] + chr(ord(lowest[-1]) + 1))
    return {
        "=": (below, above),
        "BETWEEN": (below, above),
        "<": (first, below),
        "<=": (first, above),
        ">": (above, last),
        ">=": (below, last),
    }[operator]
