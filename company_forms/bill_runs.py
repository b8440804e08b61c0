"""Paying a bill run from a file."""

from collections.abc import Iterable, Mapping, Sequence

from company_forms import cells
from company_forms.blocks import Block, Table, Tile, Tiles
from company_forms.paying import PayingForm, outcome_of
from company_forms.uploads import UploadForm
from payments.services import bill_runs
from payments.store.idempotency import UsedIdempotencyKey


class BillRunForm(PayingForm, UploadForm):
    file_help = "One row for each bill or credit, with its vendor and amount."
    field_labels = {
        "vendorId": "Vendor ID",
        "vendorName": "Vendor name",
        "billNumber": "Bill number",
        "amount": "Amount to pay",
        "negatedAmount": "Amount to pay, with bills negative",
        "deduction": "Taken off the amount",
        "addition": "Added to the amount",
        "payDate": "Pay date",
        "payDateMonthFirst": "Pay date, month first",
        "payDateDayFirst": "Pay date, day first",
        "deliveryMethod": "Delivery method",
        "memo": "Memo",
        "currency": "Currency",
        "type": "Bill or credit",
        "status": "Status",
        "payIf": "Pay only if yes",
        "skipIf": "Leave out if yes or filled in",
        "lineAmount": "Amount of one line",
        "quantity": "Quantity of one line",
        "unitPrice": "Unit price of one line",
    }

    def prepare(self) -> None:
        super().prepare()
        self.fields["delivery_method"].help_text = "Unless a row says."
        self.order_fields(["file", "funding_source_id"])

    def read(self, content: bytes, columns: Mapping[str, str]) -> Iterable[object]:
        self.prepared = bill_runs.prepare(
            self.caller,
            content,
            funding_source_id=self.cleaned_data["funding_source_id"],
            delivery_method=self.cleaned_data["delivery_method"],
            columns=columns,
        )
        self.report = self.prepared.report
        return outcome_of(self.prepared.accepted.payments)

    def preview(self) -> Sequence[Block]:
        accepted = bill_runs.dry_run(self.prepared).accepted
        tiles, payments = self.show_batch(accepted)
        tiles += [
            Tile("Vendors skipped", f"{len(accepted.skipped):,}", "with nothing to pay"),
            Tile("Rows left out", f"{len(self.report.rows_left_out):,}", "of the file"),
        ]
        page = self.page_of("Skipped", accepted.skipped)
        skipped = [(vendor.vendor, cells.money(vendor.net_cents), vendor.reason) for vendor in page]
        return [
            Tiles("", tiles),
            *self.reading(),
            *([Table("Skipped", ["Vendor", "Net>", "Why"], skipped, page=page)] if skipped else []),
            payments,
        ]

    def save(self, idempotency_key: UsedIdempotencyKey) -> str:
        """Return the new batch's id."""
        return bill_runs.commit(self.prepared, idempotency_key).batch.id
