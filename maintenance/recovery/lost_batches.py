"""Makes again, under their own ids, the batches that only the providers remember.

A provider knows amounts and accounts, but neither vendors nor bills. So these payments can be followed, refunded and
reconciled as any other, and are never delivered.
"""

from collections.abc import Mapping
from datetime import datetime

from more_itertools import map_reduce

from companies.models import Company
from core import tracing
from core.ids import time_of
from maintenance.recovery.listing import Listed
from payments.domain import adoption, identity
from payments.domain.batch import Batch, Commitment
from payments.domain.payment import Payment
from payments.domain.states import Change, DeliveryMethod, FundingMethod, Phase
from payments.domain.value_objects import Payee, Source, TimelineEntry
from payments.store import idempotency
from payments.store.batches import load_batches, remove_if_abandoned, store_new_batch
from rails import channels
from rails.facts import DELIVERY_RAILS
from rails.transfers import Counterparty, Kind

ACTOR = "recovery"
_METHODS = {DELIVERY_RAILS[method]: method for method in DeliveryMethod}


def rebuild(by_payment: Mapping[str, Mapping[int, Listed]]) -> list[Batch]:
    """Return the batch of each listed payment, having stored those that were lost."""
    batches = []
    for batch_id, payment_ids in map_reduce(filter(identity.is_payment_id, by_payment), identity.batch_id_of).items():
        stored = next(iter(load_batches([batch_id])), None)
        if stored and stored.commitment is Commitment.COMMITTED:
            batches.append(stored)
            continue
        if stored:
            stored.stalled_at = None
            remove_if_abandoned(stored)
        company_id = next(iter(by_payment[payment_ids[0]].values())).key.company_id
        # Reconciliation reports the transfers of a company that is lost too, or is another installation's.
        if company := Company.objects.filter(pk=company_id).first():
            batches.append(_store(company, batch_id, identity.index_of(max(payment_ids)) + 1, by_payment))
    return batches


def _store(company: Company, batch_id: str, size: int, by_payment: Mapping[str, Mapping[int, Listed]]) -> Batch:
    payment_ids = (identity.payment_id_of(batch_id, index) for index in range(size))
    created_at = time_of(batch_id)
    payments = [_payment(company, payment_id, by_payment.get(payment_id, {}), created_at) for payment_id in payment_ids]
    batch = Batch.of(payments, created_by=ACTOR)
    batch.reason = "It was lost in a restore, and made again from the providers' records."
    # No header can hold a line break, so no client can use this key up.
    store_new_batch(batch, payments, (), idempotency.claim_for(company.id, f"{batch_id}\n{ACTOR}", b""), tuple)
    return batch


def _payment(company: Company, payment_id: str, listed: Mapping[int, Listed], created_at: datetime) -> Payment:
    """One that no provider has only keeps its place in the batch, with no amount."""
    funding = listed.get(0)
    delivery = next((transfer for transfer in listed.values() if transfer.key.kind is Kind.DELIVERY), None)
    vendor = (delivery and delivery.report.counterparty) or Counterparty(rail=DELIVERY_RAILS[DeliveryMethod.ACH])
    channel = channels.find(funding.channel) if funding else None
    is_by_card = channel is not None and not channel.is_bank
    basis_points = company.card_fee_basis_points if is_by_card else 0
    cents = adoption.principal_of(funding.as_found().cents, basis_points) if funding else 0
    if delivery:
        cents = delivery.as_found().cents
    payment = Payment(
        id=payment_id,
        company_id=company.id,
        company_name=company.name,
        trace_id=tracing.trace_id(),
        phase=Phase.READY,
        timeline=[
            TimelineEntry(at=created_at, type=Change.CREATED, actor=ACTOR, phase=Phase.READY, amount_cents=cents)
        ],
        amount_cents=cents,
        payee=Payee(name=vendor.name or "Unknown vendor"),
        delivery_method=_METHODS[vendor.rail],
        funding_method=FundingMethod.CREDIT_CARD if is_by_card else FundingMethod.BANK_ACCOUNT,
        card_fee_basis_points=basis_points,
        hold_days=0 if is_by_card else company.funding_hold_days,
        waiting_since=created_at,
        is_screened=True,
    )
    if funding and (account := funding.as_found().account):
        is_personal = bool(funding.report.counterparty and funding.report.counterparty.is_personal_account)
        payment.source = Source(method=FundingMethod.BANK_ACCOUNT, account=account, is_personal=is_personal)
    return payment
