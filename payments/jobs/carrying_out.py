"""Carries out stored decisions that lie outside the payment, and checks that each took effect."""

import copy
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import structlog
from django.db import DatabaseError, transaction

from core import audit, cases, clock, metrics
from core.models import Case
from payments.accounts import decrypt_bank_account
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.value_objects import ActionKind, PendingAction
from payments.models import AccountHolder, FundingSource, Vendor
from payments.store import blocks
from rails.transfers import Kind

logger = structlog.get_logger()

# A decision that is still not carried out after this raises an alert.
ALERT_AFTER = timedelta(minutes=30)


def carry_out(payments: Sequence[Payment]) -> Callable[[Payment], None]:
    """Do the pending actions, each of which is safe to repeat. Return the change that strikes off those done."""
    done = {payment.id: _do_in_order(payment) for payment in payments}

    def strike_off(payment: Payment) -> None:
        payment.pending_actions = [action for action in payment.pending_actions if action not in done[payment.id]]

    return strike_off


def count_not_carried_out(payment: Payment, decision: str) -> str:
    """Log and count it, and return the summary for its case."""
    logger.error("decision.not_carried_out", payment_id=payment.id, decision=decision)
    metrics.count("decisions_not_carried_out")
    return f"This was decided and has not been carried out: {decision}"


def _do_in_order(payment: Payment) -> list[PendingAction]:
    done = []
    for action in payment.pending_actions:
        try:
            took_effect = _DOERS[action.kind](payment, action)
        except DatabaseError:
            logger.exception("action.failed", payment_id=payment.id, kind=action.kind)
            took_effect = False
        if clock.now() - action.decided_at > ALERT_AFTER:
            _report_late(payment, action, took_effect=took_effect)
        if not took_effect:
            break
        done.append(action)
    return done


def _report_late(payment: Payment, action: PendingAction, *, took_effect: bool) -> None:
    kind = CaseKind.DECISION_NOT_CARRIED_OUT
    occasion = f"{action.kind} {action.transfer}"
    if took_effect:
        cases.close_cases(kind=kind, subject=payment.id, occasion=occasion, resolution="It has been carried out.")
    else:
        summary = count_not_carried_out(payment, action.detail)
        cases.open_case(
            kind=kind, subject=payment.id, occasion=occasion, company_id=payment.company_id, summary=summary
        )


def _open_case(payment: Payment, action: PendingAction) -> bool:
    identity: dict[str, Any] = {"kind": action.case_kind, "subject": payment.id, "occasion": str(action.transfer)}
    cases.open_case(**identity, summary=action.detail, company_id=payment.company_id)
    return Case.objects.filter(**identity).exists()


def _close_case(payment: Payment, action: PendingAction) -> bool:
    cases.close_cases(
        kind=action.case_kind,
        subject=payment.id,
        occasion=str(action.transfer),
        resolution=action.detail,
        closed_by=action.actor or cases.SYSTEM,
    )
    return True


def _block_account(payment: Payment, action: PendingAction) -> bool:
    account = payment.account_of(payment.transfers[action.transfer])
    if account is None:
        return True
    blocks.block(payment.company_id, account.fingerprint, last4=account.last4, reason=action.detail, actor="bank")
    return account.fingerprint in blocks.fingerprints(payment.company_id)


def _correct_account(payment: Payment, action: PendingAction) -> bool:
    transfer = payment.transfers[action.transfer]
    used = payment.account_of(transfer)
    holders = (
        Vendor.objects.filter(pk=payment.vendor_id)
        if transfer.kind is Kind.DELIVERY
        else FundingSource.objects.filter(pk=(payment.collection_of(transfer) or payment).funding_source_id)
    )
    with transaction.atomic():
        holder: AccountHolder | None = holders.select_for_update().first()
        # An account that was edited since is no longer the one that the bank means.
        if holder and used and action.corrected and holder.fingerprint == used.fingerprint:
            before = copy.copy(holder)
            holder.set_bank_account(decrypt_bank_account(action.corrected))
            holder.save()
            audit.record(
                actor="bank",
                action="account.corrected",
                subject=holder.pk,
                reason=action.detail,
                company_id=payment.company_id,
                **before.account_changes_to(holder),
            )
    return True


_DOERS = {
    ActionKind.OPEN_CASE: _open_case,
    ActionKind.CLOSE_CASE: _close_case,
    ActionKind.BLOCK_ACCOUNT: _block_account,
    ActionKind.CORRECT_ACCOUNT: _correct_account,
}
