from datetime import date

import pytest

from core.problems import Problem
from payments.imports.bill_runs import BillRow
from tests.support.imports import read_bill_rows

BILLS = "Vendor,Invoice,Amount,Memo\nAcme,A1,100.00,\nAcme,A2,50.00,\nBirch,B1,25.00,\n"


def read(text):
    return read_bill_rows(text)


def faults(text):
    with pytest.raises(Problem) as raised:
        read(text)
    return raised.value.faults


def places(text):
    return [(fault.row, fault.column) for fault in faults(text)]


def with_amounts(*amounts, separator=","):
    return f"Vendor{separator}Amount\n" + "".join(f'Acme{separator}"{amount}"\n' for amount in amounts)


def with_dates(*dates):
    return "Vendor,Amount,Pay Date\n" + "".join(f'Acme,1.00,"{day}"\n' for day in dates)


def test_every_column_is_read():
    text = (
        "Due Date,Supplier,Bill #,Amount (USD),Payment Date,Payment Method,Description,Currency\n"
        "2027-03-01,Café Muñoz,00123,-40.00,1/15/2027,check,Returned,usd\n"
    )
    assert read(text) == [BillRow(2, "Café Muñoz", "00123", -4000, date(2027, 1, 15), "CHECK", "Returned")]


def test_a_vendor_is_named_by_its_id_or_else_its_name():
    bills = read("Vendor Name,Vendor ID,Amount\nAcme,2001.0,1\nBirch,,2\n")
    assert [(bill.vendor, bill.vendor_name) for bill in bills] == [("2001", "Acme"), ("Birch", None)]


def test_a_bills_own_external_id_is_not_taken_for_its_vendors():
    assert read("External ID,Vendor,Amount\n2001,Acme,1\n")[0].vendor == "Acme"


@pytest.mark.parametrize("header", ["Due Date", "Invoice Date", "Date", "Payment Due Date", "Last Payment Date"])
def test_other_dates_are_not_pay_dates(header):
    assert read(f"Vendor,Amount,{header}\nAcme,1,2027-01-15\n")[0].pay_date is None


@pytest.mark.parametrize("header", ["Pay Dte", "Paymnet Date", "Pay Date (DD/MM/YYYY)", "Delivery Metod"])
def test_a_misspelt_header_is_not_ignored(header):
    assert places(f"Vendor,Amount,{header}\nAcme,1,x\n") == [(1, header)]


@pytest.mark.parametrize(
    ("cents", "spellings"),
    [
        (125000, ["1250", "1250.", "1,250", "$1,250.00", "$ 1,250.00 ", "USD 1250", "1250.00 USD", "+1250.0"]),
        (125050, ["1250.5", "1250.500", "1\xa0250.50", "1.250500e+03", "\uff11250.50", "1250.4999999999998"]),
        (-4000, ["-40", "(40.00)", "($40.00)", "$ (40.00)", "-$40.00", "$-40", "40.00-", "\u221240.00"]),
        (0, ["0", "-0.00", " $ -   "]),
        (75, [".75", "0.750"]),
    ],
)
def test_amounts_read_as_they_are_written(cents, spellings):
    assert [read(with_amounts(text))[0].amount_cents for text in spellings] == [cents] * len(spellings)


@pytest.mark.parametrize(
    "amount",
    [
        *("1.23457E+11", "1.23457E+05", "1E3", "10.001", "1.234", "12.500", "12,50", "1,25.00", "12 50", "0,250"),
        *("", "-", "$", ".", "n/a", "NaN", "inf", "#VALUE!", "####", "12$50", "40.00 CR", "1_000", "9" * 20),
        *("(-40)", "--40", "-40-", "(40", "€40", "40 CAD", "C$40", "5%", "\u0664\u0660", "1½", "10²"),
    ],
)
def test_a_doubtful_amount_is_refused(amount):
    assert places(with_amounts(amount)) == [(2, "Amount")]


def test_decimal_commas_are_read_where_the_whole_file_uses_them():
    bills = read(with_amounts("1.250,50", "-40,5", "7", "1 000,00", separator=";"))
    assert [bill.amount_cents for bill in bills] == [125050, -4050, 700, 100000]
    assert places(with_amounts("12,50", "40.00", separator=";")) == [(2, "Amount")]
    assert places(with_amounts("12,50", "1,250", separator=";")) == [(3, "Amount")]
    assert places(with_amounts("1,250", separator=";")) == [(2, "Amount")]


@pytest.mark.parametrize(
    "text",
    [
        "Vendor,Invoice,Amount\nAcme,A1,1,250.00\n",
        "Vendor,Invoice,Amount,Memo\nAcme,A1,1,250.00,Rent\n",
        "Vendor,Invoice,Amount,Memo\nAcme,A1,1,250.00,\n",
        "Vendor,Invoice,Amount,Memo\nAcme,A1,$1,250.00\n",
        "Vendor,Invoice,Amount,Memo\nAcme,A1,1,250\n",
        "Vendor,Invoice Number,Amount,Dept\nSupply Co,A1,1,250\n",
        "Vendor,Invoice Number,Amount,Dept\nSupply Co,A1,1,250\nSupply Co,A2,80.00,300\n",
        "Vendor,Invoice Number,Amount,Dept,Due Date\nSupply Co,A1,$12,500\nSupply Co,A2,80,Sales,1/2/27\n",
        "Vendor,Amount,Invoice\nAcme,1,250\n",
        "Vendor,Invoice,Amount,Approver\nAcme,A1,1,250.00\n",
        "Vendor,Invoice,Amount,\nAcme,A1,1,250.00\n",
        "Vendor,Invoice,Amount,Memo\nAcme, Inc,1001,50.00,\n",
    ],
)
def test_an_unquoted_comma_never_changes_an_amount(text):
    assert places(text) == [(2, "Amount")]


def test_a_number_beside_a_whole_amount_is_not_a_split():
    assert read("Vendor,Amount,Invoice\nAcme,50,123\nAcme,12.5,124\n")[0].amount_cents == 5000
    assert read("Vendor,Amount,Dept,Due Date\nAcme,50,123,1/2/2027\n")[0].amount_cents == 5000
    assert read("Vendor,Total,Tax\nAcme,950,104.50\n")[0].amount_cents == 95000


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-02", "2027/1/2", "20270102", "01/02/2027", "1/2/27", "1-2-2027", "2-Jan-27", "2 January 2027"),
        *("Jan 2nd, 2027", "Saturday, January 2, 2027", "1/2/2027 12:00:00 AM", "2027-01-02T00:00:00Z"),
    ],
)
def test_dates_read_as_they_are_written(text):
    assert read(with_dates(text))[0].pay_date == date(2027, 1, 2)


@pytest.mark.parametrize(
    "text",
    ["2/30/2027", "15-Jan", "Jan 2027", "46402", "27-01-15", "01.02.2027", "1/2/1927", "soon", "2027-01-02T02:00Z"],
)
def test_a_doubtful_date_is_refused(text):
    assert places(with_dates(text)) == [(2, "Pay Date")]


def test_the_month_comes_first_unless_the_sender_says_otherwise():
    lone = with_dates("04/03/2031")
    assert read(lone)[0].pay_date == date(2031, 4, 3)
    in_doubt = with_dates("04/03/2031", "11/03/2031")
    assert places(in_doubt) == [(2, "Pay Date"), (3, "Pay Date")]
    assert read_bill_rows(in_doubt, {"Pay Date": "payDateMonthFirst"})[0].pay_date == date(2031, 4, 3)
    assert read_bill_rows(lone, {"Pay Date": "payDateDayFirst"})[0].pay_date == date(2031, 3, 4)
    assert read("Vendor,Due Date,Amount,Pay Date\nAcme,4/20/2031,1,04/03/2031\n")[0].pay_date == date(2031, 4, 3)
    beside_another = "Vendor,Amount,Pay Date,When\nAcme,1,2031-01-01,04/03/2031\n"
    assert read_bill_rows(beside_another, {"When": "payDateDayFirst"})[0].pay_date == date(2031, 3, 4)


def test_a_date_that_could_be_either_is_refused_in_a_file_that_is_not_plainly_american():
    assert read(with_dates("15/01/2027"))[0].pay_date == date(2027, 1, 15)
    assert places(with_dates("01/02/2027", "15/01/2027")) == [(2, "Pay Date")]
    assert places(with_dates("01/15/2027", "15/01/2027")) == [(3, "Pay Date")]
    assert places("Vendor;Amount;Pay Date\nAcme;12,50;01/02/2027\n") == [(2, "Pay Date")]
    assert places("Vendor,Invoice Date,Amount,Pay Date\nAcme,28/12/2026,1,01/02/2027\n") == [(2, "Pay Date")]


@pytest.mark.parametrize(
    "total",
    [
        *("Total,,175.00,", "GRAND\xa0TOTAL:,3,$175.00,", ",Total,175.00,", ",,175.00,", "Total (3 bills),,175,"),
        *("Totals,,,", "Total for Birch,,25.00,", "Acme Total,,150.00,", "Birch,Subtotal,25.00,"),
        *("Birch,,25.00,Total", "Birch,Total for Birch,25.00,"),
    ],
)
def test_a_totals_row_is_never_paid(total):
    assert read(BILLS + total) == read(BILLS)


def test_subtotals_under_a_vendors_id_are_never_paid():
    text = "Vendor ID,Name,Amount\n1,Acme,5\n1,Acme,6\n1,Acme Total,11\n2,Birch,7\n,Subtotal,7\n,Total,18\n"
    assert [bill.amount_cents for bill in read(text)] == [500, 600, 700]


def test_a_total_that_does_not_add_up_is_refused():
    assert places(BILLS + "Total,,999.00,") == [(5, "Amount")]


def test_a_vendor_with_total_in_its_name_is_paid():
    bills = read(BILLS + "Total Quality Freight,,175.00,\nSummit,,1.00,Total for January\n")
    assert [bill.vendor for bill in bills[3:]] == ["Total Quality Freight", "Summit"]


@pytest.mark.parametrize("number", ["12E345", "E1-2345", "1.194E+13", "0001", "9/10/MAR", "1001.10", "#12", "x" * 64])
def test_odd_invoice_numbers_are_kept(number):
    assert read(f"Vendor,Invoice,Amount\nAcme,{number},1\n")[0].number == number


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("Vendor,Invoice,Amount\n1.23457E+11,A1,1", (2, "Vendor")),
        ("Vendor,Invoice,Amount\nAcme," + "x" * 65 + ",1", (2, "Invoice")),
        ("Vendor,Amount,Memo\nAcme,1," + "x" * 201, (2, "Memo")),
        ("Vendor,Amount\nAcme,1\n,1", (3, "Vendor")),
        ("Vendor,Amount,Open Balance\nAcme,100,140", (1, "Amount")),
        ("Vendor,Amount (EUR)\nAcme,1", (1, "Amount")),
        ("Vendor,Amount €\nAcme,1", (1, "Amount")),
        ("Vendor,Amount,CURRENCY\nAcme,1,CAD", (2, "CURRENCY")),
        ("Vendor,Amount,Method\nAcme,1,cash", (2, "Method")),
        ("Vendor,Type,Amount\nAcme,Bill,90\nAcme,Debit Memo,40", (3, "Amount")),
        ("Acme,5.00\nVendor,Amount\nZed,1", (1, "Amount")),
        ("Vendor,Amount\nTotal,0", (None, None)),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_names_its_row_and_column(text, place):
    assert places(text) == [place]


def test_all_faults_are_listed_at_once():
    assert places("Vendor,Amount,Pay Date\n,x,y\nAcme,1,\nAcme,,\n") == [
        (2, "Vendor"),
        (2, "Amount"),
        (2, "Pay Date"),
        (4, "Amount"),
    ]
