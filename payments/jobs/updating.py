"""The one way to change a stored payment.

One conditional write carries a payment's state, its events, ledger and audit entries, the decisions behind them and its
time in the due index. What follows from the change is done afterwards. A crash in between loses nothing, because the
payment is in the due index for as long as any of that is left.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import msgspec
import structlog

from core import clock, store, work
from core.queues import Due, Queue
from core.records import Record
from payments.domain import holds, postings, recorded_outcomes
from payments.domain.payment import Payment
from payments.jobs import auditing, carrying_out, publishing, scheduling, withdrawals
from payments.store.payments import ADVANCE_JOB, load_payments, save_payments

logger = structlog.get_logger()

# A request leaves it to the workers to move more due times than this. It must be more than any worker's group.
_TIDIED_AT_ONCE = 200

# It can be given a fresher copy of a payment that lost a race, so it must check its own rule each time.
PaymentChange = Callable[[Payment], object]


def update(payments: Sequence[Payment], change: PaymentChange) -> list[Payment]:
    """Run a unit of work that has one change. Return the payments as they now stand."""
    unit = UnitOfWork(payments)
    unit.apply(change)
    return unit.finish()


class UnitOfWork:
    """Payments that were just read. Change them in memory, `save` before calling a provider, and `finish`.

    A payment that loses a race is read again. Changes made through `apply` are then made again, and others are lost.
    """

    def __init__(self, payments: Sequence[Payment]) -> None:
        self.payments = list(payments)
        self._as_stored = {payment.id: msgspec.msgpack.encode(payment) for payment in payments}
        self._unsaved_changes: list[PaymentChange] = []

    def apply(self, change: PaymentChange) -> None:
        self._unsaved_changes.append(change)
        for payment in self.payments:
            change(payment)

    @contextmanager
    def in_passing(self, payment: Payment) -> Iterator[None]:
        """Wrap a change that is not worth a write of its own. It is stored only if something else changes."""
        was_changed = self._is_changed(payment)
        yield
        if not was_changed:
            self._note_stored([payment])

    def save(self, *, together_with: Sequence[Record] = ()) -> set[str]:
        """Store the payments that changed or have no item yet. Return the ids of those that lost a race."""
        lost: set[str] = set()
        for _ in store.attempts():
            unsaved = [payment for payment in self.payments if self._is_changed(payment) or not payment.revision]
            stale = _write(unsaved, together_with=() if lost else together_with)
            self._note_stored(unsaved)
            if not stale:
                break
            lost |= stale
            self._read_again(stale)
        self._unsaved_changes.clear()
        return lost

    def finish(self) -> list[Payment]:
        """Save, see to all that follows from the changes, and return the payments as they now stand."""
        self.save()
        if any(payment.pending_actions for payment in self.payments):
            _hold_needless_replacements(self.payments)
            self.apply(carrying_out.carry_out(self.payments))
            self.save()
        publish(self.payments)
        now = clock.now()
        next_steps = [due for payment in self.payments for due in scheduling.work_to_enqueue(payment, now)]
        outdated = [payment for payment in self.payments if scheduling.recover_at(payment, now) != payment.recover_at]
        if len(outdated) > _TIDIED_AT_ONCE:
            next_steps += [Due(Queue(ADVANCE_JOB, payment.company_id), payment.id, now) for payment in outdated]
        else:
            # A race lost here needs no repair: the winner has set the time itself.
            _write(outdated)
        work.enqueue(next_steps)
        return self.payments

    def _is_changed(self, payment: Payment) -> bool:
        return msgspec.msgpack.encode(payment) != self._as_stored[payment.id]

    def _note_stored(self, payments: Sequence[Payment]) -> None:
        self._as_stored.update((payment.id, msgspec.msgpack.encode(payment)) for payment in payments)

    def _read_again(self, payment_ids: set[str]) -> None:
        fresh = {payment.id: payment for payment in load_payments(sorted(payment_ids))}
        self._note_stored(list(fresh.values()))
        self.payments = [fresh.get(payment.id, payment) for payment in self.payments]
        for change in self._unsaved_changes:
            for payment in fresh.values():
                change(payment)


def publish(payments: Sequence[Payment]) -> None:
    """Publish new events. A replacement is linked first, since having none published is what marks that as undone."""
    link_replaced([payment for payment in payments if not payment.published])
    publishing.publish(payments)
    auditing.copy_out(payments)


def link_replaced(payments: Sequence[Payment], originals: Sequence[Payment] = ()) -> None:
    """Point failed payments at the ones that replace them. They are read, unless they are given as `originals`."""
    successors = {payment.rescheduled_from: payment.id for payment in payments if payment.rescheduled_from}

    def link(original: Payment) -> None:
        if not original.rescheduled_to:
            original.rescheduled_to = successors[original.id]
            original.note("replaced", clock.now(), f"Paid again as {original.rescheduled_to}.")
            recorded_outcomes.warn_if_replaced(original, clock.now())

    if successors:
        originals = originals or load_payments(successors)
        update([original for original in originals if not original.rescheduled_to], link)


def _hold_needless_replacements(payments: Sequence[Payment]) -> None:
    """Call this before pending actions are carried out, since the case among them is what marks this as undone."""
    for original in filter(recorded_outcomes.is_newly_replaced_in_error, payments):
        replacement = original
        while replacement.rescheduled_to:
            (replacement,) = load_payments([replacement.rescheduled_to])
        update([replacement], partial(_hold_replacement, original_id=original.id))


def _hold_replacement(payment: Payment, *, original_id: str) -> None:
    if not holds.was_held_as_replacement(payment) and withdrawals.can_withdraw_delivery(payment):
        withdrawals.withdraw_payout(payment)
    holds.hold_replacement(payment, original_id, clock.now())


def _write(payments: Sequence[Payment], *, together_with: Sequence[Record] = ()) -> set[str]:
    """Return the ids of the payments that another writer got to first."""
    if not payments:
        return set()
    now = clock.now()
    unlogged = [(payment, entry) for payment in payments for entry in payment.timeline[payment.logged :]]
    for payment in payments:
        postings.post(payment, now)
        payment.recover_at = scheduling.recover_at(payment, now)
        payment.logged = len(payment.timeline)
    lost = {payment.id for payment in save_payments(payments, together_with=together_with)}
    for payment, entry in unlogged:
        if payment.id not in lost:
            logger.info(f"payment.{entry.type}", payment_id=payment.id, detail=entry.detail, trace_id=payment.trace_id)
    return lost
