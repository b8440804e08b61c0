"""Reading an uploaded file: telling its format, and finding the sheet and the header that are meant."""

import re

from core.problems import Fault
from core.spreadsheets.csv_text import read_csv
from core.spreadsheets.headers import NO_CHOICES, Choices, Header, Layout, find_header
from core.spreadsheets.sheets import MAX_COLUMNS, Sheet, refuse_file, refuse_length, refuse_width
from core.spreadsheets.table import Table
from core.spreadsheets.workbooks import ZIP_SIGNATURE, read_workbook

_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]{1,2}")


def read_table(content: bytes, layout: Layout, choices: Choices = NO_CHOICES) -> Table:
    """Read a CSV file or a workbook, told apart by their content."""
    others: list[Sheet] = []
    if content.startswith(ZIP_SIGNATURE):
        sheet, header, others = _choose_sheet(read_workbook(content), layout, choices)
    else:
        sheet, header = read_csv(content, layout, choices)
    if header.width > MAX_COLUMNS:
        refuse_width(header.row)
    table = Table(sheet, header, layout)
    for other in others:
        table.leave_out(other.rows[0], f'The sheet "{other.name}" was not read, from this row on.')
    for title in choices.given:
        if header.index_of(title) is None:
            detail = f'columns: The file has no column headed "{title[:80]}".'
            table.faults.append(Fault("INVALID_REQUEST", detail, "/columns"))
    return table


def _choose_sheet(sheets: list[Sheet], layout: Layout, choices: Choices) -> tuple[Sheet, Header, list[Sheet]]:
    """Return the one visible sheet that has the expected columns, its header, and the other sheets."""
    visible = [sheet for sheet in sheets if any(row.number not in sheet.hidden_rows for row in sheet.rows)]
    if not visible:
        refuse_file("The file is empty")
    headed = [(sheet, find_header(sheet.rows, layout, choices)) for sheet in visible]
    chosen, header = max(headed, key=lambda pair: pair[1].groups_found)
    for sheet, other in headed:
        figures = (cell for row in sheet.rows for cell in row.cells if _DECIMAL.fullmatch(cell))
        if sheet is not chosen and (other.is_complete or (other.groups_found and any(figures))):
            refuse_file(f'The sheets "{chosen.name}" and "{sheet.name}" could both be meant; send one sheet at a time')
    if sum(row.number > header.row for row in chosen.rows) > layout.max_rows:
        refuse_length(layout.max_rows)
    return chosen, header, [sheet for sheet in sheets if sheet is not chosen]
