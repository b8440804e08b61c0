"""Our records against the providers' and QuickBooks'."""

from console.reconciliation.comparison import Discrepancy, Mismatch
from console.reconciliation.running import CASE_KIND, Reconciliation, run

__all__ = ["CASE_KIND", "Discrepancy", "Mismatch", "Reconciliation", "run"]
