"""Making a recurring template, and showing whom one pays."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.utils.formats import date_format

from company_forms import cells, pickers
from company_forms.base import checked_as
from company_forms.blocks import Block, Table, Tile, Tiles
from company_forms.fields import DayField, DollarsField, choices
from company_forms.paying import PayingForm
from core.api.inputs import Input
from core.money import format_cents
from core.problems import Fault
from lifecycle import recurring
from lifecycle.models import RecurringTemplate
from lifecycle.schedule import Frequency, Schedule
from payments.domain.states import DeliveryMethod
from payments.models import FundingSource, Vendor
from payments.services.instructions import Instructions
from rails.facts import goes_by_mail

MAX_ROWS = 100
_SPARE_ROWS = 2
_DATES_SHOWN = 6
_ROW_FIELDS = {"vendorId": "vendor", "deliveryMethod": "vendor", "amountCents": "amount", "memo": "memo"}


class TemplateForm(PayingForm):
    """Each preview adds spare rows, so that the form grows without a script."""

    frequency = forms.TypedChoiceField(
        label="Repeats", choices=choices(Frequency), coerce=Frequency, initial=Frequency.MONTHLY.value
    )
    end_date = DayField(label="Last date", required=False, help_text="Optional.")
    count = forms.IntegerField(
        label="Times in all", required=False, min_value=1, max_value=10_000, help_text="Optional."
    )

    def prepare(self) -> None:
        super().prepare()
        self.fields["start_date"] = pickers.PayDateField(self.company, label="First date", required=True, help_text="")
        self.order_fields(["funding_source_id", "delivery_method", "frequency", "start_date", "end_date", "count"])
        for name in ("start_date", "end_date", "count"):
            self.fields[name].widget.attrs["data-narrow"] = True
        typed = [row for row in range(1, MAX_ROWS + 1) if any(self.data.get(name) for name in _names_in(row))]
        # The rows that are filled in, by their position among the template's payments.
        self._rows = typed or [1]
        for row in range(1, min(self._rows[-1] + _SPARE_ROWS, MAX_ROWS) + 1):
            self._add_row(row)

    def _add_row(self, row: int) -> None:
        is_used = row in self._rows
        suggestions = pickers.vendor_names(self.company.id) if row == 1 else None
        fields = (
            pickers.VendorField(self.company.id, suggestions, label=f"Vendor {row}", required=is_used),
            DollarsField(label=f"Amount {row} in dollars", min_value=Decimal("0.01"), required=is_used),
            forms.CharField(label=f"Memo {row}", max_length=200, required=False, empty_value=None),
        )
        for name, field in zip(_names_in(row), fields, strict=True):
            field.widget.attrs["data-narrow"] = True
            # The browser would not let a row be emptied.
            field.widget.use_required_attribute = lambda initial: False
            self.fields[name] = field

    def field_at_fault(self, fault: Fault) -> str | None:
        match (fault.pointer or "").split("/"):
            case ["", "payments", position, field] if field in _ROW_FIELDS:
                return f"{_ROW_FIELDS[field]}_{self._rows[int(position)]}"
        return super().field_at_fault(fault)

    def clean_end_date(self) -> Any:
        first, last = self.cleaned_data.get("start_date"), self.cleaned_data["end_date"]
        if first and last and last < first:
            raise forms.ValidationError("This is before the first date.")
        return last

    def make_preview(self) -> Iterable[object]:
        data = self.cleaned_data
        terms = {"funding_source_id": data["funding_source_id"], "delivery_method": data["delivery_method"]}
        rows = [[data[name] for name in _names_in(row)] for row in self._rows]
        payments = [
            terms | {"vendor_id": vendor.id, "amount_cents": cents, "memo": memo} for vendor, cents, memo in rows
        ]
        self._instructions = checked_as(_Payments, {"payments": payments}).payments
        self._schedule = Schedule(data["frequency"], data["start_date"], data["end_date"], data["count"])
        self._template = recurring.prepare(self.caller, self._instructions, self._schedule)
        versions = [(vendor.account_version, vendor.payee_version) for vendor, _, _ in rows]
        return [payments, self._schedule, versions]

    def preview(self) -> Sequence[Block]:
        template = self._template
        first_day = template.pay_date_for(template.start_date)
        tiles = [
            Tile("Each time", format_cents(template.total_cents), f"from {self.source_label}"),
            Tile("Payments", f"{template.payment_count:,}", template.get_frequency_display().lower()),
            Tile("First paid", date_format(max(first_day, self.company.today()))),
        ]
        return [Tiles("", tiles), payees_of(template.payments), upcoming_dates(template)]

    def save(self) -> str:
        """Return the new template's id."""
        return recurring.create(self.caller, self._instructions, self._schedule).id


class _Payments(Input):
    payments: Instructions


def _names_in(row: int) -> tuple[str, str, str]:
    return f"vendor_{row}", f"amount_{row}", f"memo_{row}"


def payees_of(payments: Sequence[Mapping[str, Any]], **options: Any) -> Table:
    """Return some of a template's payments, with the vendors' details as they are now."""
    vendors = Vendor.objects.in_bulk({payment["vendorId"] for payment in payments})
    sources = FundingSource.objects.in_bulk({payment["fundingSourceId"] for payment in payments})
    rows = []
    for payment in payments:
        vendor = vendors[payment["vendorId"]]
        method = DeliveryMethod(payment["deliveryMethod"])
        destination = vendor.address_in_words if goes_by_mail(method) else f"account ending {vendor.last4}"
        rows.append(
            (
                cells.noted(vendor.name, payment.get("memo")),
                cells.money(payment["amountCents"]),
                cells.noted(cells.words(method), f"to {destination or 'no address'}"),
                sources[payment["fundingSourceId"]],
            )
        )
    return Table("Pays", ["Vendor", "Amount>", "By", "From"], rows, **options)


def for_list(templates: QuerySet[RecurringTemplate]) -> QuerySet[RecurringTemplate]:
    """Read only the first vendor's name of each template's payments, for `payees_in_words`."""
    name = Vendor.objects.filter(pk=OuterRef("first_vendor_id")).values("name")
    with_id = templates.defer("payments").alias(first_vendor_id=KT("payments__0__vendorId"))
    return with_id.annotate(first_vendor=Subquery(name))


def payees_in_words(template: Any) -> str:
    others = template.payment_count - 1
    return f"{template.first_vendor} and {others:,} more" if others else str(template.first_vendor)


def template_badge(template: RecurringTemplate) -> str:
    return cells.badge(template.shown_status)


def upcoming_dates(template: RecurringTemplate) -> Table:
    dates = template.upcoming_dates(_DATES_SHOWN)
    today = template.company.today()
    rows = [(nominal, max(template.pay_date_for(nominal), today)) for nominal in dates]
    note = "A bank debit moves to the banking day before a weekend or holiday." if rows else ""
    return Table("Next dates", ["Date", "Funding starts"], rows, note=note)
