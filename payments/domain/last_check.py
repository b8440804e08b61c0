"""The last check of a transfer that no provider has taken, made in the write that records its next attempt."""

from datetime import datetime

from payments.domain import consequences, holds, risk, vendor_edits
from payments.domain.failures import failure_of
from payments.domain.payment import Payment
from payments.domain.states import AbortReason, Phase, Stage
from payments.domain.validation import DELIVERY_UNAVAILABLE, Parties, why_payee_unfit
from payments.domain.value_objects import Failure
from rails.transfers import FailureType, Kind


def check_delivery(payment: Payment, known: Parties, now: datetime) -> None:
    """Hold the payment if its vendor was edited, or fail and refund it if the vendor cannot be paid."""
    current = known.payees.get(payment.vendor_id)
    if current is None:
        abort_as_lost(payment, now)
        return
    holds.hold_if_edited(payment, current, now)
    if payment.awaits_approval:
        return
    vendor_edits.take_corrections(payment, current)
    failure = unfit_payee(payment)
    if blocked := known.why_vendor_blocked(payment):
        failure = failure_of(FailureType.RISK_DECLINED, Stage.DELIVERY, blocked, risk.ACCOUNT_BLOCKED)
    if failure:
        consequences.withdraw(payment, payment.transfers[-1], now)
        payment.fail(failure, now)
        consequences.move_collected_money(payment, now)


def abort_as_lost(payment: Payment, now: datetime) -> None:
    """A restore has lost a record that the payment needs. Whatever was collected for it goes back."""
    if payment.has_untaken_delivery:
        consequences.withdraw(payment, payment.transfers[-1], now)
    payment.abort(AbortReason.LOST_IN_RESTORE, now)
    withdraw_needless_funding(payment, now)
    consequences.move_collected_money(payment, now)


def unfit_payee(payment: Payment) -> Failure | None:
    """Validation refuses such a payee, but a stored payment can be older than the rule."""
    unfit = why_payee_unfit(payment.payee, payment.delivery_method)
    return failure_of(FailureType.UNDELIVERABLE, Stage.DELIVERY, unfit, DELIVERY_UNAVAILABLE) if unfit else None


def withdraw_needless_funding(payment: Payment, now: datetime) -> None:
    """A payment that was rejected while being funded is not charged, unless a provider may have the charge."""
    funding = payment.latest(Kind.FUNDING) if payment.phase is Phase.ABORTED else None
    if funding and funding.is_untaken:
        consequences.withdraw(payment, funding, now)
