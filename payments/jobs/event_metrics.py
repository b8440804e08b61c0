"""The metrics that follow from payments' events and ledger entries, counted as each is published."""

from collections.abc import Mapping, Sequence

from core import metrics
from payments.domain import failures
from payments.domain.payment import Payment
from payments.domain.states import STATUS_OF, Change, Phase
from payments.domain.value_objects import LedgerEntry, Progress, TimelineEntry
from rails.transfers import Rail


def count_events(payments: Sequence[Payment], already_counted: Mapping[str, int]) -> None:
    for payment in payments:
        entered: TimelineEntry | None = None
        for number, event in enumerate(payment.events if not payment.is_imported else ()):
            if number >= already_counted[payment.id]:
                _count(payment, event, entered)
            if entered is None or event.phase != entered.phase:
                entered = event


def _count(payment: Payment, event: TimelineEntry, entered: TimelineEntry | None) -> None:
    """Count one event. `entered` is the one that began the phase which the payment was in until now."""
    phase = Phase(event.phase or "")
    previous = Phase(entered.phase or "") if entered else None
    if previous is None or STATUS_OF[phase] is not STATUS_OF[previous]:
        metrics.count("payments_entered", status=STATUS_OF[phase])
        metrics.count("payment_cents_entered", event.amount_cents, status=STATUS_OF[phase])
    if entered and previous is not None and phase is not previous:
        metrics.observe("phase_seconds", (event.at - entered.at).total_seconds(), phase=previous.name)
    if event.type == Change.FAILED and (details := failures.details_of(payment)):
        metrics.count("payment_failures", type=details.type, code=details.code or "")


def count_transfers(entries: Sequence[tuple[Payment, LedgerEntry]]) -> None:
    for payment, entry in entries:
        transfer = payment.transfers[entry.transfer]
        is_ach_debit = transfer.rail is Rail.ACH_DEBIT
        if entry.progress is Progress.RETURNED:
            metrics.count("transfer_returns", kind=transfer.kind, code=transfer.code or "")
            if is_ach_debit:
                metrics.count("ach_debit_returns", code=transfer.code or "")
        elif entry.progress is Progress.SETTLED and is_ach_debit:
            metrics.count("ach_debits")
