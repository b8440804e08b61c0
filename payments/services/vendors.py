"""Adding and changing vendors. An edit of where money goes is counted, for `vendor_announcements` to act on."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from django.db import IntegrityError, transaction
from django.db.models import Q
from more_itertools import chunked

from companies.access import Caller
from core.problems import Conflict, Fault, NotFound, Problem
from payments.accounts import decrypt_bank_account, fingerprint_of
from payments.imports.vendors import VendorRow
from payments.models import Vendor
from payments.services import vendor_announcements, vendor_history
from payments.services.vendor_history import Edit
from payments.store.payments import ids_by_vendor
from rails.transfers import Address, BankAccount

# Fewer characters than this are in many of our random ids by chance.
_SHORTEST_PART_OF_ID = 6
_STORED_FIELDS = [field.name for field in Vendor._meta.fields if field.name not in ("id", "company", "created_at")]


class Imported(NamedTuple):
    created: int
    updated: int


class _NameAndAddress(NamedTuple):
    name: str
    address: Address | None

    @classmethod
    def of(cls, vendor: Vendor) -> "_NameAndAddress":
        return cls(vendor.name, msgspec.convert(vendor.address, Address) if vendor.address else None)


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matching(part: str) -> Q:
    """Return a filter for vendors with this in their name, external id or id, in any case."""
    found = Q(name_key__contains=name_key(part)) | Q(external_id__icontains=part)
    return found | Q(id__icontains=part) if len(part) >= _SHORTEST_PART_OF_ID else found


def get(company_id: str, vendor_id: str) -> Vendor:
    vendor = Vendor.objects.filter(company_id=company_id, pk=vendor_id).first()
    if vendor is None:
        raise NotFound("vendor")
    return vendor


def save(caller: Caller, vendor_id: str | None, *, account: BankAccount | None = None, **details: Any) -> Vendor:
    """Add a vendor, or change the one with `vendor_id`. `details` are its plain fields, such as `name`."""
    vendor = save_unannounced(caller, vendor_id, account=account, **details)
    if vendor_id:
        vendor_announcements.announce_edit(vendor)
    return vendor


def save_unannounced(
    caller: Caller, vendor_id: str | None, *, account: BankAccount | None = None, **details: Any
) -> Vendor:
    """The SQL half of `save`, for use in a transaction. Call `announce_edit` once that has committed."""
    company = caller.company
    try:
        with transaction.atomic():
            locked = Vendor.objects.select_for_update().filter(company=company, pk=vendor_id)
            vendor = locked.first() if vendor_id else Vendor(company=company)
            if vendor is None:
                raise NotFound("vendor")
            edit = Edit.about_to_be_made(vendor)
            _assign(caller, vendor, account, details)
            vendor.save()
            vendor_history.record(caller.actor, [edit])
    except IntegrityError:
        raise Conflict("DUPLICATE_EXTERNAL_ID", "Another vendor has this externalId.") from None
    return vendor


def import_rows(caller: Caller, rows: Sequence[VendorRow]) -> Imported:
    """Add or update vendors by external id, all or nothing. What a row leaves blank stays as it is.

    This can be part of a larger transaction, so the caller follows it with `announce_imported_edits`.
    """
    try:
        with transaction.atomic():
            edits = _merge_rows(caller, rows)
            created = [after for before, after in edits if before is None]
            changed = [after for before, after in edits if before and _stored(before) != _stored(after)]
            Vendor.objects.bulk_create(created, batch_size=500)
            Vendor.objects.bulk_create(
                changed, batch_size=500, update_conflicts=True, unique_fields=["id"], update_fields=_STORED_FIELDS
            )
            vendor_history.record(caller.actor, edits)
    except IntegrityError:
        raise Conflict("DUPLICATE_EXTERNAL_ID", "Some of these vendors were added meanwhile. Send it again.") from None
    return count(edits)


@transaction.atomic
def try_rows(caller: Caller, rows: Sequence[VendorRow]) -> list[Edit]:
    """Return the edits that `import_rows` would make, and keep nothing."""
    return _merge_rows(caller, rows)


def count(edits: Sequence[Edit]) -> Imported:
    created = sum(edit.before is None for edit in edits)
    return Imported(created, len(edits) - created)


def _stored(vendor: Vendor) -> list[object]:
    return [getattr(vendor, field) for field in _STORED_FIELDS]


def _merge_rows(caller: Caller, rows: Sequence[VendorRow]) -> list[Edit]:
    """Return each row's vendor as it was and as the row leaves it, unsaved."""
    locked = Vendor.objects.select_for_update().filter(company=caller.company)
    existing = {
        vendor.external_id: vendor
        for group in chunked(rows, 5000)
        for vendor in locked.filter(external_id__in=[row.external_id for row in group])
    }
    faults = [fault for row in rows for fault in _faults_of(row, existing.get(row.external_id))]
    if faults:
        raise Problem.of(faults)
    edits = []
    for row in rows:
        vendor = existing.get(row.external_id) or Vendor(company=caller.company, external_id=row.external_id)
        edits.append(Edit.about_to_be_made(vendor))
        account = row.account
        if account and not row.account_type_given and fingerprint_of(account) == vendor.fingerprint:
            account = None
        details = {"name": row.name, "email": row.email, "address": row.address}
        _assign(caller, vendor, account, {field: value for field, value in details.items() if value})
    return edits


def _faults_of(row: VendorRow, vendor: Vendor | None) -> Iterator[Fault]:
    if vendor is None and not row.name:
        yield Fault("INVALID_REQUEST", "A new vendor needs a name.", row=row.row)
    if vendor and vendor.account and row.account and fingerprint_of(row.account) != vendor.fingerprint:
        stored = decrypt_bank_account(vendor.account).account_number
        given = row.account.account_number
        if stored != given and stored.lstrip("0") == given:
            detail = "This is the stored account number without its leading zeros. Format the column as text."
            yield Fault("INVALID_REQUEST", detail, row=row.row)


def _assign(caller: Caller, vendor: Vendor, account: BankAccount | None, details: dict[str, Any]) -> None:
    was = _NameAndAddress.of(vendor)
    for field, value in details.items():
        setattr(vendor, field, msgspec.to_builtins(value))
    vendor.name_key = name_key(vendor.name)
    if not vendor._state.adding and _NameAndAddress.of(vendor) != was:
        _note_payee_edit(caller, vendor, was)
    if account and (fingerprint_of(account), account.account_type) != (vendor.fingerprint, vendor.account_type):
        _set_account(caller, vendor, account)


def _note_payee_edit(caller: Caller, vendor: Vendor, was: _NameAndAddress) -> None:
    is_first_address = vendor.name == was.name and not was.address and not vendor.payee_version
    if is_first_address and not _has_payments(vendor):
        return
    if not vendor.payee_awaits_approval:
        vendor.payee_changed_by = []
        vendor.former_name = was.name
    vendor.payee_version += 1
    vendor.payee_changed_by = [*(editor for editor in vendor.payee_changed_by if editor != caller.actor), caller.actor]
    vendor.change_unannounced = True


def _has_payments(vendor: Vendor) -> bool:
    return any(ids_by_vendor(vendor.id))


def _set_account(caller: Caller, vendor: Vendor, account: BankAccount) -> None:
    # A first account is an edit only for a vendor that has been paid some other way.
    is_edit = not vendor._state.adding and bool(vendor.encrypted_account or _has_payments(vendor))
    vendor.set_bank_account(account)
    if is_edit:
        vendor.account_version += 1
        vendor.account_changed_by = caller.actor
        vendor.change_unannounced = True
