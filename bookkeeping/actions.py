"""What a person can do about a booking."""

from bookkeeping import connecting
from bookkeeping.rules import outcomes
from core import audit, clock
from core.problems import Conflict
from payments import updating
from payments.payment import Payment


def book_again(payment: Payment, *, actor: str) -> Payment:
    """Have the books compared with the payment and put right. The entry is looked up first, so this never doubles it.

    It also books a payment that settled before QuickBooks was connected.
    """
    connecting.usable(payment.company_id)
    if not payment.belongs_in_books and not outcomes.may_have_entry(payment) and not payment.booking.attentions:
        raise Conflict("NOTHING_TO_BOOK", "This payment has no entry in the books, and none is due.")
    audit.record(actor=actor, action="booking.retried", subject=payment.id)
    return updating.update([payment], lambda current: outcomes.retry(current, clock.now(), actor=actor))[0]
