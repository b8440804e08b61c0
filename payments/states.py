"""A payment's states, and the table of moves between them."""

from collections.abc import Mapping
from enum import IntEnum, StrEnum
from typing import Final


class FundingMethod(StrEnum):
    BANK_ACCOUNT = "BANK_ACCOUNT"
    CREDIT_CARD = "CREDIT_CARD"


class DeliveryMethod(StrEnum):
    ACH = "ACH"
    RTP = "RTP"
    CHECK = "CHECK"


class Status(StrEnum):
    PENDING = "PENDING"
    SCHEDULED = "SCHEDULED"
    IN_FLIGHT = "IN_FLIGHT"
    RETRY_SCHEDULED = "RETRY_SCHEDULED"
    SETTLED = "SETTLED"
    FAILED = "FAILED"
    ABORTED = "ABORTED"


class Stage(StrEnum):
    FUNDING = "FUNDING"
    DELIVERY = "DELIVERY"


class ApprovalStatus(StrEnum):
    NOT_REQUIRED = "NOT_REQUIRED"
    PENDING_APPROVAL = "PENDING_APPROVAL"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"


class HoldReason(StrEnum):
    OVER_THRESHOLD = "OVER_THRESHOLD"
    POSSIBLE_DUPLICATE = "POSSIBLE_DUPLICATE"
    BANK_DETAILS_CHANGED = "BANK_DETAILS_CHANGED"


class AbortReason(StrEnum):
    REQUESTED = "REQUESTED"
    REJECTED = "REJECTED"
    EXPIRED = "EXPIRED"
    RECALLED = "RECALLED"


class BatchStatus(StrEnum):
    DRAFT = "DRAFT"
    PENDING_APPROVAL = "PENDING_APPROVAL"
    PROCESSING = "PROCESSING"
    SETTLED = "SETTLED"
    PARTIALLY_SETTLED = "PARTIALLY_SETTLED"
    FAILED = "FAILED"
    ABORTED = "ABORTED"


class Phase(IntEnum):
    """The stored state, from which status and stage follow. The numbers are part of the stored format."""

    DRAFT = 0
    HELD = 1
    READY = 2
    SCHEDULED = 3
    FUNDING = 4
    DELIVERY = 5
    RETRY_SCHEDULED = 6
    SETTLED = 7
    FAILED = 8
    ABORTED = 9


STATUS_OF: Final[Mapping[Phase, Status]] = {
    Phase.DRAFT: Status.PENDING,
    Phase.HELD: Status.PENDING,
    Phase.READY: Status.PENDING,
    Phase.SCHEDULED: Status.SCHEDULED,
    Phase.FUNDING: Status.IN_FLIGHT,
    Phase.DELIVERY: Status.IN_FLIGHT,
    Phase.RETRY_SCHEDULED: Status.RETRY_SCHEDULED,
    Phase.SETTLED: Status.SETTLED,
    Phase.FAILED: Status.FAILED,
    Phase.ABORTED: Status.ABORTED,
}
STAGE_OF: Final[Mapping[Phase, Stage]] = {Phase.FUNDING: Stage.FUNDING, Phase.DELIVERY: Stage.DELIVERY}

# Submitted, and nothing has gone to a provider.
UNSENT: Final = frozenset({Phase.HELD, Phase.READY, Phase.SCHEDULED})
# Ended with the vendor unpaid, for good.
UNPAID: Final = frozenset({Phase.FAILED, Phase.ABORTED})
FINISHED: Final = UNPAID | {Phase.SETTLED}


class Change(StrEnum):
    """What can happen to a payment. Each is published as the event `payment.<value>`."""

    CREATED = "created"
    SUBMITTED = "submitted"
    HELD = "held"
    APPROVED = "approved"
    SCHEDULED = "scheduled"
    FUNDING_STARTED = "funding_started"
    FUNDED = "funded"
    DELIVERY_STARTED = "delivery_started"
    RETRY_SCHEDULED = "retry_scheduled"
    SETTLED = "settled"
    FAILED = "failed"
    ABORTED = "aborted"
    FUNDING_RETURNED = "funding_returned"
    REFUNDED = "refunded"
    REFUND_CANCELLED = "refund_cancelled"
    REFUND_FAILED = "refund_failed"
    BOOKING_NEEDS_ATTENTION = "booking_needs_attention"


_STARTABLE = (Phase.READY, Phase.SCHEDULED, Phase.RETRY_SCHEDULED)
_IN_FLIGHT = (Phase.FUNDING, Phase.DELIVERY)

TRANSITIONS: Final[Mapping[tuple[Phase, Change], Phase]] = {
    (Phase.DRAFT, Change.SUBMITTED): Phase.READY,
    **{(phase, Change.HELD): Phase.HELD for phase in UNSENT},
    (Phase.HELD, Change.APPROVED): Phase.READY,
    (Phase.READY, Change.SCHEDULED): Phase.SCHEDULED,
    **{(phase, Change.FUNDING_STARTED): Phase.FUNDING for phase in _STARTABLE},
    (Phase.FUNDING, Change.FUNDED): Phase.FUNDING,
    (Phase.FUNDING, Change.DELIVERY_STARTED): Phase.DELIVERY,
    # From DELIVERY only while no provider has taken the delivery.
    **{(phase, Change.RETRY_SCHEDULED): Phase.RETRY_SCHEDULED for phase in _IN_FLIGHT},
    (Phase.DELIVERY, Change.SETTLED): Phase.SETTLED,
    # An ACH return can follow settlement.
    **{(phase, Change.FAILED): Phase.FAILED for phase in (*_STARTABLE, *_IN_FLIGHT, Phase.SETTLED)},
    # In flight only by a recall.
    **{(phase, Change.ABORTED): Phase.ABORTED for phase in Phase if phase not in FINISHED},
    **{(phase, Change.FUNDING_RETURNED): phase for phase in (Phase.DELIVERY, *FINISHED)},
    **{
        (phase, change): phase
        for phase in UNPAID
        for change in (Change.REFUNDED, Change.REFUND_CANCELLED, Change.REFUND_FAILED)
    },
    **{(phase, Change.BOOKING_NEEDS_ATTENTION): phase for phase in Phase},
}


class TransitionNotAllowed(Exception):
    pass


def next_phase(current: Phase, change: Change) -> Phase:
    if (current, change) not in TRANSITIONS:
        raise TransitionNotAllowed(f"A payment in {current.name} cannot be {change}.")
    return TRANSITIONS[current, change]
