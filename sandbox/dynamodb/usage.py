"""What AWS would bill for a call. The engine's own figures are slow to make, and wrong for reads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from sandbox.dynamodb.internals import Json, item_size
from sandbox.dynamodb.ordering import IndexWrite


@dataclass
class Usage:
    write_units: int = 0
    items_read: int = 0
    calls: Counter[str] = field(default_factory=Counter)


def write_units(old: Json | None, new: Json | None, index_writes: Sequence[IndexWrite], *, in_transaction: bool) -> int:
    """Return the units for one item, indexes included. A write whose condition fails pays for the stored item."""
    units = max(_kilobytes(old), _kilobytes(new), 1) * (2 if in_transaction else 1)
    for before, after, has_moved in index_writes:
        units += _kilobytes(before) + _kilobytes(after) if has_moved else max(_kilobytes(before), _kilobytes(after))
    return units


def items_read(operation: str, answer: Json) -> int:
    if operation == "GetItem":
        return int("Item" in answer)
    if operation == "BatchGetItem":
        return sum(map(len, answer["Responses"].values()))
    if operation == "TransactGetItems":
        return sum("Item" in response for response in answer["Responses"])
    return int(answer.get("ScannedCount", 0))


def _kilobytes(item: Json | None) -> int:
    if item is None:
        return 0
    # Its JSON is quicker to measure, and never smaller.
    return 1 if len(msgspec.json.encode(item)) <= 1024 else -(-item_size(item) // 1024)
