import csv
import io
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.problems import Problem
from core.spreadsheets import Column, Layout, header_key, read_table, write_csv

NAME = Column("name", "Name")
CITY = Column("city", "City, Town", "Place")
NOTE = Column("note", "Note")
CLEAN = "Name,City,Note\nCafé Muñoz,Reno,\nO\u2019Brien,Boise,late\n"
EXPECTED = [("Café Muñoz", "Reno", None), ("O\u2019Brien", "Boise", "late")]


def read(content, max_rows=1000):
    content = content.encode() if isinstance(content, str) else content
    table = read_table(content, Layout((NAME, CITY, NOTE), [(NAME,), (CITY,)], max_rows))
    table.require((NAME,), (CITY,))
    rows = {row.number: tuple(table.read(row, column, str) for column in (NAME, CITY, NOTE)) for row in table.rows}
    table.raise_faults()
    return rows


def refusal(content, **options):
    with pytest.raises(Problem) as raised:
        read(content, **options)
    return raised.value.faults[0]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n , ,\n")),
        CLEAN.replace("é", "e\u0301").replace("é ", "é\xa0").replace("Reno", "\u200bReno\x00"),
        CLEAN.replace("Reno", ' "Reno" ').replace("Boise", '="Boise"'),
        CLEAN.replace("Reno,", "Reno"),
        CLEAN.replace("Reno,", "Reno,,").replace("late", "late,"),
        CLEAN.replace("Name,City", " NAME ,town:"),
        CLEAN.replace("Reno,\n", "Reno,\nName,City,Note\n"),
        "sep=;\r\n" + CLEAN.replace(",", ";"),
        "Offices; by name\nName,all\n\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN + "\x1a",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert list(read(content).values()) == EXPECTED


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    rows = read('Title\n\nName,City,Note\nA,B,"two\nlines, here"\n\nC,D,\n')
    assert rows == {4: ("A", "B", "two lines, here"), 6: ("C", "D", None)}


def test_the_better_name_for_a_column_wins():
    assert read("Place,Name,City\nx,A,B") == {2: ("A", "B", None)}


def test_headers_match_however_they_are_spelt():
    spellings = ["Invoice #", "invoice_no", "InvoiceNo", "INVOICE NUMBER", "Invoice No.*", "Invoice Num (optional)"]
    assert {header_key(title) for title in spellings} == {"invoicenumber"}


@pytest.mark.parametrize(
    ("content", "row", "column", "words"),
    [
        (b"", None, None, "empty"),
        (b"PK\x03\x04\x14\x00", None, None, "Excel workbook"),
        (b"%PDF-1.7", None, None, "PDF"),
        (b"\x81\x8d\x8f\x90", None, None, "not a text file"),
        ("Name,City\n", 1, None, "no rows"),
        ("Title\nName,Zip\nA,1", 2, "City", 'no "City" column'),
        ("Name,City,Town\nA,B,C", 1, "Town", "Both"),
        ("Name,City\nA,B\nAcme, Inc,Reno", 3, "City", "more cells"),
        ("Name,City,Note\nA,B,\nAcme, Inc,Reno,", 3, "Note", "more cells"),
        ('Name,City\nA,B\n"C,D\nE,F\n', 3, None, "not closed"),
        ('Name,City\nA,"B\nC,"D"\n', 2, None, "not closed"),
        ('Name,City,Note\nA,B,"pipe\nC,D,pipe 12"\n', 2, "Note", "stray quote"),
        ('Name,City,Note\nA,"B,x\nC,D",y\n', 2, "City", "stray quote"),
        ("Name,City\nA,#N/A", 2, "City", "spreadsheet error"),
        ("Name,City\nCaf\ufffd,B", 2, "Name", "was lost"),
        ("Name,City\nA," + "x" * 1001, 2, "City", "too long"),
        ("Name,City" + ",x" * 300 + "\nA,B", 1, None, "250 columns"),
        ("Name,City\nA,B\n" + ("ab," * 1000 + '"\n",') * 301, 3, None, "250 columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_damage_is_refused_with_its_place_and_cause(content, row, column, words):
    fault = refusal(content)
    assert (fault.sub_code, fault.row, fault.column) == ("INVALID_REQUEST", row, column)
    assert words in fault.detail


def test_equal_cells_of_wide_rows_share_their_memory():
    content = "Name,City\nAcme,Reno\nBolt,Reno\n".replace("\n", "," * 20 + "\n")

    first, second = read_table(content.encode(), Layout((NAME, CITY), [(NAME,), (CITY,)], 10)).rows

    assert first.cells[1] is second.cells[1]


def test_the_row_limit_is_exact_and_ignores_empty_rows():
    assert len(read("Name,City\n" + "A,B\n,\n" * 3, max_rows=3)) == 3
    assert "more than 3 rows" in refusal("Name,City\n" + "A,B\n" * 4, max_rows=3).detail


def test_reading_stops_at_a_hundred_faults():
    with pytest.raises(Problem) as raised:
        read("Name,City\n" + "A,#REF!\n" * 500)
    assert [fault.row for fault in raised.value.faults] == list(range(2, 102))


def test_one_accent_at_the_end_of_a_long_file_is_read():
    for encoding in ("utf-8", "cp1252"):
        assert read(("Name,City\n" + "Plain name,Reno\n" * 900 + "Ángel,Reno").encode(encoding))[902][0] == "Ángel"


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.text(st.characters(categories=["Lu", "Ll", "So", "Sc"], exclude_characters="\ufffd"), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(name):
    assert read(f"{name}\nName,City\n{name},B".encode()) == read(f"{name}\nName,City\n{name},B".encode("utf-16"))


def written(*cells):
    return list(csv.reader(io.StringIO(write_csv(["h"], [cells]).decode("utf-8-sig"), newline="")))[1]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\n=1", "\uff1d1"])
def test_exported_text_never_runs_as_a_formula(text):
    assert written(text) == ["'" + text]


def test_exported_numbers_stay_numbers():
    cells = written(-40, Decimal("-40.00"), Decimal("1E+3"), None, date(2027, 1, 15), 'a,"b"')
    assert cells == ["-40", "-40.00", "1000", "", "2027-01-15", 'a,"b"']


def test_an_export_has_a_byte_order_mark_only_where_excel_needs_one():
    assert write_csv(["Name"], [["Cafe"]]) == b"Name\r\nCafe\r\n"
    assert write_csv(["Name"], [["Café"]]) == b"\xef\xbb\xbfName\r\nCaf\xc3\xa9\r\n"


def test_an_export_reads_back_as_it_was_written():
    assert read(write_csv(["Name", "City"], [["=Café", "-x"]])) == {2: ("=Café", "-x", None)}
