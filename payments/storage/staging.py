"""Storing a new batch, all or nothing, even when it is larger than a transaction."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from core import clock, store, work
from core.problems import Unavailable
from core.records import Record
from payments.batch import Batch, Commitment
from payments.storage.idempotency import KeyTaken, UsedKey, is_used
from payments.storage.packs import Chunk

_CHUNKS_IN_ONE_TRANSACTION = 10
# Far longer than any request lives, so nothing is still writing when clean-up deletes.
_STAGING_TIME = timedelta(minutes=15)

# Returns records to save in the committing transaction, read afresh on each call. It may raise a Problem.
Guards = Callable[[], Sequence[Record]]


def commit(batch: Batch, chunks: Sequence[Chunk], claim: UsedKey, guards: Guards) -> None:
    """Store the batch under its key. Raise KeyTaken if the key is used."""
    claim.resource_id = batch.id
    if len(chunks) > _CHUNKS_IN_ONE_TRANSACTION:
        if is_used(claim):
            raise KeyTaken
        _stage(batch, chunks)
        chunks = []
    batch.commitment, batch.staged_keys, batch.stalled_at = Commitment.COMMITTED, [], clock.now() + work.GRACE
    for _ in store.attempts():
        try:
            store.save(claim, batch, *chunks, *guards())
            return
        except store.Stale as refused:
            if any(record is claim for record in refused.records):
                raise KeyTaken from None
            if any(record is batch for record in refused.records):
                raise Unavailable("UNAVAILABLE", "Storing the batch took too long. Send it again.") from None


def clean_up(batch: Batch) -> None:
    """Remove a batch that was staged and never committed."""
    if batch.commitment is Commitment.STAGING:
        if batch.stalled_at and batch.stalled_at > clock.now():
            return
        batch.commitment = Commitment.ABANDONED
        if store.save_each([batch]):
            return
    store.delete(batch.staged_keys)
    store.delete([batch.key()])


def _stage(batch: Batch, chunks: Sequence[Chunk]) -> None:
    batch.commitment, batch.stalled_at = Commitment.STAGING, clock.now() + _STAGING_TIME
    batch.staged_keys = [chunk.key() for chunk in chunks]
    store.save(batch)
    store.put(chunks)
