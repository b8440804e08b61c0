"""Correcting an outcome that staff recorded, once the provider says otherwise."""

from datetime import datetime

from core.money import format_cents
from payments.domain import consequences, pay_dates, pending_actions
from payments.domain.failures import failure_of
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.states import UNPAID, Change, Phase, Stage
from payments.domain.transfer import Transfer
from payments.domain.value_objects import ActionKind
from rails.transfers import FailureType, Kind, Report, State


def compare(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    """Undo what the report shows to be wrong, so that it can then be applied like any other."""
    if transfer.state is State.SETTLED:
        # A transfer that turns out not to have gone through is followed up as one that came back.
        if report.state is not State.PENDING:
            _accept_report(payment, transfer, report, now)
        return
    if transfer.kind is Kind.FUNDING and report.state is State.PENDING:
        if transfer.first_time("still pending"):
            payment.note("asked", now, f"{transfer.channel} has the funding, which has not settled yet.")
        return
    _accept_report(payment, transfer, report, now)
    if report.state not in (State.PENDING, State.SETTLED):
        _take_true_cause(payment, transfer, report, now)
    elif payment.collection_of(transfer):
        transfer.state = transfer.ended_at = None
        pending_actions.close_case(payment, transfer, CaseKind.REIMBURSEMENT_FAILED, now, "It went out after all.")
    elif transfer.kind is Kind.FUNDING:
        _restore_funding(payment, transfer, now)
    else:
        _restore_payout(payment, transfer, now)


def warn_if_replaced(payment: Payment, now: datetime) -> None:
    if payment.rescheduled_to and payment.phase not in UNPAID and (delivery := payment.latest(Kind.DELIVERY)):
        summary = (
            f"The delivery went out after all, and {payment.rescheduled_to} pays the same bills."
            " Unless it had been sent, that payment is held: reject it. Otherwise ask the vendor for the money."
        )
        pending_actions.open_case(payment, delivery, CaseKind.REPLACED_IN_ERROR, now, summary)


def is_newly_replaced_in_error(payment: Payment) -> bool:
    to_open = (action.case_kind for action in payment.pending_actions if action.kind is ActionKind.OPEN_CASE)
    return CaseKind.REPLACED_IN_ERROR in to_open


def _accept_report(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    """From here on the record rests on the provider's word."""
    transfer.recorded_at = None
    payment.note("asked", now, f"{transfer.channel} reports the {transfer.kind.lower()} as {report.state.lower()}.")


def _take_true_cause(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    """Staff were right that no money stayed, but only the provider knows whether trying again is of use."""
    transfer.state = report.state
    transfer.code = report.code
    if report.failure and payment.failure and payment.failure.stage == transfer.kind:
        payment.failure = failure_of(report.failure, Stage(transfer.kind), report.message, report.code)
        payment.apply(Change.CORRECTED, now, payment.failure.message or "")
    consequences.mark_bad_account(payment, transfer, report, now)


def _restore_funding(payment: Payment, funding: Transfer, now: datetime) -> None:
    """A failed payment stays failed and is refunded, because its company may have paid the bills another way."""
    funding.state = State.SETTLED
    funding.ended_at = now
    funding.next_check_at = payment.hold_until = pay_dates.hold_end(now, payment.hold_days)
    detail = "The money was collected after all."
    if payment.phase is Phase.FAILED and payment.failure and payment.failure.stage is Stage.FUNDING:
        detail = "It was recorded as not collected. The money arrived after all, and goes back to the company."
        payment.failure = failure_of(FailureType.NOT_PROCESSED, Stage.FUNDING, detail)
    payment.apply(Change.CORRECTED, now, detail)
    payment.funding_returned = False
    pending_actions.close_cases(payment, CaseKind.FUNDING_RETURNED, now, detail)


def _restore_payout(payment: Payment, payout: Transfer, now: datetime) -> None:
    consequences.withdraw_untaken_payouts(payment, now)
    is_twice = bool(payment.standing_payouts)
    payout.state = payout.ended_at = None
    amount = format_cents(payout.amount_cents)
    detail = f"The {payout.kind.lower()} went out after all."
    payment.apply(Change.REOPENED if payout.kind is Kind.DELIVERY else Change.CORRECTED, now, detail)
    pending_actions.close_cases(payment, CaseKind.REFUND_FAILED, now, detail)
    if is_twice:
        summary = f"{detail} A refund of {amount} was sent in its place. If both arrive, the company owes that amount."
        pending_actions.open_case(payment, payout, CaseKind.PAID_OUT_TWICE, now, summary)
    if not payment.is_funded and not payment.funding_returned and not payment.disputes:
        consequences.company_owes(payment, payout, now, f"{detail} Its debit of {amount} has come back.")
    warn_if_replaced(payment, now)
