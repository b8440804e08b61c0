"""Importing finished payments from an earlier system. They are never executed, booked or announced."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from companies.access import Caller
from core import clock, tracing
from core.api.inputs import Id, Input, Metadata, text
from core.ids import new_id
from payments.domain import identity
from payments.domain.batch import Accepted, Batch
from payments.domain.payment import Payment
from payments.domain.states import FundingMethod, Phase
from payments.domain.value_objects import Failure, Payee, TimelineEntry
from payments.services.instructions import MAX_CENTS

Label = Annotated[str, text(100, min_length=0)]


class PastPayment(Input):
    external_id: Id
    vendor_name: Annotated[str, text(200)]
    amount_cents: Annotated[int, Field(gt=0, le=MAX_CENTS)]
    status: Literal["SETTLED", "FAILED", "ABORTED"]
    funding_method: FundingMethod | None = None
    failure_type: Label | None = None
    bill_payment_status: Label | None = None
    metadata: Metadata | None = None


def prepare(caller: Caller, history: Sequence[PastPayment]) -> Accepted:
    now = clock.now()
    trace_id = tracing.trace_id()
    batch_id = new_id("bat", now)
    payments = [
        Payment(
            id=identity.payment_id_of(batch_id, index),
            company_id=caller.company.id,
            company_name=caller.company.name,
            trace_id=trace_id,
            phase=Phase[past.status],
            timeline=[
                TimelineEntry(
                    at=now,
                    type="imported",
                    actor=caller.actor,
                    phase=Phase[past.status],
                    amount_cents=past.amount_cents,
                )
            ],
            amount_cents=past.amount_cents,
            payee=Payee(name=past.vendor_name),
            funding_method=past.funding_method,
            external_id=past.external_id,
            metadata=past.metadata,
            is_imported=True,
            failure=Failure(type=past.failure_type, legacy_status=past.bill_payment_status),
        )
        for index, past in enumerate(history)
    ]
    return Accepted(Batch.of(payments, created_by=caller.actor), payments)
