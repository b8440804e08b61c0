"""Finding the vendors that a bill run names."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from more_itertools import chunked

from core.problems import Fault
from payments.imports.bill_runs import BillRow, BillRun
from payments.imports.names import names_agree
from payments.models import Vendor
from payments.services.vendors import name_key

_AT_ONCE = 5000


class _Vendor(NamedTuple):
    id: str
    name: str


def match_vendors(company_id: str, run: BillRun) -> tuple[dict[str, str], list[Fault]]:
    """Return vendor ids by what the file calls them: the external id, or failing that a name only one has."""
    first_rows = {(row.vendor, row.vendor_name): row for row in reversed(run.bills)}
    by_id = _by_external_id(company_id, {label for label, _ in first_rows})
    names = {label for label, _ in first_rows if label not in by_id}
    names |= {name for label, name in first_rows if name and (label not in by_id or name != by_id[label].name)}
    by_name = _by_name(company_id, names)
    with_zeros = _ids_with_zeros(company_id, by_id)
    found: dict[str, str] = {}
    faults = []
    for row in sorted(first_rows.values(), key=lambda row: row.row):
        named = [by_id[row.vendor]] if row.vendor in by_id else by_name[name_key(row.vendor)]
        is_id = row.vendor_name or row.vendor in by_id or row.vendor.isdigit()
        column = run.vendor_column if is_id else run.name_column
        if len(named) == 1:
            found[row.vendor] = named[0].id
        for detail in _doubts(run, row, named, by_name, with_zeros):
            faults.append(Fault("UNKNOWN_REFERENCE", f"{row.vendor}: {detail}", row=row.row, column=column))
    return found, faults


def _doubts(
    run: BillRun,
    row: BillRow,
    named: list[_Vendor],
    by_name: dict[str, list[_Vendor]],
    with_zeros: dict[str, str],
) -> Iterator[str]:
    if len(named) > 1:
        yield f"{len(named)} vendors have this name; use the vendor's id."
    elif not named and row.vendor_name and by_name[name_key(row.vendor_name)]:
        yield f"No vendor has this id or name. To go by names alone, say columns={run.vendor_column}:ignore."
    elif not named:
        yield "No vendor has this id or name."
    elif row.vendor_name and row.vendor_name not in (row.vendor, named[0].name):
        bearers = by_name[name_key(row.vendor_name)]
        if named[0] not in bearers and (bearers or not names_agree(row.vendor_name, named[0].name)):
            yield (
                f"This is the id of {named[0].name}, but the row names {row.vendor_name}. Correct whichever is wrong "
                f"(a spreadsheet drops an id's leading zeros), or go by ids with columns={run.name_column}:ignore."
            )
    elif not row.vendor_name and row.vendor in with_zeros:
        yield f"This could be vendor {with_zeros[row.vendor]} without its leading zeros. Add a Vendor Name column."


def _by_external_id(company_id: str, labels: Collection[str]) -> dict[str, _Vendor]:
    vendors = Vendor.objects.filter(company_id=company_id).values_list("external_id", "id", "name")
    return {
        str(external_id): _Vendor(vendor_id, name)
        for group in chunked(labels, _AT_ONCE)
        for external_id, vendor_id, name in vendors.filter(external_id__in=group)
    }


def _by_name(company_id: str, names: Collection[str]) -> dict[str, list[_Vendor]]:
    vendors = Vendor.objects.filter(company_id=company_id).values_list("name_key", "id", "name")
    found: dict[str, list[_Vendor]] = defaultdict(list)
    for keys in chunked(set(map(name_key, names)), _AT_ONCE):
        for key, vendor_id, name in vendors.filter(name_key__in=keys):
            found[key].append(_Vendor(vendor_id, name))
    return found


def _ids_with_zeros(company_id: str, ids: Collection[str]) -> dict[str, str]:
    """Return the company's ids such as 0042 by their digits, unless the file shows that it keeps leading zeros."""
    numbers = [label for label in ids if label.isdigit()]
    if not numbers or any(number.startswith("0") for number in numbers):
        return {}
    padded = Vendor.objects.filter(company_id=company_id, external_id__startswith="0")
    return {str(found).lstrip("0"): str(found) for found in padded.values_list("external_id", flat=True)}
