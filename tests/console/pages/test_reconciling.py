import re

from playwright.sync_api import expect

from bookkeeping.models import Connection
from console.reconciliation import running
from tests.console.browsing import click, confirm


def test_reconciling_from_the_case_queue_reports_its_result(world, acme, operator):
    acme.pay()
    world.run()
    assert "1 payment compared, 0 differences found." in operator.do("/admin/core/case/", "reconcile", company="Acme")


def test_reconciliation_is_not_green_over_books_that_it_skipped(world, acme, staff, console, monkeypatch):
    monkeypatch.setattr(running, "_RETRY_PAUSE_SECONDS", 0)
    acme.pay()
    world.run()
    world.providers.set_fault("quickbooks", "down")

    console.goto("/admin/console/money/")
    click(console, "Reconcile now")
    confirm(console, "0 differences found. 1 thing could not be checked")
    expect(console.locator("#explanation")).to_have_class(re.compile("warn"))

    Connection.objects.update(realm_id="42")
    monkeypatch.setattr("console.reconciliation.sources.list_transactions", lambda *_, **__: [])
    assert "Acme has entries in a QuickBooks company that is no longer" in staff.do("/admin/core/case/", "reconcile")
