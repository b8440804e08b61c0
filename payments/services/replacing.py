"""Paying a failed payment again, in a new batch, at most once."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from companies.access import Caller
from core import audit, store
from core.problems import Conflict, Fault
from payments.domain import approving, replacement
from payments.domain.batch import Accepted, Batch, chosen_from
from payments.domain.payment import Payment
from payments.domain.replacement import Refusal
from payments.domain.states import IN_FLIGHT, UNPAID, DeliveryMethod, Phase
from payments.jobs import auditing, status_sync, updating
from payments.services import accepting
from payments.services.instructions import BillInput, Instruction
from payments.services.validating import in_batch, in_single_instruction
from payments.store.batches import get_batch
from payments.store.idempotency import UsedIdempotencyKey
from payments.store.payments import load_payments


class _ReplacedMeanwhile(Conflict):
    """Another request replaced some of the payments first."""


class Overrides(NamedTuple):
    funding_source_id: str | None = None
    pay_date: date | None = None
    delivery_method: DeliveryMethod | None = None


def reschedule(
    caller: Caller, payments: Sequence[Payment], overrides: Overrides, idempotency_key: UsedIdempotencyKey
) -> Accepted:
    """Pay the payments again as they were. They are of one batch, and each must be retryable."""
    payments = _confirm_failures(payments)
    _refuse({payment.id: replacement.why_not_reschedule(payment) for payment in payments})
    return _commit(_prepare(caller, payments, overrides, "payment.rescheduled"), payments, idempotency_key)


def reschedule_batch(
    caller: Caller,
    batch: Batch,
    payment_ids: list[str] | None,
    overrides: Overrides,
    idempotency_key: UsedIdempotencyKey,
) -> Accepted:
    """Reschedule the payments named, or all of the batch's failures that can be."""
    if payment_ids is not None:
        return reschedule(caller, load_payments(chosen_from(batch, payment_ids)), overrides, idempotency_key)
    for _ in store.attempts():
        try:
            return _reschedule_all(caller, batch, overrides, idempotency_key)
        except _ReplacedMeanwhile:
            batch = get_batch(batch.company_id, batch.id)
    raise AssertionError("`attempts` raises when it runs out.")


def _reschedule_all(
    caller: Caller, batch: Batch, overrides: Overrides, idempotency_key: UsedIdempotencyKey
) -> Accepted:
    # The header can lag behind a failure by a moment.
    payments = load_payments(batch.payment_ids([Phase.FAILED, Phase.READY, *IN_FLIGHT]))
    payments = _confirm_failures(payments)
    refusals = {payment.id: replacement.why_not_reschedule(payment) for payment in payments}
    # The header knows of a replacement before the payment does.
    refusals |= {payment.id: Refusal.ALREADY_RESCHEDULED for payment in payments if payment.index in batch.replaced}
    eligible = [payment for payment in payments if refusals[payment.id] is None and payment.phase is Phase.FAILED]
    if not eligible:
        worst = next((refusal for refusal in Refusal if refusal in refusals.values()), Refusal.NOT_RETRYABLE)
        worst = Refusal.IMPORTED_RECORD if batch.is_imported else worst
        raise Conflict(worst.name, "No payment of this batch can be rescheduled.")
    return _commit(_prepare(caller, eligible, overrides, "payment.rescheduled"), eligible, idempotency_key)


def reissue(caller: Caller, payment: Payment, overrides: Overrides, idempotency_key: UsedIdempotencyKey) -> Accepted:
    """Pay the bills of a payment that a retry cannot mend, now that what was at fault has changed."""
    (payment,) = _confirm_failures([payment])
    _refuse({payment.id: replacement.why_not_reissue(payment)})
    prepared = _prepare(caller, [payment], overrides, "payment.reissued")
    if not replacement.is_corrected(payment, prepared.payments[0]):
        _refuse({payment.id: Refusal.NOT_CORRECTED})
    return _commit(prepared, [payment], idempotency_key)


def _confirm_failures(payments: Sequence[Payment]) -> list[Payment]:
    """Return the payments as they stand once providers have been asked about failures that staff had a hand in."""
    failed = [payment for payment in payments if payment.phase in UNPAID and not payment.rescheduled_to]
    checked = {payment.id: payment for payment in status_sync.check_recorded_outcomes(failed)}
    return [checked.get(payment.id, payment) for payment in payments]


def _paid_by_predecessors(payments: Sequence[Payment]) -> dict[str, Refusal | None]:
    """Return a refusal for each payment that takes the place of one that went out after all, however far back."""
    refusals: dict[str, Refusal | None] = {}
    # By the id of a predecessor, that of its last replacement.
    last_of = {payment.rescheduled_from: payment.id for payment in payments if payment.rescheduled_from}
    while last_of:
        earlier = status_sync.check_recorded_outcomes(load_payments(last_of))
        refusals |= {last_of[found.id]: Refusal.ALREADY_PAID for found in earlier if found.phase not in UNPAID}
        last_of = {found.rescheduled_from: last_of[found.id] for found in earlier if found.rescheduled_from}
    return refusals


def _refuse(refusals: dict[str, Refusal | None], problem: type[Conflict] = Conflict) -> None:
    faults = [Fault(why.name, f"{payment_id}: {why.value}") for payment_id, why in refusals.items() if why]
    if faults:
        raise problem.of(faults)


def _prepare(caller: Caller, originals: Sequence[Payment], overrides: Overrides, action: str) -> Accepted:
    _refuse(_paid_by_predecessors(originals))
    instructions = [
        Instruction.model_construct(
            vendor_id=original.vendor_id,
            funding_source_id=overrides.funding_source_id or original.funding_source_id,
            delivery_method=DeliveryMethod(overrides.delivery_method or original.delivery_method or ""),
            amount_cents=original.amount_cents,
            pay_date=overrides.pay_date,
            memo=original.memo,
            external_id=original.external_id,
            metadata=original.metadata,
            bills=[BillInput.model_validate(bill, from_attributes=True, by_name=True) for bill in original.bills],
        )
        for original in originals
    ]
    locate = in_single_instruction if len(originals) == 1 else in_batch(originals)
    prepared = accepting.prepare(caller, instructions, locate=locate)
    for new, original in zip(prepared.payments, originals, strict=True):
        new.rescheduled_from = original.id
        new.earlier_makers = sorted(approving.makers(original))
        new.is_from_bill_run = original.is_from_bill_run
        new.is_typed_in = original.is_typed_in
        new.template_id = original.template_id
        changed = audit.changes(_terms_of(original), _terms_of(new))
        # The new payment carries the entry, because the original is not written until afterwards.
        entry = auditing.entry_about(original, actor=caller.actor, action=action, new_payment=new.id, **changed)
        new.audit_entries.append(entry)
    return prepared


def _terms_of(payment: Payment) -> dict[str, object]:
    return {
        "funding_source_id": payment.funding_source_id,
        "delivery_method": payment.delivery_method,
        "pay_date": payment.pay_date,
    }


def _commit(prepared: Accepted, originals: Sequence[Payment], idempotency_key: UsedIdempotencyKey) -> Accepted:
    def mark_replaced() -> list[Batch]:
        old = get_batch(originals[0].company_id, originals[0].batch_id)
        taken = [original.id for original in originals if original.index in old.replaced]
        _refuse(dict.fromkeys(taken, Refusal.ALREADY_RESCHEDULED), _ReplacedMeanwhile)
        old.replaced.update(original.index for original in originals)
        return [old]

    accepted = accepting.commit(prepared, idempotency_key, mark_replaced)
    updating.link_replaced(accepted.payments, originals)
    audit.copy_out(entry for payment in accepted.payments for entry in payment.audit_entries)
    return accepted
