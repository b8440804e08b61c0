"""A payment's states, and the table of moves between them."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final


class FundingMethod(StrEnum):
    BANK_ACCOUNT = "BANK_ACCOUNT"
    CREDIT_CARD = "CREDIT_CARD"


class DeliveryMethod(StrEnum):
    ACH = "ACH"
    RTP = "RTP"
    CHECK = "CHECK"
    WIRE = "WIRE"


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
    PAYEE_CHANGED = "PAYEE_CHANGED"
    DAMAGED_BILL_NUMBER = "DAMAGED_BILL_NUMBER"
    OVERPAYMENT = "OVERPAYMENT"
    # After a restore: a decision about it may be lost, or it may repeat a payment that was.
    RESTORED = "RESTORED"
    POSSIBLY_PAID = "POSSIBLY_PAID"


class AbortReason(StrEnum):
    REQUESTED = "REQUESTED"
    REJECTED = "REJECTED"
    EXPIRED = "EXPIRED"
    RECALLED = "RECALLED"
    LOST_IN_RESTORE = "LOST_IN_RESTORE"


class BatchStatus(StrEnum):
    DRAFT = "DRAFT"
    PENDING_APPROVAL = "PENDING_APPROVAL"
    PROCESSING = "PROCESSING"
    SETTLED = "SETTLED"
    PARTIALLY_SETTLED = "PARTIALLY_SETTLED"
    FAILED = "FAILED"
    ABORTED = "ABORTED"


class Phase(StrEnum):
    """The stored state, from which status and stage follow."""

    DRAFT = "DRAFT"
    HELD = "HELD"
    READY = "READY"
    SCHEDULED = "SCHEDULED"
    FUNDING = "FUNDING"
    DELIVERY = "DELIVERY"
    RETRY_SCHEDULED = "RETRY_SCHEDULED"
    SETTLED = "SETTLED"
    FAILED = "FAILED"
    ABORTED = "ABORTED"
    # Held after funding began. Collecting goes on as in the plain phase, and nothing goes to the vendor.
    FUNDING_AWAITING_APPROVAL = "FUNDING_AWAITING_APPROVAL"
    DELIVERY_AWAITING_APPROVAL = "DELIVERY_AWAITING_APPROVAL"
    RETRY_AWAITING_APPROVAL = "RETRY_AWAITING_APPROVAL"


COLLECTING: Final = frozenset({Phase.FUNDING, Phase.FUNDING_AWAITING_APPROVAL})
DELIVERING: Final = frozenset({Phase.DELIVERY, Phase.DELIVERY_AWAITING_APPROVAL})
RETRYING: Final = frozenset({Phase.RETRY_SCHEDULED, Phase.RETRY_AWAITING_APPROVAL})
IN_FLIGHT: Final = COLLECTING | DELIVERING
# May be funded once its time has come.
STARTABLE: Final = RETRYING | {Phase.READY, Phase.SCHEDULED}

STATUS_OF: Final[Mapping[Phase, Status]] = {
    Phase.DRAFT: Status.PENDING,
    Phase.HELD: Status.PENDING,
    Phase.READY: Status.PENDING,
    Phase.SCHEDULED: Status.SCHEDULED,
    **dict.fromkeys(IN_FLIGHT, Status.IN_FLIGHT),
    **dict.fromkeys(RETRYING, Status.RETRY_SCHEDULED),
    Phase.SETTLED: Status.SETTLED,
    Phase.FAILED: Status.FAILED,
    Phase.ABORTED: Status.ABORTED,
}
STAGE_OF: Final[Mapping[Phase, Stage]] = {
    **dict.fromkeys(COLLECTING, Stage.FUNDING),
    **dict.fromkeys(DELIVERING, Stage.DELIVERY),
}

# Where an approval takes each phase that waits for one.
_ONCE_APPROVED: Final[Mapping[Phase, Phase]] = {
    Phase.HELD: Phase.READY,
    Phase.FUNDING_AWAITING_APPROVAL: Phase.FUNDING,
    Phase.DELIVERY_AWAITING_APPROVAL: Phase.DELIVERY,
    Phase.RETRY_AWAITING_APPROVAL: Phase.RETRY_SCHEDULED,
}
AWAITING_APPROVAL: Final = frozenset(_ONCE_APPROVED)

# Submitted, and nothing has gone to a provider.
UNSENT: Final = frozenset({Phase.HELD, Phase.READY, Phase.SCHEDULED})
UNSTARTED: Final = UNSENT | {Phase.DRAFT}
# Ended with the vendor unpaid, for good.
UNPAID: Final = frozenset({Phase.FAILED, Phase.ABORTED})
FINISHED: Final = UNPAID | {Phase.SETTLED}


class Change(StrEnum):
    """What can happen to a payment. Each is published as the event `payment.<value>`."""

    CREATED = "created"
    SUBMITTED = "submitted"
    HELD = "held"
    # By the first of two approvers.
    PARTLY_APPROVED = "partly_approved"
    APPROVED = "approved"
    SCHEDULED = "scheduled"
    PAY_DATE_CHANGED = "pay_date_changed"
    FUNDING_STARTED = "funding_started"
    FUNDED = "funded"
    DELIVERY_STARTED = "delivery_started"
    RETRY_SCHEDULED = "retry_scheduled"
    SETTLED = "settled"
    FAILED = "failed"
    ABORTED = "aborted"
    FUNDING_RETURNED = "funding_returned"
    # A provider's word has replaced an outcome that staff recorded.
    CORRECTED = "corrected"
    REOPENED = "reopened"
    REFUNDED = "refunded"
    REFUND_CANCELLED = "refund_cancelled"
    REFUND_FAILED = "refund_failed"
    DISPUTED = "disputed"
    DISPUTE_WON = "dispute_won"
    DISPUTE_LOST = "dispute_lost"
    COLLECTION_STARTED = "collection_started"
    COLLECTED = "collected"
    COLLECTION_FAILED = "collection_failed"
    REIMBURSED = "reimbursed"
    REIMBURSEMENT_FAILED = "reimbursement_failed"
    WRITTEN_OFF = "written_off"
    BOOKING_NEEDS_ATTENTION = "booking_needs_attention"


_OF_DISPUTES = (Change.DISPUTED, Change.DISPUTE_WON, Change.DISPUTE_LOST)
_OF_DEBTS = (
    Change.COLLECTION_STARTED,
    Change.COLLECTED,
    Change.COLLECTION_FAILED,
    Change.REIMBURSED,
    Change.REIMBURSEMENT_FAILED,
    Change.WRITTEN_OFF,
)
TRANSITIONS: Final[Mapping[tuple[Phase, Change], Phase]] = {
    (Phase.DRAFT, Change.SUBMITTED): Phase.READY,
    # From DELIVERY only while no provider has taken the delivery.
    **{(approved, Change.HELD): held for held, approved in _ONCE_APPROVED.items()},
    **{(held, Change.HELD): held for held in AWAITING_APPROVAL},
    **{(held, Change.PARTLY_APPROVED): held for held in AWAITING_APPROVAL},
    (Phase.SCHEDULED, Change.HELD): Phase.HELD,
    **{(held, Change.APPROVED): approved for held, approved in _ONCE_APPROVED.items()},
    (Phase.READY, Change.SCHEDULED): Phase.SCHEDULED,
    **{(phase, Change.PAY_DATE_CHANGED): phase for phase in UNSTARTED},
    **{(phase, Change.FUNDING_STARTED): Phase.FUNDING for phase in STARTABLE - AWAITING_APPROVAL},
    (Phase.RETRY_AWAITING_APPROVAL, Change.FUNDING_STARTED): Phase.FUNDING_AWAITING_APPROVAL,
    # A payment can be rejected while its debit is under way.
    **{(phase, Change.FUNDED): phase for phase in (*COLLECTING, Phase.ABORTED)},
    (Phase.FUNDING, Change.DELIVERY_STARTED): Phase.DELIVERY,
    # From DELIVERY only while no provider has taken the delivery.
    **{(phase, Change.RETRY_SCHEDULED): Phase.RETRY_SCHEDULED for phase in IN_FLIGHT - AWAITING_APPROVAL},
    **{(phase, Change.RETRY_SCHEDULED): Phase.RETRY_AWAITING_APPROVAL for phase in IN_FLIGHT & AWAITING_APPROVAL},
    (Phase.DELIVERY, Change.SETTLED): Phase.SETTLED,
    # An ACH return can follow settlement.
    **{(phase, Change.FAILED): Phase.FAILED for phase in (*STARTABLE, *IN_FLIGHT, Phase.SETTLED)},
    # In flight only by a recall or a rejection.
    **{(phase, Change.ABORTED): Phase.ABORTED for phase in Phase if phase not in FINISHED},
    # Only for a delivery that staff wrongly recorded as not made. Its refund may by then be under way.
    (Phase.FAILED, Change.REOPENED): Phase.DELIVERY,
    **{
        (phase, change): phase
        for phase in (Phase.DELIVERY, *FINISHED)
        for change in (Change.FUNDING_RETURNED, Change.REFUNDED, Change.REFUND_CANCELLED, Change.CORRECTED)
    },
    **{(phase, Change.REFUND_FAILED): phase for phase in UNPAID},
    **{(phase, change): phase for phase in IN_FLIGHT | FINISHED for change in (*_OF_DISPUTES, *_OF_DEBTS)},
    **{(phase, Change.BOOKING_NEEDS_ATTENTION): phase for phase in Phase},
}


class TransitionNotAllowed(Exception):
    pass


def next_phase(current: Phase, change: Change) -> Phase:
    if (current, change) not in TRANSITIONS:
        raise TransitionNotAllowed(f"A payment in {current.name} cannot be {change}.")
    return TRANSITIONS[current, change]
