"""Bringing a payment that a restore has set back up to what its providers say was done for it.

The decisions behind those transfers are lost. But a transfer shows that they were made, so the payment is taken through
the same transitions, and each report then has its usual consequences.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from core.money import format_cents
from payments.domain import card_fees, consequences, pending_actions
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.states import UNPAID, AbortReason, ApprovalStatus, Change, Phase
from payments.domain.transfer import Transfer
from payments.domain.value_objects import Collection, EncryptedAccount
from rails.facts import DELIVERY_RAILS
from rails.transfers import Kind, Rail, Report, State

ADOPTED = "adopted"
_PAYOUTS = (Kind.DELIVERY, Kind.REFUND)
_INFERRED = "The record of this was lost in a restore. The provider's transfer shows that it happened."

TakeReport = Callable[[Payment, Transfer, Report], None]


class FoundTransfer(NamedTuple):
    """One of a payment's transfers, as its provider has it."""

    number: int
    kind: Kind
    channel: str
    report: Report
    # The counterparty's, if the provider names it.
    account: EncryptedAccount | None = None

    @property
    def cents(self) -> int:
        return self.report.amount_cents or 0


class DoesNotFit(Exception):
    """No history of this payment leads to the provider's transfers."""


def adopt(payment: Payment, found: Sequence[FoundTransfer], take_report: TakeReport, now: datetime) -> None:
    """Adopting the same transfers again changes nothing. After DoesNotFit or TransitionNotAllowed, drop the payment."""
    in_order = sorted(found, key=lambda theirs: theirs.number)
    # A return or dispute of the funding came after whatever was paid out of it.
    put_off: list[FoundTransfer] = []
    for theirs, following in zip(in_order, [*in_order[1:], None], strict=False):
        transfer = _counterpart(payment, theirs, take_report, now)
        is_paid_out_next = following is not None and following.kind in _PAYOUTS
        if theirs.kind is Kind.FUNDING and is_paid_out_next:
            put_off.append(theirs)
            take_report(payment, transfer, _as_settled(theirs.report))
        else:
            take_report(payment, transfer, theirs.report)
        while put_off and not is_paid_out_next:
            funding = put_off.pop()
            take_report(payment, payment.transfers[funding.number], funding.report)


def principal_of(funding_cents: int, basis_points: int) -> int:
    """Return the amount that comes to `funding_cents` with its card fee."""
    near = funding_cents * 10_000 // (10_000 + basis_points)
    falls_short = near + card_fees.fee_on(near, basis_points) < funding_cents
    return near + 1 if falls_short else near


def _as_settled(report: Report) -> Report:
    return Report(
        state=State.SETTLED,
        amount_cents=report.amount_cents,
        reference=report.reference,
        trace_number=report.trace_number,
    )


def _counterpart(payment: Payment, theirs: FoundTransfer, take_report: TakeReport, now: datetime) -> Transfer:
    ours = payment.transfers[theirs.number] if theirs.number < len(payment.transfers) else None
    if ours and ours.kind is theirs.kind and ours.attempts and (ours.state or ours.channel == theirs.channel):
        return ours
    if theirs.kind in _PAYOUTS:
        _settle_funding(payment, take_report)
    _make_room(payment, theirs.number, now)
    transfer = _ADD[theirs.kind](payment, theirs, now)
    transfer.channel = theirs.channel
    transfer.attempts = 1
    transfer.open_attempts = [1]
    transfer.attempted_at = now
    what = f"the {theirs.kind.lower()} of {format_cents(theirs.cents)}"
    payment.note(ADOPTED, now, f"After a restore, {what} was found at {theirs.channel}.")
    return transfer


def _settle_funding(payment: Payment, take_report: TakeReport) -> None:
    funding = payment.latest(Kind.FUNDING)
    if funding is None or funding.is_untaken:
        raise DoesNotFit("Money was paid out, and no provider shows where it came from.")
    if funding.is_open:
        take_report(payment, funding, Report(state=State.SETTLED))
    funding.next_check_at = None


def _make_room(payment: Payment, number: int, now: datetime) -> None:
    """Leave the payment with just `number` transfers, none of them waiting to be sent."""
    if any(transfer.state not in (None, State.PREPARED) for transfer in payment.transfers[number:]):
        raise DoesNotFit("The payment has another transfer in its place.")
    del payment.transfers[number:]
    payment.collections = [terms for terms in payment.collections if terms.debit < number]
    for terms in payment.collections:
        terms.reimbursements = [reimbursement for reimbursement in terms.reimbursements if reimbursement < number]
    if number and not payment.transfers:
        raise DoesNotFit("No provider shows the payment's first debit.")
    # What no provider has, below a number that one has, was given up before it went out.
    while len(payment.transfers) < number:
        consequences.add_delivery(payment, now)
    for transfer in payment.transfers:
        if transfer.is_unconfirmed:
            transfer.open_attempts = []
            consequences.withdraw(payment, transfer, now)


def _add_funding(payment: Payment, theirs: FoundTransfer, now: datetime) -> Transfer:
    if payment.phase is Phase.DRAFT:
        payment.apply(Change.SUBMITTED, now, _INFERRED)
    if payment.phase is Phase.HELD:
        _approve(payment, now)
    if theirs.cents != payment.funding_cents:
        payment.amount_cents = principal_of(theirs.cents, payment.card_fee_basis_points)
        payment.note(ADOPTED, now, "An approver left out some of its bills. Which ones was lost in the restore.")
    if payment.source and theirs.account:
        payment.source = msgspec.structs.replace(payment.source, account=theirs.account)
    payment.is_screened = True
    if payment.phase not in (Phase.FUNDING, Phase.FUNDING_AWAITING_APPROVAL):
        payment.apply(Change.FUNDING_STARTED, now, _INFERRED)
    fee_cents = theirs.cents - payment.amount_cents
    return payment.add_transfer(Kind.FUNDING, payment.funding_rail, now, cents=theirs.cents, fee_cents=fee_cents)


def _add_delivery(payment: Payment, theirs: FoundTransfer, now: datetime) -> Transfer:
    if payment.awaits_approval:
        _approve(payment, now)
    if payment.phase is not Phase.DELIVERY:
        payment.apply(Change.DELIVERY_STARTED, now, _INFERRED)
    payment.payee.account = theirs.account or payment.payee.account
    return payment.add_transfer(Kind.DELIVERY, DELIVERY_RAILS[payment.delivery_method], now, cents=theirs.cents)


def _add_refund(payment: Payment, theirs: FoundTransfer, now: datetime) -> Transfer:
    if payment.phase not in UNPAID:
        payment.abort(AbortReason.LOST_IN_RESTORE, now)
    pending_actions.close_cases(payment, CaseKind.REFUND_FAILED, now, "It was sent again.")
    fee_cents = min(payment.first_funding.fee_cents, theirs.cents)
    return payment.add_transfer(Kind.REFUND, payment.refund_rail, now, cents=theirs.cents, fee_cents=fee_cents)


def _add_collection(payment: Payment, theirs: FoundTransfer, now: datetime) -> Transfer:
    if theirs.account is None:
        raise DoesNotFit("The provider does not say which account was debited.")
    terms = Collection(
        debit=theirs.number,
        funding_source_id=payment.funding_source_id,
        account=theirs.account,
        hold_days=payment.hold_days,
    )
    payment.collections.append(terms)
    payment.apply(Change.COLLECTION_STARTED, now, _INFERRED)
    return payment.add_transfer(Kind.COLLECTION, Rail.ACH_DEBIT, now, cents=theirs.cents)


def _add_reimbursement(payment: Payment, theirs: FoundTransfer, now: datetime) -> Transfer:
    settled = [terms for terms in payment.collections if payment.transfers[terms.debit].state is not State.DECLINED]
    if not settled:
        raise DoesNotFit("Money was given back, and no provider shows its collection.")
    settled[-1].reimbursements.append(theirs.number)
    return payment.add_transfer(Kind.REIMBURSEMENT, Rail.ACH_CREDIT, now, cents=theirs.cents)


def _approve(payment: Payment, now: datetime) -> None:
    payment.duplicates = []
    payment.overpayments = []
    payment.apply(Change.APPROVED, now, _INFERRED)
    payment.end_hold(ApprovalStatus.APPROVED)


_ADD = {
    Kind.FUNDING: _add_funding,
    Kind.DELIVERY: _add_delivery,
    Kind.REFUND: _add_refund,
    Kind.COLLECTION: _add_collection,
    Kind.REIMBURSEMENT: _add_reimbursement,
}
