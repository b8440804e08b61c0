"""Typing in a single payment."""

from decimal import Decimal

from django import forms

from company_forms import pickers
from company_forms.base import checked_as
from company_forms.fields import DollarsField
from company_forms.paying import NewBatchForm
from core.problems import Fault
from payments.domain.batch import Accepted
from payments.services import accepting
from payments.services.instructions import Instruction
from payments.services.validating import in_single_instruction

_FIELDS = {"/vendorId": "vendor", "/amountCents": "amount", "/bills/0/amountCents": "amount"}


class PaymentForm(NewBatchForm):
    amount = DollarsField(label="Amount in dollars", min_value=Decimal("0.01"), required=True)
    number = forms.CharField(
        label="Bill number",
        required=False,
        max_length=64,
        help_text="Optional. Without one, a repeat is found by vendor and amount, for 7 days.",
    )
    memo = forms.CharField(required=False, max_length=200, empty_value=None, help_text="Optional.")
    prefilled = ("vendor",)

    def prepare(self) -> None:
        super().prepare()
        self.fields["vendor"] = pickers.VendorField(self.company.id, pickers.vendor_names(self.company.id))
        self.fields["pay_date"] = pickers.PayDateField(self.company)
        self.order_fields(["vendor", "amount", "number", "memo", "funding_source_id"])

    def field_at_fault(self, fault: Fault) -> str | None:
        return _FIELDS.get(fault.pointer or "") or super().field_at_fault(fault)

    def prepare_batch(self) -> Accepted:
        data = self.cleaned_data
        values = {name: data[name] for name in ("funding_source_id", "delivery_method", "pay_date", "memo")}
        values["vendor_id"] = data["vendor"].id
        values["amount_cents"] = data["amount"]
        values["bills"] = [{"number": data["number"], "amount_cents": data["amount"]}]
        accepted = accepting.prepare(self.caller, [checked_as(Instruction, values)], locate=in_single_instruction)
        accepted.payments[0].is_typed_in = True
        return accepted
