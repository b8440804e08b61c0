"""Guards that can be taken out of the product, to show that the simulation notices."""

from unittest import mock

from core import store
from payments.payment import Payment
from payments.rules import attempts


def _unconditional_writes():
    write = store._write
    return mock.patch.object(store, "_write", lambda writes: write([(item, None) for item, _ in writes]))


def _failover_while_in_doubt():
    return mock.patch.object(attempts, "may_change_channel", lambda transfer: transfer.state is None)


def _no_due_times():
    place = Payment.placement
    return mock.patch.object(Payment, "placement", lambda payment: place(payment)._replace(due=None))


REMOVALS = {
    "conditional-writes": _unconditional_writes,
    "same-channel-in-doubt": _failover_while_in_doubt,
    "due-index": _no_due_times,
}
