"""Exports in the manner of many systems. Each is read rightly, or refused for a cause that is named."""
# ruff: noqa: E501

from datetime import date

import pytest

from core.problems import Problem
from core.spreadsheets import Choices
from payments.imports.bill_runs import read_bill_run
from tests.support.imports import read_bill_rows

# Unless it says otherwise, each file owes Acme $100 on A1 and has a credit of $30 on C1.
OWED = [("Acme", "A1", 100_00), ("Acme", "C1", -30_00)]

READ = {
    "Dynamics GP": """Vendor ID,Voucher Number,Document Type,Document Date,Document Number,Document Amount,Current Trx Amount,Hold,Voided
Acme,000123,Invoice,1/2/2027,A1,250.00000,100.00000,No,No
Acme,000124,Credit Memo,1/3/2027,C1,30.00000,30.00000,No,No
Acme,000125,Invoice,1/3/2027,A2,70.00000,70.00000,Yes,No""",
    "Sage Intacct": """Vendor name,Bill number,Reference number,Date,Due date,Total amount,Total paid,Total due,State,Payment priority,Term
Acme,A1,PO-7,01/02/2027,02/01/2027,150.00,50.00,100.00,Posted,Normal,Net 30
Acme,C1,,01/02/2027,02/01/2027,-30.00,0.00,-30.00,Posted,Normal,Net 30""",
    "Oracle": """Trading Partner,Supplier Site,Invoice Num,Type,Invoice Date,Invoice Currency,Invoice Amount,Amount Paid,Validation Status,Terms,GL Date
Acme,MAIN,A1,Standard,02-JAN-27,USD,160.00,60.00,Validated,Net 30,02-JAN-27
Acme,MAIN,C1,Credit Memo,02-JAN-27,USD,-30.00,,Validated,Immediate,02-JAN-27""",
    "SAP": """Vendor;Reference;Type;Doc. Date;Net due date;Amount;Currency;Text;Company Code
Acme;A1;KR;02.01.2027;01.02.2027;100,00-;USD;Paper;1000
Acme;C1;KG;03.01.2027;03.01.2027;30,00;USD;Return;1000""",
    "Zoho": """Bill Date,Bill ID,Vendor Name,Bill Number,Currency Code,Exchange Rate,SubTotal,Total,Balance,Bill Status,Item Name,Quantity,Rate,Item Total
2027-01-02,46000001,Acme,A1,USD,1.000000,140.00,140.00,100.00,Partially Paid,Paper,2.00,20.00,40.00
2027-01-02,46000001,Acme,A1,USD,1.000000,140.00,140.00,100.00,Partially Paid,Toner,1.00,100.00,100.00
2027-01-02,46000002,Acme,C1,USD,1.000000,-30.00,-30.00,-30.00,Open,Return,1.00,-30.00,-30.00
2027-01-02,46000003,Acme,A3,USD,1.000000,9.00,9.00,9.00,Draft,Pens,1.00,9.00,9.00""",
    "Acumatica": """Type,Reference Nbr.,Status,Date,Post Period,Vendor,Vendor Ref.,Amount,Balance,Currency
Bill,004411,Open,1/2/2027,01-2027,Acme,A1,120.00,100.00,USD
Debit Adj.,004412,Open,1/2/2027,01-2027,Acme,C1,-30.00,-30.00,USD
Bill,004413,On Hold,1/2/2027,01-2027,Acme,A2,55.00,55.00,USD""",
    "Coupa": """Invoice #,Supplier,Invoice Date,Net Due Date,Total,Currency,Status,Paid,Requester
A1,Acme,01/02/27,02/01/27,100.00,USD,Approved,No,Sam Lee
C1,Acme,01/02/27,02/01/27,-30.00,USD,Approved,No,Sam Lee
A2,Acme,01/02/27,02/01/27,12.00,USD,Approved,Yes,Sam Lee
A3,Acme,01/02/27,02/01/27,13.00,USD,Disputed,No,Sam Lee""",
    "MYOB": """Date,Purchase No.,Supplier Inv No.,Supplier,Amount,Amt Due,Status
1/2/2027,00000041,A1,Acme,$130.00,$100.00,Open
1/2/2027,00000042,C1,Acme,($30.00),($30.00),Open
1/2/2027,00000043,A2,Acme,$44.00,$0.00,Closed""",
    "Odoo with signs": """Number,Partner,Reference,Tax Excluded Signed,Total Signed,Amount Due Signed,Payment Status
BILL/1,Acme,A1,-120.00,-130.00,-100.00,Partially Paid
RBILL/2,Acme,C1,30.00,30.00,30.00,Not Paid""",
    "Xero aged detail": """Aged Payables Detail
As at 31 January 2027
Invoice Date,Due Date,Invoice Reference,Current,< 1 Month,1 Month,Older,Total
Acme
2 Jan 2027,1 Feb 2027,A1,100.00,0.00,0.00,0.00,100.00
3 Jan 2027,3 Jan 2027,C1,0.00,-30.00,0.00,0.00,-30.00
Total Acme,,,100.00,-30.00,0.00,0.00,70.00
Total,,,100.00,-30.00,0.00,0.00,70.00""",
    "QuickBooks Desktop": """,,Type,Date,Num,Due Date,Aging,Open Balance
,Acme,,,,,,
,,Bill,01/02/2027,A1,02/01/2027,12,100.00
,,Credit,01/03/2027,C1,,,-30.00
,Total Acme,,,,,,70.00
TOTAL,,,,,,,70.00""",
    "a running balance beside the open one": """Vendor,Num,Amount,Open Balance,Balance
Acme,A1,140.00,100.00,100.00
Acme,C1,-30.00,-30.00,70.00""",
    "the vendor written once": "Vendor,Invoice,Amount\nAcme,,\n,A1,100.00\n,C1,30.00-\nAcme Total,,70.00\nPrinted on Monday,,",
    "totals of unsigned credits": "Vendor,Type,Invoice,Amount\nAcme,Bill,A1,100\nAcme,Credit Note,C1,30\nTotal,,,70",
    "totals that count paid bills": "Vendor,Invoice,Amount,Status\nAcme,A1,100.00,Open\nAcme,A2,5.00,Paid\nAcme,C1,-30.00,\nTotal,,75.00,",
    "ticked rows": "Pay?,Vendor,Invoice,Amount\nx,Acme,A1,100.00\n,Acme,A2,5.00\nX,Acme,C1,-30.00",
    "tax that makes up the total": "Vendor,Invoice,Amount,Tax,Total\nAcme,A1,90.00,10.00,100.00\nAcme,C1,-30.00,0.00,-30.00",
    "lines with their own totals": "Vendor,Invoice,Qty,Unit Price,Total\nAcme,A1,4,25.00,100.00\nAcme,C1,1,-30.00,-30.00",
    "a discount that is taken off": "Vendor,Invoice,Invoice Amount,Discount,Amount To Pay\nAcme,A1,102.00,2.00,100.00\nAcme,C1,-30.00,,-30.00",
    "a credit that is named and signed": "Vendor,Invoice,Amount,Category\nAcme,A1,100.00,Rent\nAcme,C1,-30.00,Credit Memo",
    "headers in capitals": "CONTACTNAME,INVOICENUMBER,TOTAL,TAXTOTAL,INVOICEAMOUNTPAID,INVOICEAMOUNTDUE,TAXTYPE\nAcme,A1,108.00,8.00,8.00,100.00,Input\nAcme,C1,-30.00,0.00,0.00,-30.00,Input",
    "thousands with no-break spaces": "Vendor,Invoice,Total,Balance\nAcme,A1,1\xa0100.00,100.00\nAcme,C1,-30.00,-30.00",
    "a title that is a name": "Sterling CAD Services\nVendor,Invoice,Amount\nAcme,A1,100.00\nAcme,C1,-30.00",
    "an index column": ",Vendor,Invoice,Amount\n0,Acme,A1,100.0\n1,Acme,C1,-30.0",
}

HARMLESS = {
    "Department": "Sales",
    "Dept": "410",
    "Terms": "2% 10 Net 30",
    "Payment Terms": "30",
    "Currency": "USD",
    "Due Date": "2/1/2027",
    "GL Account": "6100.10",
    "Cost Center": "4400",
    "PO Number": "88123",
    "PO #": "P-1",
    "Class": "West",
    "Location": "12",
    "Project": "7001",
    "Approved By": "Sam Lee",
    "Approver": "Sam",
    "Days Past Due": "12",
    "Days Overdue": "3",
    "Age": "40",
    "Tax ID": "12-3456789",
    "Tax Code": "NON",
    "1099": "Yes",
    "Vendor Type": "Contractor",
    "Category": "Rent",
    "Discount Date": "1/12/2027",
    "Discount": "0.00",
    "Created By": "sam",
    "Email": "ar@acme.example",
    "Phone": "5035550110",
    "Internal ID": "5210",
    "State": "OR",
    "Period": "Jan 2027",
    "Fiscal Year": "2027",
    "Comments": "Thanks",
    "Billable": "No",
    "Amount (USD)": None,
    "Aging Bucket": "31-60",
    "Subsidiary": "Acme US",
    "Expense Account": "6100",
    "Payable Account": "2000",
    "Exchange Rate": "1.00",
    "Sync Status": "Posted",
    "Approval Date": "1/3/2027",
    "Bill To": "HQ",
    "Misc": "abc",
    "Amount Paid": "0.00",
    "Credit Limit": "5000.00",
    "Invoice Description": "Order 12",
    "Vendor Address": "1 Main St",
    "Last Payment Date": "12/1/2026",
    "Cost Code": "03-100",
    "Account Type": "Expense",
    "Source": "Email",
}

# A column added to `Vendor,Invoice,Amount`, and a value in it that could change the payment.
DOUBTFUL = [
    *(("Discount", "2.00"), ("Discount %", "2%"), ("Withholding Tax", "10"), ("WHT", "10"), ("Retainage", "10.00")),
    *(("Tax", "8.25"), ("Freight", "5"), ("Credits Applied", "40.00"), ("Already Settled", "40.00"), ("Skonto", "2")),
    *(("Debit", "100.00 DR"), ("Payment Amount", "60.00"), ("Net Amount", "98.00"), ("Approved Amount", "50.00")),
    *(("Balance", "250.00"), ("Amount (EUR)", "100.00"), ("Foreign Amount", "91.20"), ("Exchange Rate", "1.0843")),
    *(("0-30", "60.00"), ("Past Due", "60.00"), ("Short Pay", "5.00"), ("Still To Go", "$20"), ("Total", "300.00")),
    *(("Status", "Pending"), ("Status", "Partially Paid"), ("Status", "3"), ("Stage", "Review"), ("State", "Void")),
    *(("Workflow", "Rejected"), ("Hold Reason", "Price"), ("Pmnt Block", "A"), ("On Hold", "ABC"), ("Frozen", "Y")),
    *(("Confirmation No", "P2211"), ("Trace Number", "091000010000001"), ("Date of Payment", "1/5/2027")),
    *(("Date Paid", "1/5/2027"), ("Check No", "1044"), ("Clearing Document", "2000041"), ("Void Date", "1/5/2027")),
    *(("Comments", "Do not pay yet"), ("Memo", "PAID"), ("Notes", "paid by card"), ("Approval", "Level 1")),
    *(("Type", "Payment"), ("Type", "Journal"), ("Doc Class", "Credit Memo"), ("D/C", "S"), ("Entry Type", "7")),
    *(("Crcy", "EUR"), ("Currency", "CAD"), ("Curr Key", "XOF"), ("Payee", "First Factors"), ("Remit To", "Other Co")),
    *(("Still Due", "60"), ("On Account", "60.00"), ("Terms Discount", "6.00"), ("Customer Deposit", "60.00")),
    *(("Type Code", "C"), ("Source", "Debit Memo"), ("Description", "Credit memo"), ("Unit", "EUR")),
    *(("Notes", "hold until Feb"), ("AMOUNTWITHHELD", "5")),
    *(("Pay When", "3/1/2027"), ("How", "Wire"), ("Paid Amount", "140.00"), ("Is Return", "1")),
]

REFUSED = {
    "Vendor,Invoice Numbr,Amount\nAcme,A1,1.00": "Invoice Numbr",
    "Vendor,Rechnung,Amount\nAcme,A1,1.00": "Rechnung",
    "Vendor,Doc ID,Amount\nAcme,4411,1.00": "Doc ID",
    "Vendor,Number,Their Invoice,Amount\nAcme,B/1,A1,1.00": "Their Invoice",
    "Vendor,Invoice,Debit,Credit\nAcme,A1,,100.00": "Amount",
    "Vendor,Invoice,Debit,Credit,Balance\nAcme,A1,,100.00,100.00\nAcme,A2,,50.00,150.00": "Credit",
    "Vendor,Invoice,Amount,Balance\nAcme,A1,100.00,100.00\nAcme,C1,-30.00,70.00": "Amount",
    "Vendor,Invoice,Current,1-30,31-60\nAcme,A1,5.00,,": "Amount",
    "Vendor,Invoice,Amount Due,Amount Paid\nAcme,A1,100.00,40.00": "Amount Paid",
    "Vendor,Invoice,Amount Due,Amount To Pay\nAcme,A1,100.00,40.00": "Amount To Pay",
    "Vendor,Invoice,Amount,Balance\nAcme,A1,100.00,": "Balance",
    "Vendor,Invoice,Amount\nAcme,A1,-100.00\nAcme,A2,-50.00\nBirch,C1,30.00": "Amount",
    "Vendor,Invoice,Amount\nAcme,A1,100.00 CR": "Amount",
    "Vendor,Type,Invoice,Amount\nAcme,Bill,A1,100.00\nAcme,Credit,C1,-5.00\nAcme,Credit,C2,5.00": "Amount",
    "Number,Vendor,Reference,Total\nBILL/1,Acme,A1,100.00\nRBILL/2,Acme,C1,30.00": "Number",
    "Vendor,Invoice,Item,Invoice Total\nAcme,A1,Paper,100.00\nAcme,A1,Toner,100.00": "Invoice Total",
    "Vendor,Invoice,Line Amount,Total,Balance\nAcme,A1,60.00,60.00,9.00\nAcme,A1,40.00,40.00,9.00": "Balance",
    "Vendor,Invoice,Line Amount,Total\nAcme,A1,60.00,100.00\nAcme,A1,40.00,90.00": "Total",
    "Vendor,Invoice,Amount\nAcme,A1,60.00\nAcme,A2,40.00\nAcme,,100.00": "Amount",
    "Vendor,Invoice,Date,Amount\nAcme,A1,1/2/27,60.00\nAcme,,,100.00": "Amount",
    "Vendor,Invoice,Date,Amount\nAcme,,,60.00\nAcme,A1,1/2/27,60.00": "Amount",
    ",Vendor,Invoice,Amount\nOn hold,,,\n,Acme,A1,60.00": "Amount",
    "Vendor,Date,Amount\nAcme,1/2/27,60.00\nAcme,1/2/27,40.00\nAcme,,100.00": "Amount",
    "Vendor,Invoice,Amount\nAcme,A1,60.00\nAcme,Balance forward,50.00": "Amount",
    "Vendor,Invoice,Amount,Open Balance\nAcme,A1,60.00,60.00\nAcme,C1,-30.00,30.00": "Amount",
    "Vendor,Invoice,Amount,Open Balance,Retainage\nAcme,A1,100.00,50.00,10.00": "Retainage",
    "Vendor,Amount,Pay Date\nAcme,1.00,04/03/2031\nAcme,1.00,11/03/2031": "Pay Date",
    "Vendor,Invoice,Amount\nAcme,A1,100.00\nAcme,CM-17,40.00": "Invoice",
    "Vendor,Invoice,Amount\nAcme,A1,100.00\nAcme,C1,-5.00\nAcme,DS-CM-17,40.00": "Invoice",
    "Vendor,Invoice,Amount\nAcme,A1,100.00\nAcme,C1,-5.00\nAcme,Credit Note #4,40.00": "Invoice",
    "Vendor,Invoice,Amount\nAcme,A1,100.00\nAcme,CN0017,40.00": "Invoice",
    "Vendor,Invoice,Amount\nAcme,4410,100.00\nAcme,4410CR,40.00": "Invoice",
    "Vendor,Type,Invoice,Amount\nAcme,Bill,A1,100.00\nAcme,,CM-17,40.00": "Invoice",
    "Vendor Payments\nVendor,Invoice,Amount\nAcme,A1,60.00": "Amount",
    "Cash Disbursements Journal\nVendor,Invoice,Amount\nAcme,A1,60.00": "Amount",
    "Amounts in CAD\nVendor,Invoice,Amount\nAcme,A1,60.00": "Amount",
    "A/R Aging Detail\nName,Num,Open Balance\nAcme,A1,60.00": "Open Balance",
    "Vendor,Invoice,Amount\nAcme,A1,60.00\nVendor,Credit Note,Amount\nAcme,C1,30.00": "Amount",
    ",Num,Amount\nAcme,,\n,A1,60.00\nTotal for Acme,,60.00\n,B1,5.00": "Vendor ID",
}  # fmt: skip


def owed(text, chosen=None):
    return [(bill.vendor, bill.number, bill.amount_cents) for bill in read_bill_rows(text, chosen)]


def refusal(text, chosen=None):
    with pytest.raises(Problem) as raised:
        read_bill_rows(text, chosen)
    return raised.value.faults


@pytest.mark.parametrize("name", READ)
def test_an_export_gives_what_is_owed_and_accounts_for_every_row(name):
    assert owed(READ[name]) == OWED
    run = read_bill_run(READ[name].encode())
    accounted = [*(bill.row for bill in run.bills), *(left.row for left in run.report.rows_left_out)]
    assert len(set(accounted)) == len(accounted) == len(READ[name].splitlines()) - 1


@pytest.mark.parametrize("header", HARMLESS)
def test_a_harmless_column_needs_no_word_from_the_sender(header):
    value = HARMLESS[header]
    assert (
        owed(f"Vendor,Invoice,Amount,{header}\nAcme,A1,100.00,{value or '100.00'}\nAcme,C1,-30.00,{value or '-30.00'}")
        == OWED
    )


@pytest.mark.parametrize(("header", "value"), DOUBTFUL)
def test_a_column_that_could_change_the_payment_is_refused_until_it_is_ignored(header, value):
    text = f"Vendor,Invoice,Amount,{header}\nAcme,A1,100.00,{value}"
    [fault] = refusal(text)
    assert header in fault.detail
    assert owed(text, {header: "ignore"}) == OWED[:1]


@pytest.mark.parametrize("text", REFUSED)
def test_an_ambiguous_export_is_refused_at_its_cause(text):
    assert REFUSED[text] in [fault.column for fault in refusal(text)]


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("Vendor,Invoice,Debit,Credit\nAcme,A1,,100.00\nAcme,C1,30.00,", {"Credit": "amount", "Debit": "deduction"}),
        ("Vendor,Invoice,Amount\nAcme,A1,-100.00\nAcme,C1,30.00", {"amount": "negatedAmount"}),
        ("Vendor,Invoice,Amount,Tax\nAcme,A1,90.00,10.00\nAcme,C1,-27.00,-3.00", {"Tax": "addition"}),
        ("Vendor,Invoice,Amount,WHT\nAcme,A1,110.00,-10.00\nAcme,C1,-30.00,", {"WHT": "deduction"}),
        ("Vendor,Invoice,Amount,Balance\nAcme,A1,100.00,100.00\nAcme,C1,-30.00,70.00", {"Amount": "amount"}),
        (
            "Kreditor;Beleg;Betrag\nAcme;A1;100,00\nAcme;C1;-30,00",
            {"Kreditor": "vendor", "Beleg": "invoiceNumber", "Betrag": "amount"},
        ),
        ("Vendor,Invoice,Amount,Amount\nAcme,A1,7.00,100.00\nAcme,C1,1.00,-30.00", {"Amount Column D": "amount"}),
        ("Vendor,Invoice,Amount,Why\nAcme,A1,100.00,\nAcme,A2,1.00,Price\nAcme,C1,-30.00,", {"Why": "skipIf"}),
    ],
)
def test_the_sender_can_say_what_a_column_is(text, chosen):
    assert owed(text, chosen) == OWED


def test_a_refused_column_comes_with_the_way_to_overrule_it():
    [fault] = refusal("Vendor,Invoice Numbr,Amount\nAcme,A1,1.00")
    assert "columns=Invoice Numbr:billNumber or columns=Invoice Numbr:ignore" in fault.detail


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        ({"Nope": "amount"}, 'no column headed "Nope"'),
        ({"Invoice": "colour"}, "can be read as"),
        ({"Invoice": "amount", "Amount": "amount"}, "too"),
    ],
)
def test_a_choice_that_cannot_be_obeyed_is_refused(chosen, words):
    assert words in refusal("Vendor,Invoice,Amount\nAcme,1,1.00", chosen)[0].detail


def test_a_bill_that_is_numbered_like_a_credit_is_paid_by_its_type_or_the_senders_word():
    assert owed("Vendor,Type,Invoice,Amount\nAcme,Bill,CM-17,40.00") == [("Acme", "CM-17", 40_00)]
    assert owed("Vendor,Invoice,Amount\nAcme,CM-17,40.00", {"Invoice": "billNumber"}) == [("Acme", "CM-17", 40_00)]
    assert owed("Vendor,Invoice,Amount\nAcme,ACM-17,40.00") == [("Acme", "ACM-17", 40_00)]


@pytest.mark.parametrize(
    ("headers", "cells", "is_refused"),
    [
        ("Payment Date", ["2027-03-02"], True),
        ("Payment Date", ["2027-03-03"], False),
        ("Payment Date", ["2027-03-10", "2027-04-01", ""], False),
        ("Pay Date", ["2027-02-01", "2027-03-01", "2027-03-10"], True),
        ("Pay Date", ["2027-03-09", "2027-03-09"], False),
        ("Pay Date", ["2027-02-01", "2027-03-01", "2027-04-01"], False),
        ("Payment Date,Open Balance", ["2027-02-01,0.50"], False),
    ],
)
def test_dates_of_payments_already_made_are_not_taken_for_pay_dates(headers, cells, is_refused):
    rows = [f"Acme,A{number},1.00,{cell}" for number, cell in enumerate(cells)]
    content = "\n".join([f"Vendor,Invoice,Amount,{headers}", *rows]).encode()
    title = headers.split(",")[0]

    faults = read_bill_run(content, today=date(2027, 3, 10)).faults

    assert [(fault.column, "already paid" in fault.detail) for fault in faults] == [(title, True)] * is_refused
    assert not read_bill_run(content, Choices({title: "payDate"}), today=date(2027, 3, 10)).faults
