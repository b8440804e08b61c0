"""The requests that the simulated bank accepts, as strict as Increase's."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class _Strict(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


def _text(width: int) -> Meta:
    return Meta(pattern=rf"\A[ -~]{{1,{width}}}\Z")


Cents = Annotated[int, Meta(gt=0, le=9_999_999_999)]
Line = Annotated[str, _text(200)]
Name = Annotated[str, _text(140)]
Printed = Annotated[str, _text(40)]


class _AddendaEntry(_Strict):
    payment_related_information: Annotated[str, _text(80)]


class _Freeform(_Strict):
    entries: Annotated[list[_AddendaEntry], Meta(max_length=1)]


class _Addenda(_Strict):
    category: Literal["freeform"]
    freeform: _Freeform


class _EffectiveDate(_Strict):
    settlement_schedule: Literal["same_day", "future_dated"]


class Ach(_Strict, kw_only=True):
    account_id: Line
    amount: Annotated[int, Meta(ge=-9_999_999_999, le=9_999_999_999)]
    statement_descriptor: Line
    routing_number: str
    account_number: Annotated[str, _text(17)]
    funding: Literal["checking", "savings"] = "checking"
    company_name: Annotated[str, _text(16)] | None = None
    company_entry_description: Annotated[str, _text(10)] | None = None
    individual_name: Annotated[str, _text(22)] | None = None
    individual_id: Annotated[str, _text(15)] | None = None
    standard_entry_class_code: Literal["corporate_credit_or_debit"] = "corporate_credit_or_debit"
    destination_account_holder: Literal["business", "individual", "unknown"] = "unknown"
    preferred_effective_date: _EffectiveDate | None = None
    addenda: _Addenda | None = None


class Rtp(_Strict, kw_only=True):
    source_account_number_id: Line
    amount: Annotated[int, Meta(gt=0, le=1_000_000_000)]
    creditor_name: Name
    unstructured_remittance_information: Name
    routing_number: str
    account_number: Annotated[str, _text(34)]
    ultimate_debtor_name: Name | None = None


class _Address(_Strict, kw_only=True):
    line1: Line
    line2: Line | None = None
    city: Line
    state: Line
    postal_code: Line


class _Payer(_Strict):
    contents: Printed


class _PhysicalCheck(_Strict):
    recipient_name: Printed
    memo: Printed
    payer: Annotated[list[_Payer], Meta(min_length=1, max_length=4)]
    mailing_address: _Address


class Check(_Strict):
    account_id: Line
    source_account_number_id: Line
    amount: Cents
    fulfillment_method: Literal["physical_check"]
    physical_check: _PhysicalCheck
