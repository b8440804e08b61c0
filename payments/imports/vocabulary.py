"""What accounting systems write in their status, type, flag, method and currency columns."""

import re
from enum import Enum, auto

from core.spreadsheets.cells import fold

_FILLER = str.maketrans("", "", "-_. ()/:!*\xa0")


def keyword(text: str) -> str:
    return fold(text).translate(_FILLER)


def _keywords(names: str) -> frozenset[str]:
    return frozenset(keyword(name) for name in names.split(","))


OPEN = _keywords(
    "Open, Opened, Unpaid, Not Paid, Outstanding, Due, Overdue, Past Due, Due Soon, Due Today, Due Later, Not Due,"
    "Current, Active, Posted, Approved, Authorised, Authorized, Validated, Released, Awaiting Payment, To Pay, Pay,"
    "To Be Paid, Ready To Pay, Ready For Payment, OK To Pay, Approved For Payment, Payable, Owed, Owing"
)
PART_PAID = _keywords("Partially Paid, Partly Paid, Part Paid, Partial, Partial Payment, Paid In Part")
# Settled, withdrawn, already on its way, or not cleared to be paid.
NOT_PAYABLE = _keywords(
    "Paid, Paid In Full, Fully Paid, Closed, Settled, Cleared, Fully Applied, Written Off, Refunded, Void, Voided,"
    "Cancelled, Canceled, Deleted, Reversed, Inactive, Archived, Duplicate, In Payment, Payment In Transit,"
    "Payment Scheduled, Draft, Unposted, Unapproved, Not Approved, Pending Approval, Awaiting Approval, Approving,"
    "Needs Approval, Rejected, Denied, Declined, Hold, On Hold, Held, AP Hold, Payment Hold, Blocked, Disputed,"
    "In Dispute, Do Not Pay, Don't Pay, Already Paid"
)
YES = _keywords("Yes, Y, True, T, 1, X, Checked, ✓, ✔")
NO = _keywords("No, N, False, F, 0, Unchecked")


class Kind(Enum):
    BILL = auto()
    CREDIT = auto()
    # Lowers what is owed in some systems and raises it in others, so only its sign can show it to be a credit.
    ADJUSTMENT = auto()


CREDITS = _keywords(
    "Credit Memo, Credit Note, Vendor Credit, Supplier Credit, Bill Credit, Vendor Credit Note, Vendor Credit Memo,"
    "Supplier Credit Note, Purchase Credit, Purchase Credit Note, Purchase Credit Memo, AP Credit Memo, VendCred,"
    "Bill Credit Note, Payable Credit Note, ACCPAYCREDIT, in_refund, Purchase Return"
)
KINDS = {
    **dict.fromkeys(
        _keywords(
            "Bill, Invoice, Inv, Vendor Bill, Vendor Invoice, Supplier Invoice, Supplier Bill, Purchase Invoice,"
            "Purchase, AP Invoice, AP Bill, Payable Invoice, Standard, Standard Invoice, Regular, VendBill, ACCPAY,"
            "in_invoice, Expense Report, Finance Charge, Misc Charge, PI, KR, RE"
        ),
        Kind.BILL,
    ),
    **dict.fromkeys(CREDITS | _keywords("Credit, CM, CN, CRM, PC, KG"), Kind.CREDIT),
    **dict.fromkeys(_keywords("Debit Memo, Debit Note, Debit Adj, Debit Adjustment, Return"), Kind.ADJUSTMENT),
}
METHODS = {
    **dict.fromkeys(_keywords("ACH, ACH Credit, Direct Deposit, EFT"), "ACH"),
    **dict.fromkeys(_keywords("RTP, Real Time, Real Time Payment, Real Time Payments"), "RTP"),
    **dict.fromkeys(_keywords("Check, Cheque, Chk, Paper Check"), "CHECK"),
    **dict.fromkeys(_keywords("Wire, Wire Transfer, Fedwire"), "WIRE"),
}
OTHER_METHODS = _keywords("Credit Card, Card, Cash, Autopay, Direct Debit")
DOLLARS = _keywords(
    "USD, $, US$, USD$, US Dollar, US Dollars, United States Dollar, USD United States Dollar, 840, Z-US$"
)
FOREIGN_CURRENCY = re.compile(
    r"[€£¥₹]|\b(?:ca?|au?|nz)\$|\b(?:eur|gbp|cad|aud|nzd|mxn|jpy|cny|chf|inr|sek|nok|dkk|sgd|hkd|zar|brl|pln|aed|euros?"
    r"|sterling|(?:canadian|australian) dollars?)\b"
)
# Narrower, since a heading can be a vendor such as Sterling Paper.
FOREIGN_TITLE = re.compile(
    rf"[€£¥₹]|(?:\bin |currency\W*|\()(?:pounds )?(?:{FOREIGN_CURRENCY.pattern})"
    rf"|^(?:{FOREIGN_CURRENCY.pattern})(?:$| -)"
)
# A report's title, or a heading in it, which shows that the rows below are not bills to pay in dollars.
NOT_PAYABLES_TITLE = re.compile(
    r"\breceivables?\b|\ba/r\b|(?<!part )(?<!partially )(?<!not )(?<!be )\bpaid (?:bills|invoices)\b"
    r"|\b(?:bills|invoices) paid\b|\bpayments (?:made|sent|issued)\b|\bapplied payments\b|\bremittance advice\b"
    r"|\bdisbursements? (?:journal|register|history)\b|^(?:vendor|supplier|bill) payments$"
    r"|\b(?:payments?|check|cheque) (?:list|history|register|detail)\b|\bin thousands\b|\bpurchase orders?\b"
    r"|^(?:vendor |unapplied |open )?credit(?:s| notes| memos)$"
)
NOT_PAYABLE_NOTE = re.compile(
    r"do not pay|don.t pay|already paid|^void(?:ed)?:|\bon hold\b|^hold (?:until|for|payment)|"
    r"^paid (?:on|by|with|via|[0-9])",
    re.MULTILINE,
)
# In a column that is not the type, on a row whose amount would be paid.
CREDIT_MARKS = CREDITS | _keywords("Credit, CR, Refund, Debit Memo, Debit Note")
CREDIT_NUMBER = re.compile(r"RBILL/|rbill/")
# Bill numbers that say "credit memo" outright: CM-17, DS-CM-17, Credit Note 4.
CREDIT_MEMO_NUMBER = re.compile(
    r"(?<![a-z0-9])(?:cm[-_/ #]+|credit(?:[-_ ]?(?:memo|note))?[-_/ #]*)[0-9]", re.IGNORECASE
)
# Vendors number credits like these, but bills too: CM17, CN-17, 4410CR.
MAYBE_CREDIT_NUMBER = re.compile(
    r"(?<![a-z0-9])(?:cm|cn|cr|crm|crn|vc)[-_/ #]*[0-9]|[0-9][-_/ ]?(?:cm|cn|cr)$", re.IGNORECASE
)
