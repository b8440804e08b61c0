"""Saying which QuickBooks account each funding source is, and which QuickBooks vendor each vendor."""

from collections.abc import Iterator, Mapping
from enum import StrEnum

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from more_itertools import chunked

from bookkeeping import connecting, mirror, syncing
from bookkeeping.models import AccountMapping, BookVendor, Connection
from bookkeeping.quickbooks.client import for_a_person
from bookkeeping.quickbooks.entities import Account
from companies.access import Caller
from core import audit
from core.problems import Fault, NotFound, Problem
from payments import vendors
from payments.models import FundingSource, Vendor
from payments.states import FundingMethod


class Use(StrEnum):
    BANK = "BANK"
    CREDIT_CARD = "CREDIT_CARD"
    EXPENSE = "EXPENSE"


_USE_OF_TYPE = {
    "Bank": Use.BANK,
    "Credit Card": Use.CREDIT_CARD,
    **dict.fromkeys(("Expense", "Other Expense", "Cost of Goods Sold"), Use.EXPENSE),
}
_DEFAULTS = {
    "bank_account_id": (Use.BANK, "/bankAccountId"),
    "card_account_id": (Use.CREDIT_CARD, "/cardAccountId"),
    "expense_account_id": (Use.EXPENSE, "/expenseAccountId"),
}
_NAME_LENGTH = 200


def accounts(connection: Connection) -> list[tuple[Account, Use]]:
    """Ask QuickBooks for the active accounts that a payment can be booked from or to."""
    with for_a_person(connection) as client:
        return [(it, _USE_OF_TYPE[it.account_type]) for it in client.select(Account) if it.account_type in _USE_OF_TYPE]


def account_of(connection: Connection, mapped: Mapping[str, str], source_id: str, method: str | None) -> str:
    """Return the account that a funding source's payments are booked from, or nothing."""
    usual = connection.card_account_id if method == FundingMethod.CREDIT_CARD else connection.bank_account_id
    return mapped.get(source_id, usual)


def mapped_sources(connection: Connection) -> dict[str, str]:
    return dict(connection.mappings.values_list("funding_source_id", "account_id"))


def map_accounts(
    caller: Caller, *, sources: Mapping[str, str | None], defaults: Mapping[str, str | None]
) -> Connection:
    """Set accounts by funding source id, and by the name of a default. None takes a choice back."""
    connection = connecting.usable(caller.company.id)
    if faults := list(_faults_in(connection, sources, defaults)):
        raise Problem.of(faults)
    with transaction.atomic():
        connection.mappings.filter(funding_source_id__in=list(sources)).delete()
        AccountMapping.objects.bulk_create(
            [
                AccountMapping(connection=connection, funding_source_id=it, account_id=to)
                for it, to in sources.items()
                if to
            ],
            ignore_conflicts=True,
        )
        connection.change(**{name: account_id or "" for name, account_id in defaults.items()})
        audit.record(
            actor=caller.actor,
            action="quickbooks.mapped",
            subject=caller.company.id,
            sources=sources,
            defaults=defaults,
        )
    syncing.retry_waiting_bookings(connection)
    return connection


def link_vendor(caller: Caller, *, quickbooks_id: str, vendor_id: str) -> BookVendor:
    connection = connecting.usable(caller.company.id)
    theirs = connection.vendors.filter(quickbooks_id=quickbooks_id, is_active=True).first()
    if theirs is None:
        raise NotFound("QuickBooks vendor")
    if not Vendor.objects.filter(company=caller.company, pk=vendor_id).exists():
        raise Problem.of([Fault("UNKNOWN_REFERENCE", "This company has no such vendor.", "/vendorId")])
    mirror.link(connection, {vendor_id: quickbooks_id})
    audit.record(actor=caller.actor, action="quickbooks.vendor_linked", subject=vendor_id, quickbooks_id=quickbooks_id)
    return theirs


def import_vendors(caller: Caller) -> int:
    """Add a vendor, with no bank account yet, for each active one in QuickBooks that we lack. Return how many."""
    connection = connecting.usable(caller.company.id)
    with transaction.atomic():
        # The lock keeps two imports at once from adding each vendor twice.
        Connection.objects.select_for_update().get(pk=connection.pk)
        unlinked = connection.vendors.filter(is_active=True).exclude(
            quickbooks_id__in=connection.links.values("quickbooks_id")
        )
        names = Vendor.objects.filter(company=caller.company).values_list("name", flat=True)
        known = set(map(mirror.key_of_name, names))
        added = {it.quickbooks_id: _vendor_like(caller, it) for it in unlinked if it.name_key not in known}
        for group in chunked(added.items(), 500):
            Vendor.objects.bulk_create(vendor for _, vendor in group)
            mirror.link(connection, {vendor.id: quickbooks_id for quickbooks_id, vendor in group})
        audit.record(
            actor=caller.actor, action="quickbooks.vendors_imported", subject=caller.company.id, count=len(added)
        )
    return len(added)


def _vendor_like(caller: Caller, theirs: BookVendor) -> Vendor:
    name = " ".join(theirs.name.split())[:_NAME_LENGTH]
    vendor = Vendor(company=caller.company, name=name, name_key=vendors.name_key(name), email=theirs.email)
    try:
        validate_email(vendor.email)
    except ValidationError:
        # QuickBooks also takes a list of addresses, and other text.
        vendor.email = ""
    return vendor


def _faults_in(
    connection: Connection, sources: Mapping[str, str | None], defaults: Mapping[str, str | None]
) -> Iterator[Fault]:
    ours = FundingSource.objects.filter(company_id=connection.company_id, pk__in=list(sources))
    methods = dict(ours.values_list("id", "method"))
    wanted = [(account_id, *_DEFAULTS[name]) for name, account_id in defaults.items()]
    for source_id, account_id in sources.items():
        pointer = f"/fundingSources/{source_id.replace('~', '~0').replace('/', '~1')}"
        if source_id not in methods:
            yield Fault("UNKNOWN_REFERENCE", "This company has no such funding source.", pointer)
        else:
            is_card = methods[source_id] == FundingMethod.CREDIT_CARD
            wanted.append((account_id, Use.CREDIT_CARD if is_card else Use.BANK, pointer))
    uses = {account.id: use for account, use in accounts(connection)}
    for account_id, use, pointer in wanted:
        if account_id and uses.get(account_id) is not use:
            yield Fault("UNKNOWN_REFERENCE", f"QuickBooks has no active {use} account with this id.", pointer)
