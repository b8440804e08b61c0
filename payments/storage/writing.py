"""Saving payments. One conditional write carries a payment's state, events, decisions and next due time."""

from collections.abc import Callable, Iterable, Sequence

import msgspec
import structlog

from core import cache, clock, store
from core.records import Record
from payments import agenda
from payments.payment import Payment
from payments.storage import lookups, reading

logger = structlog.get_logger()


class Changes:
    """Tells which payments differ from when they were last read or saved."""

    def __init__(self, payments: Iterable[Payment]) -> None:
        self._seen: dict[str, bytes] = {}
        self.reset(payments)

    def reset(self, payments: Iterable[Payment]) -> None:
        self._seen.update((payment.id, msgspec.msgpack.encode(payment)) for payment in payments)

    def among(self, payments: Iterable[Payment]) -> list[Payment]:
        return [payment for payment in payments if msgspec.msgpack.encode(payment) != self._seen[payment.id]]


def save(payments: Sequence[Payment], *, together_with: Record | None = None) -> list[Payment]:
    """Save the payments and return those that another writer got to first, which must then be thrown away.

    With `together_with`, that record and all the payments (99 at most) are saved, or none is.
    """
    if not payments:
        return []
    now = clock.now()
    unlogged = {payment.id: payment.timeline[payment.logged :] for payment in payments}
    for payment in payments:
        payment.due_at, payment.logged = agenda.backstop(payment, now), len(payment.timeline)
    lookups.write_new(payments)
    try:
        stale = _save_together(payments, together_with) if together_with else store.save_each(payments)
    finally:
        # Even after an error, because the write may have landed.
        cache.invalidate({subject for payment in payments for subject in (payment.id, payment.batch_id)})
    lost = {payment.id for payment in stale}
    for payment in payments:
        for entry in unlogged[payment.id] if payment.id not in lost else ():
            logger.info(f"payment.{entry.type}", payment_id=payment.id, detail=entry.detail, trace_id=payment.trace_id)
    return stale


def change(payments: Sequence[Payment], mutate: Callable[[Payment], object]) -> list[Payment]:
    """Apply `mutate` to each payment and save those it altered. Return them all as they now stand.

    A payment that loses a race is read afresh and given to `mutate` again, so `mutate` must check its own rule.
    """
    current = {payment.id: payment for payment in payments}
    for _ in store.attempts():
        changes = Changes(payments)
        for payment in payments:
            mutate(payment)
        stale = save(changes.among(payments))
        if not stale:
            break
        payments = reading.load(payment.id for payment in stale)
        current.update((payment.id, payment) for payment in payments)
    return list(current.values())


def _save_together(payments: Sequence[Payment], record: Record) -> list[Payment]:
    try:
        store.save(record, *payments)
    except store.Stale:
        return list(payments)
    return []
