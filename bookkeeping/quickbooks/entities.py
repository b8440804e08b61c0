"""The parts of QuickBooks' answers that we read. It leaves out fields that have no value."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, ClassVar

import msgspec


def to_cents(dollars: Decimal) -> int:
    return round(dollars * 100)


class Wire(msgspec.Struct, rename="pascal", kw_only=True):
    pass


class Reference(msgspec.Struct):
    value: str = ""


class Stamps(Wire, kw_only=True):
    last_updated_time: datetime


class Error(Wire, kw_only=True):
    message: str = ""
    detail: str = ""
    code: str = msgspec.field(default="0", name="code")


class Fault(Wire, kw_only=True):
    error: list[Error] = []

    @property
    def code(self) -> int:
        code = self.error[0].code if self.error else ""
        return int(code) if code.isdecimal() else 0

    def __str__(self) -> str:
        said = " ".join(error.detail or error.message for error in self.error)
        return f"{said[:300]} (code {self.code})"


class Entity(Wire, kw_only=True):
    id: str
    sync_token: str = "0"
    meta_data: Stamps | None = None
    # "Deleted" in change data, which then gives no other field.
    status: str = msgspec.field(default="", name="status")


class Account(Entity, kw_only=True):
    name: str = ""
    account_type: str = ""


class EmailAddress(Wire, kw_only=True):
    address: str = ""


class Vendor(Entity, kw_only=True):
    display_name: str = ""
    active: bool = True
    primary_email_addr: EmailAddress = msgspec.field(default_factory=EmailAddress)


class Transaction(Entity, kw_only=True):
    doc_number: str = ""
    private_note: str = ""
    total_amt: Decimal = Decimal(0)
    txn_date: date | None = None

    @property
    def total_cents(self) -> int:
        return to_cents(self.total_amt)


class Bill(Transaction, kw_only=True):
    is_credit: ClassVar[bool] = False
    vendor_ref: Reference = msgspec.field(default_factory=Reference)
    currency_ref: Reference = msgspec.field(default_factory=Reference)
    balance: Decimal = Decimal(0)
    due_date: date | None = None


class VendorCredit(Bill, kw_only=True):
    is_credit: ClassVar[bool] = True


class Link(Wire, kw_only=True):
    txn_id: str
    txn_type: str


class Line(Wire, kw_only=True):
    amount: Decimal = Decimal(0)
    linked_txn: list[Link] = []


class Entry(Transaction, kw_only=True):
    """What a payment is booked as."""

    line: list[Line] = []

    @property
    def linked_ids(self) -> list[str]:
        return [link.txn_id for line in self.line for link in line.linked_txn]

    @property
    def is_voided(self) -> bool:
        return not self.total_amt

    @property
    def unapplied_cents(self) -> int:
        return 0


class Purchase(Entry, kw_only=True):
    pass


class BillPayment(Entry, kw_only=True):
    @property
    def unapplied_cents(self) -> int:
        return self.total_cents - sum(
            to_cents(line.amount) * (-1 if line.linked_txn[0].txn_type == "VendorCredit" else 1)
            for line in self.line
            if line.linked_txn
        )


class Rows(Wire, kw_only=True):
    account: list[Account] = []
    vendor: list[Vendor] = []
    bill: list[Bill] = []
    vendor_credit: list[VendorCredit] = []
    bill_payment: list[BillPayment] = []
    purchase: list[Purchase] = []
    fault: Fault | None = None

    @property
    def entities(self) -> list[Any]:
        return [*self.account, *self.vendor, *self.bill, *self.vendor_credit, *self.bill_payment, *self.purchase]


class Answer(Wire, kw_only=True):
    """A fault can come with HTTP 200."""

    time: datetime | None = msgspec.field(default=None, name="time")
    fault: Fault | None = None


class QueryAnswer(Answer, kw_only=True):
    query_response: Rows | None = None


class Changes(Wire, kw_only=True):
    query_response: list[Rows] = []


class ChangesAnswer(Answer, kw_only=True):
    changes: list[Changes] = msgspec.field(default=[], name="CDCResponse")


class ItemAnswer(Wire, kw_only=True):
    item_id: str = msgspec.field(name="bId")
    vendor: Vendor | None = None
    bill_payment: BillPayment | None = None
    purchase: Purchase | None = None
    fault: Fault | None = None

    @property
    def entry(self) -> Entry | None:
        return self.bill_payment or self.purchase


class BatchAnswer(Answer, kw_only=True):
    batch_item_response: list[ItemAnswer] = []
