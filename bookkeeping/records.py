"""What QuickBooks itself holds, for reconciliation."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from bookkeeping import connecting
from bookkeeping.models import Connection
from bookkeeping.quickbooks.client import for_a_person, quoted
from bookkeeping.quickbooks.entities import BillPayment, Entry, Purchase
from bookkeeping.rules import entries

_KINDS: tuple[type[Entry], ...] = (BillPayment, Purchase)


class Transaction(NamedTuple):
    payment_id: str | None
    id: str
    amount_cents: int
    voided: bool


def is_connected(company_id: str) -> bool:
    return Connection.objects.filter(company_id=company_id, state=Connection.State.CONNECTED).exists()


def transactions(company_id: str, *, since: datetime, until: datetime) -> Iterator[Transaction]:
    """Yield the entries made in this time that bear Billpay's reference or a payment's id.

    A voided entry has no amount, and a deleted one is not there. Raises a `Problem` if QuickBooks cannot be read.
    """
    made = f"MetaData.CreateTime >= {quoted(since)}", f"MetaData.CreateTime <= {quoted(until)}"
    with for_a_person(connecting.usable(company_id)) as client:
        for kind in _KINDS:
            for entry in client.select(kind, *made):
                payment_id = entries.payment_id_in(entry.private_note)
                if payment_id or entry.doc_number.startswith(entries.REFERENCE_PREFIX):
                    yield Transaction(payment_id, entry.id, entry.total_cents, entry.is_voided)
