"""The lines of a company's statement, which follow from its payments' ledger entries."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum

import msgspec

from ledger.accounts import AccountType, balance_of
from payments.domain.payment import Payment
from payments.domain.states import DeliveryMethod, FundingMethod
from payments.domain.transfer import Transfer
from payments.domain.value_objects import LedgerEntry, Progress
from rails.transfers import Kind


class LineKind(StrEnum):
    DEBIT = "DEBIT"
    DELIVERY = "DELIVERY"
    REFUND = "REFUND"
    # Undoes an earlier line of the same transfer.
    RETURN = "RETURN"
    # A dispute or a write-off. Only its amount can be negative.
    ADJUSTMENT = "ADJUSTMENT"


_KINDS = {
    Kind.FUNDING: LineKind.DEBIT,
    Kind.DELIVERY: LineKind.DELIVERY,
    Kind.REFUND: LineKind.REFUND,
    Kind.COLLECTION: LineKind.DEBIT,
    Kind.REIMBURSEMENT: LineKind.REFUND,
}
# Of bill numbers. The lines of a hundred payments are stored in one item, whose size is limited.
_MAX_COPIED_CHARACTERS = 200
_COMPANYS_MONEY = (AccountType.IN_TRANSIT, AccountType.CHECKS_OUTSTANDING, AccountType.OWED)


class FundingAccount(msgspec.Struct, rename="camel"):
    id: str
    method: FundingMethod
    last4: str


class Line(msgspec.Struct, rename="camel", kw_only=True):
    at: datetime
    kind: LineKind
    transfer_kind: Kind
    amount_cents: int
    # The part of the amount that is the operator's fee, which is never in transit.
    fee_cents: int = 0
    payment_id: str
    vendor_name: str
    trace_number: str | None
    reference: str | None
    return_code: str | None
    funding_source: FundingAccount | None = None
    # Unset only in a stored line, which a statement completes from the payment.
    bill_numbers: list[str] | msgspec.UnsetType = msgspec.UNSET
    check_number: str | None = None

    @property
    def in_transit_change(self) -> int:
        comes_to_us = self.transfer_kind.takes_from_company != (self.kind is LineKind.RETURN)
        principal = self.amount_cents - self.fee_cents
        return principal if comes_to_us else -principal


def lines_of(payment: Payment, entry: LedgerEntry) -> Iterator[Line]:
    change = -balance_of(entry.postings, *_COMPANYS_MONEY)
    if entry.progress in (Progress.SETTLED, Progress.RETURNED):
        transfer = payment.transfers[entry.transfer]
        kind = LineKind.RETURN if entry.progress is Progress.RETURNED else _KINDS[transfer.kind]
        line = _line(payment, transfer, kind, entry.at, transfer.amount_cents)
        line.fee_cents = transfer.fee_cents
        change -= line.in_transit_change
        yield line
    if change:
        yield _line(payment, payment.first_funding, LineKind.ADJUSTMENT, entry.at, change)


def bill_numbers(payment: Payment) -> list[str]:
    return [bill.number for bill in payment.bills if bill.number]


def describe(line: Line, payment: Payment) -> None:
    """Name the funding account, the bills and the check."""
    if source := payment.source:
        line.funding_source = FundingAccount(payment.funding_source_id, source.method, source.account.last4)
    numbers = bill_numbers(payment)
    if len(", ".join(numbers)) <= _MAX_COPIED_CHARACTERS:
        line.bill_numbers = numbers
    if line.transfer_kind is Kind.DELIVERY and payment.delivery_method is DeliveryMethod.CHECK:
        line.check_number = line.trace_number


def _line(payment: Payment, transfer: Transfer, kind: LineKind, at: datetime, amount_cents: int) -> Line:
    line = Line(
        at=at,
        kind=kind,
        transfer_kind=transfer.kind,
        amount_cents=amount_cents,
        payment_id=payment.id,
        vendor_name=payment.payee.name,
        trace_number=transfer.trace_number,
        reference=transfer.reference,
        return_code=transfer.code if kind is LineKind.RETURN else None,
    )
    describe(line, payment)
    if collection := payment.collection_of(transfer):
        last4 = collection.account.last4
        line.funding_source = FundingAccount(collection.funding_source_id, FundingMethod.BANK_ACCOUNT, last4)
    return line
