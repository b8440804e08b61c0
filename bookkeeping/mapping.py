"""Saying which QuickBooks account each funding source is, and which QuickBooks vendor each vendor."""

from collections.abc import Iterator, Mapping

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from more_itertools import chunked
from pydantic.alias_generators import to_camel

from bookkeeping import accounting, local_copy, syncing
from bookkeeping.models import Account, AccountMapping, AccountType, BookVendor, Connection
from companies.access import Caller
from core import audit
from core.problems import Fault, NotFound, Problem
from payments.domain.states import FundingMethod
from payments.models import FundingSource, Vendor
from payments.services import vendor_history, vendors

# By the name of a connection's field: the type of account that it takes.
DEFAULT_ACCOUNTS = {
    "bank_account_id": AccountType.BANK,
    "card_account_id": AccountType.CREDIT_CARD,
    "expense_account_id": AccountType.EXPENSE,
    "card_fee_account_id": AccountType.EXPENSE,
}
_NAME_LENGTH = 200


def accounts(connection: Connection) -> list[Account]:
    """Ask the books for the active accounts that a payment can be booked from or to."""
    with accounting.during_request(connection) as books:
        return books.accounts()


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
    connection = Connection.usable(caller.company.id)
    if faults := list(_faults_in(connection, sources, defaults)):
        raise Problem.of(faults)
    chosen = [
        AccountMapping(connection=connection, funding_source_id=source_id, account_id=account_id)
        for source_id, account_id in sources.items()
        if account_id
    ]
    with transaction.atomic():
        before = mapped_sources(connection) | {name: getattr(connection, name) or None for name in defaults}
        details = audit.changes(before, {**sources, **defaults})
        connection.mappings.filter(funding_source_id__in=list(sources)).delete()
        AccountMapping.objects.bulk_create(chosen, ignore_conflicts=True)
        connection.change(**{name: account_id or "" for name, account_id in defaults.items()})
        audit.record(actor=caller.actor, action="quickbooks.mapped", subject=caller.company.id, **details)
    syncing.retry_waiting_bookings(connection)
    return connection


def link_vendor(caller: Caller, *, quickbooks_id: str, vendor_id: str) -> BookVendor:
    connection = Connection.usable(caller.company.id)
    theirs = connection.vendors.filter(quickbooks_id=quickbooks_id, is_active=True).first()
    if theirs is None:
        raise NotFound("QuickBooks vendor")
    if not Vendor.objects.filter(company=caller.company, pk=vendor_id).exists():
        raise Problem.of([Fault("UNKNOWN_REFERENCE", "This company has no such vendor.", "/vendorId")])
    with transaction.atomic():
        was = connection.links.filter(vendor_id=vendor_id).values_list("quickbooks_id", flat=True).first()
        local_copy.link(connection, {vendor_id: quickbooks_id})
        changed = audit.changes({"quickbooks_id": was}, {"quickbooks_id": quickbooks_id})
        audit.record(actor=caller.actor, action="quickbooks.vendor_linked", subject=vendor_id, **changed)
    return theirs


def import_vendors(caller: Caller) -> int:
    """Add a vendor, with no bank account yet, for each active one in QuickBooks that we lack. Return how many."""
    connection = Connection.usable(caller.company.id)
    with transaction.atomic():
        # The lock keeps two imports at once from adding each vendor twice.
        Connection.objects.select_for_update().get(pk=connection.pk)
        linked_ids = connection.links.values("quickbooks_id")
        unlinked = connection.vendors.filter(is_active=True).exclude(quickbooks_id__in=linked_ids)
        names = Vendor.objects.filter(company=caller.company).values_list("name", flat=True)
        known = set(map(local_copy.key_of_name, names))
        added = {copy.quickbooks_id: _vendor_like(caller, copy) for copy in unlinked if copy.name_key not in known}
        for group in chunked(added.items(), 500):
            Vendor.objects.bulk_create(vendor for _, vendor in group)
            vendor_history.record(caller.actor, [vendor_history.Edit(None, vendor) for _, vendor in group])
            local_copy.link(connection, {vendor.id: quickbooks_id for quickbooks_id, vendor in group})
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
    wanted = [(account_id, DEFAULT_ACCOUNTS[name], f"/{to_camel(name)}") for name, account_id in defaults.items()]
    for source_id, account_id in sources.items():
        pointer = f"/fundingSources/{source_id.replace('~', '~0').replace('/', '~1')}"
        if source_id not in methods:
            yield Fault("UNKNOWN_REFERENCE", "This company has no such funding source.", pointer)
        else:
            is_card = methods[source_id] == FundingMethod.CREDIT_CARD
            wanted.append((account_id, AccountType.CREDIT_CARD if is_card else AccountType.BANK, pointer))
    types = {account.id: account.type for account in accounts(connection)}
    for account_id, kind, pointer in wanted:
        if account_id and types.get(account_id) is not kind:
            yield Fault("UNKNOWN_REFERENCE", f"QuickBooks has no active {kind} account with this id.", pointer)
