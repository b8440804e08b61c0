import csv
import io
from contextlib import suppress
from datetime import date
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from core.money import format_cents, to_dollars
from core.problems import Problem
from tests.support.imports import read_bill_rows, read_vendor_rows

EXAMPLES = Path(__file__).parents[3] / "examples"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

scraps = st.text("0123456789.,-+()$eE/: ;\"'=#\n\r\t\x00\xa0²TotalJn", max_size=12) | st.text(max_size=5)
words = st.text('abcXYZéñ\u2019&,;"|', min_size=1, max_size=12).map(lambda text: f"A{text}z")
bills = st.tuples(
    words,
    words,
    st.integers(-(10**10), 10**10),
    st.none() | st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.sampled_from([None, "ACH", "RTP", "CHECK"]),
    st.none() | words,
)
AMOUNT_STYLES = [to_dollars, format_cents, lambda cents: f"({format_cents(-cents)})" if cents < 0 else cents / 100]


def saved(rows, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows(rows)
    return output.getvalue()


def read_or_refuse(content):
    for read in (read_bill_rows, read_vendor_rows):
        with suppress(Problem):
            for row in read(content):
                texts = [value for value in row if isinstance(value, str)]
                assert row[1]
                assert all(text == text.strip() and min(text, default=" ") >= " " for text in texts)


@seeded
@given(st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"Vendor ID,Name,Amount\n"]), st.binary())
def test_any_bytes_are_read_or_refused(start, rest):
    read_or_refuse(start + rest)


@seeded
@given(st.sampled_from(["bills.csv", "vendors.csv"]), st.integers(0, 500), st.integers(0, 10), scraps)
def test_a_damaged_file_is_read_or_refused(name, place, length, scrap):
    content = (EXAMPLES / name).read_bytes()
    read_or_refuse(content[:place] + scrap.encode() + content[place + length :])


@seeded
@given(st.lists(st.lists(scraps, max_size=8), max_size=4))
def test_any_cells_are_read_or_refused(rows):
    header = ["Vendor ID", "Amount", "Pay Date", "Memo", "Routing", "Account", "ZIP", "Name"]
    read_or_refuse(saved([header, *rows]).encode())


@seeded
@given(
    st.lists(bills, min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(AMOUNT_STYLES),
    st.sampled_from(["%Y-%m-%d", "%m/%d/%Y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y"]),
)
def test_bills_come_back_as_they_were_saved(expected, separator, encoding, amount_style, date_style):
    rows = [
        (vendor, number, amount_style(cents), day and day.strftime(date_style), method, memo)
        for vendor, number, cents, day, method, memo in expected
    ]
    text = saved([("Vendor", "Invoice", "Amount", "Pay Date", "Method", "Memo"), *rows], delimiter=separator)

    chosen = {"Amount": "amount", "Pay Date": "payDateMonthFirst"}
    assert [bill[1:7] for bill in read_bill_rows(text.encode(encoding), chosen)] == expected
