"""What AWS would bill for a call. The engine's own figures are slow to make, and wrong for reads."""

from collections import Counter
from dataclasses import dataclass, field

from sandbox.dynamodb.internals import Json, item_size
from sandbox.dynamodb.ordering import Index, OrderedTable


@dataclass
class Usage:
    write_units: int = 0
    items_read: int = 0
    calls: Counter[str] = field(default_factory=Counter)


def write_units(table: OrderedTable, old: Json | None, new: Json | None, *, in_transaction: bool) -> int:
    """Return the units for one item, indexes included. A write whose condition fails pays for the stored item."""
    units = _kilobytes(old, new) * (2 if in_transaction else 1)
    if old is new:
        return units
    for index in table.indexes_concerned(old, new):
        before = _as_stored(index, old)
        after = _as_stored(index, new)
        if before == after:
            continue
        moves = before and after and any(before[key] != after[key] for key in (index.hash_name, index.range_name))
        units += _kilobytes(before) + _kilobytes(after) if moves else _kilobytes(before, after)
    return units


def items_read(operation: str, answer: Json) -> int:
    if operation == "GetItem":
        return int("Item" in answer)
    if operation == "BatchGetItem":
        return sum(map(len, answer["Responses"].values()))
    if operation == "TransactGetItems":
        return sum("Item" in response for response in answer["Responses"])
    return int(answer.get("ScannedCount", 0))


def _kilobytes(*versions: Json | None) -> int:
    return -(-max(map(item_size, versions)) // 1024) or 1


def _as_stored(index: Index, item: Json | None) -> Json | None:
    if item is None or not index.holds(item):
        return None
    return item if index.projected is None else {name: item[name] for name in index.projected if name in item}
