"""New payments are stored a hundred to a pack, which makes accepting cheap.

A payment gets an item of its own with its first change; from then on that item is the truth.
"""

from collections.abc import Sequence
from typing import Any

from more_itertools import chunked, sliced

from core import records, store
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

    def key(self) -> Key:
        return Key(self.name, str(self.number))


def chunks_for(batch: Batch, payments: Sequence[Payment], skipped: Sequence[Skipped]) -> list[Chunk]:
    packs: dict[str, object] = {
        f"{batch.id}#{number}": pack for number, pack in enumerate(chunked(payments, PACK_SIZE))
    }
    if skipped:
        packs[f"{batch.id}#skipped"] = skipped
    chunks = []
    for name, content in packs.items():
        slices = list(sliced(records.pack(content), _CHUNK_BYTES))
        chunks += [Chunk(name=name, number=number, count=len(slices), data=data) for number, data in enumerate(slices)]
    return chunks


def read_pack(batch_id: str, number: int) -> list[Payment]:
    """Return a pack's payments as they were accepted."""
    return _read(f"{batch_id}#{number}", list[Payment])


def read_skipped(batch: Batch) -> list[Skipped]:
    return _read(f"{batch.id}#skipped", list[Skipped]) if batch.has_skipped else []


def _read(name: str, kind: Any) -> list[Any]:
    first = store.get(Chunk, Key(name, "0"))
    if first is None:
        return []
    rest = store.get_many(Chunk, [Key(name, str(number)) for number in range(1, first.count)])
    return list(records.unpack(b"".join(chunk.data for chunk in (first, *rest.values())), kind))
