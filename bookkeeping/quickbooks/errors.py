"""How a call to QuickBooks fails, besides `Refused` (it did nothing) and `OutcomeUnknown`."""

from datetime import datetime

from bookkeeping.quickbooks.entities import Fault
from rails.transfers import OutcomeUnknown, Refused


class Throttled(Refused):
    def __init__(self, until: datetime) -> None:
        super().__init__("This company has used up its calls to QuickBooks for now.")
        self.until = until


class Faulted(OutcomeUnknown):
    """QuickBooks is up, and found fault with the whole call."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(f"QuickBooks said: {fault}")
        self.fault = fault


class Lapsed(Refused):
    """Only connecting again will help."""
