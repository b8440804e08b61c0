"""The mail and webhooks that were sent about a payment, and sending them again."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from core import audit, clock, store
from core.problems import NotFound
from notifications import outbox
from notifications.mail import intake, records
from notifications.mail.records import MailRecord, MailRecordItem, Topic
from notifications.models import WebhookEndpoint
from notifications.outbox import Message, State
from notifications.webhooks import deliveries, endpoints, log
from notifications.webhooks.deliveries import WebhookRecordItem
from payments.domain.payment import Payment


class LoggedAttempt(NamedTuple):
    """One attempt at a message, or with the outcome PENDING, the next."""

    at: datetime
    channel: Literal["mail", "webhook"]
    # A mail's topic, or a webhook's event type.
    about: str
    recipient: str
    outcome: State
    detail: str
    # For `replay`.
    reference: str
    is_about_batch: bool


def of_payment(payment: Payment) -> list[LoggedAttempt]:
    """Return, oldest first, the mail and webhooks about the payment and about its batch as a whole."""
    return sorted([*_mail(payment), *_webhooks(payment)], key=lambda sent: sent.at)


def replay(reference: str, *, actor: str) -> None:
    """Send a message again. A mail is written anew from today's facts, and is skipped if no longer true."""
    if reference.startswith(records.partition_of("")):
        _replay_mail(reference, actor)
    else:
        record = store.get(WebhookRecordItem, outbox.locate(reference, deliveries.partition_of(""))[0])
        if record is None:
            raise NotFound("message")
        endpoint = WebhookEndpoint.serving(record.company_id).filter(pk=record.endpoint_id).first()
        if endpoint is None:
            raise NotFound("webhook endpoint")
        log.replay_one(endpoint, reference, actor=actor)


def _replay_mail(reference: str, actor: str) -> None:
    key, index = outbox.locate(reference, records.partition_of(""))

    def again(found: MailRecord | None) -> MailRecord:
        if found is None or index >= len(found.messages):
            raise NotFound("message")
        notice = found.messages[index]
        notice.replay(clock.now())
        subject = notice.payment_ids[0] if len(notice.payment_ids) == 1 else found.batch_id or found.company_id
        found.audit_entries.append(
            audit.pending(actor=actor, action="mail.replayed", subject=subject, topic=notice.topic)
        )
        return found

    outbox.change(MailRecordItem, key, again)


def _mail(payment: Payment) -> Iterator[LoggedAttempt]:
    digests = [
        intake.digest_key(payment.company_id, event_type, entry.at)
        for entry in payment.events
        if (event_type := f"payment.{entry.type}") in intake.DIGESTS
    ]
    of_batch = store.partition(MailRecordItem, records.partition_of(payment.batch_id), page_size=200)
    for record in (*of_batch, *store.get_many(MailRecordItem, digests).values()):
        for index, notice in enumerate(record.messages):
            # Most failed deliveries were never announced as paid, and so have nothing to correct.
            is_moot = notice.topic is Topic.CORRECTION and notice.state is State.SKIPPED
            if not is_moot and (not notice.payment_ids or payment.id in notice.payment_ids):
                recipients = ", ".join(notice.sent_to)
                reference = record.reference(index)
                yield from _attempts(notice, "mail", notice.topic, recipients, reference, not notice.payment_ids)


def _webhooks(payment: Payment) -> Iterator[LoggedAttempt]:
    urls = dict(WebhookEndpoint.serving(payment.company_id).values_list("id", "url"))
    for record in store.partition(WebhookRecordItem, deliveries.partition_of(payment.batch_id), page_size=200):
        host = endpoints.host_of(urls[record.endpoint_id]) if record.endpoint_id in urls else record.endpoint_id
        for index, delivery in enumerate(record.messages):
            payment_id = delivery.event.data.get("paymentId")
            if payment_id in (None, payment.id):
                reference = record.reference(index)
                yield from _attempts(delivery, "webhook", delivery.event.type, host, reference, not payment_id)


def _attempts(
    message: Message, channel: Literal["mail", "webhook"], about: str, recipient: str, reference: str, of_batch: bool
) -> Iterator[LoggedAttempt]:
    for attempt in message.attempts:
        yield LoggedAttempt(attempt.at, channel, about, recipient, attempt.outcome, attempt.detail, reference, of_batch)
    if message.next_at:
        yield LoggedAttempt(message.next_at, channel, about, recipient, State.PENDING, "", reference, of_batch)
