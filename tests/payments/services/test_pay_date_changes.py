"""Moving a pay date. The world starts on Wednesday 10 March 2027."""

from unittest import mock

import pytest

from payments.api import payments as views
from payments.services import pay_date_changes
from tests.support.driver import ok, refusal


def move(company, payment, day):
    return company.api.patch(f"/payments/{payment['id']}", json={"payDate": day})


def source_of(company, kind):
    return company.card() if kind == "card" else company.bank


@pytest.mark.parametrize("kind", ["bank", "card"])
def test_a_payment_that_is_put_off_starts_on_its_new_date_and_not_its_old(world, acme, kind):
    payment = acme.pay(source=source_of(acme, kind), payDate="2027-03-11")
    world.run()

    moved = ok(move(acme, payment, "2027-03-16"))
    world.tick(days=5)
    world.run()

    assert (moved["status"], moved["payDate"]) == ("SCHEDULED", "2027-03-16")
    assert moved["estimatedArrivalDate"] > payment["estimatedArrivalDate"]
    assert (acme.read(payment)["status"], world.transfers(payment)) == ("SCHEDULED", [])
    world.tick(days=1)
    world.run()
    assert (acme.read(payment)["status"], len(world.transfers(payment, "FUNDING"))) == ("SETTLED", 1)


@pytest.mark.parametrize("kind", ["bank", "card"])
def test_a_payment_that_is_brought_to_today_is_paid_even_if_redis_is_lost(world, acme, kind):
    payment = acme.pay(source=source_of(acme, kind), payDate="2027-06-01")
    world.run()

    ok(move(acme, payment, "2027-03-10"))
    world.redis.flushall()
    world.messages.clear()
    world.tick(60)
    world.run()

    assert acme.read(payment)["status"] == "SETTLED"


def test_a_payment_that_was_about_to_start_waits_and_the_rest_of_its_batch_goes(world, acme):
    batch = acme.batch(acme.instruction(), acme.instruction())

    moved = ok(move(acme, batch["payments"][0], "2027-03-14"))
    world.run()

    assert moved["payDate"] == "2027-03-12", "A Sunday becomes the Friday before."
    assert acme.statuses(batch) == ["SCHEDULED", "SETTLED"]


def test_a_move_is_told_and_audited_once_however_often_it_is_sent(world, acme):
    payment = acme.pay(payDate="2027-04-01")

    for _ in range(2):
        ok(move(acme, payment, "2027-04-05"))
    world.run()

    (event,) = acme.events("payment.pay_date_changed")
    (entry,) = acme.api.all("/audit-entries", action="payment.pay_date_changed")
    assert event["data"]["detail"] == "From 2027-04-01 to 2027-04-05."
    assert entry["changes"] == [{"field": "payDate", "was": "2027-04-01", "now": "2027-04-05"}]


def test_a_move_releases_no_hold_and_an_approver_must_look_again(world):
    company = world.new_company(approvalThresholdCents=0)
    payment = company.pay(payDate="2027-04-01")
    batch = f"/batches/{payment['batchId']}"
    seen = company.approver.get(batch).headers["ETag"]

    moved = ok(move(company, payment, "2027-03-10"))
    world.run()

    assert (moved["approvalStatus"], world.transfers(payment)) == ("PENDING_APPROVAL", [])
    assert company.approver.post(f"{batch}/approve", headers={"If-Match": seen}).status_code == 412
    ok(company.approver.post(f"{batch}/approve"))
    world.run()
    assert company.read(payment)["status"] == "SETTLED"


def test_a_draft_stays_a_draft_and_expires_when_it_would_have(world, acme):
    batch = acme.batch(acme.instruction(), submit=False)
    (draft,) = batch["payments"]
    world.advance(minutes=5)

    moved = ok(move(acme, draft, "2027-04-01"))

    assert (acme.read(batch)["status"], moved["expiresAt"]) == ("DRAFT", draft["expiresAt"])
    assert ok(acme.api.post(f"/batches/{batch['id']}/submit"))["counts"] == {"SCHEDULED": 1}


def test_a_worker_that_starts_the_payment_during_the_request_wins(world, acme):
    payment = acme.pay()
    read = views.get_payment

    def read_and_lose_the_race(*ids):
        stale = read(*ids)
        world.run()
        return stale

    with mock.patch.object(views, "get_payment", read_and_lose_the_race):
        assert refusal(move(acme, payment, "2027-04-01")) == (409, "NOT_MOVABLE")

    assert (acme.read(payment)["status"], acme.read(payment)["payDate"]) == ("SETTLED", None)


def test_an_aborted_payment_or_one_moved_too_often_is_not_moved(acme):
    payment = acme.pay(payDate="2027-04-01")
    with mock.patch.object(pay_date_changes, "MAX_MOVES", 1):
        ok(move(acme, payment, "2027-04-02"))
        assert refusal(move(acme, payment, "2027-04-05")) == (409, "NOT_MOVABLE")

    ok(acme.api.post(f"/batches/{payment['batchId']}/abort"))

    assert refusal(move(acme, payment, "2027-04-05")) == (409, "NOT_MOVABLE")
    assert refusal(move(acme, payment, None)) == (400, "INVALID_REQUEST")


def test_a_payment_is_not_moved_to_a_day_that_has_passed_but_can_be_made_for_one(world, acme):
    later = acme.pay(payDate="2027-04-01")
    overdue = acme.pay(payDate="2027-03-09")

    assert refusal(move(acme, later, "2026-04-02")) == (400, "INVALID_REQUEST")
    world.run()

    assert [acme.read(payment)["status"] for payment in (later, overdue)] == ["SCHEDULED", "SETTLED"]
