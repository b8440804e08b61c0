"""What staff can do about a transfer that has a case."""

from contextlib import suppress

from core import clock
from core.problems import Conflict, PreconditionFailed
from payments.domain import consequences, pending_actions
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.reports import apply_report
from payments.domain.transfer import Transfer
from payments.jobs import auditing, status_sync, updating
from payments.jobs.transfer_requests import request_for
from rails import channels
from rails.files import outcomes
from rails.transfers import FailureType, OutcomeUnknown, Report, State


def resolve_transfer(payment: Payment, *, went_through: bool, actor: str, reason: str) -> Payment:
    """Record what staff learnt, outside the system, of the transfer that its provider cannot say."""
    seen = payment.open_transfer
    if seen is None:
        raise Conflict("NOTHING_TO_RESOLVE", "This payment has no transfer whose outcome is open.")
    if went_through and seen.is_untaken:
        raise Conflict("NEVER_SENT", "No provider has taken this transfer, so it cannot have gone through.")
    channel = None if seen.is_untaken else channels.find(seen.channel or "")
    is_by_file = channel is not None and channel.takes_files
    if channel and is_by_file:
        outcomes.record(channel, request_for(payment, seen), went_through=went_through)
    elif channel:
        _refuse_if_provider_can_say(payment, seen, went_through=went_through)
    seen_at = (seen.channel, seen.is_untaken)

    def resolve(current: Payment) -> None:
        transfer = current.transfers[seen.number]
        now = clock.now()
        if not transfer.is_open or (transfer.channel, transfer.is_untaken) != seen_at:
            raise PreconditionFailed("PRECONDITION_FAILED", "The payment has moved on.")
        finding = "went through" if went_through else "did not go through"
        current.note("resolved", now, f"The {transfer.kind.lower()} {finding}: {reason}", actor=actor)
        not_taken = Report(state=State.DECLINED, failure=FailureType.NOT_PROCESSED)
        apply_report(current, transfer, Report(state=State.SETTLED) if went_through else not_taken, now)
        pending_actions.close_case(current, transfer, CaseKind.CONFLICTING_REPORT, now, f"The transfer {finding}.")
        if channel and not is_by_file:
            transfer.recorded_at = transfer.recheck_at = now

    details = {"transfer": seen.number, "went_through": went_through}
    audited = auditing.audited(resolve, actor=actor, action="payment.transfer_resolved", **details)
    return updating.update([payment], audited)[0]


def refund_again(payment: Payment, *, actor: str, reason: str) -> Payment:
    """Send a refund anew, after the last one failed or came back."""
    if consequences.has_failed_refund(payment):
        (payment,) = status_sync.check_recorded_outcomes([payment])
    if not consequences.has_failed_refund(payment):
        raise Conflict("NOTHING_TO_REFUND", "This payment has no failed refund.")

    def send_again(current: Payment) -> None:
        if consequences.has_failed_refund(current):
            pending_actions.close_cases(current, CaseKind.REFUND_FAILED, clock.now(), "Sent again.")
            consequences.start_refund(current, clock.now(), reason, actor=actor)

    return updating.update([payment], auditing.audited(send_again, actor=actor, action="payment.refunded_again"))[0]


def _refuse_if_provider_can_say(payment: Payment, transfer: Transfer, *, went_through: bool) -> None:
    key = payment.key_of(transfer)
    reports = {}
    with suppress(OutcomeUnknown):
        reports = status_sync.ask([(payment, transfer)]).reports
    if key not in reports:
        return
    report = reports[key]
    what = transfer.kind.lower()
    if report and report.state is not State.PREPARED:
        (current,) = status_sync.record([payment], {key: report})
        # A report that conflicts with the payment is not taken in, which leaves the outcome to staff.
        if current.transfers[transfer.number].state is report.state:
            detail = f"{transfer.channel} reports the {what} as {report.state.lower()}, so its word stands."
            raise Conflict("PROVIDER_HAS_ANSWERED", detail)
    elif went_through and (report or transfer.reference is None):
        raise Conflict("NEVER_SENT", f"{transfer.channel} has not taken the {what}, so it cannot have gone through.")
