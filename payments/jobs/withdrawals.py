"""Takes back a payout whose entry waits for a cut-off, or is in a file that has not been handed over.

The entry is withdrawn first. If the payment is then not saved, it learns of that when it next asks about the entry.
"""

from core import clock
from payments.domain import withdrawal
from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from payments.jobs.transfer_requests import request_for
from rails import channels, return_codes
from rails.files import outcomes
from rails.models import Channel
from rails.transfers import Kind, Report, State


def payout_by_file(payment: Payment) -> tuple[Channel, Transfer] | None:
    """Return the delivery or refund that a file channel has or may have, while its outcome is open."""
    open_transfers = (transfer for transfer in reversed(payment.transfers) if transfer.is_open)
    payout = next((transfer for transfer in open_transfers if not transfer.kind.takes_from_company), None)
    if payout is None or payout.is_untaken:
        return None
    channel = channels.find(payout.channel or "")
    return (channel, payout) if channel and channel.takes_files else None


def can_withdraw_delivery(payment: Payment) -> bool:
    found = payout_by_file(payment)
    if found is None:
        return False
    channel, payout = found
    return payout.kind is Kind.DELIVERY and not outcomes.is_handed_over(channel, payment.key_of(payout))


def withdraw_payout(payment: Payment) -> None:
    """Call this within a change of the payment, before a rule that stops only what no provider has taken."""
    if found := payout_by_file(payment):
        channel, payout = found
        if outcomes.withdraw(channel, request_for(payment, payout)):
            withdrawal.take_back(payment, payout, clock.now())


def withdraw_delivery(payment: Payment) -> None:
    """The same, but leaving a refund alone."""
    if can_withdraw_delivery(payment):
        withdraw_payout(payment)


def withdraw_on_report(payment: Payment, transfer: Transfer, report: Report) -> None:
    if report.code == return_codes.WITHDRAWN:
        withdrawal.take_back(payment, transfer, clock.now())
    is_collected = transfer.kind.takes_from_company and transfer.state is State.SETTLED
    is_newly_disputed = len(report.disputes) > len(transfer.disputes)
    if is_collected and (report.state in (State.RETURNED, State.DECLINED) or is_newly_disputed):
        withdraw_payout(payment)
