"""The console's figures against the simulated providers' own records, and what they cost to show."""

import csv
import io
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from console.kit import paging
from core import audit, cases, counters, metrics
from core.money import format_cents
from payments.domain.tallies import tally_of
from payments.models import HourlyTotal
from payments.queries.totals import Totals, ach_return_rates
from payments.store import tallies
from payments.store.payments import load_payments
from tests.console.addresses import PAYMENTS, STATEMENTS, books_page, company_page
from tests.console.browsing import click
from tests.console.client import page_of
from tests.support.driver import ok


def lose_redis(world):
    world.messages.clear()
    metrics._unsent.clear()
    world.redis.flushall()


def send_back(world, payment, kind, code):
    world.providers.return_transfer(world.transfers(payment, kind)[-1]["id"], code)
    world.providers.deliver_webhooks()


def tile_url(staff, label, period="24 hours"):
    headline = staff.get("/admin/", {"period": period}).context["page"].blocks[0]
    return next(tile.url for tile in headline.tiles if tile.label == label)


def exported(staff, url):
    return list(csv.DictReader(io.StringIO(staff.get(f"{url}&export=csv").content.decode("utf-8-sig"))))


def listed(staff, url):
    """The ids on every page of a list."""
    ids = []
    while url:
        response = staff.get(url)
        ids += re.findall(r'href="/admin/console/payments/(pay_\w+)/"', response.content.decode())
        url = next((link.url for link in response.context["page"].blocks[0].links if link.label == "Older"), None)
    return ids


def test_these_pages_ask_no_more_of_the_database_with_ten_times_the_data(world, acme, open_bills, staff):
    pages = [
        *(f"{books_page()}do/{name}/" for name in ("pay_open_bills", "map_quickbooks_accounts")),
        *(f"{company_page(acme)}do/make_template/", f"{STATEMENTS}?company={acme.id}"),
        *("/admin/companies/companyflag/", "/admin/lifecycle/recurringtemplate/"),
    ]

    def queries_after_adding(count):
        for _ in range(count):
            schedule = {"frequency": "MONTHLY", "startDate": "2027-04-01"}
            payments = [acme.instruction(vendor=acme.vendor(), source=acme.card())]
            ok(acme.api.post("/recurring-templates", {"payments": payments, "schedule": schedule}))
            made = ok(world.operator.post("/ops/v1/companies", {"name": "Other", "email": "ap@other.example"}))
            ok(world.operator.put(f"/ops/v1/companies/{made['id']}/flags/stale_sweep", json={"enabled": False}))
        with CaptureQueriesContext(connection) as queries:
            assert {staff.get(url).status_code for url in pages} == {200}
        return len(queries)

    assert queries_after_adding(1) >= queries_after_adding(9)


def test_pages_read_no_more_as_payments_pile_up(world, acme, operator):
    def items_read():
        world.drain()
        world.dynamodb.forget_calls()
        for url in ("/admin/", PAYMENTS, f"{PAYMENTS}?status=FAILED", page_of(first), "/admin/search/?q=old-7"):
            operator.read(url)
        return world.dynamodb.usage.items_read

    def import_history(prefix, count):
        past = {"vendorName": "Paper Co", "amountCents": 1_00, "status": "FAILED"}
        body = {"payments": [past | {"externalId": f"{prefix}-{number}"} for number in range(count)]}
        return ok(world.operator.post(f"/ops/v1/companies/{acme.id}/history", body))

    first = import_history("old", 60)
    few = items_read()
    import_history("new", 600)

    assert items_read() <= few + 10


def test_the_dashboard_reports_from_counters_and_outlives_redis(world, acme, operator, declined):
    acme.batch(*(acme.instruction(cents) for cents in (1_00, 2_00, 3_00)))
    world.run()
    counters.store_pending()

    for period in ("24 hours", "30 days", "nonsense"):
        shown = operator.read("/admin/", period=period)
        assert "Paid $6.00 3 payments Success rate 75.0%" in shown
        assert "insufficient_funds Issuer declined 1" in shown
    world.redis.connection_pool.connection_kwargs["server"].connected = False
    assert "Redis does not answer" in operator.read("/admin/")


def test_dashboard_lists_and_exports_equal_the_banks_records(world, acme, operator, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    vendors = [acme.vendor() for _ in range(5)]
    paid = acme.batch(*(acme.instruction(2_000_00 + n, vendor=vendors[n]) for n in range(5)))["payments"]
    acme.pay(7_00, source=acme.card())
    unfunded = acme.pay(300_00, source=acme.bank_account("11119999"))
    world.run()
    lose_redis(world)
    send_back(world, paid[0], "DELIVERY", "R03")
    send_back(world, unfunded, "FUNDING", "R29")
    # The returns are stored, and Redis goes before their events are announced.
    lose_redis(world)
    world.tick(minutes=1)
    world.run()
    acme.edit_account(vendors[0], "77702222")
    reissued = ok(acme.api.post(f"/payments/{paid[0]['id']}/reissue"))
    ok(acme.approver.post(f"/batches/{reissued['batchId']}/approve"))
    world.run()
    lose_redis(world)
    world.tick(minutes=1)

    at_bank = world.providers.transfers()
    delivered = {
        t["paymentId"]: t["amountCents"] for t in at_bank if (t["kind"], t["status"]) == ("DELIVERY", "SETTLED")
    }
    debits = [t for t in at_bank if t["kind"] == "FUNDING" and t["provider"] != "card"]
    shown = operator.read("/admin/")
    assert (len(delivered), len(debits)) == (7, 7)
    assert f"Paid {format_cents(sum(delivered.values()))} 7 payments Success rate 87.5%" in shown
    assert "Failed 1 $2,000.00" in shown
    assert "Unauthorized 1 of 7 14.29% 0.5% Administrative 0 of 7" in shown
    for url in (tile_url(operator, "Paid"), f"{PAYMENTS}?status=SETTLED"):
        assert sorted(listed(operator, url)) == sorted(delivered)
        rows = exported(operator, url)
        assert {row["Payment"]: Decimal(row["Amount"]) * 100 for row in rows} == delivered
        assert {row["Paid"][:10] for row in rows} == {"2027-03-10"}
    assert [(row["Payment"], row["Paid"]) for row in exported(operator, tile_url(operator, "Failed"))] == [
        (paid[0]["id"], "")
    ]

    counted = Totals(world.now - timedelta(days=1)).rows
    HourlyTotal.objects.update(count=99)
    call_command("recount", stdout=io.StringIO())
    assert sorted(Totals(world.now - timedelta(days=1)).rows) == sorted(counted)


def test_a_tally_counts_once_in_whatever_order_it_arrives(world, acme):
    payment = acme.pay(5_00)
    world.run()
    as_paid = tally_of(*load_payments([payment["id"]]))
    send_back(world, payment, "DELIVERY", "R03")
    world.run()

    tallies.record(acme.id, [tally_of(*load_payments([payment["id"]]))])
    tallies.record(acme.id, [as_paid])

    totals = Totals(world.now)
    assert (totals.cents("SETTLED"), totals.cents("FAILED"), ach_return_rates()[0].debits) == (0, 5_00, 1)
    world.advance(days=61)
    assert ach_return_rates()[0].debits == 0


def test_a_tile_opens_the_payments_of_its_own_period(world, acme, console):
    acme.batch(acme.instruction(), acme.instruction())
    acme.pay(9_00, payDate="2027-03-15")
    world.run()
    world.tick(days=5)
    world.run()

    console.goto("/admin/")
    console.get_by_role("link", name="Paid $9.00 1 payment").click()
    rows = console.get_by_role("row").filter(has_text="Settled")
    expect(rows).to_have_count(1)
    expect(rows.get_by_role("cell").last).to_have_text("2027-03-15")
    console.get_by_role("button", name="Filter").click()
    expect(rows).to_have_count(1)

    console.goto("/admin/")
    click(console, "7 days")
    console.get_by_role("link", name="Paid $209.00 3 payments").click()
    expect(rows).to_have_count(3)


def test_a_period_needs_a_finished_status_and_combines_with_other_filters(world, acme, operator):
    other = world.new_company(name="Other")
    wanted = other.pay(bills={"B-1": 1_00})
    other.pay(), acme.pay(bills={"B-1": 1_00})
    world.run()
    period = f"{PAYMENTS}?finished_since=2027-03-10T15:00"

    assert "Choose Settled, Failed or Aborted too" in operator.read(period)
    assert listed(operator, f"{period}&status=SETTLED&company=Other&bill=B-1") == [wanted["id"]]
    assert listed(operator, f"{PAYMENTS}?finished_until=2027-03-10T15:00&status=SETTLED&cursor=9_x") == []


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts SQLite's steps.")
def test_no_page_does_more_work_at_ten_times_the_history(world, acme, operator, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 5)
    monkeypatch.setattr("console.pages.audit_trail._ENTRIES_SEARCHED", 5)
    vendor = acme.vendor(name="Müller")

    def add_history(prefix, count):
        batch = acme.batch(*(acme.instruction(bills={f"{prefix}-{prefix}{n}": 1_00}) for n in range(count)))
        for payment in batch["payments"]:
            cases.open_case(kind="transfer_stuck", subject=payment["id"], summary="Stuck")
            cases.close_cases(kind="transfer_stuck", subject=payment["id"], resolution="Done")
            audit.record(actor="someone", action="payment.approved", subject=payment["id"])
        world.run()
        return batch

    def work_of(url):
        steps = []
        world.dynamodb.forget_calls()
        connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        with CaptureQueriesContext(connection) as queries:
            operator.read(url)
        connection.connection.set_progress_handler(None, 0)
        return len(queries), len(steps), world.dynamodb.usage.items_read

    payment = add_history("1", 12)["payments"][3]
    urls = [
        *("/admin/?period=30+days", tile_url(operator, "Paid"), f"{tile_url(operator, 'Paid')}&company={acme.id}"),
        *(page_of(payment), "/admin/core/case/", "/admin/bookkeeping/connection/", "/admin/console/money/"),
        *("/admin/search/?q=0013", "/admin/search/?q=muller", f"/admin/core/auditentry/?q={vendor}"),
    ]
    few = {url: min(work_of(url), work_of(url)) for url in urls}
    add_history("2", 108)

    for url in urls:
        many = min(work_of(url), work_of(url))
        assert all(now <= then * 1.2 + 3 for then, now in zip(few[url], many, strict=True)), (url, few[url], many)
