from collections.abc import Sequence

from core.records import Lane
from payments import updating
from payments.booking import Booking
from payments.payment import Payment
from payments.storage import reading


def book(lane: Lane, payment_ids: Sequence[str]) -> None:
    updating.update(reading.load(payment_ids), _leave_unbooked)


def _leave_unbooked(payment: Payment) -> None:
    """A company that keeps no books here pays its bills all the same."""
    payment.booking = Booking()
