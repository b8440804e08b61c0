"""Our records against the providers' and QuickBooks'."""

from console.reconciliation.running import CASE_KIND, run, run_on_request

__all__ = ["CASE_KIND", "run", "run_on_request"]
