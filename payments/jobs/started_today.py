"""What a company has started to fund on a day for which no running total was kept."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from more_itertools import chunked

from payments.domain.payment import Payment
from payments.domain.states import BatchStatus, Change, Phase
from payments.store import event_log
from payments.store.batches import list_batch_ids, load_batches
from payments.store.payments import load_payments


def cents_started_since(company_id: str, since: datetime, unannounced_ids: Iterable[str] = ()) -> int:
    """Add up the payments whose funding first began at `since` or later, whatever became of them."""
    # Events lag behind a start. In this order, one that is published meanwhile is not missed.
    candidates = {*_shown_as_ready(company_id), *_announced_since(company_id, since), *unannounced_ids}
    return sum(
        payment.amount_cents
        for payment_ids in chunked(sorted(candidates), 100)
        for payment in load_payments(payment_ids)
        if _began_since(payment, since)
    )


def _began_since(payment: Payment, since: datetime) -> bool:
    first_start = next((entry for entry in payment.timeline if entry.type == Change.FUNDING_STARTED), None)
    return first_start is not None and first_start.at >= since


def _shown_as_ready(company_id: str) -> Iterator[str]:
    statuses = (BatchStatus.PROCESSING, BatchStatus.PENDING_APPROVAL)
    for batch in load_batches(list_batch_ids(company_id, statuses)):
        yield from batch.payment_ids([Phase.READY])


def _announced_since(company_id: str, since: datetime) -> Iterator[str]:
    for event in event_log.events_since(company_id, since):
        if event.type == f"payment.{Change.FUNDING_STARTED}":
            yield event.data["paymentId"]
