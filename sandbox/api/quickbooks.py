"""What the simulated QuickBooks holds, and what an accountant might do in it."""

from datetime import date
from typing import Annotated, Any

import msgspec
from django.http import HttpResponse
from django.urls import path
from pydantic import Field
from rest_framework.request import Request

from bookkeeping import syncing
from bookkeeping.models import Connection
from companies.models import Company
from core.api.idempotency import IDEMPOTENCY_KEY, create_once, keyed_request
from core.api.inputs import Day, Email, Id, Input, Query, parse_body, text
from core.api.paging import Page, PageQuery
from core.api.schema import documented
from core.api.views import OPERATOR, OperatorView, respond
from core.problems import NotFound
from payments.services.instructions import MAX_CENTS
from sandbox.providers import control
from sandbox.providers.quickbooks import grants
from sandbox.providers.quickbooks.company import CompanySettings


class OfCompany(Query):
    company_id: Id


class TransactionsQuery(PageQuery):
    company_id: Id
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None


class VendorSeed(Input):
    name: Annotated[str, text(100)]
    email: Email | None = None


class BillSeed(Input):
    vendor_name: Annotated[str, text(100)]
    number: Annotated[str, text(64, min_length=0)]
    amount_cents: Annotated[int, Field(ge=-MAX_CENTS, le=MAX_CENTS)]
    due_date: Day | None = None
    paid: bool = False
    payable_account: Annotated[str, text(100)] | None = None


class BillSeeds(Input):
    bills: Annotated[list[BillSeed], Field(min_length=1, max_length=10_000)]


class CompanySettingsChange(Input):
    closed_through: Day | None = None
    ignores_request_id: bool = False
    subscription_ended: bool = False


class BookedTransaction(msgspec.Struct, rename="camel"):
    id: str
    payment_id: str | None
    amount_cents: int
    voided: bool
    type: str
    pay_type: str
    account_id: str
    vendor_id: str | None
    date: date
    reference: str | None
    linked_ids: list[str]


class SeededVendor(msgspec.Struct):
    id: str
    name: str


class SeededBill(msgspec.Struct, rename="camel"):
    id: str
    vendor_id: str
    number: str
    amount_cents: int


def _act(company_id: str, action: str, **arguments: Any) -> Any:
    connection = Connection.objects.filter(company_id=company_id).first()
    if connection is None and not Company.objects.filter(pk=company_id).exists():
        raise NotFound("company")
    realm = connection.realm_id if connection else grants.realm_of(company_id)
    return control.call(f"quickbooks/sandbox/{action}", realm=realm, **arguments)


def _change(company_id: str, action: str, **arguments: Any) -> Any:
    """Make a change, and have the product read it without waiting for its next sync."""
    answer = _act(company_id, action, **arguments)
    if connection := Connection.objects.filter(company_id=company_id).first():
        syncing.request(connection)
    return answer


class Transactions(OperatorView):
    @documented("List what was booked", {200: Page[BookedTransaction]}, query=TransactionsQuery)
    def get(self, request: Request, query: TransactionsQuery) -> HttpResponse:
        """Oldest first. A voided BillPayment or a deleted Purchase stays listed, with the amount that it had."""
        return respond(Page(*_act(query.company_id, "transactions", cursor=query.cursor, limit=query.limit)))


class OneTransaction(OperatorView):
    @documented("Delete a bill, a credit or an entry", {204: None}, query=OfCompany)
    def delete(self, request: Request, id: str, query: OfCompany) -> HttpResponse:
        _change(query.company_id, "delete", transaction_id=id)
        return HttpResponse(status=204)


class Vendors(OperatorView):
    @documented(
        "Add a vendor to QuickBooks",
        {200: SeededVendor, 201: SeededVendor},
        body=VendorSeed,
        query=OfCompany,
        headers=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request, query: OfCompany) -> HttpResponse:
        seed = parse_body(request, VendorSeed)
        return create_once(
            keyed_request(request, OPERATOR, query, seed),
            lambda: _change(query.company_id, "add_vendor", **seed.model_dump()),
        )


class Bills(OperatorView):
    @documented(
        "Enter bills and credits in QuickBooks",
        {200: Page[SeededBill], 201: Page[SeededBill]},
        body=BillSeeds,
        query=OfCompany,
        headers=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request, query: OfCompany) -> HttpResponse:
        """A negative amount is a vendor credit. A vendor that QuickBooks lacks is added."""
        seeds = parse_body(request, BillSeeds)
        return create_once(
            keyed_request(request, OPERATOR, query, seeds),
            lambda: Page(_change(query.company_id, "add_bills", **seeds.model_dump(mode="json")), None),
        )


class Settings(OperatorView):
    @documented(
        "Change how a QuickBooks company behaves", {200: CompanySettings}, body=CompanySettingsChange, query=OfCompany
    )
    def patch(self, request: Request, query: OfCompany) -> HttpResponse:
        """`closedThrough` closes the books up to and including that date; null opens them."""
        changes = parse_body(request, CompanySettingsChange).model_dump(mode="json", by_alias=True, exclude_unset=True)
        return respond(_act(query.company_id, "change_settings", **changes))


class Revocation(OperatorView):
    @documented("Revoke Billpay's access from within QuickBooks", {204: None}, query=OfCompany)
    def post(self, request: Request, query: OfCompany) -> HttpResponse:
        _change(query.company_id, "revoke")
        return HttpResponse(status=204)


urlpatterns = [
    path("quickbooks/transactions", Transactions.as_view()),
    path("quickbooks/transactions/<slug:id>", OneTransaction.as_view()),
    path("quickbooks/vendors", Vendors.as_view()),
    path("quickbooks/bills", Bills.as_view()),
    path("quickbooks/settings", Settings.as_view()),
    path("quickbooks/revoke", Revocation.as_view()),
]
