"""Recalling a payment that is funded and not yet delivered, so that its money goes back."""

from core import clock
from core.problems import Conflict, Unavailable
from payments.domain import consequences
from payments.domain.payment import Payment
from payments.domain.recalling import delivery_of, is_stoppable, may_be_recalled
from payments.domain.states import AbortReason
from payments.domain.transfer import Transfer
from payments.jobs import auditing, status_sync, updating, withdrawals
from payments.jobs.transfer_requests import request_for
from payments.store.idempotency import KeyTaken, UsedIdempotencyKey, is_used, mark_used
from rails import gateway
from rails.transfers import OutcomeUnknown, Refused


def can_recall(payment: Payment) -> bool:
    return may_be_recalled(payment) or (payment.is_funded and withdrawals.can_withdraw_delivery(payment))


def recall(payment: Payment, idempotency_key: UsedIdempotencyKey, *, actor: str) -> Payment:
    """Stop the payment; its refund follows once the funding hold is over.

    The recall and the delivery's first attempt are both conditional writes on the payment, so only one happens.
    """
    if is_used(idempotency_key):
        raise KeyTaken

    def stop_if_undelivered(current: Payment) -> None:
        if can_recall(current):
            withdrawals.withdraw_payout(current)
        if not may_be_recalled(current):
            return
        now = clock.now()
        delivery = delivery_of(current)
        if delivery is None or delivery.is_untaken:
            if delivery:
                consequences.withdraw(current, delivery, now)
            current.recall_key = idempotency_key.digest
            current.abort(AbortReason.RECALLED, now, actor=actor)
            consequences.move_collected_money(current, now)
        elif current.recall_key != idempotency_key.digest:
            current.recall_key = idempotency_key.digest
            current.note("stop_requested", now, "The bank is asked to stop the check.", actor=actor)

    (payment,) = updating.update(
        [payment], auditing.audited(stop_if_undelivered, actor=actor, action="payment.recalled")
    )
    delivery = delivery_of(payment)
    if delivery and is_stoppable(delivery) and payment.recall_key == idempotency_key.digest:
        payment = _stop_check(payment, delivery)
    # A repeat after a crash finds its own key on the payment.
    if payment.abort_reason is not AbortReason.RECALLED or payment.recall_key != idempotency_key.digest:
        raise Conflict("NOTHING_TO_REFUND", "Only a payment that is funded and not yet delivered can be recalled.")
    mark_used(idempotency_key, payment.id)
    return payment


def _stop_check(payment: Payment, check: Transfer) -> Payment:
    request = request_for(payment, check)
    try:
        report = gateway.stop(check.channel or "", request)
    except (Refused, OutcomeUnknown):
        detail = "The bank did not confirm the stop. Send the request again with the same Idempotency-Key."
        raise Unavailable("UNAVAILABLE", detail) from None
    return status_sync.record([payment], {request.key: report})[0]
