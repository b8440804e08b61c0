"""Approving and rejecting payments that are held."""

from collections.abc import Collection, Sequence

import msgspec

from companies.access import Caller
from core import audit, clock
from core.money import format_cents
from core.problems import Conflict, Forbidden, PreconditionFailed
from payments.domain import approving, consequences, exclusions, last_check, release, vendor_edits
from payments.domain.batch import Batch, chosen_from
from payments.domain.exclusions import BillPosition
from payments.domain.payment import Payment
from payments.domain.states import AWAITING_APPROVAL, AbortReason, ApprovalStatus, Change, HoldReason, Phase
from payments.jobs import auditing, updating
from payments.models import Vendor
from payments.services.approvers import AlreadyApproved, Approver, may_decide
from payments.services.validating import in_batch, validate, validate_delivery
from payments.store.payments import load_payments


def approve(
    caller: Caller,
    batch: Batch,
    *,
    payment_ids: list[str] | None = None,
    exclude_bills: Sequence[BillPosition] = (),
    comment: str | None = None,
    seen_digests: Collection[str] | None = None,
) -> list[Payment]:
    """Approve the batch's held payments, or those named, and return them. A refusal changes nothing.

    `seen_digests`, if given, must include the batch's `review_digest` as the approver saw it.
    """
    held = _held_payments(caller, batch, payment_ids, seen_digests)
    second_threshold = caller.company.second_approval_threshold_cents
    approver = Approver(caller)
    if held and all(map(approver.has_approved, held)):
        raise AlreadyApproved
    held = [payment for payment in held if not approver.has_approved(payment)]
    excluded = exclusions.check(held, exclude_bills)
    for payment in held:
        if refusal := approver.why_not(payment) or approver.why_not(exclusions.without(payment, excluded[payment.id])):
            raise refusal
    unfunded = [exclusions.without(payment, excluded[payment.id]) for payment in held if not payment.transfers]
    unfunded = [payment for payment in unfunded if payment.amount_cents]
    validate(batch.company_id, unfunded, in_batch(unfunded), card_fee_basis_points=batch.card_fee_basis_points)
    validate_delivery(batch.company_id, [payment for payment in held if payment.transfers])

    seen = {payment.id: _version_to_approve(payment) for payment in held}
    edited = {payment.id for payment in held if vendor_edits.is_held_for_edit(payment)}

    def approve_if_unchanged(payment: Payment) -> None:
        is_unchanged = payment.awaits_approval and _version_to_approve(payment) == seen[payment.id]
        if is_unchanged and not approver.has_approved(payment):
            _approve(caller, payment, excluded[payment.id], comment, second_threshold)

    decided = _decide(caller, held, approve_if_unchanged, "payment.approved", comment)
    for payment in decided:
        if payment.id in edited and payment.approval is ApprovalStatus.APPROVED:
            _approve_edit(payment)
    return decided


def reject(
    caller: Caller,
    batch: Batch,
    *,
    payment_ids: list[str] | None = None,
    comment: str | None = None,
    seen_digests: Collection[str] | None = None,
) -> list[Payment]:
    """Abort the batch's held payments, or those named, and return them. Whatever was collected for them is refunded."""

    def reject_if_held(payment: Payment) -> None:
        if payment.awaits_approval:
            now = clock.now()
            if comment:
                payment.note("rejected", now, comment, actor=caller.actor)
            payment.abort(AbortReason.REJECTED, now, actor=caller.actor)
            last_check.withdraw_needless_funding(payment, now)
            consequences.move_collected_money(payment, now)

    held = _held_payments(caller, batch, payment_ids, seen_digests)
    return _decide(caller, held, reject_if_held, "payment.rejected", comment)


def _decide(
    caller: Caller, held: Sequence[Payment], change: updating.PaymentChange, action: str, comment: str | None
) -> list[Payment]:
    reason = audit.current().reason or comment or ""
    return updating.update(held, auditing.audited(change, actor=caller.actor, action=action, reason=reason))


def _held_payments(
    caller: Caller, batch: Batch, payment_ids: list[str] | None, seen_digests: Collection[str] | None
) -> list[Payment]:
    if not may_decide(caller, batch):
        raise Forbidden("SELF_APPROVAL", "Whoever made a batch cannot approve or reject it.")
    named = None if payment_ids is None else chosen_from(batch, payment_ids)
    payments = load_payments(batch.payment_ids(AWAITING_APPROVAL) if named is None else named)
    # What was just read may be newer than the header.
    updating.publish(payments)
    batch.fold({payment.index: payment.events for payment in payments})
    if seen_digests is not None and batch.review_digest() not in seen_digests:
        raise PreconditionFailed("PRECONDITION_FAILED", "What awaits approval has changed. Read the batch again.")
    if Phase.DRAFT in batch.phases:
        raise Conflict("NOT_SUBMITTED", "This batch is a draft. Submit it first.")
    return [payment for payment in payments if payment.awaits_approval]


def _version_to_approve(payment: Payment) -> int:
    """Return a number that rises with each new hold and each exclusion."""
    return sum(entry.type in (Change.HELD, approving.BILLS_EXCLUDED) for entry in payment.timeline)


def _approve_edit(payment: Payment) -> None:
    """Let later payments go to the details that this one was approved with."""
    vendor = Vendor.objects.filter(pk=payment.vendor_id)
    payee = payment.payee
    if vendor_edits.hold_reason(payment) is HoldReason.PAYEE_CHANGED:
        vendor.filter(payee_version=payee.payee_version).update(approved_payee_version=payee.payee_version)
    else:
        vendor.filter(account_version=payee.account_version).update(approved_version=payee.account_version)


def _approve(
    caller: Caller, payment: Payment, excluded: Collection[int], comment: str | None, second_threshold: int | None
) -> None:
    now = clock.now()
    company = caller.company
    rest = exclusions.without(payment, excluded)
    if excluded:
        dropped = [payment.bills[place] for place in sorted(excluded)]
        detail = ", ".join(f"{bill.number} ({format_cents(bill.amount_cents)})" for bill in dropped)
        payment.note(approving.BILLS_EXCLUDED, now, f"Left out: {detail}.", actor=caller.actor)
    if not rest.amount_cents:
        payment.abort(AbortReason.REJECTED, now, actor=caller.actor)
        return
    exclusions.renumber_findings(payment, excluded)
    payment.bills = rest.bills
    payment.amount_cents = rest.amount_cents
    if approving.approvals_needed(payment, second_threshold) > 1:
        if payment.second_threshold_cents is None:
            payment.second_threshold_cents = second_threshold
        payment.apply(Change.PARTLY_APPROVED, now, "One more approver is needed.", actor=caller.actor)
        payment.timeline[-1].comment = comment
        return
    payment.duplicates = []
    payment.overpayments = []
    payment.payee = msgspec.structs.replace(
        payment.payee, unapproved_edit_by=None, unapproved_payee_edits_by=[], former_name=""
    )
    payment.apply(Change.APPROVED, now, f"Approved despite {', '.join(payment.holds)}.", actor=caller.actor)
    payment.timeline[-1].comment = comment
    payment.end_hold(ApprovalStatus.APPROVED)
    if payment.transfers:
        release.resume(payment, now)
    else:
        release.set_dates(payment, zone=company.zone, hold_days=company.funding_hold_days, now=now)
        release.schedule_if_later(payment, now)
