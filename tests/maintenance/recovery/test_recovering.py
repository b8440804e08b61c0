"""`billpay recover`, from the backup to the end of every payment."""

from unittest import mock

import pytest
from django.core.management import CommandError

from core import restores, runtime
from core.models import Case
from lifecycle import occurrences, sweep
from rails import catch_up
from tests.bookkeeping.books import Books
from tests.console.client import Staff, page_of
from tests.maintenance.recovery.steps import BOTH, DATABASE, TABLE, back_up, decide, finish, mark, moved, recover
from tests.payments.jobs.test_funding import outcome, set_limit
from tests.portal.client import Person
from tests.support import verifying
from tests.support.backups import lose_redis, restart_processes
from tests.support.driver import ok
from tests.support.money import assert_balanced, cash_differences


class Killed(BaseException):
    pass


def restore(world, backup, stores, *, keeps_redis=True):
    mark(world)
    backup.restore(**stores)
    restart_processes()
    if not keeps_redis:
        lose_redis(world)


def holds(company, payment):
    return company.read(payment)["holdReasons"]


def assert_reconciled(world):
    assert_balanced(world)
    assert ok(world.operator.post("/ops/v1/reconciliations"))["discrepancies"] == []


@pytest.mark.parametrize(("stores", "keeps_redis"), [(TABLE, True), (DATABASE, True), (BOTH, False)])
def test_what_the_providers_did_is_adopted_and_a_repeat_does_not_pay_twice(world, acme, stores, keeps_redis):
    books = Books(acme)
    card = acme.card()
    request = [acme.instruction(301), acme.instruction(302, source=card), acme.instruction(303, method="CHECK")]
    in_flight = acme.pay(100)
    world.run(1)
    unstarted = acme.batch(acme.instruction(201, method="RTP"), acme.instruction(202, source=card))
    backup = back_up(world)
    lost = acme.batch(*request, key="lost")
    finish(world)
    finish(world)
    paid = moved(world, "DELIVERY")
    assert paid == dict.fromkeys([100, 201, 202, 301, 302, 303], 1)
    restore(world, backup, stores, keeps_redis=keeps_redis)

    report = recover()

    assert cash_differences(world) == {}
    assert "Discrepancies: 0" in report
    assert acme.read(in_flight)["status"] == "SETTLED"
    assert acme.statuses(unstarted) + acme.statuses(lost) == ["SETTLED"] * 5
    repeat = acme.batch(*request, key="lost")
    finish(world)
    if stores is DATABASE:
        assert repeat["id"] == lost["id"]
    else:
        assert [holds(acme, payment) for payment in repeat["payments"]] == [["POSSIBLY_PAID"]] * 3
        assert lost["payments"][0]["id"] in report
    assert moved(world, "DELIVERY") == paid
    assert len(books.transactions(in_flight)) == len(books.transactions(lost["payments"][0])) == 1
    assert_reconciled(world)


def test_a_lost_payment_that_was_only_collected_is_refunded_and_can_be_sent_again(world, acme):
    request = [acme.instruction(500, payDate="2027-06-01"), acme.instruction(700)]
    backup = back_up(world)
    lost = acme.batch(*request, key="lost")
    world.drain()
    assert (moved(world, "FUNDING"), moved(world, "DELIVERY")) == ({700: 1}, {})
    restore(world, backup, TABLE)

    assert f"{lost['id']}  2 for $12.00" in recover()
    acme.batch(*request, key="lost")
    finish(world)

    assert [payment["abortReason"] for payment in acme.read(lost)["payments"]] == ["LOST_IN_RESTORE"] * 2
    assert [moved(world, kind) for kind in ("FUNDING", "REFUND", "DELIVERY")] == [{700: 2}, {700: 1}, {700: 1}]
    assert_reconciled(world)


def test_a_lost_abort_holds_its_payment_and_no_other(world, acme):
    aborted, untouched = acme.pay(100, payDate="2027-03-12"), acme.pay(200, payDate="2027-03-12")
    world.drain()
    backup = back_up(world)
    ok(acme.api.post(f"/batches/{aborted['batchId']}/abort"))
    restore(world, backup, TABLE)

    assert f"{aborted['id']}  payment.aborted" in recover()
    world.tick(days=3)
    finish(world)

    assert (holds(acme, aborted), acme.read(untouched)["status"]) == (["RESTORED"], "SETTLED")
    assert moved(world, "FUNDING") == {200: 1}


def test_when_the_database_went_back_nothing_goes_to_a_vendor_unapproved(world, acme):
    acme.instruction()
    backup = back_up(world)
    funded, scheduled = acme.pay(100), acme.pay(200, payDate="2027-03-12")
    of_lost_vendor = acme.pay(300, vendor=acme.vendor())
    world.drain()
    restore(world, backup, DATABASE)

    report = recover()
    world.tick(days=3)
    finish(world)

    assert all(lost in report for lost in ("revoked API keys", "blocked accounts", "vendor edits"))
    assert Case.objects.filter(kind="restore", closed_at=None).count() == 2
    assert [holds(acme, funded), holds(acme, scheduled)] == [["RESTORED"]] * 2
    assert acme.read(of_lost_vendor)["abortReason"] == "LOST_IN_RESTORE"
    assert (moved(world, "DELIVERY"), moved(world, "REFUND")) == ({}, {300: 1})
    decide(acme, funded, "approve")
    decide(acme, scheduled, "reject")
    finish(world)
    assert moved(world, "DELIVERY") == {100: 1}
    assert_reconciled(world)


def test_a_lost_vendor_edit_is_named_and_nothing_new_goes_to_the_old_account(world, acme):
    vendor = acme.vendor("55501111")
    backup = back_up(world)
    acme.edit_account(vendor, "77702222")
    restore(world, backup, DATABASE)

    assert f"{vendor}  vendor.account_changed" in recover()

    assert acme.pay(vendor=vendor)["holdReasons"] == ["BANK_DETAILS_CHANGED"]
    acme.edit_account(vendor, "77702222")
    assert len(acme.events("vendor.account_changed")) == 2


def test_staff_and_the_company_can_read_all_that_recovery_leaves(world, acme):
    staff, clerk = Staff.in_group("administrator", "ada"), Person.of(acme, "submit", name="Clerk")
    card = acme.card()
    request = [acme.instruction(payDate="2027-06-01"), acme.instruction(source=card), acme.instruction(method="CHECK")]
    backup = back_up(world)
    lost = acme.batch(*request)
    world.run()
    restore(world, backup, TABLE)
    assert "DynamoDB went back in time" in staff.read("/admin/")
    assert staff.post(f"{page_of(lost)}do/abort_batch/").status_code == 503

    recover()
    finish(world)

    assert "went back in time" not in staff.read("/admin/")
    assert lost["id"] in staff.read("/admin/core/case/")
    assert "Vendor 1" in staff.read(page_of(lost))
    assert ["restore" in staff.read(page_of(payment)) for payment in lost["payments"]] == [True] * 3
    assert "Vendor 1" in clerk.get(f"/portal/companies/{acme.id}/batches/{lost['id']}/").text


@pytest.mark.parametrize(
    ("stores", "is_template_lost"), [(TABLE, False), (DATABASE, False), (BOTH, False), (DATABASE, True)]
)
def test_a_recurring_date_is_paid_once(world, acme, stores, is_template_lost):
    body = {"payments": [acme.instruction(900)], "schedule": {"frequency": "MONTHLY", "startDate": "2027-03-10"}}
    if not is_template_lost:
        ok(acme.api.post("/recurring-templates", body, key="rent"))
    backup = back_up(world)

    def ask_and_pay():
        ok(acme.api.post("/recurring-templates", body, key="rent"))
        occurrences.find_due()
        finish(world)
        assert moved(world, "DELIVERY") == moved(world, "FUNDING") == {900: 1}

    ask_and_pay()
    restore(world, backup, stores)
    recover()
    ask_and_pay()


def test_lost_approvals_returns_and_refunds_are_replayed(world):
    acme = world.new_company(approvalThresholdCents=1000)
    old = acme.pay(100)
    world.run()
    approved, returned = acme.pay(bills={"A": 2000, "B": 500}), acme.pay(300, vendor=acme.vendor())
    draft = acme.batch(acme.instruction(400), submit=False)
    backup = back_up(world)
    exclusion = {"excludeBills": [{"paymentId": approved["id"], "index": 1}]}
    ok(acme.approver.post(f"/batches/{approved['batchId']}/approve", exclusion))
    ok(acme.api.post(f"/batches/{draft['id']}/submit"))
    world.run()
    world.providers.return_transfer(world.transfers(returned, "DELIVERY")[0]["id"], "R03")
    world.providers.return_transfer(world.transfers(old, "FUNDING")[0]["id"], "R01")
    world.providers.return_transfer(world.transfers(draft["payments"][0], "FUNDING")[0]["id"], "R01")
    world.advance(5)
    catch_up.read_all_channels()
    finish(world)
    fields = ("status", "amountCents", "fundingReturned", "refundedCents")
    payments = [old, approved, returned, *draft["payments"]]
    before = [[acme.read(payment).get(field) for field in fields] for payment in payments]
    transfers = world.providers.transfers()
    restore(world, backup, TABLE)

    recover()

    assert [[acme.read(payment).get(field) for field in fields] for payment in payments] == before
    assert cash_differences(world) == {}
    finish(world)
    assert world.providers.transfers() == transfers
    assert_reconciled(world)


@pytest.mark.parametrize("stores", [TABLE, DATABASE])
def test_micro_deposits_and_the_reserve_are_posted_once(world, acme, stores):
    verifying.add_account(acme)
    backup = back_up(world)
    verifying.let_deposits_run(world)
    world.providers.move_reserve("bank", 50_00, "top-up")
    ok(world.operator.post("/ops/v1/reserve", {"channel": "bank", "amountCents": 50_00, "reference": "top-up"}))
    restore(world, backup, stores)

    recover()
    verifying.let_deposits_run(world)

    assert moved(world, "VERIFICATION").total() == 3
    assert_reconciled(world)


def test_it_can_be_killed_at_any_write_and_run_again(world, acme):
    known = acme.pay(100)
    backup = back_up(world)
    lost = acme.pay(200, source=acme.bank)
    world.run()
    restore(world, backup, TABLE)
    assert mark(world)
    kills = 0

    def die_after_one_new_write(attempt, proceed):
        nonlocal writes
        outcome = proceed()
        writes += attempt.is_write
        if writes > kills // 2 and attempt.keys != [("restore-mark", "-")]:
            raise Killed
        return outcome

    with mock.patch.object(world.dynamodb, "around", die_after_one_new_write):
        while kills < 40:
            writes = 0
            try:
                report = recover()
                break
            except Killed:
                kills += 1
                restart_processes()
                # A killed process leaves its slots to run out.
                for name in world.redis.keys("slots:*"):
                    world.redis.delete(name)

    assert 3 < kills < 39
    assert all(payment["id"] in report for payment in (known, lost))
    finish(world)
    assert moved(world, "FUNDING") == moved(world, "DELIVERY") == {100: 1, 200: 1}
    assert_reconciled(world)


def test_a_silent_provider_keeps_the_halt_unless_the_operator_does_without_it(world):
    restore(world, back_up(world), TABLE)
    world.providers.set_fault("backup_bank", "down")

    with pytest.raises(CommandError, match="backup_bank could not be asked"):
        recover()
    assert restores.peek()

    with mock.patch("console.reconciliation.running.time"):
        assert "may be done again: backup_bank" in recover("--without", "backup_bank")
    assert mark(world) is None


def test_the_operator_can_declare_a_restore_that_left_no_witness(world, acme):
    aborted = acme.pay(payDate="2027-03-12")
    backup = back_up(world)
    ok(acme.api.post(f"/batches/{aborted['batchId']}/abort"))
    restore(world, backup, BOTH, keeps_redis=False)
    assert "--since" in recover()

    with pytest.raises(CommandError, match="past time with its zone"):
        recover("--since", "yesterday")
    recover("--since", backup.taken_at.isoformat())

    assert holds(acme, aborted) == ["RESTORED"]


@pytest.mark.parametrize("cents_before", [0, 20_00])
def test_adopted_debits_count_toward_the_daily_limit(world, acme, cents_before):
    set_limit(world, acme, 150_00 + cents_before)
    if cents_before:
        outcome(world, acme, cents_before)
    instruction = acme.instruction(100_00)
    backup = back_up(world)
    acme.batch(instruction)
    finish(world)
    restore(world, backup, TABLE)

    recover()

    assert [outcome(world, acme, cents) for cents in (50_01, 50_00)] == ["DAILY_LIMIT", "SETTLED"]


def test_drafts_expire_though_sql_has_forgotten_that_there_were_more_shards(world, acme):
    instructions = [acme.instruction() for _ in range(5)]
    backup = back_up(world)
    runtime.change({"sweep_shard_count": 256}, actor="test")
    draft = acme.batch(*instructions, submit=False)
    world.run()
    restore(world, backup, DATABASE)
    recover()

    world.advance(hours=73)
    sweep.run()
    world.drain()

    assert acme.read(draft)["counts"] == {"ABORTED": 5}
