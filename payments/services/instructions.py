"""What a client asks for. Its shape is checked here, before `domain.validation` sees it."""

from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from core.api.inputs import Day, Id, Input, Metadata, text
from payments.domain.identity import MAX_BATCH_SIZE
from payments.domain.states import DeliveryMethod

MAX_BILLS = 500
MAX_CENTS = 10**13


class BillInput(Input):
    number: Annotated[str, text(64, min_length=0)]
    amount_cents: Annotated[int, Field(ge=-MAX_CENTS, le=MAX_CENTS)]
    quickbooks_id: Annotated[str, text(40)] | None = None
    total_cents: Annotated[int, Field(gt=0, le=MAX_CENTS)] | None = None

    @field_validator("total_cents")
    @classmethod
    def _belong_to_a_named_bill(cls, total: int | None, info: ValidationInfo) -> int | None:
        if total and info.data.get("amount_cents", 0) < 0:
            raise ValueError("A credit has no total; leave this out")
        if total and info.data.get("number") == "" and not info.data.get("quickbooks_id"):
            raise ValueError("Payments of a bill can be added up only if it has a number or a quickbooksId")
        return total


class InstructionTerms(Input):
    vendor_id: Id
    funding_source_id: Id
    amount_cents: Annotated[int, Field(gt=0)]
    pay_date: Day | None = None
    memo: Annotated[str, text(200, min_length=0)] | None = None
    external_id: Id | None = None
    metadata: Metadata | None = None
    bills: Annotated[list[BillInput], Field(max_length=MAX_BILLS)] | None = None

    @field_validator("bills")
    @classmethod
    def _add_up_to_the_amount(cls, bills: list[BillInput] | None, info: ValidationInfo) -> list[BillInput] | None:
        total = sum(bill.amount_cents for bill in bills or ())
        if bills and total != info.data.get("amount_cents", total):
            raise ValueError(f"These add up to {total} cents, not to amountCents")
        return bills


class Instruction(InstructionTerms):
    delivery_method: DeliveryMethod


Instructions = Annotated[list[Instruction], Field(min_length=1, max_length=MAX_BATCH_SIZE)]
