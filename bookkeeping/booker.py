"""The booking job: brings a company's books in line with a group of its payments, if its limits allow now."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from bookkeeping import syncing
from bookkeeping.models import Connection
from bookkeeping.posting import Posting
from bookkeeping.quickbooks import throttle
from bookkeeping.quickbooks.client import BATCH_SIZE, PAGE_SIZE, Client
from bookkeeping.quickbooks.errors import Lapsed
from bookkeeping.results import Results
from bookkeeping.rules import outcomes
from bookkeeping.rules.attention import Attention, Code
from core import clock, work
from core.records import Due, Lane
from payments.payment import Payment
from payments.storage import reading
from rails.transfers import OutcomeUnknown, Refused

_LOOK_UPS = 2
# What one second's calls can look up and book.
GROUP_SIZE = (throttle.CALLS_A_SECOND - _LOOK_UPS) * BATCH_SIZE
_SHORTLY = timedelta(seconds=1)
# Longer than any wait for Intuit's limits, which go by the minute.
_WORTH_STORING = timedelta(minutes=2)


def book(lane: Lane, payment_ids: Sequence[str]) -> None:
    connection = Connection.objects.select_related("company").filter(company_id=lane.company_id).first()
    if connection is None or not connection.is_usable:
        results = Results(_load(lane, payment_ids))
        _do_without(connection, results)
        results.save()
        return
    calls = min(throttle.CALLS_A_SECOND, _LOOK_UPS + 2 + len(payment_ids) // BATCH_SIZE)
    free_at = throttle.usage(connection.realm_id).free_at(calls, batches=1, gather=len(payment_ids) < GROUP_SIZE)
    if free_at > clock.now():
        _put_off(lane, payment_ids, free_at)
        return
    payments = _load(lane, payment_ids)
    group = _with_few_enough_bills(payments)
    _put_off(lane, [payment.id for payment in payments[len(group) :]], clock.now())
    if group:
        _post(lane, connection, group)


def _post(lane: Lane, connection: Connection, payments: Sequence[Payment]) -> None:
    results = Results(payments)
    posting = Posting(Client(connection), results)
    try:
        posting.run()
    except Lapsed:
        again_at = clock.now()
    except (Refused, OutcomeUnknown) as error:
        if len(results.undecided()) < len(payments):
            throttle.note_answered(connection.realm_id)
        again_at = syncing.come_back_at(connection, error)
    else:
        again_at = clock.now() + _SHORTLY
        throttle.note_answered(connection.realm_id)
    results.save()
    _put_off(lane, [payment.id for payment in results.undecided()], again_at)
    if posting.changed_bills:
        syncing.request(connection, clock.now() + _SHORTLY * (10 if work.backlog(lane) > GROUP_SIZE else 1))


def _do_without(connection: Connection | None, results: Results) -> None:
    """A company that keeps no books here pays its bills all the same."""
    lapse = connection.lapse_cause if connection and connection.state == Connection.State.LAPSED else None
    why = Attention(Code.NOT_CONNECTED, lapse or "QuickBooks has been disconnected.")
    for payment in results.undecided():
        if outcomes.may_have_entry(payment) or (lapse and payment.belongs_in_books):
            results.decide(payment, partial(outcomes.need_attention, why=why))
        else:
            results.decide(payment, outcomes.cleared)


def _put_off(lane: Lane, payment_ids: Sequence[str], until: datetime) -> None:
    """A short wait is not worth a write to each payment; the due index covers it."""
    if until - clock.now() < _WORTH_STORING:
        work.hint(Due(lane, payment_id, until) for payment_id in payment_ids)
        return
    results = Results(_load(lane, payment_ids))
    for payment in results.undecided():
        # One that is waiting already is not written again for a second's difference.
        if not until - work.GRACE < (payment.booking.look_at or until) <= until:
            results.decide(payment, partial(outcomes.postpone, until=until))
    results.save()


def _load(lane: Lane, payment_ids: Sequence[str]) -> list[Payment]:
    """Those to be voided come first, since others may be waiting to pay the same bills."""
    payments = reading.load(sorted(payment_ids))
    due = [payment for payment in payments if payment.company_id == lane.company_id and payment.booking.look_at]
    return sorted(due, key=lambda payment: payment.belongs_in_books)


def _with_few_enough_bills(payments: Sequence[Payment]) -> Sequence[Payment]:
    """Return the first payments, whose bills one query can read."""
    bills = 0
    for count, payment in enumerate(payments):
        bills += len(payment.bills)
        if bills >= PAGE_SIZE:
            return payments[: max(count, 1)]
    return payments
