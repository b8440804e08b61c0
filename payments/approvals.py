"""Approving and rejecting payments that are held."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import F

from companies.access import Caller
from core import clock
from core.money import format_cents
from core.problems import Conflict, Fault, Forbidden, PreconditionFailed, Problem
from payments import parties, updating
from payments.batch import Batch
from payments.models import Vendor
from payments.payment import Payment
from payments.rules import release
from payments.states import AbortReason, ApprovalStatus, Change, HoldReason, Phase
from payments.storage import reading


class BillPosition(NamedTuple):
    payment_id: str
    place: int


def approve(
    caller: Caller,
    batch: Batch,
    *,
    payment_ids: list[str] | None = None,
    exclude_bills: Sequence[BillPosition] = (),
    seen_digests: Collection[str] | None = None,
) -> None:
    """Release the batch's held payments, or those named. A refusal changes nothing.

    `seen_digests`, if given, must include the batch's `review_digest` as the approver saw it.
    """
    held = _held_payments(caller, batch, payment_ids, seen_digests)
    if any(payment.payee.unapproved_edit_by == caller.actor for payment in held if _account_is_in_question(payment)):
        raise Forbidden("SELF_APPROVAL", "Whoever edited a vendor's account cannot approve a payment to it.")
    excluded = _check_exclusions(held, exclude_bills)
    remaining = [_without(payment, excluded[payment.id]) for payment in held]
    remaining = [payment for payment in remaining if payment.amount_cents]
    parties.validate(batch.company_id, remaining, parties.in_batch(remaining))

    seen = {payment.id: len(payment.events) for payment in held}
    edits = {payment.id for payment in held if _account_is_in_question(payment)}

    def approve_if_unchanged(payment: Payment) -> None:
        if payment.awaits_approval and len(payment.events) == seen[payment.id]:
            _approve(caller, payment, excluded[payment.id])

    approved = [one for one in updating.update(held, approve_if_unchanged) if one.approval is ApprovalStatus.APPROVED]
    for vendor_id, version in {(one.vendor_id, one.payee.account_version) for one in approved if one.id in edits}:
        Vendor.objects.filter(pk=vendor_id, account_version=version).update(approved_version=F("account_version"))


def reject(
    caller: Caller, batch: Batch, *, payment_ids: list[str] | None = None, seen_digests: Collection[str] | None = None
) -> None:
    def reject_if_held(payment: Payment) -> None:
        if payment.awaits_approval:
            payment.abort(AbortReason.REJECTED, clock.now(), actor=caller.actor)

    updating.update(_held_payments(caller, batch, payment_ids, seen_digests), reject_if_held)


def _held_payments(
    caller: Caller, batch: Batch, payment_ids: list[str] | None, seen_digests: Collection[str] | None
) -> list[Payment]:
    if caller.actor == batch.created_by:
        raise Forbidden("SELF_APPROVAL", "Whoever made a batch cannot approve or reject it.")
    named = None if payment_ids is None else reading.chosen_from(batch, payment_ids)
    payments = reading.load(batch.payment_ids([Phase.HELD]) if named is None else named)
    # What was just read may be newer than the header.
    updating.publish(payments)
    batch.fold({payment.index: payment.events for payment in payments})
    if seen_digests is not None and batch.review_digest() not in seen_digests:
        raise PreconditionFailed("PRECONDITION_FAILED", "What awaits approval has changed. Read the batch again.")
    if Phase.DRAFT in batch.phases:
        raise Conflict("NOT_SUBMITTED", "This batch is a draft. Submit it first.")
    return [payment for payment in payments if payment.awaits_approval]


def _account_is_in_question(payment: Payment) -> bool:
    return HoldReason.BANK_DETAILS_CHANGED in payment.holds


def _check_exclusions(held: Sequence[Payment], exclusions: Sequence[BillPosition]) -> Mapping[str, set[int]]:
    by_id, faults = {payment.id: payment for payment in held}, []
    excluded: dict[str, set[int]] = defaultdict(set)
    for position, (payment_id, place) in enumerate(exclusions):
        if payment_id in by_id and place < len(by_id[payment_id].bills):
            excluded[payment_id].add(place)
        else:
            detail = "No payment being approved has this bill."
            faults.append(Fault("INVALID_REQUEST", detail, f"/excludeBills/{position}"))
    for payment_id, places in excluded.items():
        if (rest := _without(by_id[payment_id], places)).amount_cents < 0:
            detail = f"Without these bills {payment_id} would be {format_cents(rest.amount_cents)}. Reject it instead."
            faults.append(Fault("INVALID_REQUEST", detail, "/excludeBills"))
    if faults:
        raise Problem.of(faults)
    return excluded


def _without(payment: Payment, places: Collection[int]) -> Payment:
    if not places:
        return payment
    bills = [bill for place, bill in enumerate(payment.bills) if place not in places]
    return msgspec.structs.replace(payment, bills=bills, amount_cents=sum(bill.amount_cents for bill in bills))


def _approve(caller: Caller, payment: Payment, excluded: Collection[int]) -> None:
    now, company, rest = clock.now(), caller.company, _without(payment, excluded)
    if excluded:
        dropped = [payment.bills[place] for place in sorted(excluded)]
        detail = ", ".join(f"{bill.number} ({format_cents(bill.amount_cents)})" for bill in dropped)
        payment.note("bills_excluded", now, f"Left out: {detail}.", actor=caller.actor)
    if not rest.amount_cents:
        payment.abort(AbortReason.REJECTED, now, actor=caller.actor)
        return
    payment.bills, payment.amount_cents = rest.bills, rest.amount_cents
    reasons, payment.holds, payment.duplicates = ", ".join(payment.holds), [], []
    payment.approval = ApprovalStatus.APPROVED
    payment.payee = msgspec.structs.replace(payment.payee, unapproved_edit_by=None)
    payment.apply(Change.APPROVED, now, f"Approved despite {reasons}.", actor=caller.actor)
    release.set_dates(payment, zone=company.zone, hold_days=company.funding_hold_days, now=now)
    release.schedule_if_later(payment, now)
