"""Moving the pay date of a payment that has not started."""

from datetime import date

from companies.access import Caller
from core import clock
from core.problems import Conflict, invalid
from payments.domain import release
from payments.domain.payment import Payment
from payments.domain.states import FINISHED, UNSTARTED, Change
from payments.jobs import auditing, updating

# Each move adds to the timeline, and the payment must still fit in its item once it is paid.
MAX_MOVES = 100


def move(caller: Caller, payment: Payment, day: date) -> Payment:
    """Return the payment as it then stands. Asking for the date that it has changes nothing, so a repeat is safe."""
    company = caller.company

    def move_if_allowed(payment: Payment) -> None:
        if payment.requested_date == day:
            return
        _refuse_unless_movable(payment)
        if day < (today := company.today()):
            raise invalid(f"payDate: This day has passed. To pay now, give today's date, {today}.", "/payDate")
        release.move_pay_date(
            payment, day, zone=company.zone, hold_days=company.funding_hold_days, now=clock.now(), actor=caller.actor
        )

    audited = auditing.audited(move_if_allowed, actor=caller.actor, action="payment.pay_date_changed")
    (moved,) = updating.update([payment], audited)
    return moved


def _refuse_unless_movable(payment: Payment) -> None:
    if payment.phase not in UNSTARTED:
        why = f"is {payment.status}" if payment.phase in FINISHED else "is being funded or delivered"
        raise Conflict("NOT_MOVABLE", f"This payment {why}, so its pay date is fixed.")
    if sum(entry.type == Change.PAY_DATE_CHANGED for entry in payment.timeline) >= MAX_MOVES:
        raise Conflict("NOT_MOVABLE", f"Its pay date has been moved {MAX_MOVES} times. Abort it and create it again.")
