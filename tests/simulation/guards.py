"""Guards that can be taken out of the product, to show that the simulation notices."""

from unittest import mock

import httpx

from core import store
from payments.payment import Payment
from rails.adapters import http


def _unconditional_writes():
    write = store._write
    return mock.patch.object(store, "_write", lambda writes: write([(item, None) for item, _ in writes]))


def _timeouts_count_as_refusals():
    return mock.patch.object(http, "_NEVER_SENT", httpx.TransportError)


def _no_due_times():
    place = Payment.placement
    return mock.patch.object(Payment, "placement", lambda payment: place(payment)._replace(due=None))


REMOVALS = {
    "conditional-writes": _unconditional_writes,
    "unknown-outcomes": _timeouts_count_as_refusals,
    "due-index": _no_due_times,
}
