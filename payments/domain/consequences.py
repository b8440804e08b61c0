"""What the end of a transfer means for its payment."""

from datetime import datetime

from core.money import format_cents
from payments.domain import pay_dates, pending_actions, returns
from payments.domain.failures import DISPUTED, MESSAGES, failure_of
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.states import UNPAID, AbortReason, Change, Phase, Stage
from payments.domain.transfer import Transfer
from payments.domain.value_objects import ActionKind
from rails import return_codes
from rails.facts import ACH_RAILS, DELIVERY_RAILS, RAILS, Destination
from rails.transfers import FailureType, Kind, Report, State


def apply_outcome(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    if transfer.state is State.SETTLED:
        _settled(payment, transfer, now)
        return
    if transfer.state is State.STOPPED:
        _clear_debts_of_failed_payout(payment, now)
        if payment.recall_key and report.failure is None:
            payment.abort(AbortReason.RECALLED, now)
        elif payment.first_funding.disputed_cents:
            payment.fail(DISPUTED, now)
        else:
            payment.fail(failure_of(FailureType.CHECK_STOPPED, Stage.DELIVERY, report.message, report.code), now)
        return
    if transfer.kind is Kind.FUNDING and transfer.state is State.RETURNED:
        _funding_returned(payment, transfer, report, now)
    else:
        did_not_go_through(payment, transfer, report, now)
    mark_bad_account(payment, transfer, report, now)


def did_not_go_through(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    failure = report.failure or FailureType.UNKNOWN
    _clear_debts_of_failed_payout(payment, now)
    if transfer.kind is Kind.FUNDING and payment.phase is Phase.ABORTED:
        payment.note("not_collected", now, "The funding did not go through, so there is nothing to refund.")
        return
    if transfer.kind is not Kind.REFUND:
        stage = Stage.DELIVERY if failure is FailureType.UNDELIVERABLE else Stage(transfer.kind)
        payment.fail(failure_of(failure, stage, report.message, report.code), now)
        return
    if not payment.refundable_cents:
        cause = "the charge was disputed" if payment.disputes else "the debit came back"
        detail = f"The refund did not go through, but {cause}, so the company already has its money."
        payment.apply(Change.REFUND_CANCELLED, now, detail)
        return
    if payment.standing_payouts:
        detail = "The refund did not go through, and is not needed: the money had been paid out already."
        payment.apply(Change.REFUND_CANCELLED, now, detail)
        return
    summary = f"The refund of {format_cents(transfer.amount_cents)} failed. {report.message or MESSAGES[failure]}"
    payment.apply(Change.REFUND_FAILED, now, summary)
    pending_actions.open_case(payment, transfer, CaseKind.REFUND_FAILED, now, summary)


def withdraw(payment: Payment, transfer: Transfer, now: datetime) -> None:
    """Give up a transfer that no provider has taken."""
    transfer.withdraw()
    pending_actions.close_cases_of_ended(payment, transfer, now, "No provider took the transfer.")


def withdraw_untaken_payouts(payment: Payment, now: datetime) -> None:
    for payout in payment.standing_payouts:
        if payout.is_untaken:
            withdraw(payment, payout, now)


def move_collected_money(payment: Payment, now: datetime) -> None:
    """Once the funding hold is over, send what was collected on to the vendor, or back to the company."""
    funding = payment.latest(Kind.FUNDING)
    if funding is None or not payment.refundable_cents or funding.next_check_at:
        return
    if payment.phase is Phase.FUNDING:
        add_delivery(payment, now)
        payment.apply(Change.DELIVERY_STARTED, now)
    elif payment.phase in UNPAID and not payment.standing_payouts and not has_failed_refund(payment):
        start_refund(payment, now, "The vendor was not paid, so the money goes back.")


def add_delivery(payment: Payment, now: datetime) -> None:
    payment.add_transfer(Kind.DELIVERY, DELIVERY_RAILS[payment.delivery_method], now, cents=payment.amount_cents)


def has_failed_refund(payment: Payment) -> bool:
    """Return whether the company's money waits for staff to send its refund again."""
    return payment.refundable_cents > 0 and pending_actions.has_any_open_case(payment, CaseKind.REFUND_FAILED)


def company_owes(payment: Payment, transfer: Transfer, now: datetime, why: str) -> None:
    payment.funding_returned = True
    summary = f"{why} The company owes that amount."
    payment.apply(Change.FUNDING_RETURNED, now, summary)
    pending_actions.open_case(payment, transfer, CaseKind.FUNDING_RETURNED, now, summary)


def start_refund(payment: Payment, now: datetime, reason: str, *, actor: str | None = None) -> None:
    cents = payment.refundable_cents
    payment.add_transfer(Kind.REFUND, payment.refund_rail, now, cents=cents, fee_cents=min(payment.fee_cents, cents))
    payment.note("refund_started", now, reason, actor=actor)


def _clear_debts_of_failed_payout(payment: Payment, now: datetime) -> None:
    """A payout did not stand, so whatever was owed because of it is owed no more."""
    standing = payment.standing_payouts
    if len(standing) < 2:
        pending_actions.close_cases(payment, CaseKind.PAID_OUT_TWICE, now, "One of the two did not go through.")
    if not any(payout.kind is Kind.DELIVERY for payout in standing):
        pending_actions.close_cases(payment, CaseKind.REPLACED_IN_ERROR, now, "The first delivery did not go through.")
    if payment.funding_returned and not standing:
        payment.funding_returned = False
        resolution = "What was paid out did not go through, so the company owes nothing."
        pending_actions.close_cases(payment, CaseKind.FUNDING_RETURNED, now, resolution)


def _settled(payment: Payment, transfer: Transfer, now: datetime) -> None:
    change = {Kind.FUNDING: Change.FUNDED, Kind.DELIVERY: Change.SETTLED, Kind.REFUND: Change.REFUNDED}[transfer.kind]
    payment.apply(change, now)
    if transfer.kind is Kind.FUNDING:
        transfer.next_check_at = payment.hold_until = pay_dates.hold_end(now, payment.hold_days)
        if payment.hold_days:
            payment.note("funds_held", now, f"Held until {payment.hold_until:%Y-%m-%d %H:%M} UTC, in case of a return.")


def _funding_returned(payment: Payment, funding: Transfer, report: Report, now: datetime) -> None:
    withdraw_untaken_payouts(payment, now)
    code = return_codes.lookup(funding.code or "")
    came_back = report.state is State.RETURNED
    what = f"The debit came back {code.code}" if came_back else "The funding turned out not to have gone through"
    if payment.standing_payouts:
        why = f"{what} after {format_cents(payment.standing_payouts[0].amount_cents)} had been paid out."
        company_owes(payment, funding, now, why)
    elif payment.phase in UNPAID:
        detail = f"{what}, so the company already has its money."
        payment.apply(Change.REFUND_CANCELLED, now, detail)
        pending_actions.close_cases(payment, CaseKind.REFUND_FAILED, now, detail)
    elif not came_back:
        did_not_go_through(payment, funding, report, now)
    else:
        presentments = payment.presentments
        decision = returns.decide_funding_return(
            code, presentments=len(presentments), first_presented_at=presentments[0].created_at, now=now
        )
        if isinstance(decision, returns.GiveUp):
            payment.fail(failure_of(decision.failure, Stage.FUNDING, decision.reason, funding.code), now)
            return
        payment.start_at = decision.at
        payment.hold_until = None
        payment.arrival_date = pay_dates.put_off(payment.arrival_date, decision.at - funding.created_at)
        payment.apply(Change.RETRY_SCHEDULED, now, decision.reason)


def mark_bad_account(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    blocks = report.failure in (FailureType.ACCOUNT_UNUSABLE, FailureType.CARD_UNUSABLE)
    if transfer.rail in ACH_RAILS and report.state is State.RETURNED:
        code = return_codes.lookup(report.code or "")
        blocks = code.blocks_account
        if not code.is_known:
            summary = (
                f"The {transfer.kind.lower()} came back with {code.code}, which is not a Nacha code. Ask the bank."
            )
            pending_actions.open_case(payment, transfer, CaseKind.UNKNOWN_RETURN_CODE, now, summary)
    if blocks and RAILS[transfer.rail].destination is not Destination.ADDRESS:
        reason = report.message or MESSAGES[report.failure or FailureType.UNKNOWN]
        pending_actions.add(payment, transfer, ActionKind.BLOCK_ACCOUNT, now, reason)
