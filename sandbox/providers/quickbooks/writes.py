"""QuickBooks' rules for making, voiding and deleting records. Each checks everything before it writes anything."""

from decimal import Decimal

from sandbox.providers.quickbooks.company import PAYABLE_ACCOUNT_ID, Body, Company, tombstone
from sandbox.providers.quickbooks.faults import Fault, required

_LONGEST = {"DocNumber": 21, "PrivateNote": 4000, "DisplayName": 500}
_PAID_FROM = {
    "Check": ("CheckPayment", "BankAccountRef", "Bank"),
    "CreditCard": ("CreditCardPayment", "CCAccountRef", "Credit Card"),
}
_DEFAULT_PAYABLE = {"value": PAYABLE_ACCOUNT_ID}
_PURCHASED_FROM = {"Cash": "Bank", "Check": "Bank", "CreditCard": "Credit Card"}


def perform(company: Company, kind: str, body: Body, operation: str, option: str = "") -> Body:
    for field, longest in _LONGEST.items():
        if len(body.get(field, "")) > longest:
            raise Fault(2050, "String length is out of range", f"{field} takes at most {longest} characters.")
    if operation == "create" and kind in _CREATORS:
        return company.add(kind, _CREATORS[kind](company, body))
    is_void = (kind, operation, option) == ("BillPayment", "update", "void")
    if not is_void and (operation != "delete" or kind not in _CREATORS or kind == "Vendor"):
        raise Fault(500, "Unsupported Operation", f"The simulator cannot {operation} a {kind}.")
    stored = company.get(kind, required(body, "Id"))
    if str(required(body, "SyncToken")) != stored["SyncToken"]:
        raise Fault(5010, "Stale Object Error", "Someone else changed this at the same time.")
    _dated(company, stored)
    if kind == "BillPayment":
        _reopen_bills(company, stored)
    if not is_void:
        return tombstone(company.save(stored, deleted=True))
    note = " - ".join(filter(None, ["Voided", stored.get("PrivateNote")]))
    return company.save(stored | {"TotalAmt": 0, "Line": [], "PrivateNote": note})


def _vendor(company: Company, body: Body) -> Body:
    name = required(body, "DisplayName")
    if any(character in name for character in ":\t\n"):
        raise Fault(2040, "Invalid String", "A name cannot hold a colon, a tab or a line break.")
    if company.named("Vendor", name):
        raise Fault(6240, "Duplicate Name Exists Error", "The name supplied already exists.")
    return {"Active": True} | body


def _bill(company: Company, body: Body) -> Body:
    company.get("Vendor", required(body, "VendorRef", "value"))
    total = _total_of_expenses(company, body)
    body = _with_payable_account(company, body)
    return {"CurrencyRef": {"value": "USD"}} | _dated(company, body) | {"TotalAmt": total, "Balance": total}


def _purchase(company: Company, body: Body) -> Body:
    if (payment_type := required(body, "PaymentType")) not in _PURCHASED_FROM:
        raise Fault(2170, "Invalid Enumeration", "PaymentType is Cash, Check or CreditCard.")
    _check_account(company, required(body, "AccountRef", "value"), _PURCHASED_FROM[payment_type])
    if "EntityRef" in body:
        company.get("Vendor", required(body, "EntityRef", "value"))
    return _dated(company, body) | {"TotalAmt": _total_of_expenses(company, body)}


def _bill_payment(company: Company, body: Body) -> Body:
    vendor = company.get("Vendor", required(body, "VendorRef", "value"))
    if (pay_type := required(body, "PayType")) not in _PAID_FROM:
        raise Fault(2170, "Invalid Enumeration", "PayType is Check or CreditCard.")
    detail, reference, account_type = _PAID_FROM[pay_type]
    _check_account(company, required(body, detail, reference, "value"), account_type)
    if required(body, "TotalAmt") < 0:
        raise Fault(6000, "A business validation error has occurred", "The total cannot be negative.")
    body = _with_payable_account(company, _dated(company, body))
    applied = []
    for line in required(body, "Line"):
        link = required(line, "LinkedTxn")[0]
        bill = company.get(required(link, "TxnType"), required(link, "TxnId"))
        if "Balance" not in bill or bill["VendorRef"]["value"] != vendor["Id"]:
            raise Fault(620, "Txn Id Cannot Be Linked", f"Transaction {bill['Id']} is not a bill of this vendor.")
        if bill.get("APAccountRef", _DEFAULT_PAYABLE)["value"] != body["APAccountRef"]["value"]:
            raise Fault(620, "Txn Id Cannot Be Linked", f"Transaction {bill['Id']} is in another A/P account.")
        # What is already paid is left out without a word, and that much of the payment stays unapplied.
        if amount := min(required(line, "Amount"), bill["Balance"]):
            applied.append((bill, line | {"Amount": amount}))
    for bill, line in applied:
        company.save(bill | {"Balance": bill["Balance"] - line["Amount"]})
    return body | {"Line": [line for _, line in applied]}


def _with_payable_account(company: Company, body: Body) -> Body:
    body = {"APAccountRef": _DEFAULT_PAYABLE} | body
    _check_account(company, required(body, "APAccountRef", "value"), "Accounts Payable")
    return body


def _reopen_bills(company: Company, payment: Body) -> None:
    for line in payment["Line"]:
        if bill := company.find(line["LinkedTxn"][0]["TxnType"], line["LinkedTxn"][0]["TxnId"]):
            company.save(bill | {"Balance": bill["Balance"] + line["Amount"]})


def _total_of_expenses(company: Company, body: Body) -> Decimal:
    for line in required(body, "Line"):
        company.get("Account", required(line, "AccountBasedExpenseLineDetail", "AccountRef", "value"))
    return Decimal(sum(required(line, "Amount") for line in body["Line"]))


def _check_account(company: Company, account_id: str, account_type: str) -> None:
    if company.get("Account", account_id)["AccountType"] != account_type:
        raise Fault(6430, "Invalid account type used", f"This needs an account of the type {account_type}.")


def _dated(company: Company, body: Body) -> Body:
    day = str(body.get("TxnDate") or company.now.date())
    closed_through = company.settings.closed_through
    if closed_through and day <= closed_through.isoformat():
        raise Fault(6210, "Account Period Closed", "The account period has closed and cannot be changed by the API.")
    return body | {"TxnDate": day}


_CREATORS = {
    "Vendor": _vendor,
    "Bill": _bill,
    "VendorCredit": _bill,
    "Purchase": _purchase,
    "BillPayment": _bill_payment,
}
