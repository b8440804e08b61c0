"""The sandbox's timers run fast so that nobody waits. While nobody is there, they need not."""

import math
import time
from typing import Any

from core.periodic import LIVE_SECONDS
from sandbox import activity
from settings.beat import Scheduler

# At rest a timer runs as often as in live mode, and at least this often.
_SLOWEST_SECONDS = 60
_NAP_SECONDS = 1


class RestingScheduler(Scheduler):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._sent_at: dict[str, float] = {}
        activity.touch()

    def tick(self) -> float:
        """Send the next task if it is due, and return how long to sleep."""
        pause: float = super().tick()
        return max(pause, _NAP_SECONDS) if pause > 0 and activity.is_at_rest() else pause

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        waited = time.monotonic() - self._sent_at.get(entry.task, -math.inf)
        if waited >= min(LIVE_SECONDS.get(entry.task, 0), _SLOWEST_SECONDS) or not activity.is_at_rest():
            self._sent_at[entry.task] = time.monotonic()
            super().apply_entry(entry, producer)
