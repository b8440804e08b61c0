"""The calls for vendors."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

import msgspec
from django.http import HttpResponse
from pydantic import AfterValidator, Field, model_validator
from rest_framework.request import Request

from companies.access import CompanyView
from core.api.idempotency import IDEMPOTENCY_KEY, create_once
from core.api.inputs import Email, Id, Input, Metadata, WithReason, parse_body, refuse_parameters, text
from core.api.paging import Page, PageQuery, page_of_rows
from core.api.schema import documented
from core.api.views import has_file_body, respond
from core.spreadsheets import ColumnReading, RowLeftOut, fields_by_header
from payments.api.bank_accounts import BankAccountInput, BankAccountOut, show_account
from payments.api.common import company_key
from payments.api.files import FileQuery
from payments.models import Vendor
from payments.queries.resources import Shown
from payments.services import vendor_announcements, vendor_lists, vendors
from payments.store import blocks
from rails.transfers import Address

Name = Annotated[str, text(200)]
AddressLine = Annotated[str, text(100)]


class AddressInput(Input):
    line1: AddressLine
    line2: Annotated[str, text(100, min_length=0)] | None = None
    city: AddressLine
    state: Annotated[str, Field(pattern=r"^[A-Za-z]{2}$"), AfterValidator(str.upper)]
    postal_code: Annotated[str, Field(pattern=r"^[0-9]{5}(-?[0-9]{4})?$")]
    country: Literal["US"] | None = None


class VendorChange(WithReason):
    name: Name | None = None
    external_id: Id | None = None
    email: Email | None = None
    bank_account: BankAccountInput | None = None
    address: AddressInput | None = None
    metadata: Metadata | None = None

    @model_validator(mode="after")
    def _keeps_what_payments_need(self) -> Self:
        if "name" in self.model_fields_set and self.name is None:
            raise ValueError("A vendor's name cannot be removed")
        return self

    def details(self) -> dict[str, Any]:
        values = {
            "name": self.name,
            "external_id": self.external_id,
            "email": self.email or "",
            "metadata": self.metadata or {},
            "address": self.address and Address(**self.address.model_dump(exclude={"country"})),
        }
        given = {field: value for field, value in values.items() if field in self.model_fields_set}
        return given | {"account": self.bank_account and self.bank_account.value()}


class NewVendor(VendorChange):
    name: Name


class VendorQuery(PageQuery):
    external_id: Id | None = None
    q: Annotated[str, text(200, min_length=0)] | None = None


class VendorOut(Shown, kw_only=True):
    id: str
    name: str
    external_id: str | None
    email: str | None
    bank_account: BankAccountOut | None
    address: Address | None
    metadata: dict[str, str]
    is_blocked: bool
    account_awaits_approval: bool
    payee_awaits_approval: bool
    created_at: datetime


class VendorImportOut(msgspec.Struct, rename="camel"):
    created: int
    updated: int
    columns: list[ColumnReading]
    rows_left_out: list[RowLeftOut]


def _show_vendor(vendor: Vendor) -> VendorOut:
    return VendorOut(
        id=vendor.id,
        name=vendor.name,
        external_id=vendor.external_id,
        email=vendor.email or None,
        bank_account=show_account(vendor),
        address=vendor.address,
        metadata=vendor.metadata,
        is_blocked=blocks.is_blocked(vendor),
        account_awaits_approval=vendor.account_awaits_approval,
        payee_awaits_approval=vendor.payee_awaits_approval,
        created_at=vendor.created_at,
    )


class Vendors(CompanyView):
    @documented("List vendors", {200: Page[VendorOut]}, query=VendorQuery)
    def get(self, request: Request, query: VendorQuery) -> HttpResponse:
        rows = blocks.with_blocks(self.company.vendors.all())
        rows = rows.filter(external_id=query.external_id) if query.external_id else rows
        rows = rows.filter(vendors.matching(query.q)) if query.q else rows
        return respond(page_of_rows(rows, query, _show_vendor))

    @documented(
        "Add a vendor, or import many",
        {200: VendorImportOut | VendorOut, 201: VendorOut},
        body=NewVendor,
        query=FileQuery,
        headers=[IDEMPOTENCY_KEY],
        takes_file=True,
    )
    def post(self, request: Request, query: FileQuery) -> HttpResponse:
        """A CSV file or a workbook adds or updates by vendor id, all or nothing."""
        if has_file_body(request):
            return self._import_file(request, query)
        for_files = ["columns", "dry_run"] if query.dry_run else ["columns"]
        refuse_parameters(query, for_files, "This query parameter is for a vendor list's file.")
        new = parse_body(request, NewVendor)
        return create_once(
            company_key(request, self.company.id, new),
            lambda: _show_vendor(vendors.save(self.caller, None, **new.details())),
            lambda vendor_id: _show_vendor(vendors.get(self.company.id, vendor_id)),
        )

    def _import_file(self, request: Request, query: FileQuery) -> HttpResponse:
        def import_file() -> VendorImportOut:
            columns = fields_by_header(query.columns)
            imported, report = vendor_lists.import_file(self.caller, request.body, columns, dry_run=query.dry_run)
            return VendorImportOut(*imported, list(report.columns), list(report.rows_left_out))

        if query.dry_run:
            return respond(import_file())
        response = create_once(company_key(request, self.company.id, query, request.body), import_file, status=200)
        vendor_announcements.announce_imported_edits(self.company.id)
        return response


class OneVendor(CompanyView):
    @documented("Read a vendor", {200: VendorOut})
    def get(self, request: Request, id: str) -> HttpResponse:
        return respond(_show_vendor(vendors.get(self.company.id, id)))

    @documented("Change a vendor", {200: VendorOut}, body=VendorChange)
    def patch(self, request: Request, id: str) -> HttpResponse:
        """A new account holds payments to it, and a new name or address checks, until one is approved."""
        return respond(_show_vendor(vendors.save(self.caller, id, **parse_body(request, VendorChange).details())))
