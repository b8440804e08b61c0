from playwright.sync_api import expect

from tests.console.browsing import click, confirm
from tests.console.client import page_of


def test_a_batch_is_approved_without_its_duplicates(world, acme, console):
    acme.pay(bills={"INV-1": 10_00, "INV-2": 20_00})
    world.run()
    batch = acme.batch(
        acme.instruction(bills={"INV-1": 10_00, "INV-3": 5_00}), acme.instruction(bills={"INV-2": 20_00})
    )
    world.run()

    console.goto(page_of(batch))
    click(console, "Approve")
    expect(console.get_by_role("checkbox")).to_have_count(2)
    console.get_by_role("checkbox", name="INV-1").check()
    console.get_by_role("checkbox", name="INV-2").check()
    confirm(console, "2 bills were left out")
    world.run()

    ended = [(payment["status"], payment["amountCents"]) for payment in acme.read(batch)["payments"]]
    assert ended == [("SETTLED", 5_00), ("ABORTED", 20_00)]


def test_approve_is_not_offered_to_whoever_would_be_refused(world, staff, operator):
    company = world.new_company(approvalThresholdCents=1_00, secondApprovalThresholdCents=500_00)
    submitted = company.batch(company.instruction(), submit=False)
    staff.do(page_of(submitted), "submit_batch")
    half_approved = company.batch(company.instruction(900_00))
    staff.do(page_of(half_approved), "approve_batch")

    for batch, why in ((submitted, "cannot approve it"), (half_approved, "You have approved this already")):
        for thing, action in ((batch, "approve_batch"), (batch["payments"][0], "approve_payment")):
            button = f"{page_of(thing)}do/{action}/"
            assert button in operator.get(page_of(thing)).content.decode()
            assert button not in staff.get(page_of(thing)).content.decode()
            assert why in staff.read(page_of(thing)) and "Confirm" not in staff.read(button)


def test_approval_is_refused_if_the_batch_changed_after_it_was_shown(world, cautious, operator):
    vendor = cautious.vendor()
    batch = cautious.batch(cautious.instruction(vendor=vendor))
    url = f"{page_of(batch)}do/approve_batch/"
    stale = operator.open_form(url)
    cautious.edit_account(vendor, "77778888")

    shown_again = operator.send(url, stale)

    assert "This changed after you opened the page" in shown_again
    assert "ending 8888" in shown_again
    assert cautious.read(batch)["status"] == "PENDING_APPROVAL"
    assert "are approved" in operator.do(page_of(batch), "approve_batch")
    world.run()
    assert cautious.read(batch)["status"] == "SETTLED"


def test_one_payment_is_approved_without_a_bill_and_another_rejected(world, cautious, operator):
    batch = cautious.batch(cautious.instruction(bills={"A": 70_00, "B": 5_00}), cautious.instruction(80_00))
    first, second = batch["payments"]

    operator.do(page_of(first), "approve_payment", leave_out=[f"{first['id']} 1"])
    operator.do(page_of(second), "reject_payment")
    world.run()

    assert cautious.statuses(batch) == ["SETTLED", "ABORTED"]
    assert cautious.read(first)["amountCents"] == 70_00
