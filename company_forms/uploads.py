"""Uploading a spreadsheet: choose the file, look over what it would do, correct its columns, confirm."""

import base64
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cryptography.fernet import InvalidToken
from django import forms
from django.conf import settings
from msgspec.structs import replace

from company_forms.base import PreviewedForm
from company_forms.blocks import Table
from company_forms.fields import UploadField
from core import encryption
from core.problems import Fault, invalid
from core.spreadsheets import AUTOMATIC, IGNORE, FileRefused, Report, fields_by_header


class Menu(NamedTuple):
    """The ways to read one column. Values are written as in the API: `<header>:<field>`."""

    header: str
    options: list[tuple[str, str]]
    selected: str


class UploadForm(PreviewedForm):
    file = UploadField(label="CSV or Excel file")
    # The file travels with the form, so nothing is stored for a preview that is never confirmed.
    content = forms.CharField(widget=forms.HiddenInput, required=False)
    extra_template = "company_forms/column_choices.html"
    # What a column can be read as, by the API's name for it.
    field_labels: Mapping[str, str]
    file_help = ""
    report = Report()

    def read(self, content: bytes, columns: Mapping[str, str]) -> Iterable[object]:
        """Set `report`, and return what `make_preview` does."""
        raise NotImplementedError

    def prepare(self) -> None:
        self.fields["file"].help_text = self.file_help
        self.fields["file"].required = not self.data.get("content")

    def clean(self) -> None:
        if file := self.cleaned_data.get("file"):
            self.send_back(content=_encrypt(file.read()), columns=None)
            self.fields["file"].required = False
        if self.data.get("content"):
            self["file"].help_text = "The file that you sent is kept. Choose another to replace it."
        super().clean()

    def make_preview(self) -> Iterable[object]:
        content = _decrypt(str(self.data["content"]))
        try:
            outcome = list(self.read(content, fields_by_header(self.data.getlist("columns"))))
        except FileRefused as refusal:
            self.report = refusal.report
            raise
        return [*outcome, self.report.columns]

    def add_fault(self, fault: Fault) -> None:
        """Give the way out in the words of the menus, and not of the API."""
        labels = self._labels()
        choice = re.compile(rf"columns=(.+?):({'|'.join(labels)})\b")
        detail = fault.detail.replace("columns=<header>:", "columns=its column:")
        detail = choice.sub(lambda found: f'{found[1]} set to "{labels[found[2]]}"', detail)
        super().add_fault(replace(fault, detail=detail))

    @property
    def column_menus(self) -> list[Menu]:
        labels = self._labels()
        menus = []
        for column in self.report.columns:
            chosen = self.report.chosen.get(column.header)
            automatic = "Automatic" if chosen else f"Automatic ({labels.get(column.read_as or '', 'not read')})"
            options = [
                (f"{column.header}:{field}", label) for field, label in ({AUTOMATIC: automatic} | labels).items()
            ]
            menus.append(Menu(column.header, options, f"{column.header}:{chosen or AUTOMATIC}"))
        return menus

    def reading(self) -> list[Table]:
        """Return what each column was read as, and the rows that were left out."""
        report = self.report
        columns = [
            (column.header, self.field_labels[column.read_as] + " (chosen)" * (column.header in report.chosen))
            for column in report.columns
            if column.read_as
        ]
        if ignored := [column.header for column in report.columns if not column.read_as]:
            columns.append((", ".join(ignored), "Ignored"))
        return [Table("Columns", ["Header", "Read as"], columns, half=True), self._rows_left_out()]

    def _rows_left_out(self) -> Table:
        """The rarest reasons come first, so that thousands of paid bills cannot hide one."""
        times_given = Counter(left.reason for left in self.report.rows_left_out)
        ordered = sorted(self.report.rows_left_out, key=lambda left: times_given[left.reason])
        page = self.page_of("Rows left out", ordered)
        by_reason = defaultdict(list)
        for left in page:
            by_reason[left.reason].append(str(left.row))
        rows = [(", ".join(numbers), reason) for reason, numbers in by_reason.items()]
        return Table("Rows left out", ["Rows", "Why"], rows, page=page, half=True)

    def _labels(self) -> dict[str, str]:
        return {IGNORE: "Ignored", **self.field_labels}


def _encrypt(content: bytes) -> str:
    encrypted = encryption.encrypt(base64.b85encode(zlib.compress(content)).decode())
    if len(encrypted) > 0.95 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise invalid("The file is too large to preview. Split it.", "/file")
    return encrypted


def _decrypt(encrypted: str) -> bytes:
    try:
        return zlib.decompress(base64.b85decode(encryption.decrypt(encrypted)))
    except (InvalidToken, ValueError, zlib.error):
        raise invalid("The file did not come back whole. Choose it again.", "/file") from None
