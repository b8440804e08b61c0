"""Format 1 had no ledger. Once its items are converted, this derives the balances and completes the statement lines.

Both steps can be repeated: a batch counts the entries that are in the balances, in the write that adds them.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec
from more_itertools import chunked

from core import store
from payments.domain import statement_lines
from payments.domain.batch import Batch
from payments.domain.payment import Payment
from payments.domain.value_objects import LedgerEntry
from payments.jobs.publishing import totals_after
from payments.store import event_log
from payments.store.batches import BatchItem
from payments.store.event_log import EventPage, EventPageItem
from payments.store.payments import load_payments

_PAYMENTS_PER_READ = 100


def derive() -> None:
    for batch in BatchItem.scan(consistent_read=True):
        _post_batch(batch.to_record())
    for page in EventPageItem.scan(consistent_read=True):
        _describe_lines(page.to_record())


def _post_batch(batch: Batch) -> None:
    if batch.posted or batch.is_imported:
        return
    entries: list[LedgerEntry] = []
    for payment_ids in chunked(batch.payment_ids(), _PAYMENTS_PER_READ):
        payments = load_payments(payment_ids)
        moved = (payment for payment in payments if payment.ledger_entries)
        behind = {payment.id for payment in moved if batch.published[payment.index] < len(payment.events)}
        line_counts = _count_lines(batch) if behind else Counter()
        for payment in payments:
            shown = _on_statements(payment, line_counts[payment.id]) if payment.id in behind else payment.ledger_entries
            entries += batch.take_unposted(payment.index, shown)
    if not entries:
        return
    for _ in store.attempts():
        try:
            store.save(batch, *totals_after(batch.company_id, entries))
        except store.Stale as stale:
            # If it is the batch, a parallel run has posted it.
            if all(record is not batch for record in stale.records):
                continue
        break


def _on_statements(payment: Payment, line_count: int) -> Sequence[LedgerEntry]:
    """Return the entries whose lines the last release had published. A worker publishes the rest."""
    for position, entry in enumerate(payment.ledger_entries):
        line_count -= len(list(statement_lines.lines_of(payment, entry)))
        if line_count < 0:
            return payment.ledger_entries[:position]
    return payment.ledger_entries


def _count_lines(batch: Batch) -> Counter[str]:
    """This reads all the company's pages, but only for a batch that was stopped in the middle of publishing."""
    pages = event_log.pages(batch.company_id)
    return Counter(line.payment_id for page in pages if page.batch_id == batch.id for line in page.lines)


def _describe_lines(page: EventPage) -> None:
    before = msgspec.msgpack.encode(page)
    payments = {payment.id: payment for payment in load_payments(line.payment_id for line in page.lines)}
    for line in page.lines:
        statement_lines.describe(line, payments[line.payment_id])
    if msgspec.msgpack.encode(page) != before:
        store.save_each([page])
