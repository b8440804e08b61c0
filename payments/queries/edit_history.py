"""What the edits that hold a payment changed in its vendor, and who made them, from the audit trail."""

from typing import NamedTuple

from core import audit
from core.models import AuditEntry
from payments.domain.payment import Payment
from payments.domain.states import HoldReason
from payments.models import Vendor

_LABELS = {
    HoldReason.BANK_DETAILS_CHANGED: {
        "account_number": "Account",
        "routing_number": "Routing number",
        "account_type": "Type",
    },
    HoldReason.PAYEE_CHANGED: {"name": "Name", "address": "Address"},
}
_ACTIONS = ("vendor.account_changed", "vendor.payee_changed")


class ChangedField(NamedTuple):
    label: str
    was: str | None
    now: str | None


class Edits(NamedTuple):
    # From before the first edit to after the last.
    fields: list[ChangedField]
    # Oldest first.
    entries: list[AuditEntry]


def behind_hold(payment: Payment, reason: HoldReason) -> Edits | None:
    """Return the edits since a payment to the vendor was last approved, or else the latest. None for other holds."""
    if reason not in _LABELS:
        return None
    labels = _LABELS[reason]
    vendor = Vendor.objects.filter(pk=payment.vendor_id).first()
    if vendor is None:
        # A restore has lost it, and its audit entries with it.
        return None
    if reason is HoldReason.PAYEE_CHANGED:
        unapproved = vendor.payee_version - vendor.approved_payee_version
    else:
        unapproved = vendor.account_version - vendor.approved_version
    recorded = AuditEntry.objects.filter(subject=vendor.id, action__in=_ACTIONS, details__has_any_keys=list(labels))
    entries = list(recorded.order_by("-pk")[: max(unapproved, 1)])[::-1]
    fields = []
    for name, label in labels.items():
        if changes := [entry.details[name] for entry in entries if audit.is_change(entry.details.get(name))]:
            fields.append(ChangedField(label, changes[0]["was"], changes[-1]["now"]))
    return Edits(fields, entries)
