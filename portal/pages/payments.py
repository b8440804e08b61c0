"""Finding and exporting payments, and the list of batches."""

from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from companies.models import Company
from company_forms import exports, pickers
from company_forms.fields import DayField
from core.spreadsheets import write_csv
from payments.domain.booking import BookingStatus
from payments.domain.states import ApprovalStatus, Status
from payments.queries import searching
from payments.queries.searching import Filter
from portal import paging
from portal.blocks import BatchList, BlockPage, PaymentList

_STATUSES: dict[str, tuple[str, dict[str, Any]]] = {
    "": ("Any", {}),
    "held": ("Needs approval", {"approval_status": ApprovalStatus.PENDING_APPROVAL}),
    "pending": ("Not started", {"status": Status.PENDING}),
    "scheduled": ("Scheduled", {"status": Status.SCHEDULED}),
    "moving": ("In progress", {"status": Status.IN_FLIGHT}),
    "retrying": ("Will be retried", {"status": Status.RETRY_SCHEDULED}),
    "paid": ("Paid", {"status": Status.SETTLED}),
    "failed": ("Failed", {"status": Status.FAILED}),
    "stopped": ("Stopped", {"status": Status.ABORTED}),
    "unbooked": ("Not taken by QuickBooks", {"booking_status": BookingStatus.NEEDS_ATTENTION}),
}


class SearchForm(forms.Form):
    bill = forms.CharField(label="Bill number", required=False, max_length=100, empty_value=None)
    status = forms.ChoiceField(choices={name: label for name, (label, _) in _STATUSES.items()}, required=False)
    since = DayField(label="Made from", required=False)
    until = DayField(label="To", required=False)

    def __init__(self, company: Company, data: Any) -> None:
        super().__init__(data)
        self._company = company
        self.fields["vendor"] = pickers.VendorField(company.id, pickers.vendor_names(company.id), required=False)
        self.order_fields(["vendor"])

    def wanted(self) -> Filter:
        data = self.cleaned_data
        return Filter(
            company_id=self._company.id,
            vendor_id=data["vendor"] and data["vendor"].id,
            bill_number=data["bill"],
            created_after=data["since"] and self._start_of(data["since"]) - timedelta(milliseconds=1),
            created_before=data["until"] and self._start_of(data["until"] + timedelta(days=1)),
            **_STATUSES[data["status"]][1],
        )

    def _start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self._company.zone)


class Payments(BlockPage):
    section = tab = "Payments"

    def get(self, request: HttpRequest) -> HttpResponse:
        search = SearchForm(self.company, request.GET)
        if not search.is_valid():
            return self.show("Payments", [], filters=search, status=400)
        read = partial(searching.list_payments, search.wanted())
        if "export" in request.GET:
            if (rows := exports.read_all(read, exports.payment_row)) is not None:
                return exports.download(
                    "payments.csv", write_csv(exports.PAYMENT_COLUMNS, rows), "text/csv; charset=utf-8"
                )
            search.add_error(None, f"An export covers at most {exports.MAX_EXPORTED:,} payments. Narrow the search.")
        found = read(limit=paging.PAGE_SIZE, cursor=paging.cursor_of(request))
        empty = "Nothing matches among these. Look at older ones." if found.next_cursor else "No payment matches."
        blocks = [PaymentList("", found.data, empty)]
        return self.show("Payments", blocks, filters=search, can_export=True, next_cursor=found.next_cursor)


class Batches(BlockPage):
    section = "Payments"
    tab = "Batches"

    def get(self, request: HttpRequest) -> HttpResponse:
        everything = Filter(company_id=self.company.id)
        found = searching.list_batches(everything, None, limit=paging.PAGE_SIZE, cursor=paging.cursor_of(request))
        return self.show("Batches", [BatchList("", found.data)], next_cursor=found.next_cursor)
