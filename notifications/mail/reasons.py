"""Why a payment went unpaid, and what its company can do next."""

from notifications.mail.listing import Reason
from payments.domain import failures, risk
from payments.domain.payment import Payment
from payments.domain.states import AbortReason, Change, Stage
from payments.domain.value_objects import ActionKind
from rails import return_codes
from rails.facts import RAILS, Destination
from rails.transfers import FailureType, Kind, State

_NEXT_STEPS = {
    FailureType.ISSUER_DECLINED: "Ask the card's issuer or choose another funding source, then reschedule.",
    FailureType.CARD_UNUSABLE: "Reissue from another funding source.",
    FailureType.SKIPPED_AFTER_PRIOR_DECLINE: "Nothing was charged. Reschedule, from another funding source if need be.",
    FailureType.RISK_DECLINED: "Ask Billpay's operator about the check, or reissue from another funding source.",
    FailureType.NOT_PROCESSED: "It is safe to reschedule.",
    FailureType.INSUFFICIENT_FUNDS: "This debit may not be presented again. Reissue from another funding source.",
    FailureType.ACCOUNT_UNUSABLE: "Correct the account's details, then reissue.",
    FailureType.UNAUTHORIZED: "Ask your bank to allow these debits, or reissue from another funding source.",
    FailureType.UNDELIVERABLE: "Reissue by another delivery method, or correct the vendor's details first.",
    FailureType.CHECK_STOPPED: "It can no longer be cashed. Confirm the vendor's address, then reissue.",
    FailureType.UNKNOWN: "Ask Billpay's operator before paying again.",
}
_ABORTS = {
    AbortReason.REQUESTED: Reason("Stopped on request"),
    AbortReason.REJECTED: Reason("Rejected by an approver"),
    AbortReason.RECALLED: Reason("Recalled"),
    AbortReason.LOST_IN_RESTORE: Reason(
        "Lost when Billpay was restored from a backup",
        "The vendor was not paid, and any money collected comes back. Submit it again if it is still to be paid.",
    ),
    AbortReason.EXPIRED: Reason(
        "Expired before being sent", "No money moved. Submit a new batch for whatever is still to be paid."
    ),
}


def why_unpaid(payment: Payment) -> Reason:
    details = failures.details_of(payment)
    if details is None:
        return _ABORTS[payment.abort_reason or AbortReason.REQUESTED]
    code = return_codes.lookup(details.code)
    next_step = code.next_step if code.is_known and not code.presents_again else _NEXT_STEPS[details.type]
    if details.code == risk.ACCOUNT_BLOCKED and details.stage is Stage.DELIVERY:
        next_step = "Correct the vendor's account or ask Billpay's operator to lift the block, then reissue."
    if details.code == failures.DISPUTED.code:
        next_step = "Reissue from another funding source if the bills are still to be paid."
    title = return_in_words(code) if code.is_known else details.message
    if not payment.transfers:
        return Reason(title, next_step)
    side = "Not delivered" if details.stage is Stage.DELIVERY else "Not collected"
    return Reason(f"{'Returned after settling' if came_back(payment) else side}: {title}", next_step)


def return_in_words(code: return_codes.ReturnCode) -> str:
    return f"{code.meaning.rstrip('.')} ({code.code})"


def came_back(payment: Payment) -> bool:
    return payment.failure is not None and any(entry.type == Change.SETTLED for entry in payment.events)


def consequences(payment: Payment) -> list[str]:
    """Say what has followed from a payment's end."""
    notes = blocks(payment)
    if payment.rescheduled_to:
        notes.append(f"Already sent again as {payment.rescheduled_to}.")
    if payment.is_funded:
        refund = payment.latest(Kind.REFUND)
        state = refund and refund.state
        if state in (State.RETURNED, State.DECLINED):
            notes.append("Its refund failed.")
        else:
            notes.append("Refunded to you." if state is State.SETTLED else "The money will be refunded to you.")
    elif payment.disputes:
        notes.append("The dispute has given the money back to the card.")
    elif payment.transfers and payment.presentments[-1].is_open:
        notes.append("If its funding goes through, the money will be refunded to you.")
    return notes


def blocks(payment: Payment) -> list[str]:
    """Name the accounts that were blocked because of this payment."""
    notes = []
    for transfer in payment.transfers:
        if ActionKind.BLOCK_ACCOUNT in transfer.noted and (account := payment.account_of(transfer)):
            owner = "The vendor's" if transfer.kind is Kind.DELIVERY else "Your"
            is_card = RAILS[transfer.rail].destination is Destination.CARD
            notes.append(f"{owner} {'card' if is_card else f'account ending {account.last4}'} is now blocked.")
    return notes
