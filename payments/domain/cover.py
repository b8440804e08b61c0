"""One company's money never pays another's bills.

A debit is delivered or refunded by the bank that collected it, and a charge is refunded by its card processor. Only a
card-funded delivery can be ahead of its money, which reaches a bank days later.
"""

from datetime import datetime

from payments.domain import check_times, pending_actions
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.transfer import Transfer
from rails.transfers import Kind

# The summary of a case, which tells it from one about a bank's refusal.
RESERVE_IS_SHORT = (
    "The card was charged, but the operator's reserve is too short to pay the vendor."
    " The delivery goes out once the reserve, or the card processor's payout, covers it."
)


def may_need_reserve(payment: Payment, transfer: Transfer) -> bool:
    """A delivery that a provider may have was covered before its first attempt."""
    return payment.is_card_funded and transfer.kind is Kind.DELIVERY and transfer.is_untaken


def is_covered(payment: Payment, delivery: Transfer, channel: str, available_cents: int) -> bool:
    payout = payment.first_funding.payout
    if payout is None or payout.channel != channel:
        return available_cents >= delivery.amount_cents
    # The processor's fee, which the payout lacks, has been taken from the reserve already.
    return payout.net_cents >= delivery.amount_cents or available_cents >= 0


def wait_for_reserve(payment: Payment, delivery: Transfer, now: datetime) -> None:
    """The wait is no refusal, so it never ends in giving up."""
    delivery.awaits_reserve_since = delivery.awaits_reserve_since or now
    delivery.refused_since = None
    delivery.next_check_at = check_times.back_off(delivery.awaits_reserve_since, now)
    pending_actions.open_case(payment, delivery, CaseKind.NOT_COVERED, now, RESERVE_IS_SHORT)


def try_again_by(payment: Payment, at: datetime) -> None:
    delivery = payment.transfers[-1]
    if delivery.awaits_reserve and delivery.next_check_at:
        delivery.next_check_at = min(delivery.next_check_at, at)
