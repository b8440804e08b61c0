"""A payment's history, laid out in lanes, with each decision beside what came of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from companies.keys import describe_actor
from company_forms import cells
from company_forms.blocks import Block, Table
from notifications.message_log import LoggedAttempt
from notifications.outbox import State
from payments.domain.payment import Payment
from payments.domain.value_objects import ActionKind, TimelineEntry


class Lane(IntEnum):
    API = 0
    WORKERS = 1
    CHANNELS = 2
    QUICKBOOKS = 3
    NOTICES = 4


_AFTER_A_DECLINE_OR_RETURN = {"failed", "refund_failed", "refund_cancelled", "retry_scheduled", "corrected"}
_FROM_CHANNELS = {
    "accepted",
    "mailed",
    "refused",
    "outcome_unknown",
    "funded",
    "settled",
    "funding_returned",
    "refunded",
    "disputed",
    "dispute_won",
    "dispute_lost",
    "collected",
    "collection_failed",
    "reimbursed",
}
_DECISIONS = {"routed", "held", "scheduled", "retry_scheduled", "funds_held", "refund_started", "stop_requested"}
_TONES = {
    "good": {"funded", "settled", "refunded", "approved", "booked", "dispute_won", "collected", "reimbursed"},
    "bad": {
        "failed",
        "refused",
        "funding_returned",
        "refund_failed",
        "booking_needs_attention",
        "vendor_account_blocked",
        "funding_source_blocked",
        "disputed",
        "dispute_lost",
        "collection_failed",
        "reimbursement_failed",
    },
    "warn": {"held", "outcome_unknown", "retry_scheduled", "open_case", "block_account", "partly_approved"},
    "plain": {"aborted", "written_off"},
}


class Step(NamedTuple):
    title: str
    detail: str = ""
    actor: str | None = None


@dataclass
class Row:
    at: datetime
    lane: int
    tone: str
    decided: Step | None = None
    done: Step | None = None
    # Webhooks about this very event that were delivered.
    announced: list[str] = field(default_factory=list)
    # The lane of the row before, and how long ago that was.
    origin: int = 0
    since: str = ""

    @property
    def steps(self) -> tuple[Step | None, Step | None]:
        return self.decided, self.done


@dataclass
class Timeline(Block):
    rows: Sequence[Row]
    lanes = [cells.words(lane.name) for lane in Lane]
    template = "console/blocks/timeline.html"


def draw(payment: Payment, messages: Sequence[LoggedAttempt]) -> Timeline:
    rows = list(_own_rows(payment))
    for message in messages:
        if message.is_about_batch:
            continue
        # A webhook for each event would double the rows, so those that went well share the event's.
        about = cells.words(message.about.removeprefix("payment."))
        told = [row for row in rows if row.at <= message.at and about in (step.title for step in row.steps if step)]
        if told and message.channel == "webhook" and message.outcome is State.DELIVERED:
            told[-1].announced.append(f"Webhook delivered to {message.recipient} at {message.at:%H:%M:%S}")
        else:
            rows.append(_message_row(message))
    rows.sort(key=lambda row: row.at)
    for before, row in zip([None, *rows], rows, strict=False):
        row.origin = before.lane if before else row.lane
        if before is None or before.at.date() != row.at.date():
            row.since = f"{row.at:%Y-%m-%d}"
        elif row.at > before.at:
            row.since = f"+{cells.duration((row.at - before.at).total_seconds())}"
    key = " A second dot on a row is that event's webhook, delivered." if any(row.announced for row in rows) else ""
    return Timeline("Timeline", rows, note=f"Trace id {payment.trace_id}.{key}")


def batch_messages(messages: Sequence[LoggedAttempt]) -> list[Table]:
    """Return, for below the timeline, what was sent about the payment's whole batch."""
    rows = [
        (
            cells.noted(cells.words(message.channel), cells.words(message.about)),
            message.recipient,
            cells.noted(cells.badge(message.outcome), message.detail),
            cells.moment(message.at),
        )
        for message in messages
        if message.is_about_batch
    ]
    return [Table("Sent about its batch", ["What", "To", "Outcome", "When"], rows)] if rows else []


def _own_rows(payment: Payment) -> Iterator[Row]:
    routing: Row | None = None
    waiting = {action.detail for action in payment.pending_actions}
    for entry in payment.timeline:
        detail = f"{entry.detail} “{entry.comment}”" if entry.comment else entry.detail
        step = Step(cells.words(entry.type), detail, entry.actor and describe_actor(entry.actor))
        lane = _lane_of(entry, payment)
        tone = next((tone for tone, types in _TONES.items() if entry.type in types), "busy")
        if routing and lane is Lane.CHANNELS:
            routing.done = step
            routing.lane = int(lane)
            routing.tone = tone
            routing = None
        elif entry.type in list(ActionKind):
            done = Step("Not yet carried out" if entry.detail in waiting else "Carried out")
            yield Row(entry.at, int(lane), tone, step, done)
        elif entry.type in _DECISIONS:
            row = Row(entry.at, int(lane), tone, decided=step)
            routing = row if entry.type == "routed" else None
            yield row
        else:
            routing = None
            yield Row(entry.at, int(lane), tone, done=step)


def _lane_of(entry: TimelineEntry, payment: Payment) -> Lane:
    if entry.type.startswith(("book", "void")):
        return Lane.QUICKBOOKS
    is_undone = entry.type in _AFTER_A_DECLINE_OR_RETURN and any(
        transfer.ended_at == entry.at for transfer in payment.transfers
    )
    if entry.type in _FROM_CHANNELS or is_undone:
        return Lane.CHANNELS
    return Lane.API if entry.actor and entry.actor.startswith(("key_", "usr_", "staff:", "operator")) else Lane.WORKERS


def _message_row(message: LoggedAttempt) -> Row:
    outcome = "to be sent" if message.outcome is State.PENDING else message.outcome.lower()
    title = f"{message.channel.capitalize()} {outcome}"
    detail = " · ".join(filter(None, (message.about, message.recipient, message.detail)))
    return Row(message.at, int(Lane.NOTICES), cells.tone_of(message.outcome), done=Step(title, detail))
