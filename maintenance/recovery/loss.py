"""How far the stores went back, and which of them can be trusted to have lost nothing."""

from datetime import datetime, timedelta
from typing import NamedTuple

from companies.models import Company
from core import clock
from core.restores import Marks, Restore
from rails import channels
from rails.models import Channel

# How far a provider's clock may be from ours.
CLOCK_SLACK = timedelta(minutes=10)


class Loss(NamedTuple):
    restore: Restore
    # Both stores have everything up to here.
    since: datetime
    # Only Redis can vouch for a store. The other store may have gone back further, and then shows nothing.
    is_table_whole: bool
    is_database_whole: bool

    @classmethod
    def of(cls, restore: Restore, marks: Marks) -> "Loss":
        marked_at = min(marks.table.at, marks.database_at, restore.since or clock.now())
        first_company_at = Company.objects.order_by("created_at").values_list("created_at", flat=True).first()
        can_vouch = marks.in_redis is not None and restore.since is None and marks.evidence is not None
        return cls(
            restore,
            since=marked_at if marked_at.timestamp() else first_company_at or clock.now(),
            is_table_whole=can_vouch and not marks.table_went_back,
            is_database_whole=can_vouch and not marks.database_went_back,
        )

    @property
    def ask_since(self) -> datetime:
        return self.since - CLOCK_SLACK

    @property
    def occasion(self) -> str:
        return f"restore {self.restore.noticed_at.isoformat()}"

    @property
    def lost_bank_files(self) -> bool:
        """A bank that takes files cannot be asked, so what neither store has is not known at all."""
        return bool(file_channels()) and not self.is_table_whole and not self.is_database_whole


def file_channels() -> list[Channel]:
    return [channel for channel in channels.all_channels() if channel.takes_files]
