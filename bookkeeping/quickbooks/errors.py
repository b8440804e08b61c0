"""How a call to QuickBooks fails, besides `Refused` (it did nothing) and `OutcomeUnknown`."""

from datetime import datetime

from rails.transfers import Refused


class Throttled(Refused):
    def __init__(self, until: datetime) -> None:
        super().__init__("This company has used up its calls to QuickBooks for now.")
        self.until = until


class Lapsed(Refused):
    """Only connecting again will help."""
