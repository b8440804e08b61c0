"""The bills and vendor credits in a company's books, and paying the open ones."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from django.db.models import Q, QuerySet
from more_itertools import map_reduce

from bookkeeping import local_copy
from bookkeeping.models import BookBill, Connection
from bookkeeping.rules.matching import number_keys
from companies.access import Caller
from core.problems import Fault, Problem
from payments.domain.batch import Accepted
from payments.domain.states import DeliveryMethod
from payments.models import Vendor
from payments.services import accepting
from payments.services.instructions import MAX_BILLS, BillInput, Instruction
from payments.services.validating import in_single_instruction

_NUMBER_LENGTH = 64


class Payable(NamedTuple):
    bill: BookBill
    # As the books have it.
    vendor_name: str | None
    # None until one of the company's vendors has that name or a link.
    vendor_id: str | None

    @property
    def balance_cents(self) -> int:
        """Negative for a credit."""
        return -self.bill.balance_cents if self.bill.is_credit else self.bill.balance_cents

    @property
    def why_unpayable(self) -> str | None:
        if self.bill.balance_cents <= 0:
            return "It is not open any more."
        if self.bill.currency != "USD":
            return f"It is in {self.bill.currency}, and Billpay pays only US dollars."
        return None if self.vendor_id else "No single vendor here has its vendor's name. Add the vendor, or link it."


def select(
    connection: Connection, *, is_open: bool = True, number: str | None = None, vendor_id: str | None = None
) -> QuerySet[BookBill]:
    """Return bills and credits as of the last sync."""
    bills = connection.bills.filter(balance_cents__gt=0) if is_open else connection.bills.filter(balance_cents__lte=0)
    if number:
        bills = bills.filter(number_key__in=number_keys(number))
    if vendor_id:
        names = dict(Vendor.objects.filter(company_id=connection.company_id, pk=vendor_id).values_list("id", "name"))
        bills = bills.filter(quickbooks_vendor_id__in=list(local_copy.their_vendors(connection, names).values()))
    return bills


def matching(connection: Connection, text: str) -> Q:
    """Return a filter for bills with this number, or of vendors with this in their name."""
    named = connection.vendors.filter(name_key__contains=local_copy.key_of_name(text))
    return Q(number_key__in=number_keys(text)) | Q(quickbooks_vendor_id__in=named.values("quickbooks_id"))


def with_vendors(connection: Connection, bills: Sequence[BookBill]) -> list[Payable]:
    theirs = list(connection.vendors.filter(quickbooks_id__in={bill.quickbooks_vendor_id for bill in bills}))
    names = {vendor.quickbooks_id: vendor.name for vendor in theirs}
    ours = local_copy.our_vendors(connection, theirs)
    return [Payable(bill, names.get(bill.quickbooks_vendor_id), ours.get(bill.quickbooks_vendor_id)) for bill in bills]


def prepare_batch(
    caller: Caller,
    chosen: Sequence[Payable],
    *,
    funding_source_id: str,
    delivery_method: DeliveryMethod,
    pay_date: date | None = None,
) -> Accepted:
    """Return a batch that pays each vendor the balance of its chosen bills, less credits. Nothing is stored."""
    by_vendor = map_reduce(chosen, lambda payable: payable.vendor_id or "")
    if faults := [Fault("INVALID_REQUEST", detail) for group in by_vendor.values() for detail in _objections(group)]:
        raise Problem.of(faults)
    instructions = [
        Instruction.model_construct(
            vendor_id=vendor_id,
            funding_source_id=funding_source_id,
            delivery_method=delivery_method,
            amount_cents=sum(payable.balance_cents for payable in group),
            pay_date=pay_date,
            bills=list(map(_line_for, group)),
        )
        for vendor_id, group in by_vendor.items()
    ]
    return accepting.prepare(caller, instructions, locate=in_single_instruction)


def _objections(of_one_vendor: Sequence[Payable]) -> Iterator[str]:
    name = of_one_vendor[0].vendor_name
    if unpayable := [payable for payable in of_one_vendor if payable.why_unpayable]:
        yield from (f"{payable.vendor_name}, {payable.bill.number}: {payable.why_unpayable}" for payable in unpayable)
    elif sum(payable.balance_cents for payable in of_one_vendor) <= 0:
        yield f"{name}: The chosen credits leave nothing to pay. Choose more of its bills, or fewer credits."
    elif len(of_one_vendor) > MAX_BILLS:
        yield f"{name}: One payment covers at most {MAX_BILLS} bills."


def _line_for(payable: Payable) -> BillInput:
    return BillInput.model_construct(
        number=payable.bill.number[:_NUMBER_LENGTH],
        amount_cents=payable.balance_cents,
        quickbooks_id=payable.bill.quickbooks_id,
    )
