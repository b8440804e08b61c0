"""CSV files and workbooks as spreadsheets save and open them."""

from core.spreadsheets.headers import (
    AUTOMATIC,
    IGNORE,
    NO_CHOICES,
    Choices,
    Column,
    Layout,
    fields_by_header,
    header_key,
)
from core.spreadsheets.reading import read_table
from core.spreadsheets.reports import ColumnReading, FileRefused, Report, RowLeftOut
from core.spreadsheets.sheets import Row
from core.spreadsheets.table import Table
from core.spreadsheets.writing import write_csv

__all__ = [
    "AUTOMATIC",
    "IGNORE",
    "NO_CHOICES",
    "Choices",
    "Column",
    "ColumnReading",
    "FileRefused",
    "Layout",
    "Report",
    "Row",
    "RowLeftOut",
    "Table",
    "fields_by_header",
    "header_key",
    "read_table",
    "write_csv",
]
