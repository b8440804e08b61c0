import re

import pytest
from playwright.sync_api import expect

from core.models import AuditEntry
from payments.jobs import status_sync
from tests.console.browsing import click, confirm
from tests.console.client import errors_of, explanation, page_of
from tests.payments.services.test_staff_resolutions import come_back, misrecorded, stored
from tests.support.driver import ok, refusal

LATER = {"payDate": "2027-04-01"}


def abort(company, payment):
    ok(company.api.post(f"/batches/{payment['batchId']}/abort"))


@pytest.fixture
def aborted(world, acme, declined):
    """The replacement of `declined`."""
    again = ok(acme.api.post(f"/payments/{declined['id']}/reschedule", LATER | {"fundingSourceId": acme.bank}))
    abort(acme, again)
    world.run()
    return again


def test_the_bill_of_an_aborted_replacement_is_paid_from_the_original_page(world, acme, console, declined, aborted):
    console.goto(page_of(declined))
    expect(console.locator("#explanation")).to_contain_text("the payment that took its place was aborted")
    click(console, "Open the replacement")
    click(console, "Reschedule")
    confirm(console, "This is the new payment")
    world.run()

    assert acme.read({"id": acme.read(aborted)["rescheduledTo"]})["status"] == "SETTLED"
    assert [transfer["kind"] for transfer in world.providers.transfers()].count("DELIVERY") == 1


@pytest.mark.parametrize("call", ["reschedule", "reissue"])
def test_the_api_replaces_an_aborted_replacement_once(world, acme, declined, aborted, call):
    assert [acme.read(payment)["canReschedule"] for payment in (declined, aborted)] == [False, True]
    assert refusal(acme.api.post(f"/batches/{aborted['batchId']}/reschedule"))[0] == 409

    third = ok(acme.api.post(f"/payments/{aborted['id']}/{call}"))
    world.run()

    assert (acme.read(third)["status"], third["rescheduledFrom"]) == ("SETTLED", aborted["id"])
    for payment in (declined, aborted):
        assert refusal(acme.api.post(f"/payments/{payment['id']}/reschedule")) == (409, "ALREADY_RESCHEDULED")


def test_a_batch_of_aborted_replacements_is_rescheduled_together(world, acme, staff, aborted):
    plain = acme.pay(**LATER)
    abort(acme, plain)
    assert refusal(acme.api.post(f"/payments/{plain['id']}/reschedule")) == (409, "NOT_RETRYABLE")
    assert "Reschedule" not in staff.read(page_of({"id": plain["batchId"]}))

    assert "This is the new batch" in staff.do(page_of({"id": aborted["batchId"]}), "reschedule_aborted")
    assert acme.read(aborted)["rescheduledTo"]


@pytest.mark.parametrize("is_known", [False, True])
def test_an_aborted_replacement_is_not_paid_if_its_original_went_out_after_all(world, acme, monkeypatch, is_known):
    original = misrecorded(world, acme, "DELIVERY", went_through=False)
    with monkeypatch.context() as patch:
        patch.setattr(status_sync, "check_recorded_outcomes", lambda payments: payments)
        again = ok(acme.api.post(f"/payments/{original['id']}/reschedule", LATER))
    come_back(world)
    if is_known:
        status_sync.ask_again(stored(original))
    abort(acme, again)

    assert refusal(acme.api.post(f"/payments/{again['id']}/reschedule")) == (409, "ALREADY_PAID")


def test_a_reschedule_pays_once_however_often_its_form_is_sent(world, acme, operator, declined):
    url = f"{page_of(declined)}do/reschedule_payment/"
    form = operator.open_form(url) | {"funding_source_id": acme.bank}

    assert "This is the new payment" in operator.send(url, form)
    operator.send(url, form)
    world.redis.flushall()
    assert "nothing was done" in operator.send(url, form)
    world.tick(20)
    world.run()

    assert [payment["status"] for payment in acme.api.all("/payments", includeFailedCards=True)] == [
        "SETTLED",
        "FAILED",
    ]
    entry = AuditEntry.objects.get(action="payment.rescheduled")
    assert (entry.actor, entry.subject, entry.reason) == ("staff:otto", declined["id"], "Asked for by phone")


def test_nothing_is_done_without_a_reason(acme, operator, declined):
    assert "This field is required" in operator.do(page_of(declined), "reschedule_payment", reason="  ")
    assert acme.read(declined)["rescheduledTo"] is None


def test_one_payment_is_aborted_and_the_rest_of_its_batch_rejected(cautious, operator):
    batch = cautious.batch(*[cautious.instruction()] * 3)

    operator.do(page_of(batch["payments"][0]), "abort_payment")
    operator.do(page_of(batch), "reject_batch")

    assert [payment["abortReason"] for payment in cautious.read(batch)["payments"]] == [
        "REQUESTED",
        "REJECTED",
        "REJECTED",
    ]


def test_a_refund_that_came_back_is_sent_again(world, acme, operator):
    payment = acme.pay(vendor=acme.vendor("900000003"))
    world.run()
    world.providers.return_transfer(world.transfers(payment, "REFUND")[0]["id"], "R16")
    world.providers.deliver_webhooks()

    operator.do(page_of(payment), "refund_again")
    world.run()

    assert acme.read(payment)["refundedCents"] == payment["amountCents"]


def test_a_payment_in_its_funding_hold_is_recalled(world, operator):
    company = world.new_company(fundingHoldDays=2)
    payment = company.pay()
    world.run()
    assert "held in case the debit comes back; the vendor's payment goes out on" in explanation(operator, payment)

    operator.do(page_of(payment), "recall_payment")

    assert company.read(payment)["abortReason"] == "RECALLED"
    assert "recalled before it reached the vendor; the company's refund goes out on" in explanation(operator, payment)


def test_rescheduling_offers_neither_the_declined_card_nor_the_past(world, acme, operator):
    failed = acme.pay(source=acme.card("card_insufficient_funds"))
    world.run()

    assert "(failed last time)" in operator.read(f"{page_of(failed)}do/reschedule_payment/")
    assert errors_of(operator, page_of(failed), "reschedule_payment", pay_date="2026-03-10") == {
        "funding_source_id": "This field is required.",
        "pay_date": "This day has passed. Choose 2027-03-10 or later.",
    }


def test_a_reissue_pays_only_the_account_that_it_showed(world, acme, console):
    failed = acme.pay(vendor=acme.vendor("900000003"))
    world.run()
    acme.edit_account(failed["vendorId"], "44556677")
    destination = console.get_by_role("region", name="The new payment goes to")

    console.goto(f"{page_of(failed)}do/reissue_payment/")
    expect(destination).to_contain_text(re.compile("ending 6677.*Before, one ending 0003"))
    acme.edit_account(failed["vendorId"], "44558899")
    confirm(console, "This changed after you opened the page")

    expect(destination).to_contain_text("ending 8899")
    expect(console.get_by_label("Why?")).to_have_value("Agreed by phone")
