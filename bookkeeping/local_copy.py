"""Reading and writing the local copy of a company's QuickBooks vendors and bills."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from more_itertools import chunked, flatten, map_reduce

from bookkeeping.models import BookBill, BookVendor, Connection, VendorLink
from bookkeeping.rules.matching import Payables, display_name, number_keys
from core import sql
from payments.domain.duplicates import BookedBill, Books
from payments.domain.payment import Payment
from payments.domain.states import UNPAID
from payments.models import Vendor
from payments.services.vendors import name_key
from payments.store.payments import load_payments

_IN_SIZE = 5000
_IDENTITY = ["connection", "quickbooks_id"]
_OURS = {"id", "paid_by", *_IDENTITY}


def key_of_name(name: str) -> str:
    return name_key(display_name(name))


def store(model: Any, copies: Iterable[BookVendor | BookBill]) -> None:
    """Add or update vendors or bills."""
    theirs = [field.name for field in model._meta.fields if field.name not in _OURS]
    latest = {copy.quickbooks_id: copy for copy in copies}
    model.objects.bulk_create(latest.values(), update_conflicts=True, unique_fields=_IDENTITY, update_fields=theirs)


def link(connection: Connection, links: Mapping[str, str]) -> None:
    """Say, by the ids of our vendors, which QuickBooks vendor each is."""
    new = [VendorLink(connection=connection, vendor_id=ours, quickbooks_id=theirs) for ours, theirs in links.items()]
    VendorLink.objects.bulk_create(
        new, update_conflicts=True, unique_fields=["vendor"], update_fields=["quickbooks_id"]
    )


def their_vendors(connection: Connection, names: Mapping[str, str]) -> dict[str, str]:
    """Return the QuickBooks ids of our vendors, given as names by id: by a link, or else by the name."""
    active = connection.vendors.filter(is_active=True)
    links = dict(connection.links.filter(vendor_id__in=list(names)).values_list("vendor_id", "quickbooks_id"))
    # Merging two vendors in QuickBooks makes one of them inactive, and its link worthless.
    alive = set(active.filter(quickbooks_id__in=set(links.values())).values_list("quickbooks_id", flat=True))
    linked = {ours: theirs for ours, theirs in links.items() if theirs in alive}
    keys = {ours: key_of_name(name) for ours, name in names.items() if ours not in linked}
    named = dict(active.filter(name_key__in=set(keys.values())).values_list("name_key", "quickbooks_id"))
    return linked | {ours: named[key] for ours, key in keys.items() if key in named}


def our_vendors(connection: Connection, theirs: Collection[BookVendor]) -> dict[str, str]:
    """Return the ids of our vendors by QuickBooks id. A name that several of ours share decides nothing."""
    links = connection.links.filter(quickbooks_id__in=[vendor.quickbooks_id for vendor in theirs])
    named = Vendor.objects.filter(company_id=connection.company_id, name_key__in=[vendor.name_key for vendor in theirs])
    unlinked = named.exclude(pk__in=connection.links.values("vendor_id")).values_list("name_key", "id")
    namesakes = map_reduce(unlinked, lambda row: row[0], lambda row: row[1])
    by_name = {copy.quickbooks_id: ids[0] for copy in theirs if len(ids := namesakes.get(copy.name_key, [])) == 1}
    return by_name | dict(links.order_by("-vendor_id").values_list("quickbooks_id", "vendor_id"))


def vendors_of(connection: Connection, payments: Iterable[Payment]) -> dict[str, str]:
    return their_vendors(connection, {payment.vendor_id: payment.payee.name for payment in payments})


def bills_like(connection: Connection, payments: Iterable[Payment]) -> list[BookBill]:
    """Return the bills and credits, of any vendor, that have an id or a number that these payments name."""
    lines = [line for payment in payments for line in payment.bills]
    wanted = {
        "quickbooks_id": {line.quickbooks_id for line in lines if line.quickbooks_id},
        "number_key": {key for line in lines if line.number for key in number_keys(line.number)},
    }
    queries = [{column: group} for column, values in wanted.items() for group in chunked(values, _IN_SIZE)]
    # The ORM would take longer over a large run's numbers than the database does.
    rows = flatten(sql.select(BookBill, ("id",), connection_id=[connection.pk], **query) for query in queries)
    bill_ids = list(dict.fromkeys(row.id for row in rows))
    bills = BookBill.objects.in_bulk(bill_ids)
    return [bills[bill_id] for bill_id in bill_ids if bill_id in bills]


def failed_payments_of(bills: Iterable[BookBill]) -> dict[str, Payment]:
    """Return our payments that were booked against these bills and then failed, and are not yet voided."""
    payers = load_payments({bill.paid_by for bill in bills if bill.paid_by})
    return {payment.id: payment for payment in payers if payment.phase in UNPAID}


def find_bills(company_id: str, payments: Sequence[Payment]) -> Books:
    """Return the bills that each line of the payments could pay, as the copy has them."""
    if not any(payment.bills for payment in payments):
        return {}
    connection = Connection.find(company_id)
    if connection is None or not (bills := bills_like(connection, payments)):
        return {}
    payables = Payables(bills)
    vendors = vendors_of(connection, payments)
    payable = {
        (payment.id, index): payables.payable_by(line, vendors.get(payment.vendor_id))
        for payment in payments
        for index, line in enumerate(payment.bills)
    }
    failed = failed_payments_of(flatten(payable.values()))

    def as_booked(bill: BookBill) -> BookedBill:
        # A payment that failed is still in the balance until its void has been synced.
        undone_cents = failed[bill.paid_by].amount_cents if bill.paid_by in failed else 0
        return BookedBill(
            id=bill.quickbooks_id,
            total_cents=bill.total_cents,
            paid_cents=max(0, bill.total_cents - bill.balance_cents - undone_cents),
            as_of=bill.seen_at,
            shares_number=payables.shares_number(bill),
        )

    return {line: list(map(as_booked, found)) for line, found in payable.items() if found}
