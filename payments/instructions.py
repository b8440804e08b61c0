"""What a client asks for. Checking this shape is the first rank of validation."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from core.api.inputs import Day, Id, Input, text
from payments.identity import MAX_BATCH_SIZE
from payments.states import DeliveryMethod

MAX_BILLS = 500
MAX_CENTS = 10**13


class BillInput(Input):
    number: Annotated[str, text(64, min_length=0)]
    amount_cents: Annotated[int, Field(ge=-MAX_CENTS, le=MAX_CENTS)]
    quickbooks_id: Annotated[str, text(40)] | None = None


class InstructionTerms(Input):
    vendor_id: Id
    funding_source_id: Id
    amount_cents: Annotated[int, Field(gt=0)]
    pay_date: Day | None = None
    memo: Annotated[str, text(200, min_length=0)] | None = None
    external_id: Id | None = None
    bills: Annotated[list[BillInput], Field(max_length=MAX_BILLS)] | None = None

    @model_validator(mode="after")
    def _bills_add_up(self) -> Self:
        if self.bills and (total := sum(bill.amount_cents for bill in self.bills)) != self.amount_cents:
            raise ValueError(f"The bills add up to {total} cents, not to amountCents")
        return self


class Instruction(InstructionTerms):
    delivery_method: DeliveryMethod


Instructions = Annotated[list[Instruction], Field(min_length=1, max_length=MAX_BATCH_SIZE)]
