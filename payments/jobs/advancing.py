"""Takes a group of one company's payments as far as they can go now. It calls no provider but its queue's own."""

from collections.abc import Sequence

from core import clock, work
from core.queues import Due, Queue
from payments.domain.payment import Payment
from payments.domain.states import COLLECTING, STARTABLE
from payments.jobs import funding, last_check, scheduling, screening, sending, status_sync
from payments.jobs.reserve_claims import Claims
from payments.jobs.updating import UnitOfWork
from payments.store.payments import load_payments
from rails import pacing

# With a daily total and the reserve, a group fits one transaction.
GROUP_SIZE = 96
# A card charge takes two calls, to prepare and to confirm.
_ROUNDS_OF_CALLS = 2


def limits(queue: Queue) -> list[tuple[str, int]]:
    return pacing.group_limits(queue) if queue.channel else work.one_at_a_time(queue)


def advance(queue: Queue, payment_ids: Sequence[str]) -> None:
    """The job behind each of a payment's due times."""
    if queue.channel and (until := pacing.paused_until(queue.channel)):
        raise work.QueuePaused(until)
    payments = load_payments(sorted(payment_ids))
    # The rest of a batch's card payments wait for the charge before them.
    charging = {payment.batch_id for payment in payments if payment.is_card_funded and payment.phase in COLLECTING}
    advance_loaded(queue, payments)
    if queue.channel:
        charges = queue._replace(job=scheduling.CHARGE_JOB)
        work.enqueue(Due(charges, batch_id, clock.now()) for batch_id in charging)


def advance_loaded(queue: Queue, payments: Sequence[Payment]) -> list[Payment]:
    """Return the payments as they then stand. Only `card_charges` starts those that a card funds."""
    now = clock.now()
    unit = UnitOfWork(payments)
    to_start = [payment for payment in payments if payment.is_due_to_start(now) and not payment.is_card_funded]
    take_steps(unit, queue, to_start)
    return unit.finish()


def take_steps(unit: UnitOfWork, queue: Queue, to_start: Sequence[Payment]) -> None:
    """Ask, decide, record, call, record. A group that has only to be screened, started and sent is written twice."""
    # Ask: what has become of the transfers that are under way or in doubt?
    safe_to_resend = status_sync.sync_due_transfers(unit, queue.channel)

    # Decide: hold duplicates, then decline or begin to fund what is still cleared.
    screening.screen(queue.company_id, unit.payments, clock.now())
    cleared = [payment for payment in to_start if payment.phase in STARTABLE]
    daily_total = funding.start(queue.company_id, cleared, clock.now())

    for _ in range(_ROUNDS_OF_CALLS):
        # Decide: which transfers go out now, to vendors as they now are, and from whose money?
        began_at = clock.now()
        last_check.check(queue.company_id, unit.payments, began_at)
        claims = Claims()
        attempts = sending.begin_attempts(unit.payments, queue.channel, safe_to_resend, claims, began_at)

        # Record: an attempt is made only once it is stored. The last round's answers share this write.
        lost = unit.save(together_with=[*filter(None, [daily_total]), *claims.records])
        recorded = [attempt for attempt in attempts if attempt.payment_id not in lost]
        if not recorded:
            return

        # Call.
        unit.apply(sending.send(queue.channel, recorded, began_at))
        safe_to_resend = set()
        daily_total = None

    # Record.
    unit.save()
