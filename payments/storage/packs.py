"""New payments are stored a hundred to a pack, which makes accepting cheap.

A payment gets an item of its own with its first change; from then on that item is the truth.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from more_itertools import chunked, sliced

from core import records, store
from core.ids import new_token
from core.records import Key, Record
from payments.batch import Batch, Skipped
from payments.payment import Payment

PACK_SIZE = 100
_CHUNK_BYTES = 350_000


class Chunk(Record, kw_only=True):
    """A slice of a pack. Only payments with very many bills need more than one."""

    name: str
    number: int
    count: int
    data: bytes
    # Each rewrite has its own, so that a reader never joins slices of two.
    generation: str = ""

    def key(self) -> Key:
        return _key(self.name, self.number, self.generation)

    def later_keys(self) -> list[Key]:
        return [_key(self.name, number, self.generation) for number in range(1, self.count)]


def chunks_for(batch: Batch, payments: Sequence[Payment], skipped: Sequence[Skipped]) -> list[Chunk]:
    packs: dict[str, object] = {
        f"{batch.id}#{number}": pack for number, pack in enumerate(chunked(payments, PACK_SIZE))
    }
    if skipped:
        packs[f"{batch.id}#skipped"] = skipped
    return [chunk for name, content in packs.items() for chunk in _slice(name, content)]


def read_pack(batch_id: str, number: int) -> list[Payment]:
    """Return a pack's payments as they were accepted."""
    return _read(f"{batch_id}#{number}", list[Payment])


def read_skipped(batch: Batch) -> list[Skipped]:
    return _read(f"{batch.id}#skipped", list[Skipped]) if batch.has_skipped else []


def is_first_chunk(key: Key, stored: Mapping[str, Any]) -> bool:
    return "data" in stored and key == _key(stored.get("name", ""), 0, "")


def rewrite(name: str, change: Callable[[Any], Any]) -> bool:
    """Store what `change` makes of a pack's plain data, unless a writer gets there first. Return whether it differs."""
    old = store.get(Chunk, _key(name, 0, ""))
    packed = _join(old) if old else None
    if old is None or packed is None:
        return False
    content = records.unpack(packed, Any)
    if (changed := change(content)) == content:
        return False
    first, *later = _slice(name, changed, new_token())
    store.put(later)
    swapped = store.rewrite(first.key(), lambda _: records.unpack(records.pack(first), dict))
    store.delete(old.later_keys() if swapped else first.later_keys())
    return True


def _key(name: str, number: int, generation: str) -> Key:
    return Key(name, f"{generation}{number}" if number else "0")


def _slice(name: str, content: object, generation: str = "") -> list[Chunk]:
    slices = list(sliced(records.pack(content), _CHUNK_BYTES))
    return [
        Chunk(name=name, number=number, count=len(slices), data=data, generation=generation)
        for number, data in enumerate(slices)
    ]


def _join(first: Chunk) -> bytes | None:
    """Return None if a slice is absent: the pack is being staged, or has just been rewritten."""
    later = store.get_many(Chunk, first.later_keys())
    return b"".join(chunk.data for chunk in (first, *later.values())) if len(later) + 1 == first.count else None


def _read(name: str, kind: Any) -> list[Any]:
    for _ in store.attempts():
        first = store.get(Chunk, _key(name, 0, ""))
        if first and (packed := _join(first)):
            return list(records.unpack(packed, kind))
        if first is None:
            break
    return []
