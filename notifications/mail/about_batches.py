"""What a company is told of a batch's outcome. Each email gives the batch as it stands when the email is sent."""

from collections.abc import Collection, Sequence
from datetime import datetime

import msgspec

from core import clock
from core.money import format_cents
from core.words import counted
from notifications.mail import listing, reasons
from notifications.mail.content import BAD, GOOD, NEUTRAL, WARNING, Block, Email, NothingToSend, Row, Table, long_date
from notifications.mail.context import MailContext
from notifications.mail.records import Notice
from payments.domain.batch import Outcome
from payments.domain.payment import Payment
from payments.domain.states import UNPAID, AbortReason, BatchStatus, Phase, Status
from payments.store.payments import load_payments

_STATUS_NAMES = {
    Status.SETTLED: "Paid",
    Status.FAILED: "Failed",
    Status.ABORTED: "Stopped",
    Status.IN_FLIGHT: "On the way",
    Status.RETRY_SCHEDULED: "To be tried again",
    Status.SCHEDULED: "Scheduled",
    Status.PENDING: "Pending",
}
_COLOURS = {BatchStatus.SETTLED: GOOD, BatchStatus.FAILED: BAD, BatchStatus.ABORTED: NEUTRAL}
_COVERED = "The batch had finished, and the mail about that covers it."


def completed(notice: Notice, context: MailContext) -> Email:
    outcome = context.batch.outcome()
    unpaid = payments_in(context, UNPAID)
    headline = {
        BatchStatus.SETTLED: "Batch paid",
        BatchStatus.PARTIALLY_SETTLED: "Batch partly paid",
        BatchStatus.FAILED: "Batch failed",
    }.get(outcome.status, "Batch expired" if all(map(_has_expired, unpaid)) else "Batch stopped")
    opening = f"{named(context)} has finished."
    return _report(context, headline, _in_numbers(outcome, unpaid), opening, unpaid)


def outcome_changed(notice: Notice, context: MailContext) -> Email:
    unpaid = payments_in(context, UNPAID)
    unpaid.sort(key=lambda payment: (reasons.came_back(payment), payment.events[-1].at), reverse=True)
    summary = f"now {_in_numbers(context.batch.outcome(), unpaid)}"
    if any(map(reasons.came_back, unpaid)):
        opening = f"{named(context)} had finished, but money has since come back. This is where it stands now."
        return _report(context, "Payment returned", summary, opening, unpaid)
    opening = f"{named(context)} had finished, but the bank has corrected an outcome. This is where it stands now."
    return _report(context, "Batch corrected", summary, opening, unpaid)


def failures_found(notice: Notice, context: MailContext) -> Email:
    if context.batch.is_finished:
        raise NothingToSend(_COVERED)
    failed = payments_in(context, [Phase.FAILED])
    summary = f"{len(failed):,} of {counted(context.batch.size, 'payment')} failed so far"
    opening = f"{named(context)} is still under way, but you can act on these now. A full report follows at its end."
    return _report(context, "Batch needs attention", summary, opening, failed)


def expired(notice: Notice, context: MailContext) -> Email:
    if context.batch.is_finished:
        raise NothingToSend(_COVERED)
    lapsed = [payment for payment in payments_in(context, [Phase.ABORTED]) if _has_expired(payment)]
    opening = f"{named(context)} had payments that stayed pending for too long. The rest of it goes on."
    return _report(context, "Payments expired", f"{len(lapsed):,} of {context.batch.size:,}", opening, lapsed)


def expiry_warning(notice: Notice, context: MailContext) -> Email:
    batch = context.batch
    company = context.company
    expires_at = msgspec.convert(notice.facts[0]["expiresAt"], datetime).astimezone(company.zone)
    if Phase.DRAFT not in batch.phases or expires_at < clock.now():
        raise NothingToSend("The draft had been submitted or stopped, or its time was up.")
    drafts = counted(batch.phases.count(Phase.DRAFT), "payment")
    amount = format_cents(batch.cents[Phase.DRAFT])
    when = f"{long_date(expires_at)} at {expires_at:%I:%M %p %Z}".replace(" at 0", " at ")
    return Email(
        to=[company.email],
        subject=f"Draft about to expire: {drafts}, {amount}",
        title="A draft is about to expire",
        colour=WARNING,
        blocks=[
            f"{named(context)} is still a draft. Unless it is submitted by {when}, it expires and nobody is paid.",
            Table([Row(drafts, amount, is_total=True)]),
        ],
        footer=footer(context),
    )


def payments_in(context: MailContext, phases: Collection[Phase]) -> list[Payment]:
    return [payment for payment in load_payments(context.batch.payment_ids(phases)) if payment.phase in phases]


def named(context: MailContext) -> str:
    made_on = long_date(context.batch.created_at.astimezone(context.company.zone))
    return f"The batch that {context.company.name} made on {made_on}"


def footer(context: MailContext) -> str:
    return f"Sent by Billpay to {context.company.name}. Batch {context.batch.id}."


def _has_expired(payment: Payment) -> bool:
    return payment.abort_reason is AbortReason.EXPIRED


def _in_numbers(outcome: Outcome, unpaid: Sequence[Payment]) -> str:
    everything = counted(outcome.payment_count, "payment")
    if len(outcome.counts) == 1 and not any(map(reasons.came_back, unpaid)):
        return f"{everything}, {format_cents(outcome.total_cents)}"
    lapsed = sum(map(_has_expired, unpaid))
    others = {
        "failed": outcome.counts.get(Status.FAILED, 0),
        "stopped": outcome.counts.get(Status.ABORTED, 0) - lapsed,
        "expired": lapsed,
    }
    paid = f"{outcome.counts.get(Status.SETTLED, 0):,} of {outcome.payment_count:,} paid"
    return ", ".join([paid, *(f"{count:,} {name}" for name, count in others.items() if count)])


def _report(context: MailContext, headline: str, summary: str, opening: str, unpaid: Sequence[Payment]) -> Email:
    outcome = context.batch.outcome()
    failures_first = sorted(unpaid, key=lambda payment: payment.phase is not Phase.FAILED)
    listed = listing.by_reason(failures_first, reasons.why_unpaid, reasons.consequences)
    return Email(
        to=[context.company.email],
        subject=f"{headline}: {summary}",
        title=headline,
        colour=_COLOURS.get(outcome.status, WARNING),
        blocks=[opening, _totals(outcome), *_fees(context), *listed.blocks],
        footer=footer(context),
        csv=listed.csv,
    )


def _fees(context: MailContext) -> list[Block]:
    if not context.batch.fee_cents:
        return []
    rate = f"{context.batch.card_fee_basis_points / 100:g}%"
    return [f"A fee of {rate} is charged on top of each card payment, and refunded with any that is not delivered."]


def _totals(outcome: Outcome) -> Block:
    rows = [
        Row(f"{name} ({counted(outcome.counts[status], 'payment')})", format_cents(outcome.cents[status]))
        for status, name in _STATUS_NAMES.items()
        if status in outcome.counts
    ]
    total = Row(
        f"Total ({counted(outcome.payment_count, 'payment')})", format_cents(outcome.total_cents), is_total=True
    )
    return Table([*rows, total] if len(rows) > 1 else [rows[0]._replace(is_total=True)])
