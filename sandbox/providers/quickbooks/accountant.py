"""What the sandbox API does in a simulated company, as its accountant would."""

import re
from typing import Any

import msgspec

from bookkeeping.quickbooks.entities import to_cents
from core.money import to_dollars
from sandbox.providers.quickbooks import writes
from sandbox.providers.quickbooks.company import EXPENSE_ACCOUNT_ID, Body, Company, CompanySettings
from sandbox.providers.quickbooks.faults import Fault

_TRANSACTIONS = ("Bill", "VendorCredit", "BillPayment", "Purchase")
_LONGEST_NUMBER = 21


def list_transactions(company: Company, *, cursor: str | None, limit: int) -> tuple[list[Body], str | None]:
    found = [_shown(*row) for row in company.payments_out(int(cursor or 0), limit + 1)]
    return found[:limit], found[limit - 1]["id"] if len(found) > limit else None


def add_vendor(company: Company, *, name: str, email: str | None = None) -> Body:
    body = {"DisplayName": name} | ({"PrimaryEmailAddr": {"Address": email}} if email else {})
    vendor = company.named("Vendor", name) or writes.perform(company, "Vendor", body, "create")
    return {"id": vendor["Id"], "name": vendor["DisplayName"]}


def add_bills(company: Company, *, bills: list[Body]) -> list[Body]:
    return [_add_bill(company, **bill) for bill in bills]


def delete(company: Company, *, transaction_id: str) -> Body:
    for kind in _TRANSACTIONS:
        if stored := company.find(kind, transaction_id):
            return writes.perform(company, kind, stored, "delete")
    raise Fault(610, "Object Not Found", "There is no such transaction.")


def change_settings(company: Company, **changes: Any) -> CompanySettings:
    company.set_settings(msgspec.convert(msgspec.to_builtins(company.settings) | changes, CompanySettings))
    return company.settings


def _add_bill(
    company: Company,
    *,
    vendor_name: str,
    number: str,
    amount_cents: int,
    paid: bool,
    due_date: str,
    payable_account: str | None = None,
) -> Body:
    vendor_id = add_vendor(company, name=vendor_name)["id"]
    # The API refuses a longer number, but what a person types or imports is cut short without a word.
    number = number[:_LONGEST_NUMBER].rstrip()
    line = {
        "Amount": to_dollars(abs(amount_cents)),
        "DetailType": "AccountBasedExpenseLineDetail",
        "AccountBasedExpenseLineDetail": {"AccountRef": {"value": EXPENSE_ACCOUNT_ID}},
    }
    body = {"VendorRef": {"value": vendor_id}, "Line": [line], "DocNumber": number, "DueDate": due_date}
    if payable_account:
        new_account = {"Name": payable_account, "AccountType": "Accounts Payable", "Active": True}
        account = company.named("Account", payable_account) or company.add("Account", new_account)
        body["APAccountRef"] = {"value": account["Id"]}
    kind = "VendorCredit" if amount_cents < 0 else "Bill"
    bill = writes.perform(company, kind, {name: value for name, value in body.items() if value}, "create")
    if paid:
        company.save(bill | {"Balance": 0})
    return {"id": bill["Id"], "vendorId": vendor_id, "number": number, "amountCents": amount_cents}


def _shown(kind: str, body: Body, deleted: bool, first_total: Any) -> Body:
    bank_account = body.get("CheckPayment", {}).get("BankAccountRef")
    card_account = body.get("CreditCardPayment", {}).get("CCAccountRef")
    return {
        "id": body["Id"],
        "paymentId": next(iter(re.findall(r"\bpay_\w+", body.get("PrivateNote", ""))), None),
        "amountCents": to_cents(first_total),
        "voided": deleted or not body["TotalAmt"],
        "type": kind,
        "payType": body.get("PayType") or body["PaymentType"],
        "accountId": (bank_account or card_account or body["AccountRef"])["value"],
        "vendorId": (body.get("VendorRef") or body.get("EntityRef") or {}).get("value"),
        "date": body["TxnDate"],
        "reference": body.get("DocNumber"),
        "linkedIds": [link["TxnId"] for line in body["Line"] for link in line.get("LinkedTxn", ())],
    }
