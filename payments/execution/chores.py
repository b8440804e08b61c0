"""Carries out stored decisions that lie outside the payment, and checks that each took effect."""

from collections.abc import Sequence
from datetime import timedelta

import structlog
from django.db import DatabaseError, transaction

from core import audit, cases, clock, metrics
from core.models import Case
from payments.models import AccountHolder, BlockedAccount, FundingSource, Vendor
from payments.payment import Payment
from payments.payment_parts import Chore, ChoreKind
from payments.rules.chores import CaseKind, account_of
from payments.storage import writing
from rails.transfers import Kind

logger = structlog.get_logger()

# A decision that is still not carried out after this raises an alert.
ALERT_AFTER = timedelta(minutes=30)


def carry_out(payments: Sequence[Payment]) -> list[Payment]:
    """Do the payments' chores, each of which is safe to repeat, and return the payments without those done."""
    done = {payment.id: _do_in_order(payment) for payment in payments if payment.chores}
    if not done:
        return list(payments)

    def strike_off(payment: Payment) -> None:
        payment.chores = [chore for chore in payment.chores if chore not in done.get(payment.id, ())]

    return writing.change(payments, strike_off)


def alert_not_carried_out(payment: Payment, decision: str, occasion: str) -> None:
    logger.error("decision.not_carried_out", payment_id=payment.id, decision=decision)
    metrics.count("decisions_not_carried_out")
    cases.open_case(
        kind=CaseKind.DECISION_NOT_CARRIED_OUT,
        subject=payment.id,
        occasion=occasion,
        company_id=payment.company_id,
        summary=f"This was decided and has not been carried out: {decision}",
    )


def _do_in_order(payment: Payment) -> list[Chore]:
    done = []
    for chore in payment.chores:
        try:
            took_effect = _DOERS[chore.kind](payment, chore)
        except DatabaseError:
            logger.exception("chore.failed", payment_id=payment.id, kind=chore.kind)
            took_effect = False
        if not took_effect:
            if clock.now() - chore.decided_at > ALERT_AFTER:
                alert_not_carried_out(payment, chore.detail, f"{chore.kind} {chore.transfer}")
            break
        done.append(chore)
    return done


def _open_case(payment: Payment, chore: Chore) -> bool:
    identity = {"kind": chore.case_kind, "subject": payment.id, "occasion": str(chore.transfer)}
    cases.open_case(**identity, summary=chore.detail, company_id=payment.company_id)
    return Case.objects.filter(**identity).exists()


def _close_case(payment: Payment, chore: Chore) -> bool:
    cases.close_cases(kind=chore.case_kind, subject=payment.id, occasion=str(chore.transfer), resolution=chore.detail)
    return True


def _block_account(payment: Payment, chore: Chore) -> bool:
    account = account_of(payment, payment.transfers[chore.transfer])
    if account is None:
        return True
    identity = {"company_id": payment.company_id, "fingerprint": account.fingerprint}
    BlockedAccount.objects.get_or_create(**identity, defaults={"last4": account.last4, "reason": chore.detail[:300]})
    return BlockedAccount.objects.filter(**identity).exists()


def _correct_account(payment: Payment, chore: Chore) -> bool:
    transfer = payment.transfers[chore.transfer]
    used = account_of(payment, transfer)
    holders = (
        Vendor.objects.filter(pk=payment.vendor_id)
        if transfer.kind is Kind.DELIVERY
        else FundingSource.objects.filter(pk=payment.funding_source_id)
    )
    with transaction.atomic():
        holder: AccountHolder | None = holders.select_for_update().first()
        # An account that was edited since is no longer the one that the bank means.
        if holder and used and chore.corrected and holder.fingerprint == used.fingerprint:
            holder.set_bank_account(chore.corrected.bank_account())
            holder.save()
            audit.record(actor="bank", action="account.corrected", subject=holder.pk, reason=chore.detail)
    return True


_DOERS = {
    ChoreKind.OPEN_CASE: _open_case,
    ChoreKind.CLOSE_CASE: _close_case,
    ChoreKind.BLOCK_ACCOUNT: _block_account,
    ChoreKind.CORRECT_ACCOUNT: _correct_account,
}
