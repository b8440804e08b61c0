"""What is known of the columns in bill runs. Supporting another system's export means adding its names here."""

import re

from core.spreadsheets import Column, Layout
from core.spreadsheets.headers import header_keys
from payments.imports.vendor_layout import VENDOR_ID_HEADERS
from payments.imports.vocabulary import NO, YES, keyword

MAX_ROWS = 100_000

# Which amount wins: what is still open, then a bill's total, then a bare "Amount".
_OPEN_BALANCE = (
    "Amount Due, Open Balance, Balance Due, Due Amount, Amt Due, Total Due, Net Due, Open Amount, Amount Open,"
    "Outstanding Amount, Amount Outstanding, Outstanding Balance, Balance Outstanding, Amount Remaining,"
    "Remaining Amount, Remaining Amt, Remaining Balance, Balance Remaining, Unpaid Amount, Amount Unpaid,"
    "Unpaid Balance, Invoice Amount Due, Invoice Balance, Bill Balance, Amount Owed, Amount Owing, Amount To Pay,"
    "Amount Payable, Current Trx Amount, Amount Due Signed, Amount Residual, Total Amount Due"
)
_BALANCE = "Balance, Outstanding, Remaining, Unpaid, Owed, Owing, Due, Open"
_TOTAL = (
    "Total, Total Amount, Invoice Amount, Invoice Amt, Inv Amount, Inv Amt, Bill Amount, Invoice Total, Bill Total,"
    "Gross Amount, Gross, Grand Total, Original Amount, Orig Amount, Invoiced Amount, Document Amount, Doc Amount,"
    "Transaction Amount, Total Signed"
)
_BARE_AMOUNT = "Amount, Amt, AmountUSD"
# Beside another amount, these could be what has been paid, or an amount before tax.
_LAST_RESORT = "Pay Amount, Payment Amount, Payment Amt, Net Amount"
OPEN_BALANCES = header_keys(_OPEN_BALANCE)
BALANCES = OPEN_BALANCES | header_keys(_BALANCE)
TOTALS = header_keys(_TOTAL)
BARE_AMOUNTS = header_keys(_BARE_AMOUNT)
ORIGINALS = TOTALS | BARE_AMOUNTS
PAID_AMOUNTS = header_keys(
    "Amount Paid, Paid Amount, Paid, Amt Paid, Paid Amt, Total Paid, Paid To Date, Invoice Amount Paid, Payments,"
    "Payments Applied, Applied Amount, Amount Applied"
)
# Ledgers that show a bill as negative, each known by some of its headers.
NEGATIVE_BILL_LAYOUTS = [
    header_keys("Document Type, Remaining Amount, External Document No."),
    header_keys("Document Type, Remaining Amount, Entry No."),
    header_keys("Amount Due Signed"),
    header_keys("Total Signed"),
]

_FIGURE = re.compile(r"[-($ ]*+[0-9.,]++[-) ]*+")
_AMOUNTS_OR_NOT = header_keys("Due, Open, Unpaid, Outstanding, Remaining")


def _holds_amounts(key: str, values: set[str]) -> bool:
    return key not in _AMOUNTS_OR_NOT or (any(map(_FIGURE.fullmatch, values)) and not values <= {"0", "1"})


def _holds_marks(key: str, values: set[str]) -> bool:
    return bool(values) and all(keyword(value) in YES or keyword(value) in NO for value in values)


VENDOR_NAME = Column(
    "vendorName",
    "Vendor Name, Supplier Name, Vendor Display Name, Party Name, Creditor Name, Name 1, Partner Display Name,"
    "Invoice Partner Display Name",
    "Vendor, Supplier",
    "Payee, Payee Name, Pay To",
    "Party, Trading Partner, Partner, Creditor, Contact Name, Co./Last Name",
    "Name",
    "Contact",
    # Beside any other name, an external id is more likely the bill's own.
    "External ID",
)
# Beside "Vendor Name", "Vendor" holds the id.
VENDOR_ID = Column("vendorId", VENDOR_ID_HEADERS, "Vendor, Supplier, Party")
NUMBER = Column(
    "billNumber",
    "Invoice Number, Invoice, Inv Number, Inv, Vendor Invoice Number, Supplier Invoice Number, Supplier Inv Number,"
    "Vendor Invoice, Supplier Invoice, Invoice/CM #, External Document No., Vendor Ref, Vendor Reference,"
    "Supplier Reference, Supplier Ref",
    "Bill Number, Bill",
    "Invoice Reference, Invoice Ref, Bill Reference, Bill Ref",
    "Reference Number, Ref Number, Reference, Ref, Document Number, Doc Number",
    "Number",
    "Invoice ID, Bill ID",
    "Voucher Number, Voucher, Transaction Number",
)
AMOUNT = Column(
    "amount",
    _OPEN_BALANCE,
    _BALANCE,
    _TOTAL,
    _BARE_AMOUNT,
    _LAST_RESORT,
    accepts=_holds_amounts,
    title="Amount",
    may_be_empty=False,
)
NEGATED_AMOUNT = Column("negatedAmount")
DEDUCTION = Column("deduction", repeats=True)
ADDITION = Column("addition", repeats=True)
LINE_AMOUNT = Column(
    "lineAmount", "Line Amount, Line Total, Item Total, Item Amount, Extended Amount, Line Item Amount"
)
QUANTITY = Column("quantity", "Quantity, Qty, Item Quantity")
UNIT_PRICE = Column("unitPrice", "Unit Price, Unit Amount, Unit Cost, Item Price", "Price")
PAY_DATE = Column(
    "payDate",
    "Pay Date, Payment Date, Pay On, Pay On Date, Date To Pay, Scheduled Date, Scheduled Pay Date, Planned Date,"
    "Scheduled Payment Date, Requested Pay Date, Requested Payment Date, Pmt Date, Send Date, Send On, Process Date,"
    "Planned Payment Date",
)
MONTH_FIRST_PAY_DATE = Column("payDateMonthFirst")
DAY_FIRST_PAY_DATE = Column("payDateDayFirst")
PAY_DATES = (MONTH_FIRST_PAY_DATE, DAY_FIRST_PAY_DATE, PAY_DATE)
# A list of payments that were made has these too.
DATES_PAID_OR_TO_PAY = header_keys("Payment Date, Pmt Date, Process Date, Send Date")
METHOD = Column(
    "deliveryMethod",
    "Delivery Method",
    "Payment Method, Pay Method, Pmt Method, Pay Via, Payment Type, Payment Method Code, Payment Mode",
    "Method",
    "Delivery",
)
MEMO = Column("memo", "Memo, Payment Memo, Check Memo", "Memo/Description", "Remittance", "Description", "Note, Notes")
CURRENCY = Column(
    "currency",
    "Currency, Currency Code, Ccy, Curr, Cur, Invoice Currency, Bill Currency, Payment Currency, Currency ID,"
    "Document Currency, Transaction Currency",
    repeats=True,
)
TYPE = Column(
    "type",
    "Transaction Type, Trans Type, Txn Type",
    "Document Type, Doc Type",
    "Invoice Type, Bill Type, Voucher Type",
    "Type, Move Type",
)
STATUS = Column(
    "status",
    "Status, Bill Status, Invoice Status, Payment Status, Paid Status, Pay Status, Approval Status, Document Status,"
    "Validation Status, Payment State, Active",
    repeats=True,
)
PAY_IF = Column(
    "payIf",
    "Open, Active, Is Active, Approved, Is Approved, Pay, To Pay, OK To Pay, Approved For Payment, Selected, Include,"
    "Posted, Released, Unpaid",
    repeats=True,
    accepts=_holds_marks,
)
SKIP_IF = Column(
    "skipIf",
    "On Hold, Hold, Payment Hold, Hold Payment, Is On Hold, Blocked, Payment Block, Paid, Is Paid, Fully Paid, Void,"
    "Voided, Cancelled, Canceled, Deleted, Reversed, Closed, Inactive, Disputed, Do Not Pay, Exclude, Skip",
    repeats=True,
    accepts=_holds_marks,
)

LAYOUT = Layout(
    columns=(
        *(VENDOR_NAME, VENDOR_ID, NUMBER, AMOUNT, NEGATED_AMOUNT, DEDUCTION, ADDITION, *PAY_DATES, METHOD, MEMO),
        *(CURRENCY, TYPE, PAY_IF, SKIP_IF, STATUS, LINE_AMOUNT, QUANTITY, UNIT_PRICE),
    ),
    expected=[(VENDOR_ID, VENDOR_NAME), (AMOUNT, NEGATED_AMOUNT)],
    max_rows=MAX_ROWS,
)
