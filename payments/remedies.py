"""What staff can do about a transfer that has a case."""

from core import clock
from core.problems import Conflict
from payments import updating
from payments.payment import Payment
from payments.rules import chores, consequences
from payments.rules.chores import CaseKind
from payments.rules.reports import apply_report
from rails.transfers import FailureType, Kind, Report, State


def resolve_transfer(payment: Payment, *, went_through: bool, actor: str, reason: str) -> Payment:
    """Record what staff learnt, outside the system, of the transfer that its provider cannot say."""
    if not payment.transfers or not payment.transfers[-1].is_open:
        raise Conflict("NOTHING_TO_RESOLVE", "This payment has no transfer whose outcome is open.")
    if went_through and payment.transfers[-1].is_untaken:
        raise Conflict("NEVER_SENT", "No provider has taken this transfer, so it cannot have gone through.")
    number = payment.transfers[-1].number
    not_taken = Report(state=State.DECLINED, failure=FailureType.NOT_PROCESSED)

    def resolve(current: Payment) -> None:
        if (transfer := current.transfers[number]).is_open:
            finding = "went through" if went_through else "did not go through"
            current.note("resolved", clock.now(), f"The {transfer.kind.lower()} {finding}: {reason}", actor=actor)
            apply_report(current, transfer, Report(state=State.SETTLED) if went_through else not_taken, clock.now())

    return updating.update([payment], resolve)[0]


def refund_again(payment: Payment, *, actor: str, reason: str) -> Payment:
    """Send a refund anew, after the last one failed or came back."""
    if not _refund_failed(payment):
        raise Conflict("NOTHING_TO_REFUND", "This payment has no failed refund.")

    def send_again(current: Payment) -> None:
        if _refund_failed(current):
            chores.close_case(current, current.transfers[-1], CaseKind.REFUND_FAILED, clock.now(), "Sent again.")
            consequences.start_refund(current, clock.now(), reason, actor=actor)

    return updating.update([payment], send_again)[0]


def _refund_failed(payment: Payment) -> bool:
    refund = payment.latest(Kind.REFUND)
    return payment.is_funded and refund is not None and refund.state in (State.RETURNED, State.DECLINED)
