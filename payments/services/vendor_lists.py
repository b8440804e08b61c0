"""Importing a vendor list from a file."""

from collections.abc import Mapping

from companies.access import Caller
from core.problems import Problem
from core.spreadsheets import FileRefused, Report
from payments.imports.vendors import VendorList, read_vendor_list
from payments.models import ColumnChoices
from payments.services import column_choices, vendors
from payments.services.vendor_history import Edit

_KIND = ColumnChoices.Kind.VENDOR_LIST


def preview(caller: Caller, content: bytes, columns: Mapping[str, str]) -> tuple[list[Edit], Report]:
    """Return each of the file's vendors as it is and as it would be, and store nothing."""
    vendor_list = _read(caller, content, columns)
    return _check(caller, vendor_list), vendor_list.report


def import_file(
    caller: Caller, content: bytes, columns: Mapping[str, str], *, dry_run: bool
) -> tuple[vendors.Imported, Report]:
    """Add or update the file's vendors, all or nothing. `columns` says, by header, what some columns are."""
    vendor_list = _read(caller, content, columns)
    if dry_run or vendor_list.faults:
        return vendors.count(_check(caller, vendor_list)), vendor_list.report
    imported = vendors.import_rows(caller, vendor_list.vendors)
    column_choices.remember(caller.company.id, _KIND, vendor_list.report)
    return imported, vendor_list.report


def _read(caller: Caller, content: bytes, columns: Mapping[str, str]) -> VendorList:
    return read_vendor_list(content, column_choices.recall(caller.company.id, _KIND, columns))


def _check(caller: Caller, vendor_list: VendorList) -> list[Edit]:
    """Raise the faults of the file's cells and of its vendors together."""
    rows, report, faults = vendor_list
    try:
        edits = vendors.try_rows(caller, rows)
    except Problem as problem:
        raise FileRefused([*faults, *problem.faults], report) from None
    if faults:
        raise FileRefused(faults, report)
    return edits
