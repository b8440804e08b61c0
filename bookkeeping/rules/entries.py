"""What is written in QuickBooks for a payment, and how it is recognised there."""

import base64
import hashlib
import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from bookkeeping.quickbooks.entities import BillPayment, Entry
from bookkeeping.rules.attention import Attention, Code
from bookkeeping.rules.matching import Match
from core.money import format_cents, to_dollars
from payments import identity
from payments.payment import Payment

REFERENCE_PREFIX = "BP-"
_LONGEST_TEXT = 4000
_LONGEST_NAME = 100

Item = dict[str, Any]


def reference_of(payment_id: str) -> str:
    """Return the `DocNumber`, which has room for 21 characters and is the only field of ours that can be searched."""
    return REFERENCE_PREFIX + base64.b32encode(hashlib.sha256(payment_id.encode()).digest()[:10]).decode()


def item_id_of(payment_id: str) -> str:
    return reference_of(payment_id)[-10:]


def payment_id_in(note: str) -> str | None:
    return next(filter(identity.is_payment_id, re.findall(r"\w+", note)), None)


def display_name(vendor_name: str) -> str:
    """QuickBooks keeps the colon for sub-customers, and refuses it in a name."""
    return " ".join(vendor_name.replace(":", " ").split())[:_LONGEST_NAME].rstrip()


def bill_payment(payment: Payment, match: Match, *, account_id: str, day: date) -> Item:
    paid_from: Item = (
        {"PayType": "CreditCard", "CreditCardPayment": {"CCAccountRef": {"value": account_id}}}
        if payment.is_card_funded
        else {"PayType": "Check", "CheckPayment": {"BankAccountRef": {"value": account_id}, "PrintStatus": "NotSet"}}
    )
    lines = [
        {
            "Amount": to_dollars(cents),
            "LinkedTxn": [{"TxnId": bill.quickbooks_id, "TxnType": "VendorCredit" if bill.is_credit else "Bill"}],
        }
        for bill, cents in match.applied.items()
    ]
    body = {"VendorRef": {"value": match.quickbooks_vendor_id}, "TotalAmt": to_dollars(payment.amount_cents)}
    return {"operation": "create", "BillPayment": _heading(payment, day) | paid_from | body | {"Line": lines}}


def purchase(payment: Payment, vendor_id: str | None, *, account_id: str, expense_account_id: str, day: date) -> Item:
    bills = ", ".join(f"{bill.number} {format_cents(bill.amount_cents)}".strip() for bill in payment.bills)
    line = {
        "Amount": to_dollars(payment.amount_cents),
        "Description": (f"{payment.payee.name}: {bills}" if bills else payment.payee.name)[:_LONGEST_TEXT],
        "DetailType": "AccountBasedExpenseLineDetail",
        "AccountBasedExpenseLineDetail": {"AccountRef": {"value": expense_account_id}},
    }
    body = {
        # "Cash" is what QuickBooks shows as an expense from a bank account, and stays out of the print queue.
        "PaymentType": "CreditCard" if payment.is_card_funded else "Cash",
        "AccountRef": {"value": account_id},
        "Line": [line],
        **({"EntityRef": {"value": vendor_id, "type": "Vendor"}} if vendor_id else {}),
    }
    return {"operation": "create", "Purchase": _heading(payment, day) | body}


def undoing(entry: Entry) -> Item:
    """A BillPayment is voided, which reopens its bills. A Purchase can only be deleted."""
    target = {"Id": entry.id, "SyncToken": entry.sync_token}
    if isinstance(entry, BillPayment):
        return {"operation": "update", "optionsData": "void", "BillPayment": target | {"sparse": True}}
    return {"operation": "delete", "Purchase": target}


def fault_in(entries: Sequence[Entry], payment: Payment) -> Attention | None:
    """Check what QuickBooks holds for a payment against what it should."""
    entry, reference = entries[0], reference_of(payment.id)
    if len(entries) > 1:
        cause = f"QuickBooks has {len(entries)} entries with reference number {reference}, where one belongs."
    elif entry.total_cents != payment.amount_cents:
        cause = f"The entry {reference} is for {format_cents(entry.total_cents)}, which is not what was paid."
    elif entry.unapplied_cents:
        cause = f"QuickBooks applied {format_cents(entry.unapplied_cents)} of the entry {reference} to no bill."
    else:
        return None
    return Attention(Code.ENTRY_DIFFERS, cause)


def _heading(payment: Payment, day: date) -> Item:
    note = f"Billpay {payment.id} by {payment.delivery_method} to {payment.payee.name}. {payment.memo or ''}"
    return {"DocNumber": reference_of(payment.id), "TxnDate": day, "PrivateNote": note.strip()}
