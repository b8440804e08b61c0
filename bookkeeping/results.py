"""Collects what a pass decides about each booking, and stores it in groups."""

from collections.abc import Callable, Sequence
from datetime import datetime

from bookkeeping.rules import outcomes
from core import clock, metrics
from payments import updating
from payments.booking import BookingStatus
from payments.payment import Payment

Outcome = Callable[[Payment, datetime], None]


class Results:
    def __init__(self, payments: Sequence[Payment]) -> None:
        self._payments = {payment.id: payment for payment in payments}
        self._outcomes: dict[str, Outcome] = {}

    def undecided(self) -> list[Payment]:
        return [payment for payment in self._payments.values() if payment.id not in self._outcomes]

    def decide(self, payment: Payment, outcome: Outcome) -> None:
        """The outcome is dropped if the payment turns out to have moved on; it is then due again anyway."""
        self._outcomes[payment.id] = _unless_moved_on(payment, outcome)

    def learn(self, payment: Payment, fact: Outcome) -> None:
        self._outcomes[payment.id] = fact

    def record_now(self, intents: dict[str, Outcome]) -> dict[str, Payment]:
        """Store these at once. Return, as they now stand, the payments for which no other writer got in first."""
        won: dict[str, Payment] = {}
        bases = {payment_id: outcomes.standing(self._payments[payment_id]) for payment_id in intents}

        def apply(payment: Payment) -> None:
            won.pop(payment.id, None)
            if outcomes.standing(payment) == bases[payment.id]:
                intents[payment.id](payment, clock.now())
                won[payment.id] = payment

        stored = updating.update([self._payments[payment_id] for payment_id in intents], apply)
        self._payments.update((payment.id, payment) for payment in stored)
        return {
            payment.id: payment
            for payment in stored
            if payment.id in won and outcomes.standing(payment) == outcomes.standing(won[payment.id])
        }

    def save(self) -> None:
        decided = [self._payments[payment_id] for payment_id in self._outcomes]
        if not decided:
            return
        for payment in updating.update(decided, lambda payment: self._outcomes[payment.id](payment, clock.now())):
            if payment.booking.status is not BookingStatus.PENDING:
                metrics.count("bookings", outcome=payment.booking.status.lower())


def _unless_moved_on(read: Payment, outcome: Outcome) -> Outcome:
    basis = outcomes.standing(read)

    def apply(payment: Payment, now: datetime) -> None:
        if outcomes.standing(payment) == basis:
            outcome(payment, now)

    return apply
