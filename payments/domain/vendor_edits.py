"""Which edits of a vendor concern a payment: those of the name and address for a check, else those of the account."""

from payments.domain.payment import Payment
from payments.domain.states import HoldReason
from payments.domain.value_objects import Payee
from rails.facts import goes_by_mail


def hold_reason(payment: Payment) -> HoldReason:
    return HoldReason.PAYEE_CHANGED if goes_by_mail(payment.delivery_method) else HoldReason.BANK_DETAILS_CHANGED


def is_held_for_edit(payment: Payment) -> bool:
    return hold_reason(payment) in payment.holds


def is_outdated(payment: Payment, current: Payee) -> bool:
    """Return whether the vendor was edited after the payment took its details. `current` may be the older read."""
    carried = payment.payee
    if not goes_by_mail(payment.delivery_method):
        return current.account_version > carried.account_version
    if current.payee_version != carried.payee_version:
        return current.payee_version > carried.payee_version
    # A stored check can predate an edit that was never counted.
    return (current.name, current.address) != (carried.name, carried.address)


def editors(payment: Payment, payee: Payee) -> set[str]:
    """Return who made the edits that concern the payment and that nobody has approved."""
    if goes_by_mail(payment.delivery_method):
        return set(payee.unapproved_payee_edits_by)
    return {payee.unapproved_edit_by} if payee.unapproved_edit_by else set()


def take_corrections(payment: Payment, current: Payee) -> None:
    """Within one version an account changes only by the bank's own corrections, which need no approval."""
    if current.account_version == payment.payee.account_version:
        payment.payee.account = current.account
