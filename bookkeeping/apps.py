from django.apps import AppConfig


class BookkeepingConfig(AppConfig):
    name = "bookkeeping"

    def ready(self) -> None:
        from bookkeeping import booker
        from core import work
        from payments.booking import BOOKING_JOB

        work.register(BOOKING_JOB, booker.book, queue="bookkeeping")
