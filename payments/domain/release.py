"""What becomes of a payment when it is submitted, approved or given another pay date."""

from collections.abc import Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from payments.domain import consequences, duplicates, holds, pay_dates
from payments.domain.payment import Payment
from payments.domain.states import Change, Phase
from payments.domain.value_objects import Duplicate, Payee


def set_dates(payment: Payment, *, zone: ZoneInfo, hold_days: int, now: datetime) -> None:
    """Restart the payment's wait and work out its dates as of now."""
    start = now.astimezone(zone).date()
    payment.waiting_since = now
    payment.start_at = None
    payment.hold_days = 0 if payment.is_card_funded else hold_days
    if payment.requested_date:
        payment.pay_date = pay_dates.pay_date_for(payment.requested_date, payment.funding_method)
        if payment.pay_date > start:
            start = payment.pay_date
            payment.start_at = pay_dates.start_of(start, zone)
    if payment.delivery_method:
        payment.arrival_date = pay_dates.estimate_arrival(
            start, payment.funding_method, payment.delivery_method, payment.hold_days
        )


def hold_or_schedule(
    payment: Payment,
    current: Payee,
    repeats: Sequence[Duplicate],
    *,
    threshold_cents: int | None,
    second_threshold_cents: int | None,
    now: datetime,
) -> None:
    """Take a payment that was just submitted to where it must wait, if anywhere."""
    payment.duplicates = list(repeats)
    payment.overpayments = duplicates.overpaid_alone(payment)
    reasons = holds.reasons_on_submit(payment, current, threshold_cents=threshold_cents)
    payment.payee = current
    if second_threshold_cents is not None and payment.amount_cents > second_threshold_cents:
        payment.second_threshold_cents = second_threshold_cents
    if reasons:
        holds.hold(payment, reasons, now)
    else:
        schedule_if_later(payment, now)


def move_pay_date(payment: Payment, day: date, *, zone: ZoneInfo, hold_days: int, now: datetime, actor: str) -> None:
    """Give a payment that has not started another date. Whatever else it waits for, it still does."""
    was = payment.pay_date
    waiting_since = payment.waiting_since
    payment.requested_date = day
    set_dates(payment, zone=zone, hold_days=hold_days, now=now)
    if payment.phase in (Phase.DRAFT, Phase.HELD):
        # A draft was promised an expiry, which moving its date must not put off.
        payment.waiting_since = waiting_since
    detail = f"From {was} to {payment.pay_date}." if was else f"To {payment.pay_date}."
    payment.apply(Change.PAY_DATE_CHANGED, now, detail, actor=actor)
    if payment.phase is Phase.READY:
        schedule_if_later(payment, now)


def resume(payment: Payment, now: datetime) -> None:
    """Let a payment that was approved after its funding began go on to the vendor."""
    if payment.is_funded and payment.hold_until and payment.hold_until < now:
        payment.arrival_date = pay_dates.put_off(payment.arrival_date, now - payment.hold_until)
    if payment.phase is Phase.DELIVERY:
        # The delivery to the old details was withdrawn.
        consequences.add_delivery(payment, now)
    else:
        consequences.move_collected_money(payment, now)


def schedule_if_later(payment: Payment, now: datetime) -> None:
    if payment.start_at:
        payment.apply(Change.SCHEDULED, now, f"Funding starts on {payment.pay_date}.")
