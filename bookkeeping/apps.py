from django.apps import AppConfig


class BookkeepingConfig(AppConfig):
    name = "bookkeeping"

    def ready(self) -> None:
        from bookkeeping import booker, mirror, syncing
        from core import work
        from payments import listeners
        from payments.booking import BOOKING_JOB

        work.register(
            BOOKING_JOB, booker.book, queue="bookkeeping", group_size=booker.GROUP_SIZE, limits=syncing.limits
        )
        work.register(syncing.SYNC_JOB, syncing.sync, queue="bookkeeping", limits=syncing.limits)
        listeners.paid_bill_finders.append(mirror.find_paid_bills)
