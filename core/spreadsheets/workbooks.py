"""The sheets of an .xlsx workbook, with each cell as the text that a CSV file would hold."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache
from xml.etree import ElementTree
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, CellError

from core.spreadsheets.cells import UNCALCULATED
from core.spreadsheets.sheets import MAX_COLUMNS, Row, Sheet, refuse_file, refuse_width

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 100 * 2**20
# The library lays a sheet out as a full grid, so one far-off cell costs as much as all those before it.
MAX_CELLS = 5_000_000
_MAX_SHEETS = 50
# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 1e15
_LONG_NUMBER = re.compile(rb"v>([0-9]{15,63}[1-9])<")
_SHARED_STRINGS = "xl/sharedStrings.xml"
_STRING_START = re.compile(rb"<(?:\w{1,20}:)?si[\s/>]")
_SHARED_CELL = re.compile(rb't="s"[^<>]{0,80}>\s*<(?:\w{1,20}:)?v>([0-9]{1,8})<')
_PADDED_FORMAT = re.compile(r"0{2,20}")
_FOREIGN_FORMAT = re.compile(r"[€£¥₹]|\b(?:EUR|GBP|CAD|AUD|MXN|JPY|CHF|INR)\b")
_DAMAGE = (
    *(CalamineError, ElementTree.ParseError, expat.ExpatError, zipfile.BadZipFile, zlib.error),
    *(EOFError, LookupError, OverflowError, RuntimeError, ValueError),
)


def read_workbook(content: bytes) -> list[Sheet]:
    """Return the sheets that have something in them. All rows of a hidden sheet count as hidden."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            # A part that is longer than it claims fails its checksum here, before the library unpacks it.
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES or archive.testzip():
                refuse_file(f"The workbook is damaged, or unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB")
            return [sheet for sheet in _read_sheets(archive, content) if sheet.rows]
    except _DAMAGE:
        refuse_file("This is not an Excel workbook, or it is damaged; save the sheet as .xlsx or CSV UTF-8 again")


def _read_sheets(archive: zipfile.ZipFile, content: bytes) -> Iterator[Sheet]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.attrib["Id"]: "xl/" + link.attrib["Target"].removeprefix("/").removeprefix("xl/") for link in links}
    # Programs that write formulas without working them out ask for this.
    is_uncalculated = any(part.get("fullCalcOnLoad") in ("1", "true") for part in book.iterfind("{*}calcPr"))
    entries = book.findall("{*}sheets/{*}sheet")
    if len(entries) > _MAX_SHEETS:
        refuse_file(f"The workbook has more than {_MAX_SHEETS} sheets; send only the one to be read")
    formats = _formats_that_matter(archive)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    shared = archive.read(_SHARED_STRINGS) if _SHARED_STRINGS in archive.namelist() else b""
    string_sizes = [len(string) for string in _STRING_START.split(shared)[1:]] or [len(shared)]
    cells_left = MAX_CELLS
    text_left = MAX_UNPACKED_BYTES
    for entry in entries:
        link_id = {name.rpartition("}")[2]: value for name, value in entry.items()}["id"]
        xml = archive.read(paths[link_id])
        survey = _Survey(xml, formats, cells_left)
        text_left -= _shared_text_in(xml, survey.shared_cells, string_sizes)
        if text_left < 0:
            refuse_file(f"The workbook's cells hold more than {MAX_UNPACKED_BYTES // 2**20} MB of text; split it")
        cells_left -= survey.height * survey.width
        if not survey.width:
            continue
        name = entry.attrib["name"]
        values = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True
        )
        rows = survey.rows_of(values, is_uncalculated)
        is_visible = entry.get("state", "visible") == "visible"
        yield Sheet(rows, name=name, hidden_rows=survey.hidden_rows if is_visible else {row.number for row in rows})


def _shared_text_in(xml: bytes, cell_count: int, sizes: list[int]) -> int:
    """Return at most how much text a sheet's cells stand for. One stored string can fill any number of them."""
    found = [sizes[index] for index in map(int, _SHARED_CELL.findall(xml))]
    return sum(found) + max(cell_count - len(found), 0) * max(sizes)


def _formats_that_matter(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return, by style, the number formats that show what a value does not: leading zeros, or another currency."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {part.get("numFmtId"): part.get("formatCode", "") for part in styles.iterfind("{*}numFmts/{*}numFmt")}
    by_style = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {
        str(style): code
        for style, code in enumerate(by_style)
        if _PADDED_FORMAT.fullmatch(code) or _FOREIGN_FORMAT.search(code)
    }


class _Survey:
    """What the library does not tell of a sheet: its extent before loading, hidden rows, formulas and formats."""

    def __init__(self, xml: bytes, formats: dict[str, str], max_cells: int) -> None:
        self.height = self.width = self.shared_cells = 0
        self.hidden_rows: set[int] = set()
        self._formulas: list[tuple[int, int]] = []
        self._formatted: list[tuple[int, int, str]] = []
        self._formats = formats
        self._max_cells = max_cells
        self._row = self._column = 0
        self._long_numbers: dict[float, set[str]] = {}
        for digits in _LONG_NUMBER.findall(xml):
            self._long_numbers.setdefault(float(digits), set()).add(digits.decode())
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._note
        parser.Parse(xml, True)

    def rows_of(self, values: list[list], is_uncalculated: bool) -> list[Row]:
        grid = [[value if type(value) is str else self._text_of(value) for value in line] for line in values]

        def is_loaded(row: int, column: int) -> bool:
            return row <= len(grid) and column <= len(grid[0])

        for row, column, code in self._formatted:
            if is_loaded(row, column) and isinstance(values[row - 1][column - 1], int | float):
                text = grid[row - 1][column - 1]
                sign = _FOREIGN_FORMAT.search(code)
                grid[row - 1][column - 1] = f"{text} {sign[0]}" if sign else text.zfill(len(code))
        for row, column in self._formulas:
            if is_uncalculated and is_loaded(row, column) and grid[row - 1][column - 1] in ("", "0"):
                grid[row - 1][column - 1] = UNCALCULATED
        return [Row(number, cells) for number, cells in enumerate(grid, 1) if "".join(cells).strip()]

    def _note(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.partition(":")[2]
        if tag == "c":
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self._row = int(place[len(letters) :])
                self._column = _column_number(letters[:4])
            else:
                self._column += 1
            if attributes.get("t") == "s":
                self.shared_cells += 1
            if self._formats and (code := self._formats.get(attributes.get("s", ""))):
                self._formatted.append((self._row, self._column, code))
        elif tag in ("v", "is"):
            if self._row > self.height or self._column > self.width:
                self._extend()
        elif tag == "row":
            self._row = int(attributes.get("r", self._row + 1))
            self._column = 0
            if attributes.get("hidden") in ("1", "true"):
                self.hidden_rows.add(self._row)
        elif tag == "f":
            self._formulas.append((self._row, self._column))

    def _extend(self) -> None:
        self.height = max(self.height, self._row)
        self.width = max(self.width, self._column)
        if self.width > MAX_COLUMNS:
            refuse_width(self._row)
        if self.height * self.width > self._max_cells:
            refuse_file(f"The workbook spans more than {MAX_CELLS:,} cells; delete far-off cells, or split it")

    def _text_of(self, value: object) -> str:
        if isinstance(value, CellError):
            return "#VALUE!"
        if not isinstance(value, float):
            return str(value)
        if abs(value) < _EXACT_BELOW:
            return f"{value:.15g}"
        # A program can write more digits than a spreadsheet keeps. Without them, show that some are lost.
        written = self._long_numbers.get(value, set())
        return next(iter(written)) if len(written) == 1 else f"{value:.14E}"


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    if not (letters.isascii() and letters.isalpha()):
        raise ValueError("This is not a cell reference")
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))
