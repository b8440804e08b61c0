"""A batch's header, and storing a new batch all or nothing, even when it is larger than a transaction.

pk: the batch's id. Polls, lists and every use case read it; publishing keeps it up to date.
"""

import heapq
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import product
from typing import Final, Literal

from more_itertools import peekable, unique_justseen
from pynamodb.attributes import NumberAttribute, UnicodeAttribute, UTCDateTimeAttribute
from pynamodb.indexes import GlobalSecondaryIndex

from core import clock, side_by_side, store, work
from core.problems import NotFound, Unavailable
from core.queues import Due, Queue
from core.records import Record
from core.table import Item, Key, projecting
from payments.domain import identity
from payments.domain.batch import Batch, Commitment, Skipped
from payments.domain.payment import Payment
from payments.domain.states import BatchStatus, Phase
from payments.store import chunks, idempotency
from payments.store.idempotency import KeyTaken, UsedIdempotencyKey, is_used

DISPATCH_JOB = "dispatch_batch"
# Batches that only wait for their pay dates can pile up for months, so they are indexed apart from those under way.
WAITING: Final = "WAITING"
IndexedStatus = BatchStatus | Literal["WAITING"]
# Returns records to save in the committing transaction, read afresh on each call. It may raise a Problem.
Guards = Callable[[], Sequence[Record]]

_SHARDS = 4
_CHUNKS_IN_ONE_TRANSACTION = 10
# Far longer than any request lives, so nothing is still writing when clean-up deletes.
_STAGING_TIME = timedelta(minutes=15)


class BatchesByAge(GlobalSecondaryIndex["BatchItem"]):
    """Which batches of any company are the newest? Read by the console."""

    class Meta:
        projection = projecting()

    batch_shard = UnicodeAttribute(hash_key=True)
    committed_id = UnicodeAttribute(range_key=True)


class BatchesByCompany(GlobalSecondaryIndex["BatchItem"]):
    """Which batches has this company made?"""

    class Meta:
        projection = projecting()

    company_id = UnicodeAttribute(hash_key=True)
    committed_id = UnicodeAttribute(range_key=True)


class BatchesByCompanyAndStatus(GlobalSecondaryIndex["BatchItem"]):
    """Which of this company's batches are in this status?"""

    class Meta:
        projection = projecting()

    company_status = UnicodeAttribute(hash_key=True)
    committed_id = UnicodeAttribute(range_key=True)


class BatchesByStatus(GlobalSecondaryIndex["BatchItem"]):
    """Which batches of any company are in this status? Read by the console and by the warnings about drafts."""

    class Meta:
        projection = projecting("company_with_chunks")

    status_shard = UnicodeAttribute(hash_key=True)
    committed_id = UnicodeAttribute(range_key=True)


class BatchesWithChunks(GlobalSecondaryIndex["BatchItem"]):
    """Which of this company's batches have payments that are in no index yet?"""

    class Meta:
        projection = projecting()

    company_with_chunks = UnicodeAttribute(hash_key=True)
    committed_id = UnicodeAttribute(range_key=True)


class BatchItem(Item[Batch], discriminator="batch"):
    company_id = UnicodeAttribute()
    status = UnicodeAttribute()
    payment_count = NumberAttribute()
    total_cents = NumberAttribute()
    created_at = UTCDateTimeAttribute()
    created_by = UnicodeAttribute()

    # The batch's id again, set once it is committed, so that a staged batch is in none of these indexes.
    committed_id = UnicodeAttribute(null=True)
    batch_shard = UnicodeAttribute(null=True)
    company_status = UnicodeAttribute(null=True)
    status_shard = UnicodeAttribute(null=True)
    company_with_chunks = UnicodeAttribute(null=True)
    batches_by_age = BatchesByAge()
    batches_by_company = BatchesByCompany()
    batches_by_company_and_status = BatchesByCompanyAndStatus()
    batches_by_status = BatchesByStatus()
    batches_with_chunks = BatchesWithChunks()

    @classmethod
    def key_of(cls, record: Batch) -> Key:
        return Key(record.id)

    def derive(self, record: Batch) -> None:
        self.status = record.status
        self.payment_count = record.size
        self.total_cents = record.total_cents
        self.set_due(due_of(record))
        if record.commitment is Commitment.COMMITTED:
            indexed_status = WAITING if set(record.phases) == {Phase.SCHEDULED} else self.status
            self.committed_id = record.id
            self.batch_shard = str(zlib.crc32(record.id.encode()) % _SHARDS)
            self.company_status = f"{record.company_id}#{indexed_status}"
            self.status_shard = f"{indexed_status}#{self.batch_shard}"
            self.company_with_chunks = record.company_id if record.has_chunks else None


def due_of(batch: Batch) -> Due | None:
    at = batch.next_check_at
    return Due(Queue(DISPATCH_JOB, batch.company_id), batch.id, at) if at else None


def find_batch(batch_id: str) -> Batch | None:
    batch = store.get(BatchItem, Key(batch_id)) if identity.is_batch_id(batch_id) else None
    return batch if batch and batch.commitment is Commitment.COMMITTED else None


def find_batch_made_with(company_id: str, idempotency_key: str) -> Batch | None:
    used = idempotency.find(idempotency.claim_for(company_id, idempotency_key, b""))
    return find_batch(used.resource_id) if used else None


def get_batch(company_id: str, batch_id: str) -> Batch:
    batch = find_batch(batch_id)
    if batch is None or batch.company_id != company_id:
        raise NotFound("batch")
    return batch


def load_batches(batch_ids: Iterable[str]) -> list[Batch]:
    """Return the batches that exist, staged ones too, in the order asked for."""
    return list(store.get_many(BatchItem, map(Key, batch_ids)).values())


def list_batch_ids(
    company_id: str | None, statuses: Sequence[IndexedStatus] | None, *, before: str | None = None
) -> Iterator[str]:
    """Yield the newest first. None stands for every company, or for every status."""
    index: GlobalSecondaryIndex[BatchItem]
    if company_id is None and statuses:
        index = BatchItem.batches_by_status
        hash_keys = [f"{status}#{shard}" for status in statuses for shard in range(_SHARDS)]
    elif company_id is None:
        index = BatchItem.batches_by_age
        hash_keys = [str(shard) for shard in range(_SHARDS)]
    elif statuses:
        index = BatchItem.batches_by_company_and_status
        hash_keys = [f"{company_id}#{status}" for status in statuses]
    else:
        index = BatchItem.batches_by_company
        hash_keys = [company_id]
    page_size = max(10, 100 // len(hash_keys))
    streams = [peekable(store.keys_in(index, hash_key, beyond=before, page_size=page_size)) for hash_key in hash_keys]
    # Merging needs the first page of every stream, and would ask for them one after another.
    side_by_side.run(lambda stream: stream.peek(None), streams)
    return unique_justseen(key.pk for key in heapq.merge(*streams, reverse=True))


def list_ids_with_chunks(company_id: str, *, before: str) -> Iterator[str]:
    return (key.pk for key in store.keys_in(BatchItem.batches_with_chunks, company_id, beyond=before))


def newest_ids_with_chunks(statuses: Sequence[BatchStatus], *, before: str) -> Iterator[str]:
    """Yield those that have chunks among the latest batches of all companies. It reads only the index."""
    for status, shard in product(statuses, range(_SHARDS)):
        index = BatchItem.batches_by_status
        latest = index.query(f"{status}#{shard}", BatchItem.committed_id < before, scan_index_forward=False, limit=25)
        yield from (entry.pk for entry in latest if entry.company_with_chunks)


def store_new_batch(
    batch: Batch, payments: Sequence[Payment], skipped: Sequence[Skipped], key: UsedIdempotencyKey, guards: Guards
) -> None:
    """Store the batch under its idempotency key. Raise KeyTaken if the key is used."""
    key.resource_id = batch.id
    unstored = chunks.split(batch, payments, skipped)
    if len(unstored) > _CHUNKS_IN_ONE_TRANSACTION:
        if is_used(key):
            raise KeyTaken
        batch.commitment = Commitment.STAGING
        batch.stalled_at = clock.now() + _STAGING_TIME
        store.save(batch)
        store.put(unstored)
        unstored = []
    batch.commitment = Commitment.COMMITTED
    batch.stalled_at = clock.now() + work.GRACE
    for _ in store.attempts():
        try:
            store.save(key, batch, *unstored, *guards())
            return
        except store.Stale as refused:
            if any(record is key for record in refused.records):
                raise KeyTaken from None
            if any(record is batch for record in refused.records):
                raise Unavailable("UNAVAILABLE", "Storing the batch took too long. Send it again.") from None


def remove_if_abandoned(batch: Batch) -> None:
    """Remove a batch that was staged and never committed."""
    if batch.commitment is Commitment.STAGING:
        if batch.stalled_at and batch.stalled_at > clock.now():
            return
        batch.commitment = Commitment.ABANDONED
        if store.save_each([batch]):
            return
    chunks.delete_all(batch)
    store.delete([Key(batch.id)])
