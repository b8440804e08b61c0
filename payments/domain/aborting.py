"""Which payments an abort may stop."""

from datetime import datetime, timedelta
from enum import StrEnum

from payments.domain.batch import Batch
from payments.domain.payment import Payment
from payments.domain.states import STATUS_OF, Status

_STOPPABLE = (Status.PENDING, Status.SCHEDULED, Status.RETRY_SCHEDULED)


class Verdict(StrEnum):
    ABORT = "ABORT"
    ALREADY_ABORTED = "ALREADY_ABORTED"
    ALREADY_FINISHED = "ALREADY_FINISHED"
    IN_FLIGHT = "IN_FLIGHT"
    CARD_AWAITS_APPROVAL = "CARD_AWAITS_APPROVAL"
    NOT_PENDING = "NOT_PENDING"
    AWAITS_APPROVAL = "AWAITS_APPROVAL"
    AGE_UNKNOWN = "AGE_UNKNOWN"
    INCOMPLETE_PROJECTION = "INCOMPLETE_PROJECTION"
    WITHIN_TTL = "WITHIN_TTL"
    SWEEP_OFF = "SWEEP_OFF"
    COMPANY_FLAG_OFF = "COMPANY_FLAG_OFF"


def decide_for(payment: Payment) -> Verdict:
    """Return whether a request may abort the payment and, if not, why."""
    if payment.status is Status.IN_FLIGHT:
        return Verdict.IN_FLIGHT
    if payment.status is Status.ABORTED:
        return Verdict.ALREADY_ABORTED
    if payment.status not in _STOPPABLE:
        return Verdict.ALREADY_FINISHED
    if payment.awaits_approval and payment.is_card_funded:
        return Verdict.CARD_AWAITS_APPROVAL
    return Verdict.ABORT


def has_stoppable_payments(batch: Batch) -> bool:
    return any(STATUS_OF[phase] in _STOPPABLE for phase in batch.phases)


def decide_expiry(
    *, status: str, awaits_approval: bool, waiting_since: datetime | None, now: datetime, ttl: timedelta
) -> Verdict:
    """Return whether a payment has waited too long. It takes plain values, so that an index entry is judged alike."""
    if status != Status.PENDING:
        return Verdict.NOT_PENDING
    if awaits_approval:
        return Verdict.AWAITS_APPROVAL
    if waiting_since is None:
        return Verdict.AGE_UNKNOWN
    return Verdict.ABORT if now - waiting_since > ttl else Verdict.WITHIN_TTL
