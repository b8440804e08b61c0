"""CSV files as spreadsheets save and open them."""

from core.spreadsheets.headers import Column, header_key
from core.spreadsheets.reading import Row, Table, read_table
from core.spreadsheets.writing import write_csv

__all__ = ["Column", "Row", "Table", "header_key", "read_table", "write_csv"]
