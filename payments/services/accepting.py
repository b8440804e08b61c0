"""Accepting a batch. Every way in ends here, so each is validated, held and stored alike."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from companies.access import Caller
from core import after_response, audit, clock, tracing
from core.ids import new_id
from payments.domain import identity, release
from payments.domain.batch import Accepted, Batch, Skipped
from payments.domain.payment import Payment
from payments.domain.states import Change, FundingMethod, Phase
from payments.domain.validation import Parties
from payments.domain.value_objects import Bill, TimelineEntry
from payments.jobs import dispatching, screening
from payments.services.instructions import Instruction
from payments.services.validating import Locate, in_payments_list, validate
from payments.store.batches import Guards, store_new_batch
from payments.store.idempotency import UsedIdempotencyKey


def prepare(
    caller: Caller,
    instructions: Sequence[Instruction],
    *,
    submit: bool = True,
    metadata: dict[str, str] | None = None,
    skipped: Sequence[Skipped] = (),
    locate: Locate = in_payments_list,
) -> Accepted:
    """Validate the instructions and return the batch that they make, without storing anything."""
    company = caller.company
    now = clock.now()
    known = validate(company.id, instructions, locate, card_fee_basis_points=company.card_fee_basis_points)
    batch_id = new_id("bat", now)
    trace_id = tracing.trace_id()
    payments = [
        _new_payment(caller, identity.payment_id_of(batch_id, index), instruction, known, trace_id, submit, now)
        for index, instruction in enumerate(instructions)
    ]
    repeats = screening.find_repeats(company.id, payments) if submit else {}
    zone = company.zone
    threshold = company.lowest_threshold_cents
    second_threshold = company.second_approval_threshold_cents
    for payment in payments:
        release.set_dates(payment, zone=zone, hold_days=company.funding_hold_days, now=now)
        if submit:
            found = repeats.get(payment.id, ())
            release.hold_or_schedule(
                payment,
                payment.payee,
                found,
                threshold_cents=threshold,
                second_threshold_cents=second_threshold,
                now=now,
            )
    batch = Batch.of(payments, created_by=caller.actor, metadata=metadata)
    batch.has_skipped = bool(skipped)
    return Accepted(batch, payments, skipped)


def dry_run(prepared: Accepted) -> Accepted:
    """Return a prepared batch with the holds that other batches and the books would add."""
    batch, payments, _ = prepared
    screening.preview(
        batch.company_id, [payment for payment in payments if payment.phase is not Phase.DRAFT], clock.now()
    )
    return prepared._replace(batch=Batch.of(payments, created_by=batch.created_by, metadata=batch.metadata))


def commit(prepared: Accepted, idempotency_key: UsedIdempotencyKey, guards: Guards = tuple) -> Accepted:
    """Store a prepared batch under its idempotency key and set it going. Raise KeyTaken if the key is used."""
    batch, payments, skipped = prepared
    batch.reason = audit.current().reason
    store_new_batch(batch, payments, skipped, idempotency_key, guards)
    # Woken sooner, the workers would compete with the answer.
    after_response.call(partial(dispatching.begin, batch))
    return prepared


def _new_payment(
    caller: Caller, payment_id: str, asked: Instruction, known: Parties, trace_id: str, submit: bool, now: datetime
) -> Payment:
    source = known.sources[asked.funding_source_id]
    is_by_card = source.method is FundingMethod.CREDIT_CARD
    phase = Phase.READY if submit else Phase.DRAFT
    return Payment(
        id=payment_id,
        company_id=caller.company.id,
        company_name=caller.company.name,
        trace_id=trace_id,
        phase=phase,
        timeline=[
            TimelineEntry(at=now, type=Change.CREATED, actor=caller.actor, phase=phase, amount_cents=asked.amount_cents)
        ],
        amount_cents=asked.amount_cents,
        payee=known.payees[asked.vendor_id],
        vendor_id=asked.vendor_id,
        funding_source_id=asked.funding_source_id,
        delivery_method=asked.delivery_method,
        source=source,
        funding_method=source.method,
        card_fee_basis_points=caller.company.card_fee_basis_points if is_by_card else 0,
        bills=[
            Bill(
                number=bill.number,
                amount_cents=bill.amount_cents,
                quickbooks_id=bill.quickbooks_id,
                total_cents=bill.total_cents,
            )
            for bill in asked.bills or ()
        ],
        memo=asked.memo,
        external_id=asked.external_id,
        metadata=asked.metadata,
        requested_date=asked.pay_date,
    )
