from datetime import timedelta

from core.periodic import periodic
from payments.jobs import card_payouts, micro_deposits
from payments.services import pending_events, vendor_announcements


@periodic(every=timedelta(seconds=10), in_sandbox=timedelta(seconds=5), celery_queue="payments")
def announce_vendor_edits() -> None:
    vendor_announcements.announce_waiting_edits()


@periodic(every=timedelta(minutes=1), in_sandbox=timedelta(seconds=1))
def follow_card_payouts() -> None:
    card_payouts.follow()


@periodic(every=timedelta(seconds=10), in_sandbox=timedelta(seconds=1))
def wake_payments_awaiting_reserve() -> None:
    card_payouts.wake_if_reserve_grew()


@periodic(every=timedelta(seconds=10), in_sandbox=timedelta(seconds=2), celery_queue="payments")
def publish_pending_events() -> None:
    pending_events.publish()


@periodic(every=timedelta(seconds=10), in_sandbox=timedelta(seconds=1))
def advance_micro_deposits() -> None:
    micro_deposits.advance_due()
