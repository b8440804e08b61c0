"""Reading a Stripe payment intent or refund as a report."""

from collections.abc import Mapping
from typing import Any

from rails.adapters import stripe_declines
from rails.transfers import (
    FailureType,
    Report,
    State,
    TransferKey,
)

Object = Mapping[str, Any]
KEY_IN_METADATA = "billpay_key"


def key_of(item: Object) -> TransferKey | None:
    return TransferKey.parse((item.get("metadata") or {}).get(KEY_IN_METADATA))


def report_of(item: Object) -> Report:
    known = {"amount_cents": item["amount"], "reference": item["id"]}
    status = item["status"]
    if status == "succeeded":
        return Report(state=State.SETTLED, **known)
    if status == "requires_confirmation":
        return Report(state=State.PREPARED, **known)
    if status not in ("requires_payment_method", "canceled", "failed"):
        return Report(state=State.PENDING, **known)
    if item["object"] == "refund":
        code = item.get("failure_reason") or status
        message = "The refund did not reach the card."
        return Report(state=State.RETURNED, code=code, failure=FailureType.UNKNOWN, message=message, **known)
    error = item.get("last_payment_error")
    if not error:
        message = "The charge was called off at the card processor."
        return Report(state=State.DECLINED, code=status, failure=FailureType.NOT_PROCESSED, message=message, **known)
    charge = item.get("latest_charge")
    outcome = (charge.get("outcome") if isinstance(charge, dict) else None) or {}
    decline = stripe_declines.classify(
        code=error.get("decline_code") or error.get("code"),
        advice=error.get("advice_code"),
        outcome_type=outcome.get("type"),
    )
    return Report(state=State.DECLINED, **decline._asdict(), **known)
