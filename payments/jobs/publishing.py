"""Moves events from payments to the company's stream, and ledger entries to its balances, exactly once.

One transaction appends pages, adds to the balances, and advances the batch header's counts for each payment.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.conf import settings
from more_itertools import chunked, flatten, last, map_reduce

from core import audit, cache, clock, slots, store, work
from core.queues import Queue
from core.records import Record
from ledger import balances, reserve
from payments import listeners
from payments.domain import failures, identity, statement_lines, tallies
from payments.domain.batch import Batch
from payments.domain.events import Event
from payments.domain.milestones import Delays, take_milestones
from payments.domain.payment import Payment
from payments.domain.states import STAGE_OF, STATUS_OF, Change, Phase
from payments.domain.value_objects import LedgerEntry, TimelineEntry
from payments.jobs import auditing, event_metrics
from payments.store import chunks, event_log
from payments.store import tallies as stored_tallies
from payments.store.batches import due_of, find_batch
from payments.store.event_log import EventPage, PublishedEvent

_PAYMENTS_PER_PAGE = 100
# However full these are, they fit one transaction with the header.
_PAGES_PER_WRITE = 8
_LIVE_DELAYS = Delays(approval_request=timedelta(seconds=30), failure_digest=timedelta(minutes=10))
_SANDBOX_DELAYS = Delays(approval_request=timedelta(seconds=1), failure_digest=timedelta(seconds=6))


def publish(payments: Iterable[Payment]) -> None:
    """Publish the new events of saved payments."""
    waiting = [payment for payment in payments if payment.revision and payment.has_unpublished]
    waiting.sort(key=lambda payment: payment.id)
    for batch_id, of_batch in map_reduce(waiting, lambda payment: payment.batch_id).items():
        # A company's groups run side by side, and all append to one stream.
        with slots.in_turn(f"publishing|{of_batch[0].company_id}"):
            publish_batch(batch_id, of_batch)
        for payment in of_batch:
            payment.published = len(payment.events)
            payment.posted = len(payment.ledger_entries)


def publish_batch(batch_id: str, payments: Sequence[Payment] = (), batch: Batch | None = None) -> None:
    """Fold the payments into their batch and publish what follows, along with whatever time has made due."""
    groups = list(chunked(payments, _PAYMENTS_PER_PAGE)) or [[]]
    at_once = _PAGES_PER_WRITE
    while groups:
        for _ in store.attempts():
            batch = batch or find_batch(batch_id)
            if batch is None:
                return
            try:
                _publish_groups(batch, groups[:at_once])
                break
            except store.Stale:
                batch = None
                # A smaller write is sooner ready, and so more likely to get its turn.
                at_once = max(1, at_once // 2)
        del groups[:at_once]
        at_once = min(at_once * 2, _PAGES_PER_WRITE)


def _publish_groups(batch: Batch, groups: Sequence[Sequence[Payment]]) -> None:
    """Save the header with a page for each group. Raise Stale, which spoils `batch`, if another writer came first."""
    before = msgspec.msgpack.encode(batch)
    now = clock.now()
    payments = list(flatten(groups))
    seen = {payment.id: batch.published[payment.index] for payment in payments}
    creation = auditing.creation_of(batch) if seen.get(identity.payment_id_of(batch.id, 0)) == 0 else None
    entries: list[tuple[Payment, LedgerEntry]] = []
    pages: list[EventPage] = []
    for group in groups:
        changed_tallies = _changed_tallies(batch, group)
        unposted = _take_unposted(batch, group)
        entries += unposted
        if page := _fold(batch, group, unposted, now, last(pages, None)):
            page.tallies = changed_tallies
            pages.append(page)
    if creation:
        pages = pages or [event_log.next_page(batch.company_id, [], now, batch_id=batch.id)]
        pages[0].audit_entries = [creation]
    if (after := msgspec.msgpack.encode(batch)) == before:
        return
    # Before the header, which is what would bring a worker back here after a crash.
    chunks.delete_superseded(batch, [payment.index for payment in payments if not seen[payment.id]])
    totals = totals_after(batch.company_id, [entry for _, entry in entries])
    with cache.writing_through(batch.id, after):
        store.save(batch, *pages, *totals)
    cache.invalidate([batch.id])
    event_metrics.count_events(payments, seen)
    event_metrics.count_transfers(entries)
    soon = [due for due in [due_of(batch)] if due and due.at < now + work.GRACE / 2]
    work.enqueue([*map(event_log.announcement_of, pages), *soon])


def publish_once(company_id: str, events: Sequence[Event], *, batch_id: str | None = None) -> None:
    """Publish events that belong to no payment. One whose id was published before is left out."""
    for group in chunked(events, store.MAX_TRANSACTION_ITEMS - 1):
        for _ in store.attempts():
            published = event_log.already_published(event.id for event in group)
            new = [event for event in group if event.id not in published]
            if not new:
                break
            page = event_log.next_page(company_id, new, clock.now(), batch_id=batch_id)
            try:
                store.save(page, *(PublishedEvent(event_id=event.id) for event in new))
            except store.Stale:
                continue
            work.enqueue([event_log.announcement_of(page)])
            break


def announce(queue: Queue, page_numbers: Sequence[str]) -> None:
    """Hand pages to the audit trail, the totals and the listeners."""
    pages = event_log.load_pages(queue.company_id, sorted(map(int, page_numbers)))
    audit.copy_out(entry for page in pages for entry in page.audit_entries)
    stored_tallies.record(queue.company_id, (tally for page in pages for tally in page.tallies))
    for page in pages:
        if not page.is_announced:
            for listener in listeners.event_listeners:
                listener(page.company_id, page.events)
            page.is_announced = True
            page.tallies = []
            store.save_each([page])


def totals_after(company_id: str, entries: Sequence[LedgerEntry]) -> list[Record]:
    """Return the company's balances and the reserve with the entries added, each only if they change it."""
    postings = [posting for entry in entries for posting in entry.postings]
    if not postings:
        return []
    totals = balances.read(company_id)
    totals.add(postings)
    not_in_reserve = [posting for entry in entries if not entry.is_in_reserve for posting in entry.postings]
    return [totals, *reserve.after(not_in_reserve)]


def _changed_tallies(batch: Batch, payments: Sequence[Payment]) -> list[tallies.Tally]:
    return [
        tallies.tally_of(payment)
        for payment in payments
        if tallies.may_have_changed(
            payment,
            events_before=batch.published[payment.index],
            entries_before=batch.posted[payment.index] if batch.posted else 0,
        )
    ]


def _take_unposted(batch: Batch, payments: Sequence[Payment]) -> list[tuple[Payment, LedgerEntry]]:
    return [
        (payment, entry) for payment in payments for entry in batch.take_unposted(payment.index, payment.ledger_entries)
    ]


def _fold(
    batch: Batch,
    payments: Sequence[Payment],
    entries: Sequence[tuple[Payment, LedgerEntry]],
    now: datetime,
    unsaved_page: EventPage | None,
) -> EventPage | None:
    histories = {payment.index: payment.events for payment in payments}
    new = [
        (payment, number, entry)
        for payment in payments
        for number, entry in enumerate(histories[payment.index])
        if number >= batch.published[payment.index]
    ]
    batch.fold(histories)
    if new:
        batch.stalled_at = now + work.GRACE if batch.has_chunks else None
    if batch.is_imported:
        return None
    declines = [at for at in (batch.card_declined_at, *(payment.card_declined_at for payment in payments)) if at]
    batch.card_declined_at = max(declines, default=None)

    events = [_payment_event(*item) for item in sorted(new, key=lambda item: item[2].at)]
    needs_approver = any(entry.type in (Change.HELD, Change.PARTLY_APPROVED) for _, _, entry in new)
    delays = _SANDBOX_DELAYS if settings.SANDBOX else _LIVE_DELAYS
    for milestone in take_milestones(batch, needs_approver=needs_approver, delays=delays, now=now):
        data = {"batchId": batch.id, **msgspec.to_builtins(batch.outcome())}
        events.append(Event(f"evt{batch.id[3:]}_b{batch.event_count}", milestone, now, data))
        batch.event_count += 1
    lines = [line for payment, entry in entries for line in statement_lines.lines_of(payment, entry)]
    if not events and not lines:
        return None
    return event_log.next_page(batch.company_id, events, now, batch_id=batch.id, lines=lines, after=unsaved_page)


def _payment_event(payment: Payment, number: int, entry: TimelineEntry) -> Event:
    phase = Phase(entry.phase or "")
    data: dict[str, Any] = {
        "paymentId": payment.id,
        "batchId": payment.batch_id,
        "vendorId": payment.vendor_id,
        "externalId": payment.external_id,
        "amountCents": entry.amount_cents,
        "status": STATUS_OF[phase],
        "stage": STAGE_OF.get(phase),
        "detail": entry.detail,
    }
    if phase is Phase.FAILED:
        data["failureDetails"] = msgspec.to_builtins(failures.details_of_last_failure(payment))
    elif phase is Phase.ABORTED:
        data["abortReason"] = payment.abort_reason
    return Event(f"evt{payment.id[3:]}_{number}", f"payment.{entry.type}", entry.at, data)
