"""The booking job: brings a company's books in line with a group of its payments, if its limits allow now."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import accumulate

from bookkeeping import syncing
from bookkeeping.accounting import AccountingSystem, Lapsed, open_books
from bookkeeping.booking_run import BookingRun, BookingUpdates
from bookkeeping.models import Connection
from bookkeeping.rules import outcomes
from bookkeeping.rules.attention import Attention, Code
from core import clock, work
from core.queues import Due, Queue
from payments.domain.payment import Payment
from payments.store.payments import load_payments
from rails.transfers import OutcomeUnknown, Refused

_SHORTLY = timedelta(seconds=1)
# Longer than any wait for Intuit's limits, which go by the minute.
_WORTH_STORING = timedelta(minutes=2)


def book(queue: Queue, payment_ids: Sequence[str]) -> None:
    connection = Connection.objects.select_related("company").filter(company_id=queue.company_id).first()
    if connection is None or not connection.is_usable:
        _skip_unconnected(connection, BookingUpdates(_load(queue, payment_ids)))
        return
    books = open_books(connection)
    free_at = books.rate_limit.ready_at(len(payment_ids))
    if free_at - clock.now() >= _WORTH_STORING:
        _postpone(queue, payment_ids, free_at)
        return
    if free_at > clock.now():
        raise work.QueuePaused(free_at)
    payments = _load(queue, payment_ids)
    # Take the first payments, whose bills one query can read.
    bill_counts = accumulate(len(payment.bills) for payment in payments)
    group = payments[: max(1, sum(count < books.bills_per_query for count in bill_counts))]
    _postpone(queue, [payment.id for payment in payments[len(group) :]], clock.now())
    if group:
        _book_group(queue, books, group)


def _book_group(queue: Queue, books: AccountingSystem, payments: Sequence[Payment]) -> None:
    updates = BookingUpdates(payments)
    booking = BookingRun(books, updates)
    try:
        booking.run()
    except Lapsed:
        again_at = clock.now()
    except (Refused, OutcomeUnknown) as error:
        if len(updates.undecided()) < len(payments):
            books.rate_limit.note_answered()
        again_at = books.rate_limit.back_off(error)
    else:
        again_at = clock.now() + _SHORTLY
        books.rate_limit.note_answered()
    updates.save()
    _postpone(queue, [payment.id for payment in updates.undecided()], again_at)
    if booking.changed_bills:
        is_busy = work.backlog(queue) > books.group_size
        syncing.request(books.connection, clock.now() + _SHORTLY * (10 if is_busy else 1))


def _skip_unconnected(connection: Connection | None, updates: BookingUpdates) -> None:
    """A company that keeps no books here pays its bills all the same."""
    lapse = connection.lapse_cause if connection and connection.state == Connection.State.LAPSED else None
    why = Attention(Code.NOT_CONNECTED, lapse or "QuickBooks has been disconnected.")
    for payment in updates.undecided():
        if outcomes.may_be_booked(payment) or (lapse and payment.belongs_in_books):
            updates.decide(payment, partial(outcomes.need_attention, why=why))
        else:
            updates.decide(payment, outcomes.cleared)
    updates.save()


def _postpone(queue: Queue, payment_ids: Sequence[str], until: datetime) -> None:
    """A short wait is not worth a write to each payment; the due index covers it."""
    if until - clock.now() < _WORTH_STORING:
        work.enqueue(Due(queue, payment_id, until) for payment_id in payment_ids)
        return
    updates = BookingUpdates(_load(queue, payment_ids))
    for payment in updates.undecided():
        # One that is waiting already is not written again for a second's difference.
        if not until - work.GRACE < (payment.booking.next_check_at or until) <= until:
            updates.decide(payment, partial(outcomes.postpone, until=until))
    updates.save()


def _load(queue: Queue, payment_ids: Sequence[str]) -> list[Payment]:
    """Those to be voided come first, since others may be waiting to pay the same bills."""
    payments = load_payments(sorted(payment_ids))
    due = [payment for payment in payments if payment.company_id == queue.company_id and payment.booking.next_check_at]
    return sorted(due, key=lambda payment: payment.belongs_in_books)
