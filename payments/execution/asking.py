"""Asking providers about transfers: the one routine behind status sync, webhooks and staff's "ask again"."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from more_itertools import chunked

from core import clock
from payments import updating
from payments.execution.orders import order_for
from payments.payment import Payment
from payments.payment_parts import Transfer
from payments.rules.reports import apply_report
from payments.storage import lookups, reading
from rails import gateway
from rails.transfers import Order, Report, State, TransferKey

_GROUP_SIZE = 50


def ask(payments: Sequence[Payment], about: Callable[[Transfer], bool]) -> dict[TransferKey, Report]:
    """Return what providers say of the chosen transfers. Raise OutcomeUnknown if one could not be asked."""
    by_channel: dict[str, list[Order]] = defaultdict(list)
    for payment in payments:
        for transfer in payment.transfers:
            if transfer.channel and not transfer.withdrawn and about(transfer):
                by_channel[transfer.channel].append(order_for(payment, transfer))
    reports: dict[TransferKey, Report] = {}
    for channel, orders in by_channel.items():
        reports |= gateway.check(channel, orders)
    return reports


def apply_reports(payment: Payment, reports: Mapping[TransferKey, Report]) -> None:
    for transfer in list(payment.transfers):
        if report := reports.get(payment.key_of(transfer)):
            apply_report(payment, transfer, report, clock.now())


def record(payments: Sequence[Payment], reports: Mapping[TransferKey, Report]) -> list[Payment]:
    """Store what providers said, however it reached us, and act on it."""
    return updating.update(payments, lambda payment: apply_reports(payment, reports))


def ask_again(payment: Payment) -> Payment:
    return record([payment], ask([payment], _can_still_change))[0]


def take_notice(channel: str, references: Sequence[str]) -> None:
    """A provider says that these transfers changed. What it now reports is stored before this returns."""
    named = set(references)

    def is_named(transfer: Transfer) -> bool:
        return transfer.channel == channel and transfer.reference in named and _can_still_change(transfer)

    for payment_ids in chunked(lookups.payment_ids_by_reference(references), _GROUP_SIZE):
        payments = reading.load(payment_ids)
        record(payments, ask(payments, is_named))


def _can_still_change(transfer: Transfer) -> bool:
    return not transfer.is_untaken and (transfer.is_open or transfer.state is State.SETTLED)
