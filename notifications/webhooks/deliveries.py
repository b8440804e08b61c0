"""Webhook deliveries as they are stored: one record for each endpoint and page of events."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from more_itertools import chunked

from core import clock, store
from core.records import Lane, Listing, Placement, millis
from notifications import parcels
from notifications.models import WebhookEndpoint
from notifications.parcels import Message, Parcel
from payments.storage.event_log import Event

WEBHOOK_JOB = "webhook"
KEPT_FOR = timedelta(days=30)


class Delivery(Message, kw_only=True):
    event: Event


class Shipment(Parcel[Delivery], kw_only=True):
    endpoint_id: str
    created_at: datetime

    def lane(self) -> Lane:
        return Lane(WEBHOOK_JOB, self.company_id, self.endpoint_id)

    @property
    def position(self) -> str:
        return f"{millis(self.created_at):014d}{self.sk}"

    def placement(self) -> Placement:
        due = super().placement().due
        return Placement(
            due, [_log(self.endpoint_id)], self.position, expires_at=None if due else clock.now() + KEPT_FOR
        )


def partition_of(owner_id: str) -> str:
    """Deliveries about one batch are kept together, and the rest by company."""
    return f"hook-{owner_id}"


def take(company_id: str, events: Sequence[Event]) -> None:
    now = clock.now()
    for endpoint in WebhookEndpoint.objects.filter(company_id=company_id, disabled_at=None):
        wanted = [event for event in events if event.created_at >= endpoint.created_at and endpoint.wants(event.type)]
        for batch_id, of_batch in parcels.by_batch(wanted).items():
            shipment = Shipment(
                pk=partition_of(batch_id or company_id),
                sk=parcels.digest(endpoint.id, of_batch[0].id),
                company_id=company_id,
                endpoint_id=endpoint.id,
                created_at=now,
                messages=[Delivery(event=event, next_at=now) for event in of_batch],
            )
            parcels.add(shipment)


def newest_first(endpoint_id: str, start: str | None) -> Iterator[Shipment]:
    """Yield an endpoint's shipments, from the one at the position `start`."""
    for entries in chunked(store.listed(_log(endpoint_id), beyond=start and f"{start}~"), 20):
        yield from store.get_many(Shipment, [key for _, key in entries]).values()


def _log(endpoint_id: str) -> Listing:
    return Listing(0, f"{endpoint_id}#deliveries")
