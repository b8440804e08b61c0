"""Applying what a provider says of a transfer. Repeated, late and out-of-order reports change nothing."""

from datetime import datetime

from core.money import format_cents
from payments.domain import (
    check_times,
    collecting,
    consequences,
    disputes,
    pay_dates,
    pending_actions,
    recorded_outcomes,
)
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.transfer import Transfer
from rails.transfers import FailureType, Kind, Report, State

_ENDINGS = {State.SETTLED, State.RETURNED, State.DECLINED, State.STOPPED}
_CAN_FOLLOW: dict[State | None, set[State]] = {
    None: set(State),
    State.PREPARED: {State.PENDING, *_ENDINGS},
    State.PENDING: _ENDINGS,
    State.SETTLED: {State.RETURNED},
}


def apply_report(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    if conflict := _conflict(transfer, report):
        pending_actions.open_case(payment, transfer, CaseKind.CONFLICTING_REPORT, now, conflict)
        return
    if transfer.withdrawn or (report.state is State.PREPARED and transfer.state is not None):
        return
    if transfer.recorded_at:
        if report.reference is None and report.state is State.DECLINED:
            # One late attempt was turned away, which says nothing of the others.
            return
        recorded_outcomes.compare(payment, transfer, report, now)
    _apply(payment, transfer, report, now)


def is_believed(transfer: Transfer, report: Report) -> bool:
    return not transfer.withdrawn and _conflict(transfer, report) is None


def apply_absence(payment: Payment, transfer: Transfer, now: datetime, *, is_prepared: bool) -> None:
    """The provider is not moving the transfer, which is news only where staff recorded its outcome."""
    # A provider that once named the transfer and cannot find it now says nothing of its outcome.
    if not transfer.recorded_at or (transfer.reference and not is_prepared):
        return
    message = f"{transfer.channel} never took the {transfer.kind.lower()}."
    if transfer.first_time("absent"):
        payment.note("asked", now, message)
    if transfer.state is State.SETTLED:
        _apply(payment, transfer, Report(state=State.DECLINED, failure=FailureType.NOT_PROCESSED), now)


def _apply(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    transfer.reference = transfer.reference or report.reference
    transfer.trace_number = transfer.trace_number or report.trace_number
    # A card refund can fail after it first succeeded, and staff can be wrong that a transfer went through.
    is_undone = transfer.state is State.SETTLED and report.state in (State.DECLINED, State.STOPPED)
    state = State.RETURNED if is_undone else report.state
    if state in _CAN_FOLLOW.get(transfer.state, ()):
        _enter(payment, transfer, state, report, now)
        if state in _ENDINGS:
            _apply_ending(payment, transfer, report, now)
    if report.mailed_at and not transfer.mailed_at:
        payment.record_mailing(transfer, report.mailed_at, now)
    if state is State.SETTLED and transfer.state is State.SETTLED:
        if transfer.kind is Kind.FUNDING and payment.hold_until:
            _end_funding_hold_if_over(payment, transfer, report, now)
            disputes.apply_reported(payment, report.disputes, now)
        elif transfer.kind is Kind.COLLECTION:
            collecting.end_hold_if_over(payment, transfer, report, now)
    consequences.move_collected_money(payment, now)
    collecting.review(payment, now)


def _apply_ending(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    transfer.code = report.code
    if transfer.kind is Kind.REFUND:
        # A refund can be refused because the charge is in dispute, which changes what the refusal means.
        disputes.apply_reported(payment, report.disputes, now)
    if payment.collection_of(transfer):
        collecting.apply_outcome(payment, transfer, report, now)
    else:
        consequences.apply_outcome(payment, transfer, report, now)


def _end_funding_hold_if_over(payment: Payment, funding: Transfer, report: Report, now: datetime) -> None:
    """The money moves on only after the provider has said, at the end of the hold, that it is still there."""
    if funding.next_check_at is None:
        return
    if report.held_until:
        _outlast_banks_hold(payment, funding, report.held_until, now)
    is_held = payment.hold_until is not None and now < payment.hold_until
    funding.next_check_at = payment.hold_until if is_held else None


def _outlast_banks_hold(payment: Payment, funding: Transfer, held_until: datetime, now: datetime) -> None:
    """Until the bank releases a debit's funds, a payout would be made from someone else's money."""
    ask_at = held_until if now < held_until else check_times.back_off(held_until, now)
    if payment.hold_until and payment.hold_until >= ask_at:
        return
    payment.hold_until = ask_at
    if payment.delivery_method:
        payment.arrival_date = pay_dates.arrival_if_sent_at(ask_at, payment.delivery_method)
    if funding.first_time("held by the bank"):
        payment.note("funds_held", now, f"{funding.channel} holds the funds until {held_until:%Y-%m-%d %H:%M} UTC.")


def _enter(payment: Payment, transfer: Transfer, state: State, report: Report, now: datetime) -> None:
    transfer.state = state
    # Attempts made before there was a reference could only prepare the transfer, so none of them is in doubt.
    transfer.open_attempts = []
    pending_actions.close_case(payment, transfer, CaseKind.NOT_COVERED, now, "The transfer waits no longer.")
    if state is State.PREPARED:
        transfer.next_check_at = now
    elif state is State.PENDING:
        transfer.next_check_at = check_times.next_check(transfer, now)
        payment.note("accepted", now, report.message or f"{transfer.channel} took the {transfer.kind.lower()}.")
    else:
        transfer.next_check_at = None
        transfer.ended_at = now
        pending_actions.close_cases_of_ended(payment, transfer, now, f"The transfer is {state.lower()}.")


def _conflict(transfer: Transfer, report: Report) -> str | None:
    what = f"{transfer.channel} reports the {transfer.kind.lower()}"
    if report.amount_cents not in (None, transfer.amount_cents):
        return f"{what} as {format_cents(report.amount_cents or 0)}, not {format_cents(transfer.amount_cents)}."
    if report.state is State.PREPARED:
        return None
    if transfer.reference and report.reference not in (None, transfer.reference):
        return f"{what} as {report.reference}, though we know it as {transfer.reference}."
    moved_nothing = transfer.withdrawn or transfer.state in (State.DECLINED, State.STOPPED)
    if report.state is State.SETTLED and moved_nothing and not transfer.recorded_at:
        return f"{what} as settled, though we recorded that no money moved."
    return None
