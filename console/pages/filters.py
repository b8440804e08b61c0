"""The filters above the lists of payments, batches and checks."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, TypeVar

from django import forms
from django.http import HttpRequest

from company_forms.blocks import Table
from company_forms.fields import DayField
from console.kit import paging
from console.kit.forms import CompanyField
from core.api.paging import Page
from payments.models import Vendor
from payments.queries.searching import Filter

T = TypeVar("T")


class Filters(forms.Form):
    company = CompanyField(required=False)
    bill = forms.CharField(label="Bill number", required=False, max_length=100)
    since = DayField(label="Created from", required=False)
    until = DayField(label="To", required=False)
    vendor = forms.RegexField(r"^ven_\w{1,36}$", required=False, widget=forms.HiddenInput)
    cursor = forms.RegexField(r"^\w{1,60}$", required=False, widget=forms.HiddenInput)

    field_order = ["company", "status"]

    def wanted(self, **more: Any) -> Filter:
        data = self.cleaned_data
        return Filter(
            company_id=data["company"].id if data["company"] else None,
            vendor_id=data["vendor"] or None,
            bill_number=data["bill"] or None,
            created_after=_midnight(data["since"]) - timedelta(milliseconds=1) if data["since"] else None,
            created_before=_midnight(data["until"]) + timedelta(days=1) if data["until"] else None,
            **more,
        )

    def read_page(
        self, request: HttpRequest, read: Callable[..., Page[T]], table_of: Callable[[Sequence[T]], Table]
    ) -> Table:
        found = read(limit=paging.PAGE_SIZE, cursor=self.cleaned_data["cursor"] or None)
        table = table_of(found.data)
        table.links = paging.page_links(request, found.next_cursor)
        table.empty = (
            "Nothing matches among the most recent. Look at older ones." if found.next_cursor else "Nothing matches."
        )
        if vendor_id := self.cleaned_data["vendor"]:
            vendor = Vendor.objects.filter(pk=vendor_id).first()
            table.note = f"Only those to {vendor}." if vendor else ""
        return table


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
