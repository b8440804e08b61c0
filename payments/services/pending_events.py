"""Publishing the events of changes in SQL, once those have committed. Every step can be repeated."""

from typing import Any

from more_itertools import chunked

from core import clock
from payments.domain import blocks
from payments.domain.events import Event
from payments.domain.payment import Payment
from payments.domain.states import FINISHED
from payments.jobs import publishing, updating
from payments.models import PendingEvent
from payments.queries import searching
from payments.store import blocks as stored_blocks
from payments.store.payments import load_payments

# Keeps an event well inside DynamoDB's item size.
_MOST_PAYMENTS_NAMED = 1000


def publish(company_id: str | None = None, *, limit: int = 1000) -> None:
    """Publish the oldest of a company's, or of everyone's. The periodic pass takes what a request leaves."""
    waiting = PendingEvent.objects.filter(company_id=company_id) if company_id else PendingEvent.objects.all()
    for pending in waiting.order_by("pk")[:limit]:
        data = pending.data
        if pending.type in stored_blocks.EVENT_TYPES:
            flagged = flag_payments(pending.company_id, data.get("vendorId"), data.get("fundingSourceId"))
            data = data | _naming(flagged)
        publishing.publish_once(pending.company_id, [Event(pending.id, pending.type, clock.now(), data)])
        pending.delete()


def flag_payments(company_id: str, vendor_id: str | None, source_id: str | None = None) -> list[str]:
    """Set or clear the warnings on a vendor's or a funding source's payments. Return those that its block will fail."""
    blocked = stored_blocks.fingerprints(company_id)
    warning = blocks.BlockWarning.VENDOR_ACCOUNT_BLOCKED if vendor_id else blocks.BlockWarning.FUNDING_SOURCE_BLOCKED
    candidates = searching.ids_of_vendor(company_id, vendor_id) if vendor_id else searching.unfinished_ids(company_id)

    def is_concerned(payment: Payment) -> bool:
        is_of_holder = payment.vendor_id == vendor_id or payment.funding_source_id == source_id
        return is_of_holder and payment.phase not in FINISHED

    flagged = []
    for payment_ids in chunked(candidates, 100):
        concerned = list(filter(is_concerned, load_payments(payment_ids)))
        updated = updating.update(concerned, lambda payment: blocks.flag(payment, blocked, clock.now()))
        flagged += [payment.id for payment in updated if warning in blocks.warnings(payment)]
    return sorted(flagged)


def _naming(payment_ids: list[str]) -> dict[str, Any]:
    return {"flaggedPaymentCount": len(payment_ids), "flaggedPaymentIds": payment_ids[:_MOST_PAYMENTS_NAMED]}
