import re

import httpx
from playwright.sync_api import expect

from bookkeeping.models import BookBill, Connection
from companies.models import Company
from company_forms import quickbooks
from core.models import Case
from tests.bookkeeping.books import Books
from tests.console.addresses import books_page, company_page
from tests.console.browsing import click, confirm, preview
from tests.console.client import text_of
from tests.support.driver import ok


def connection_page(company):
    return f"/admin/bookkeeping/connection/{Connection.objects.get(company_id=company.id).pk}/"


def test_quickbooks_is_synced_and_disconnected(acme, staff):
    page = f"/admin/bookkeeping/connection/{Company.objects.get(pk=acme.id).quickbooks.pk}/"
    assert "The sync is queued" in staff.do(page, "sync_quickbooks")
    assert "Disconnected" in staff.do(page, "disconnect_quickbooks")


def test_quickbooks_is_connected_and_mapped(world, acme, console):
    ok(acme.api.delete("/quickbooks"))

    console.goto(company_page(acme))
    click(console, "Connect QuickBooks")
    confirm(console, "It works once")
    with httpx.Client(transport=world.providers.transport) as intuit:
        callback = intuit.get(console.locator("dd a:has(code)").get_attribute("href")).headers["Location"]
    assert console.goto(callback).ok
    console.goto(f"{books_page()}do/map_quickbooks_accounts/")
    (chosen,) = console.get_by_label("Card fees").select_option(index=1)
    confirm(console, "The accounts are mapped")

    assert ok(acme.api.get("/quickbooks/mapping"))["cardFeeAccountId"] == chosen


def test_a_stale_mapping_undoes_nothing_and_an_outage_is_explained(world, acme, staff):
    url = f"{books_page()}do/map_quickbooks_accounts/"
    form = staff.open_form(url)
    ok(acme.api.patch("/quickbooks/mapping", json={"expenseAccountId": None}))

    staff.send(url, form | {f"initial-{name}": value for name, value in form.items()})

    assert ok(acme.api.get("/quickbooks/mapping"))["expenseAccountId"] is None
    world.providers.set_fault("quickbooks", "down")
    assert "QuickBooks" in str(next(iter(staff.get(url, follow=True).context["messages"])))


def test_open_bills_are_paid_and_booked(world, acme, open_bills, console):
    console.goto(books_page())
    click(console, "Pay open bills")
    expect(console.get_by_label("Ink Ltd, I-1")).to_be_disabled()
    console.get_by_label("Paper Co, P-1").check()
    console.get_by_label("Paper Co, P-2").check()
    console.get_by_label("Pay from").select_option(acme.bank)
    preview(console)
    expect(console.get_by_role("row", name="Paper Co")).to_contain_text("$105.00")
    confirm(console, "The bills are accepted")

    world.run()
    ok(acme.api.post("/quickbooks/sync"))
    world.run()
    assert Books(acme).open_bills() == {"I-1": 7_00}


def test_a_bill_that_changed_or_is_being_paid_is_shown_again(acme, open_bills, staff):
    url = f"{books_page()}do/pay_open_bills/"
    form = {"bills": [open_bills["P-1"]], "funding_source_id": acme.bank, "delivery_method": "ACH"}
    first_tab = staff.form_on(staff.post(url, form))
    BookBill.objects.filter(number="P-1").update(balance_cents=40_00)

    changed = staff.post(url, first_tab)
    assert "To pay $40.00" in text_of(changed) and acme.api.all("/batches") == []
    assert "The bills are accepted" in staff.send(url, staff.form_on(changed))
    BookBill.objects.filter(number="P-1").update(balance_cents=0)
    assert "Paper Co, P-1: It is not open any more." in text_of(staff.post(url, form))


def test_open_bills_are_found_paged_and_made_payable_by_a_link(acme, open_bills, staff, monkeypatch):
    url = f"{books_page()}do/pay_open_bills/"

    def offered(query):
        form = staff.get(url + query).context["forms"][0]
        return [bill for bill, _ in form.fields["bills"].choices], form

    assert offered("?find=ink")[0] == offered("?find=I-1")[0] == [open_bills["I-1"]]
    acme.vendor(name="Inks")
    assert "are linked" in staff.do(books_page(), "link_quickbooks_vendor", theirs="ink ltd", ours="Inks")
    assert not offered("")[1].fields["bills"].widget.unpayable
    monkeypatch.setattr(quickbooks, "BILLS_AT_ONCE", 2)
    first, form = offered("")
    assert sorted(first + offered(form.links[0].url)[0]) == sorted(open_bills.values())


def test_an_outage_of_quickbooks_shows_its_backlog_until_it_is_booked(world, acme, staff, console):
    other = world.new_company(name="Other")
    world.providers.set_fault("quickbooks", "down")
    acme.batch(*[acme.instruction()] * 3), other.pay()
    world.run()
    world.redis.flushall()

    console.goto("/admin/")
    expect(console.locator("#explanation")).to_contain_text("not answered since 2027-03-10 15:00 UTC, for 2 companies")
    expect(console.get_by_role("row", name="Bookings")).to_contain_text("4")
    click(console.get_by_role("region", name="4 payments waiting to be booked"), "Acme")
    expect(console.get_by_role("heading", name="Not answering")).to_be_visible()
    click(console, "3")
    expect(console.get_by_role("row").filter(has_text="Settled")).to_have_count(3)

    world.providers.set_fault("quickbooks", "ok")
    world.tick(minutes=10)
    world.run()
    assert "not answered" not in (dashboard := staff.read("/admin/")) and "to be booked" not in dashboard
    assert re.search("Connected .* Waiting to be booked 0 Need attention 0", staff.read(connection_page(acme)))


def test_sync_and_book_again_retries_a_closed_period_in_the_name_of_who_asked(world, acme, console):
    books = Books(acme)
    books.behave(closedThrough="2027-03-31")
    payment = acme.pay()
    world.run()
    assert acme.read(payment)["booking"]["status"] == "NEEDS_ATTENTION"
    books.behave(closedThrough=None)

    console.goto(connection_page(acme))
    click(console, "Sync and book again")
    confirm(console, "The sync is queued")
    world.run()

    assert acme.read(payment)["booking"]["status"] == "BOOKED"
    assert [case.closed_by for case in Case.objects.all()] == ["staff:ada"]
