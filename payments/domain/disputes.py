"""A cardholder's dispute of a payment's charge, from the day that the money is taken back to the issuer's decision."""

from collections.abc import Sequence
from datetime import datetime

from core.money import format_cents
from payments.domain import consequences, debts, pending_actions, recalling
from payments.domain.failures import DISPUTED
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.states import IN_FLIGHT, Change
from payments.domain.transfer import Transfer
from rails.transfers import Dispute, DisputeState, Kind

# A report never takes a dispute back to an earlier state. An issuer can still give way after it has won.
_ORDER = (DisputeState.OPEN, DisputeState.LOST, DisputeState.WON)


def apply_reported(payment: Payment, reported: Sequence[Dispute], now: datetime) -> None:
    """Repeated, late and out-of-order reports change nothing."""
    charge = payment.first_funding
    for dispute in reported:
        known = next((known for known in charge.disputes if known.reference == dispute.reference), None)
        if known is None:
            charge.disputes.append(dispute)
            _begin(payment, dispute, now)
        elif _ORDER.index(dispute.state) > _ORDER.index(known.state):
            charge.disputes[charge.disputes.index(known)] = dispute
        else:
            continue
        if dispute.state is not DisputeState.OPEN:
            _end(payment, dispute, now)


def calls_for_stop(payment: Payment, transfer: Transfer) -> bool:
    """Return whether the transfer is a check that the bank should be asked to stop."""
    is_unpaid_for = bool(payment.first_funding.disputed_cents) and debts.owed_cents(payment) > 0
    return is_unpaid_for and transfer.kind is Kind.DELIVERY and recalling.is_stoppable(transfer)


def _begin(payment: Payment, dispute: Dispute, now: datetime) -> None:
    what = f"The cardholder disputed {format_cents(dispute.amount_cents)} as {dispute.reason.replace('_', ' ')}."
    if dispute.state is DisputeState.WON:
        payment.apply(Change.DISPUTED, now, what)
        return
    for payout in payment.standing_payouts:
        if payout.is_untaken:
            consequences.withdraw(payment, payout, now)
        elif calls_for_stop(payment, payout):
            payout.next_check_at = now
    if not payment.standing_payouts:
        what += " Nothing was paid out, and nothing is refunded on top of it."
    else:
        what += " The company owes that, unless what was paid out comes back or the dispute is won."
    payment.apply(Change.DISPUTED, now, what)
    if payment.phase in IN_FLIGHT and not payment.standing_payouts:
        payment.fail(DISPUTED, now)
    pending_actions.close_cases(payment, CaseKind.REFUND_FAILED, now, "The dispute has given the company its money.")
    if dispute.state is DisputeState.OPEN:
        deadline = f" by {dispute.respond_by:%Y-%m-%d %H:%M} UTC" if dispute.respond_by else ""
        summary = f"{what} Answer {dispute.reference} at the card processor{deadline}."
        pending_actions.open_another_case(payment, CaseKind.CHARGE_DISPUTED, now, summary)


def _end(payment: Payment, dispute: Dispute, now: datetime) -> None:
    amount = format_cents(dispute.amount_cents)
    if dispute.state is DisputeState.WON:
        detail = f"The dispute was decided against the cardholder, so the card is charged {amount} after all."
        payment.apply(Change.DISPUTE_WON, now, detail)
    else:
        detail = f"The dispute was decided for the cardholder, who keeps {amount}."
        payment.apply(Change.DISPUTE_LOST, now, detail)
    if not payment.first_funding.has_open_dispute:
        pending_actions.close_cases(payment, CaseKind.CHARGE_DISPUTED, now, detail)
