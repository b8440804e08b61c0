"""Looking after a batch as a whole: feeding its payments to the lanes, and its timed notices."""

from collections.abc import Sequence
from datetime import timedelta

from core import clock, store, work
from core.records import Due, Key, Lane
from payments import agenda, identity, publishing
from payments.batch import TEND_JOB, Batch, Commitment
from payments.storage import reading, staging

# A large batch is fed a window at a time, so that payments under way finish before more begin.
_WINDOW = 200
_PAUSE = timedelta(milliseconds=200)


def begin(batch: Batch) -> None:
    work.hint([Due(Lane(TEND_JOB, batch.company_id), f"{batch.id}@0", batch.created_at)])


def tend(lane: Lane, members: Sequence[str]) -> None:
    """A member is a batch's id, or `<id>@<index>` to go on feeding from there."""
    for member in members:
        batch_id, _, start = member.partition("@")
        batch = store.get(Batch, Key(batch_id))
        if batch is None:
            continue
        if batch.commitment is not Commitment.COMMITTED:
            staging.clean_up(batch)
        elif start:
            _feed(lane, batch, int(start))
        else:
            if batch.stalled_at and batch.stalled_at <= clock.now():
                _feed(lane, batch, 0)
            publishing.publish_batch(batch.id, batch=batch)


def _feed(lane: Lane, batch: Batch, start: int) -> None:
    now = clock.now()
    packed = [index for index in range(start, batch.size) if not batch.published[index]]
    payments = reading.as_accepted(batch.id, (identity.payment_id_of(batch.id, index) for index in packed[:_WINDOW]))
    dues = [next(agenda.hints(payment, now))._replace(at=now) for payment in payments.values()]
    if start and sum(work.backlog(fed) for fed in {due.lane for due in dues}) >= _WINDOW:
        work.hint([Due(lane, f"{batch.id}@{start}", now + _PAUSE)])
        return
    rest = [Due(lane, f"{batch.id}@{packed[_WINDOW]}", now)] if len(packed) > _WINDOW else []
    work.hint(dues + rest)
