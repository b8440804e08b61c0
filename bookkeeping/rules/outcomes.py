"""How what was learnt from QuickBooks changes a payment's booking. Nothing else about the payment is touched."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from bookkeeping.rules.attention import Attention, Code
from bookkeeping.rules.transactions import Transaction, fee_reference_of, find_discrepancy, reference_of, split_off_fees
from payments.domain.booking import Booking, BookingStatus
from payments.domain.payment import Payment
from payments.domain.states import Change
from payments.domain.value_objects import ActionKind, PendingAction

ATTENTION_CASE = "booking_needs_attention"
RETRIED = "booking_retried"
_MOST_SETBACKS = 8


def snapshot(payment: Payment) -> tuple[object, ...]:
    """Return what a decision about the booking rests on. If this has changed since, the decision is void."""
    booking = payment.booking
    return payment.belongs_in_books, booking.status, booking.sent_at, booking.request_id, booking.transaction_id


def may_be_booked(payment: Payment) -> bool:
    return bool(payment.booking.transaction_id or payment.booking.sent_at)


def record_attempt(payment: Payment, now: datetime, *, realm_id: str, request_id: str, look_after: timedelta) -> None:
    payment.booking.realm_id = realm_id
    payment.booking.request_id = request_id
    payment.booking.sent_at = now
    payment.booking.next_check_at = now + look_after


def booked(payment: Payment, now: datetime, *, found: Sequence[Transaction], realm_id: str) -> None:
    """QuickBooks has the payment's entry, and perhaps its fee's. That is so whatever has happened meanwhile."""
    booking = payment.booking
    entries, fees = split_off_fees(found, payment)
    transaction = entries[0]
    lacks_fee = payment.fee_cents > 0 and not fees
    is_known = booking.transaction_id == transaction.id and booking.status is not BookingStatus.VOIDED
    # An attempt that was recorded since is the fee's, and must not be forgotten.
    if is_known and (booking.status is BookingStatus.BOOKED or lacks_fee):
        return
    booking.realm_id = realm_id
    booking.transaction_id = transaction.id
    booking.fee_transaction_id = fees[0].id if fees else None
    booking.sent_at = booking.request_id = None
    discrepancy = find_discrepancy(entries, reference_of(payment.id), payment.amount_cents)
    discrepancy = discrepancy or find_discrepancy(fees, fee_reference_of(payment.id), payment.fee_cents)
    if not payment.belongs_in_books or lacks_fee:
        booking.request(now)
    elif discrepancy:
        need_attention(payment, now, why=discrepancy)
    else:
        kind = "expense" if transaction.is_expense else "bill payment"
        with_fee = f", with the card fee as expense {fees[0].reference}" if fees else ""
        payment.note("booked", now, f"In QuickBooks as {kind} {transaction.reference}{with_fee}.")
        _finish(payment, now, BookingStatus.BOOKED)


def cleared(payment: Payment, now: datetime, *, undone: Transaction | None = None) -> None:
    """QuickBooks has no entry, and none is wanted."""
    if undone or may_be_booked(payment):
        payment.booking.transaction_id = undone.id if undone else payment.booking.transaction_id
        payment.note("booking_voided", now, "The vendor was not paid, and QuickBooks no longer says so.")
        _finish(payment, now, BookingStatus.VOIDED)
    else:
        _finish(payment, now, BookingStatus.NOT_DUE)


def postpone(payment: Payment, _now: datetime, *, until: datetime) -> None:
    payment.booking.next_check_at = until


def not_taken(payment: Payment, now: datetime) -> None:
    """The entry certainly was not made, so the next attempt need not wait and has a request id of its own."""
    payment.booking.sent_at = payment.booking.request_id = None
    payment.booking.next_check_at = now


def refused(payment: Payment, now: datetime, *, why: Attention) -> None:
    not_taken(payment, now)
    need_attention(payment, now, why=why)


def retry_later(payment: Payment, now: datetime, *, why: Attention) -> None:
    """QuickBooks answered with a fault that may pass."""
    booking = payment.booking
    booking.setbacks += 1
    if booking.setbacks > 1:
        # It may be replaying its first answer to this id. The look-up still comes before any new attempt.
        booking.request_id = None
    if booking.setbacks >= _MOST_SETBACKS:
        need_attention(payment, now, why=why)
    else:
        booking.next_check_at = now + timedelta(seconds=3 ** (booking.setbacks - 1))


def need_attention(payment: Payment, now: datetime, *, why: Attention) -> None:
    booking = payment.booking
    _close_case(payment, now, "Tried again.")
    is_void = not payment.belongs_in_books
    booking.status = BookingStatus.NEEDS_ATTENTION
    booking.next_check_at = None
    booking.setbacks = 0
    booking.code = why.code.name
    booking.cause = f"The entry could not be voided. {why.cause}" if is_void else why.cause
    reference = fee_reference_of(payment.id) if why.is_about_fee else reference_of(payment.id)
    booking.remedy = why.remedy(payment_id=payment.id, reference=reference, is_void=is_void)
    booking.attentions += 1
    detail = f"{booking.cause} {booking.remedy}"
    payment.apply(Change.BOOKING_NEEDS_ATTENTION, now, detail)
    # A lapsed connection has one case, however many payments wait for it.
    if why.code is not Code.NOT_CONNECTED or is_void:
        _add_action(payment, now, ActionKind.OPEN_CASE, detail)


def retry(payment: Payment, now: datetime, *, actor: str) -> None:
    if payment.booking.status is not BookingStatus.PENDING:
        payment.booking.request(now)
        payment.note(RETRIED, now, "The booking was asked for again.", actor=actor)


def _finish(payment: Payment, now: datetime, status: BookingStatus) -> None:
    _close_case(payment, now, f"The booking is now {status}.")
    was = payment.booking
    payment.booking = Booking(
        status=status,
        realm_id=was.realm_id if was.transaction_id else None,
        transaction_id=was.transaction_id,
        fee_transaction_id=was.fee_transaction_id,
        attentions=was.attentions,
    )


def _close_case(payment: Payment, now: datetime, resolution: str) -> None:
    """It is closed in the name of whoever asked for the booking again."""
    if payment.booking.attentions:
        turns = (RETRIED, Change.BOOKING_NEEDS_ATTENTION)
        actor = next((entry.actor for entry in reversed(payment.timeline) if entry.type in turns), None)
        _add_action(payment, now, ActionKind.CLOSE_CASE, resolution, actor=actor)


def _add_action(payment: Payment, now: datetime, kind: ActionKind, detail: str, *, actor: str | None = None) -> None:
    """An action's number is its case's occasion, so each time that a booking needs a person is a case of its own."""
    occasion = payment.booking.attentions
    payment.pending_actions.append(
        PendingAction(
            kind=kind, decided_at=now, transfer=occasion, detail=detail, case_kind=ATTENTION_CASE, actor=actor
        )
    )
