"""Adding and updating vendors from a file."""

from collections.abc import Iterable, Mapping, Sequence

from company_forms import cells
from company_forms.blocks import Block, Table, Tile, Tiles
from company_forms.uploads import UploadForm
from company_forms.vendors import account_in_words
from core.words import counted
from payments.models import Vendor
from payments.services import vendor_announcements, vendor_history, vendor_lists
from payments.services.vendor_history import Edit


class VendorListForm(UploadForm):
    file_help = (
        "One row for each vendor, with its ID. A known ID updates that vendor, and a blank cell changes nothing."
    )
    field_labels = {
        "vendorId": "Vendor ID",
        "name": "Name",
        "email": "Email",
        "routingNumber": "Routing number",
        "accountNumber": "Bank account number",
        "accountType": "Checking or savings",
        "addressLine1": "Street",
        "addressLine2": "Suite or floor",
        "city": "City",
        "state": "State",
        "postalCode": "ZIP code",
        "country": "Country",
        "active": "Import only if active",
        "inactive": "Leave out if inactive",
    }

    def read(self, content: bytes, columns: Mapping[str, str]) -> Iterable[object]:
        self._file = (content, columns)
        edits, self.report = vendor_lists.preview(self.caller, content, columns)
        self._row_count = len(edits)
        self._new = [edit.after for edit in edits if edit.before is None]
        self._changed = [(edit, changes) for edit in edits if edit.before and (changes := vendor_history.changes(edit))]
        new = [
            (vendor.external_id, vendor.name, vendor.email, vendor.address, vendor.fingerprint) for vendor in self._new
        ]
        return [*new, *((edit.after.id, edit.after.fingerprint, changes) for edit, changes in self._changed)]

    def preview(self) -> Sequence[Block]:
        changed = sorted(self._changed, key=lambda pair: not _holds(pair[0]))
        held = sum(bool(_holds(edit)) for edit, _ in changed)
        tiles = [
            Tile("New", f"{len(self._new):,}"),
            Tile("Changed", f"{len(changed):,}"),
            Tile("Need approval", f"{held:,}", "before they are paid again", tone="warn" if held else ""),
            Tile("Unchanged", f"{self._row_count - len(self._new) - len(changed):,}"),
            Tile("Rows left out", f"{len(self.report.rows_left_out):,}", "of the file"),
        ]
        page_of_changed = self.page_of("Changed vendors", changed)
        page_of_new = self.page_of("New vendors", self._new)
        changes = [
            (*_named(edit.after), cells.lines(map(": ".join, _in_words(fields))), _holds(edit))
            for edit, fields in page_of_changed
        ]
        new = [(*_named(vendor), vendor.email, _account_of(vendor), vendor.address_in_words) for vendor in page_of_new]
        tables = [
            Table("Changed vendors", ["Vendor ID", "Name", "Changes", "Holds"], changes, page=page_of_changed),
            Table("New vendors", ["Vendor ID", "Name", "Email", "Account", "Address"], new, page=page_of_new),
        ]
        return [Tiles("", tiles), *self.reading(), *(table for table in tables if table.rows)]

    def save(self) -> str:
        """Return what was done, in words."""
        vendor_lists.import_file(self.caller, *self._file, dry_run=False)
        vendor_announcements.announce_imported_edits(self.company.id)
        return f"{counted(len(self._new), 'vendor')} added and {len(self._changed):,} changed."


def _named(vendor: Vendor) -> tuple[str, str]:
    return cells.code(vendor.external_id), vendor.name


def _account_of(vendor: Vendor) -> str:
    return vendor.last4 and cells.noted(account_in_words(vendor), vendor.routing_number)


def _in_words(changes: Mapping[str, Mapping[str, object]]) -> list[tuple[str, str]]:
    return [(cells.words(field), f"{change['was'] or 'none'} → {change['now']}") for field, change in changes.items()]


def _holds(edit: Edit) -> str:
    """Say which of the vendor's payments the edit will hold."""
    before, after = edit
    by_account = ["payments to its account"] if before and after.account_version > before.account_version else []
    by_mail = ["its checks"] if before and after.payee_version > before.payee_version else []
    return " and ".join(by_account + by_mail).capitalize()
