"""Who may approve a held payment, and how many must. Its approvals are read from its timeline."""

from payments.domain import vendor_edits
from payments.domain.payment import Payment
from payments.domain.states import Change
from payments.domain.value_objects import TimelineEntry

BILLS_EXCLUDED = "bills_excluded"


def approvals(payment: Payment) -> list[TimelineEntry]:
    """Return the approvals that count. Whoever approved before a new hold or an exclusion saw another payment."""
    counted: list[TimelineEntry] = []
    for entry in payment.timeline:
        if entry.type in (Change.HELD, BILLS_EXCLUDED):
            counted = []
        elif entry.type in (Change.PARTLY_APPROVED, Change.APPROVED):
            counted.append(entry)
    return counted


def needs_two(payment: Payment, second_threshold_cents: int | None) -> bool:
    """The lower of the company's threshold now and at submission applies, so raising it releases nothing."""
    thresholds = (second_threshold_cents, payment.second_threshold_cents)
    return any(threshold is not None and payment.amount_cents > threshold for threshold in thresholds)


def approvals_needed(payment: Payment, second_threshold_cents: int | None) -> int:
    """Return how many more people must approve. A payment that is held always needs one."""
    if not payment.awaits_approval:
        return 0
    return 2 if needs_two(payment, second_threshold_cents) and not approvals(payment) else 1


def makers(payment: Payment) -> set[str]:
    """Return who created or submitted the payment, or one that it replaces."""
    own = {
        entry.actor for entry in payment.timeline if entry.type in (Change.CREATED, Change.SUBMITTED) and entry.actor
    }
    return own.union(payment.earlier_makers)


def editors(payment: Payment) -> set[str]:
    return vendor_edits.editors(payment, payment.payee)


def approvers(payment: Payment) -> set[str]:
    return {entry.actor for entry in approvals(payment) if entry.actor}
