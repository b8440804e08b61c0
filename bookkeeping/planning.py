"""Works out the entry for each payment that QuickBooks does not have yet."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from more_itertools import chunked

from bookkeeping import importing, mapping, mirror
from bookkeeping.models import BookBill, Connection
from bookkeeping.quickbooks import entities
from bookkeeping.quickbooks.client import BATCH_SIZE, Client
from bookkeeping.quickbooks.errors import Faulted
from bookkeeping.rules import entries, outcomes
from bookkeeping.rules.attention import Attention, Code
from bookkeeping.rules.matching import Match, Payables
from core import clock
from core.ids import new_id
from payments.booking import BookingStatus
from payments.payment import Payment
from rails.transfers import Kind, OutcomeUnknown

_FRESH_FOR = timedelta(seconds=10)


class Plan(NamedTuple):
    item: entries.Item
    bills: Sequence[BookBill]


def plan(client: Client, payments: Sequence[Payment]) -> dict[str, Plan | Attention]:
    """Return a plan, or why there can be none, by payment id. A payment that is left out should come back shortly."""
    connection = client.connection
    if connection.paging and _is_stale(connection, payments):
        # An import that was broken off brings the copy only up to the time at which it began.
        importing.catch_up(client)
    if _is_stale(connection, payments):
        importing.catch_up(client)
    vendors = mirror.vendors_of(connection, payments)
    payables, being_voided = _read_payables(client, payments, vendors)
    accounts = mapping.mapped_sources(connection)
    plans: dict[str, Plan | Attention] = {}
    matched: list[tuple[Payment, Match, str]] = []
    for payment in payments:
        if payment.id in being_voided:
            continue
        account_id = mapping.account_of(connection, accounts, payment.funding_source_id, payment.funding_method)
        match = payables.match(payment.bills, vendors.get(payment.vendor_id))
        if not account_id:
            cause = f"The funding source {payment.funding_source_id} is mapped to no QuickBooks account."
            plans[payment.id] = Attention(Code.ACCOUNT_NOT_MAPPED, cause)
        elif isinstance(match, Attention):
            plans[payment.id] = match
        elif not match.applied and not connection.expense_account_id:
            cause = "The payment matches no bill, and no expense account is chosen for such payments."
            plans[payment.id] = Attention(Code.ACCOUNT_NOT_MAPPED, cause)
        else:
            matched.append((payment, match, account_id))
    strangers = [payment for payment, match, _ in matched if not match.quickbooks_vendor_id]
    vendors |= _add_vendors(client, strangers) if strangers else {}
    for payment, match, account_id in matched:
        plans[payment.id] = _plan_of(connection, payment, match, account_id, vendors.get(payment.vendor_id))
    return plans


def _plan_of(connection: Connection, payment: Payment, match: Match, account_id: str, vendor_id: str | None) -> Plan:
    # The day that the money left the company is the one on its bank or card statement.
    day = (payment.settled_at(Kind.FUNDING) or clock.now()).astimezone(connection.company.zone).date()
    if match.applied:
        return Plan(entries.bill_payment(payment, match, account_id=account_id, day=day), list(match.applied))
    expenses = connection.expense_account_id
    return Plan(entries.purchase(payment, vendor_id, account_id=account_id, expense_account_id=expenses, day=day), [])


def _is_stale(connection: Connection, payments: Sequence[Payment]) -> bool:
    """The copy must hold every bill that was entered before these payments were made, or retried."""
    retries = [entry.at for payment in payments for entry in payment.timeline if entry.type == outcomes.RETRIED]
    needed = max(clock.now() - _FRESH_FOR, *retries, *(payment.created_at for payment in payments))
    return connection.synced_at is None or connection.synced_at <= needed


def _read_payables(
    client: Client, payments: Sequence[Payment], vendors: Mapping[str, str]
) -> tuple[Payables, set[str]]:
    """Return the bills, with balances just read, and the payments whose bills a void is about to reopen."""
    connection = client.connection
    payables = Payables(mirror.bills_like(connection, payments))
    candidates = {
        payment.id: [
            bill for line in payment.bills for bill in payables.candidates(line, vendors.get(payment.vendor_id))
        ]
        for payment in payments
    }
    bills = {bill for found in candidates.values() for bill in found}
    if not bills:
        return payables, set()
    failed = mirror.unpaid_payers(bills)
    voiding = {payment.id for payment in failed.values() if payment.booking.status is BookingStatus.PENDING}
    for kind in (entities.Bill, entities.VendorCredit):
        wanted = {bill.quickbooks_id for bill in bills if bill.is_credit == kind.is_credit}
        current = client.among(kind, "Id", wanted)
        gone = [kind(id=bill_id, status="Deleted") for bill_id in wanted - {bill.id for bill in current}]
        mirror.store(connection, [*current, *gone])
    waiting = {payment_id for payment_id, found in candidates.items() if any(it.paid_by in voiding for it in found)}
    return Payables(mirror.bills_like(connection, payments)), waiting


def _add_vendors(client: Client, payments: Sequence[Payment]) -> dict[str, str]:
    """Add the payees to QuickBooks, and return the ids of those that it then has.

    It refuses a name twice, so this is safe to repeat. It also refuses a customer's name: that expense has no payee.
    """
    connection, deadline = client.connection, clock.now() + settings.QUICKBOOKS_TIMEOUT
    names = {mirror.key_of_name(it.payee.name): entries.display_name(it.payee.name) for it in payments}
    unconfirmed: set[str] = set()
    lost = None
    for group in chunked(filter(None, names.values()), BATCH_SIZE):
        items = {str(at): {"operation": "create", "Vendor": {"DisplayName": name}} for at, name in enumerate(group)}
        try:
            added = [answer.vendor for answer in client.batch(new_id("ven"), items).values() if answer.vendor]
        except Faulted:
            added = []
        except OutcomeUnknown as error:
            added, lost = [], error
            # If this pass ends early, the next reads the changes first and so finds those that were added.
            connection.change(synced_at=None)
            if clock.now() >= deadline:
                raise
        mirror.store(connection, added)
        unconfirmed |= set(group) - {vendor.display_name for vendor in added}
    found = client.among(entities.Vendor, "DisplayName", unconfirmed)
    mirror.store(connection, found)
    if lost and len(found) < len(unconfirmed):
        raise lost
    return mirror.vendors_of(connection, payments)
