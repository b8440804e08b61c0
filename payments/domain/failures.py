"""The failure taxonomy, and the one answer to whether a failure can be retried."""

from collections.abc import Mapping
from typing import Final

import msgspec

from payments.domain.payment import Payment
from payments.domain.states import Phase, Stage
from payments.domain.value_objects import Failure
from rails.transfers import FailureType, Report, State

_RETRYABLE: Final = frozenset(
    {FailureType.ISSUER_DECLINED, FailureType.SKIPPED_AFTER_PRIOR_DECLINE, FailureType.NOT_PROCESSED}
)
_BY_LEGACY_STATUS: Final[Mapping[str | None, FailureType]] = {
    "DECLINED": FailureType.ISSUER_DECLINED,
    "SKIPPED": FailureType.SKIPPED_AFTER_PRIOR_DECLINE,
    "RISK_REJECTED": FailureType.RISK_DECLINED,
    "NOT_SUBMITTED": FailureType.NOT_PROCESSED,
}
MESSAGES: Final[Mapping[FailureType, str]] = {
    FailureType.ISSUER_DECLINED: "The card's issuer declined the charge.",
    FailureType.CARD_UNUSABLE: "This card cannot be charged.",
    FailureType.SKIPPED_AFTER_PRIOR_DECLINE: "Not tried, because the card was declined earlier in this batch.",
    FailureType.RISK_DECLINED: "A risk check declined the payment.",
    FailureType.NOT_PROCESSED: "The provider did not take the payment.",
    FailureType.INSUFFICIENT_FUNDS: "The account lacked the funds each time the debit was presented.",
    FailureType.ACCOUNT_UNUSABLE: "The account is closed, missing or invalid.",
    FailureType.UNAUTHORIZED: "The debit was disputed or stopped.",
    FailureType.UNDELIVERABLE: "The vendor cannot be paid by this delivery method.",
    FailureType.CHECK_STOPPED: "The check was stopped at the bank.",
    FailureType.UNKNOWN: "The payment failed for a reason that is not known.",
}

DISPUTED: Final = Failure(
    type=FailureType.UNAUTHORIZED,
    stage=Stage.FUNDING,
    message="The cardholder disputed the charge before the vendor was paid.",
    code="charge_disputed",
)


class FailureDetails(msgspec.Struct, rename="camel"):
    type: FailureType
    is_retryable: bool
    message: str
    stage: Stage | None
    code: str | None


def is_retryable(failure_type: FailureType) -> bool:
    return failure_type in _RETRYABLE


def type_of(failure: Failure) -> FailureType:
    """A stored type always wins, even one we do not know; only without one does the legacy status speak."""
    if failure.type:
        return FailureType.__members__.get(failure.type, FailureType.UNKNOWN)
    return _BY_LEGACY_STATUS.get(failure.legacy_status, FailureType.UNKNOWN)


def failure_of(failure_type: FailureType, stage: Stage, message: str | None = None, code: str | None = None) -> Failure:
    return Failure(type=failure_type, stage=stage, message=message or MESSAGES[failure_type], code=code)


def why_unfunded(payment: Payment) -> Report:
    """Return the ending of a payout that is given up because its money has left another way."""
    if payment.disputes:
        return Report(state=State.DECLINED, failure=type_of(DISPUTED), message=DISPUTED.message, code=DISPUTED.code)
    message = "The debit came back before the vendor was paid."
    return Report(state=State.DECLINED, failure=FailureType.UNKNOWN, message=message)


def details_of(payment: Payment) -> FailureDetails | None:
    return details_of_last_failure(payment) if payment.phase is Phase.FAILED else None


def details_of_last_failure(payment: Payment) -> FailureDetails:
    """Describe why the payment failed, even if it has been reopened since."""
    failure = payment.failure or Failure()
    found = type_of(failure)
    return FailureDetails(found, is_retryable(found), failure.message or MESSAGES[found], failure.stage, failure.code)
