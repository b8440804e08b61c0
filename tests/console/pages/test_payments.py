import csv
import io
import re

from playwright.sync_api import expect

from console.kit import exports, paging
from rails.files import transmission
from rails.models import AchFile
from tests.console.addresses import PAYMENTS
from tests.console.browsing import click, confirm
from tests.console.client import explanation, page_of, text_of
from tests.payments.services.test_file_entries import STAFF, cut
from tests.portal.client import Person
from tests.rails.file_bank import add_file_channel


def test_a_scheduled_payment_says_what_will_stop_it(world, acme, staff, console):
    vendor = acme.vendor()
    source = acme.bank_account("22220000")
    from_disabled = acme.pay(source=source, payDate="2027-04-01")
    to_blocked = acme.pay(vendor=vendor, payDate="2027-04-01")
    world.run()
    staff.do(f"/admin/payments/vendor/{vendor}/", "block_held_account")

    console.goto(page_of(from_disabled))
    expect(console.locator("#explanation")).to_contain_text("funding starts on 2027-04-01")
    click(console, "Account ending 0000")
    click(console, "Disable")
    confirm(console, "The funding source is disabled")
    console.goto(page_of(from_disabled))

    expect(console.locator("#explanation")).to_contain_text("its funding source is disabled, so it will fail")
    assert "the vendor's account is blocked, so it will fail" in staff.read(page_of(to_blocked))
    world.tick(days=23)
    assert [acme.read(payment)["status"] for payment in (from_disabled, to_blocked)] == ["FAILED"] * 2


def test_an_entry_is_with_the_bank_only_once_its_file_is(world, acme, staff):
    add_file_channel()
    payment = acme.pay()
    world.run()
    assert "The funding is still with Billpay; it goes to files in the next file" in staff.read(page_of(payment))
    assert "files took the funding" not in staff.read(page_of(payment))
    cut()
    assert "still with Billpay, in a file that has not been sent" in staff.read(page_of(payment))
    transmission.download(file := AchFile.objects.get(), **STAFF)
    assert "in a file that files is not known to have" in staff.read(page_of(payment))
    transmission.confirm_sent(file, **STAFF)
    assert "The funding is with files" in staff.read(page_of(payment))


def test_every_moment_of_a_returned_payment_is_explained(world, acme, operator):
    vendor = acme.vendor("900000002")
    payment = acme.pay(vendor=vendor)
    said = []
    for _ in range(8):
        said.append(explanation(operator, payment))
        world.run(1)

    assert said[0].startswith("It has been accepted and is queued")
    assert "The delivery is with bank, which has not settled it yet; the next check is within a minute." in said
    assert re.fullmatch(
        r"Paying the vendor failed: .* \(R02\); the company has been refunded, and .* reissues it\.", said[-1]
    )
    assert "is blocked until it is corrected" in operator.do(page_of(payment), "reissue_payment")
    acme.edit_account(vendor, "77778888")
    assert "This is the new payment" in operator.do(page_of(payment), "reissue_payment")


def test_a_debit_that_comes_back_after_delivery_is_explained_as_a_debt(world, acme, operator):
    payment = acme.pay()
    world.run()
    world.providers.return_transfer(world.transfers(payment, "FUNDING")[0]["id"], "R29")

    operator.do(page_of(payment), "ask_again")

    assert explanation(operator, payment).endswith("UTC; the debit came back afterwards, so the company owes $100.00.")


def test_the_timeline_crosses_every_lane_with_decisions_beside_outcomes(world, acme, operator):
    payment = acme.pay()
    world.run()
    world.tick(minutes=10)

    rows = operator.get(page_of(payment)).context["page"].blocks[0].rows

    assert {row.lane for row in rows} == {0, 1, 2, 3, 4}
    assert [row.done.title for row in rows if row.decided and row.decided.title == "Routed"] == ["Accepted"] * 2
    assert "The booking is queued" in operator.do(page_of(payment), "book_again")
    assert "nothing new to say" in operator.do(page_of(payment), "ask_again")
    form = operator.get(f"{page_of(payment)}do/replay_message/").context["forms"][0]
    message = form.fields["message"].choices[0][0]
    assert "queued to be sent again" in operator.do(page_of(payment), "replay_message", message=message)


def test_lists_filter_and_page(world, acme, operator, declined, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    world.new_company(name="Other").pay(9_99)
    acme.batch(*(acme.instruction(cents) for cents in (1_01, 1_02, 1_03)))

    first = operator.get(PAYMENTS, {"company": "acme"})
    second = operator.read(first.context["page"].blocks[0].links[0].url)

    assert re.findall(r"\$[\d.]+", text_of(first) + second) == ["$1.03", "$1.02", "$1.01", "$50.00"]
    assert re.findall(r"\$[\d.]+", operator.read(PAYMENTS, status="FAILED")) == ["$50.00"]
    assert "Nothing matches" in operator.read(PAYMENTS, until="2027-03-09")
    assert "$1.03" in operator.read(PAYMENTS, since="2027-03-10", until="2027-03-10")
    assert "No such company" in operator.read(PAYMENTS, company="Nobody", since="0001-01-01", cursor="?!")
    assert "$9.99" in operator.read("/admin/console/batches/", company="Other")


def test_an_export_keeps_text_as_text_and_is_never_cut_short(acme, operator, monkeypatch):
    batch = acme.batch(acme.instruction(12_34, vendor=acme.vendor(name="=1+1")), acme.instruction())

    for url in (PAYMENTS, page_of(batch)):
        rows = csv.DictReader(io.StringIO(operator.get(url, {"export": "csv"}).content.decode("utf-8-sig")))
        assert ("'=1+1", "12.34") in [(row["Vendor"], row["Amount"]) for row in rows]
    assert b"112.34" in operator.get("/admin/console/batches/", {"export": "csv"}).content
    assert b"company.created" in operator.get("/admin/core/auditentry/", {"export": "csv", "q": "company"}).content
    monkeypatch.setattr(exports, "MAX_EXPORTED", 1)
    assert "Narrow the filters" in operator.read(PAYMENTS, export="csv")


def test_what_a_person_did_in_the_portal_bears_their_name(acme, staff):
    batch = acme.batch(acme.instruction(), submit=False)
    clerk = Person.of(acme, "submit", name="Pat Clerk")
    clerk.send("stop_batch", batch["id"])
    _, form = clerk.preview("pay", vendor=acme.vendor(), amount="5", funding_source_id=acme.bank, delivery_method="ACH")
    clerk.send("pay", **form)

    assert "Aborted by Pat Clerk" in staff.read(page_of(batch["payments"][0]))
    assert "made by Pat Clerk" in staff.read(page_of(acme.api.all("/batches")[0]))


def test_a_list_names_a_payments_first_bills_that_have_a_number(acme, staff):
    bills = [{"number": number, "amountCents": 1_00} for number in ("", "", "", "A", "B", "C", "D")]
    acme.batch(acme.instruction(7_00) | {"bills": bills})

    assert "A, B, C and 1 more" in staff.read(PAYMENTS)
