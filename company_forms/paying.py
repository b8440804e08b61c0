"""What the forms that make payments share: the terms that they ask for, and the preview of a batch."""

from collections.abc import Iterable, Mapping, Sequence

from django import forms

from company_forms import cells
from company_forms.base import PreviewedForm
from company_forms.blocks import Block, Table, Tile, Tiles
from company_forms.fields import choices
from company_forms.pickers import SourceField
from company_forms.terms import terms_table
from core import clock
from core.money import format_cents
from core.words import counted
from payments.domain.batch import Accepted
from payments.domain.payment import Payment
from payments.domain.states import DeliveryMethod
from payments.jobs import funding
from payments.models import Vendor
from payments.services import accepting
from payments.store.idempotency import UsedIdempotencyKey

_ABOUT_PAGES = "Any that will be declined or held come first, then the largest. Confirming pays those of every page."


class PayingForm(PreviewedForm):
    delivery_method = forms.TypedChoiceField(label="Pay by", choices=choices(DeliveryMethod), coerce=DeliveryMethod)

    def prepare(self) -> None:
        super().prepare()
        self.source_field = self.fields["funding_source_id"] = SourceField(self.company.id)

    @property
    def source_label(self) -> str:
        return self.source_field.label_of(self.cleaned_data["funding_source_id"])

    def show_batch(self, preview: Accepted) -> tuple[list[Tile], Table]:
        """Return the totals and the payments of a dry run."""
        batch, payments, _ = preview
        declines = funding.foresee_declines(self.company, payments, clock.now())
        held = sum(bool(payment.holds) for payment in payments)
        bill_count = sum(len(payment.bills) for payment in payments)
        tiles = [
            Tile("To pay", format_cents(batch.outcome().total_cents), f"from {self.source_label}"),
            Tile("Payments", f"{len(payments):,}", counted(bill_count, "bill")),
            Tile("Held for approval", f"{held:,}", "by someone other than you", tone="warn" if held else ""),
        ]
        if batch.fee_cents:
            charged = format_cents(batch.total_cents + batch.fee_cents)
            tiles.insert(1, Tile("Card fees", format_cents(batch.fee_cents), f"so the card pays {charged}"))
        if declines:
            declined = format_cents(sum(payment.amount_cents for payment in payments if payment.id in declines))
            tiles.append(Tile("Over a limit", f"{len(declines):,}", f"{declined} of the total", tone="bad"))
        return tiles, self._payments(payments, declines)

    def _payments(self, payments: Sequence[Payment], declines: Mapping[str, str]) -> Table:
        ordered = sorted(
            payments, key=lambda payment: (payment.id not in declines, not payment.holds, -payment.amount_cents)
        )
        page = self.page_of("Payments", ordered)
        shown = list(page)
        vendors = Vendor.objects.filter(company=self.company, pk__in={payment.vendor_id for payment in shown})
        external_ids = dict(vendors.values_list("id", "external_id"))
        terms = terms_table("", shown, self.payment_url, preview=payments)
        headings = list(terms.headings)
        rows = [list(row) for row in terms.rows]
        notes = [_ABOUT_PAGES] if page.has_other_pages() else []
        if any(external_ids.values()):
            headings.insert(0, "Vendor ID")
            rows = [
                [cells.code(external_ids[payment.vendor_id]), *row] for payment, row in zip(shown, rows, strict=True)
            ]
        if declines:
            headings.append("Will be declined")
            rows = [[*row, declines.get(payment.id, "")] for payment, row in zip(shown, rows, strict=True)]
            notes.append("Limits are judged as they stand now.")
        return Table("Payments", headings, rows, page=page, note=" ".join(notes))


class NewBatchForm(PayingForm):
    def prepare_batch(self) -> Accepted:
        """Return the batch that the fields ask for. Nothing is stored."""
        raise NotImplementedError

    def make_preview(self) -> Iterable[object]:
        self._prepared = self.prepare_batch()
        return outcome_of(self._prepared.payments)

    def preview(self) -> Sequence[Block]:
        tiles, payments = self.show_batch(accepting.dry_run(self._prepared))
        return [Tiles("", tiles), payments]

    def save(self, idempotency_key: UsedIdempotencyKey) -> str:
        """Return the new batch's id."""
        return accepting.commit(self._prepared, idempotency_key).batch.id


def outcome_of(payments: Iterable[Payment]) -> list[object]:
    """Return who would be paid what. A vendor can be renamed or edited after the preview."""
    return [
        (
            *(payment.vendor_id, payment.payee.account_version, payment.payee.payee_version),
            *(payment.amount_cents, payment.fee_cents, payment.requested_date),
            *(payment.funding_source_id, payment.delivery_method, payment.bills),
        )
        for payment in payments
    ]
