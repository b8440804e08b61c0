"""What follows a committed edit of a vendor: its unsent payments are held, and the company is told."""

from collections.abc import Iterable, Iterator
from itertools import islice

from more_itertools import chunked

from core import clock
from payments.domain import holds, vendor_edits
from payments.domain.events import Event
from payments.domain.payment import Payment
from payments.jobs import publishing, updating, withdrawals
from payments.models import Vendor
from payments.queries import searching
from payments.services import pending_events
from payments.store import blocks, parties
from payments.store.payments import load_payments

# A request announces this many edits itself, and leaves the rest to the periodic pass.
_ANNOUNCED_AT_ONCE = 200


def announce_edit(vendor: Vendor) -> None:
    if vendor.change_unannounced:
        announce_edits([vendor])
    pending_events.publish(vendor.company_id, limit=_ANNOUNCED_AT_ONCE)


def announce_imported_edits(company_id: str) -> None:
    """Call this once an import is committed, because an announcement cannot be rolled back."""
    announce_edits(Vendor.objects.filter(company_id=company_id, change_unannounced=True)[:_ANNOUNCED_AT_ONCE])
    pending_events.publish(company_id, limit=_ANNOUNCED_AT_ONCE)


def announce_waiting_edits() -> None:
    """Finish edits whose request died, or had too many."""
    announce_edits(Vendor.objects.filter(change_unannounced=True).order_by("id")[:1000])


def announce_edits(vendors: Iterable[Vendor]) -> None:
    for vendor in vendors:
        _hold_unsent_payments(vendor)
        if blocks.is_blocked(vendor):
            pending_events.flag_payments(vendor.company_id, vendor.id)
        publishing.publish_once(vendor.company_id, list(_latest_edits(vendor)))
        versions = {"account_version": vendor.account_version, "payee_version": vendor.payee_version}
        Vendor.objects.filter(pk=vendor.id, **versions).update(change_unannounced=False)


def _latest_edits(vendor: Vendor) -> Iterator[Event]:
    """Yield an event for the last edit of each kind. Publishing leaves out one that was announced before."""
    prefix = f"evt{vendor.id[3:]}"
    named = {"vendorId": vendor.id, "vendorName": vendor.name}
    if vendor.account_version:
        account = {"last4": vendor.last4, "changedBy": vendor.account_changed_by}
        yield Event(f"{prefix}_v{vendor.account_version}", "vendor.account_changed", clock.now(), named | account)
    if vendor.payee_version:
        payee = {"formerName": vendor.former_name, "address": vendor.address, "changedBy": vendor.payee_changed_by[-1]}
        yield Event(f"{prefix}_p{vendor.payee_version}", "vendor.payee_changed", clock.now(), named | payee)


def _hold_unsent_payments(vendor: Vendor) -> None:
    """Funding and delivery check the vendor again, so a payment that this misses is held then."""
    current = parties.read_payees(vendor.company_id, [vendor.id])[vendor.id]

    def hold_if_unsent(payment: Payment) -> None:
        if payment.vendor_id == vendor.id and vendor_edits.is_outdated(payment, current):
            withdrawals.withdraw_delivery(payment)
            holds.hold_if_edited(payment, current, clock.now())

    for payment_ids in chunked(islice(searching.ids_of_vendor(vendor.company_id, vendor.id), 2000), 100):
        unsent = [
            payment
            for payment in load_payments(payment_ids)
            if holds.can_be_held(payment) or withdrawals.payout_by_file(payment)
        ]
        updating.update(unsent, hold_if_unsent)
