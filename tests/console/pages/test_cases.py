import pytest
from playwright.sync_api import expect

from console.reconciliation import running
from core import cases
from core.models import AuditEntry, Case
from payments.store.payments import load_payments
from tests.bookkeeping.books import Books
from tests.console.addresses import AUDIT, CASES
from tests.console.browsing import click, confirm
from tests.console.client import page_of
from tests.payments.jobs.test_status_sync import break_look_ups_of
from tests.support.browser import PHONE, scrolls_sideways


def open_kinds():
    return sorted(Case.objects.filter(closed_at=None).values_list("kind", flat=True))


def case_page():
    return f"{CASES}{Case.objects.get().pk}/"


@pytest.fixture
def owed(world, acme):
    payment = acme.pay()
    world.run()
    world.providers.return_transfer(world.transfers(payment, "FUNDING")[0]["id"], "R01")
    world.providers.deliver_webhooks()
    world.run()
    assert open_kinds() == ["funding_returned"]
    return payment


def a_day_later(world):
    world.advance(hours=25)
    cases.reopen_due()
    return open_kinds()


def test_a_case_closed_by_hand_comes_back_and_is_then_closed_by_who_settles_it(world, staff, console, owed):
    console.goto(CASES)
    click(console, "Close")
    confirm(console, "It comes back in a day if its cause remains")
    assert (open_kinds(), a_day_later(world)) == ([], ["funding_returned"])

    staff.do(page_of(owed), "write_off_debt")
    assert "by ada (staff)" in staff.read(case_page())


@pytest.mark.parametrize("how", ["its cause ends", "for good"])
def test_a_case_stays_closed(world, staff, owed, how):
    staff.do(case_page(), "close_case", **({"for_good": "on"} if how == "for good" else {}))
    if how == "its cause ends":
        staff.do(page_of(owed), "write_off_debt")

    assert (a_day_later(world), Case.objects.get().resolution) == ([], "Asked for by phone")


def test_a_difference_comes_back_when_it_is_found_again(world, acme, staff):
    payment = acme.pay()
    world.run()
    Books(acme).delete(Books(acme).transactions(payment)[0]["id"])
    found_after_closing = []

    for choice in ({}, {"for_good": "on"}):
        running.run()
        staff.do(case_page(), "close_case", **choice)
        running.run()
        found_after_closing.append(open_kinds())

    assert found_after_closing == [["reconciliation"], []]


def test_cases_about_a_transfer_end_when_staff_fail_its_payment(world, acme, staff):
    payment = acme.pay()
    world.drain()
    break_look_ups_of(world, world.transfers(payment)[0], 500)
    acme.pay()
    world.run(10)
    world.tick(minutes=16)
    assert open_kinds() == ["look_up_fails"]

    staff.do(page_of(payment), "resolve_transfer", went_through="no")

    assert (acme.read(payment)["status"], open_kinds()) == ("FAILED", [])
    assert Case.objects.get().closed_by == "staff:ada"


def test_a_stuck_transfers_case_offers_remedies_and_a_repeat_does_not_settle_the_next_transfer(world, acme, operator):
    payment = acme.pay()
    world.drain()
    world.providers.set_fault("bank", "down")
    world.tick(days=30)
    assert "Ask the provider again Record the outcome Close" in operator.read("/admin/core/case/")
    assert "The provider could not be asked" in operator.do(page_of(payment), "ask_again")

    url = f"{page_of(payment)}do/resolve_transfer/"
    form = operator.open_form(url) | {"went_through": "yes"}
    assert "The outcome is recorded" in operator.send(url, form)
    world.drain()
    world.redis.flushall()
    assert "This changed after" in operator.send(url, form)

    assert [transfer.state for transfer in load_payments([payment["id"]])[0].transfers] == ["SETTLED", None]
    assert Case.objects.get(kind="transfer_stuck").closed_at


def test_cases_and_reasons_can_be_read_on_a_phone(acme, console):
    words = "The bank has not said what became of this, and someone must ask. " * 3
    cases.open_case(kind="transfer_stuck", subject=acme.pay()["id"], summary=words, company_id=acme.id)
    AuditEntry.objects.create(actor="staff:ada", action="case.closed", subject="case 1", reason=words)
    is_whole = """text => {
        const box = text.getBoundingClientRect(), cell = text.closest("td").getBoundingClientRect();
        return box.right <= innerWidth && box.top >= cell.top && box.bottom <= cell.bottom;
    }"""
    console.set_viewport_size(PHONE)

    for url, shown in (("/admin/core/case/", "Vendor 1, $100.00"), (AUDIT, "case.closed")):
        console.goto(url)
        expect(console.get_by_text(shown)).to_be_visible()
        assert console.get_by_text(words).evaluate(is_whole) and not scrolls_sideways(console)
