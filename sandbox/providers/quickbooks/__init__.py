"""A simulated QuickBooks Online: its OAuth service, and the part of its Accounting API that Billpay uses."""

from sandbox.providers.quickbooks.simulator import QuickBooks

__all__ = ["QuickBooks"]
