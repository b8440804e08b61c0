"""A payment's standing in the company's books. The bookkeeping app does the work and reports here."""

from datetime import datetime
from enum import StrEnum

import msgspec

# The `core.work` job that is handed payments whose `look_at` has come.
BOOKING_JOB = "book"


class BookingStatus(StrEnum):
    NOT_DUE = "NOT_DUE"
    PENDING = "PENDING"
    BOOKED = "BOOKED"
    NEEDS_ATTENTION = "NEEDS_ATTENTION"
    VOIDED = "VOIDED"


class Booking(msgspec.Struct, kw_only=True, omit_defaults=True):
    status: BookingStatus = BookingStatus.NOT_DUE
    # When the books next need work; None when they agree with the payment or wait for a person.
    look_at: datetime | None = None
    transaction_id: str | None = None
    cause: str | None = None
    remedy: str | None = None

    def request(self, now: datetime) -> None:
        """Ask for the books to be brought in line with the payment, by an entry or by voiding one."""
        self.status, self.look_at = BookingStatus.PENDING, now
        self.cause = self.remedy = None
