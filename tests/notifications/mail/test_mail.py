"""What each mail says, and to whom."""

import csv
import email
import email.policy
import io
from datetime import timedelta
from unittest import mock

import pytest
from django.core import mail

from companies.models import ApiKey
from core import clock
from notifications import message_log
from notifications.mail.staff import send_to_staff
from payments.domain.booking import BookingStatus
from payments.domain.events import Event
from payments.domain.states import AbortReason, Change
from payments.jobs import publishing, updating
from payments.store.payments import load_payments
from tests.notifications.outside import COMPANY, html_of, mail_to, subjects
from tests.portal.client import Person
from tests.support.driver import ok

VENDOR = "vendor@example.com"
CLOSED_ACCOUNT = "900000002"
FAR_OFF = "2027-04-15"


def send_back(world, payment, kind, code):
    world.providers.return_transfer(world.transfers(payment, kind)[-1]["id"], code)
    world.advance(1)
    world.providers.deliver_webhooks()


def change(payments, mutate):
    updating.update(load_payments(payment["id"] for payment in payments), mutate)


def expire(payments):
    change(payments, lambda payment: payment.abort(AbortReason.EXPIRED, clock.now()))


def test_a_paid_vendor_gets_one_advice_with_its_bills_and_the_company_one_report(world, acme):
    payment = acme.pay(vendor=acme.vendor("55501234", email=VENDOR), bills={"A-1": 150_00, "CM-2": -25_00}, memo="May")
    world.drain()
    assert mail.outbox == []

    world.run()

    [advice] = mail_to(VENDOR)
    assert (advice.subject, advice.reply_to) == ("Remittance advice: Acme paid you $125.00", [COMPANY])
    trace = acme.read(payment)["transfers"][-1]["traceNumber"]
    for fact in ("Bill A-1: $150.00", "Credit CM-2: -$25.00", "Total paid: $125.00", "ending 1234", "May", trace):
        assert fact in advice.body
    assert "55501234" not in advice.body + html_of(advice)
    assert subjects() == ["Batch paid: 1 payment, $125.00"]


def test_a_mixed_batch_is_reported_once_with_each_failure_and_its_next_step(world, acme):
    acme.batch(
        acme.instruction(100_00),
        acme.instruction(20_00, vendor=acme.vendor(CLOSED_ACCOUNT, name="Gone Ltd", email=VENDOR)),
        acme.instruction(3_00, source=acme.card("card_insufficient_funds")),
    )

    world.run(20)

    [report] = mail_to(COMPANY)
    assert report.subject == "Batch partly paid: 1 of 3 paid, 2 failed"
    for fact in (
        "Paid (1 payment): $100.00",
        "Failed (2 payments): $23.00",
        "Gone Ltd: $20.00",
        "The account is closed (R02)",
        "Get another account, then reissue",
        "The vendor's account ending 0002 is now blocked.",
        "then reschedule",
    ):
        assert fact in report.body
    assert mail_to(VENDOR) == []


def test_a_declined_card_is_reported_early_and_once_while_the_rest_waits(world, acme):
    acme.batch(acme.instruction(source=acme.card("card_stolen")), acme.instruction(payDate=FAR_OFF))

    world.run(20)

    [digest] = mail_to(COMPANY)
    assert digest.subject == "Batch needs attention: 1 of 2 payments failed so far"
    assert "Your card is now blocked." in digest.body


def test_a_report_of_many_failures_stays_short_and_attaches_them_all(world, acme):
    vendor = acme.vendor(name="=SUM(A1)")
    card = acme.card("card_insufficient_funds")
    batch = acme.batch(*[acme.instruction(1_00, vendor=vendor, source=card)] * 120)

    world.run()

    [report] = mail_to(COMPANY)
    assert report.subject == "Batch failed: 120 payments, $120.00"
    assert "And 109 more: $109.00" in report.body
    assert len(report.body.splitlines()) < 60
    rows = list(csv.DictReader(io.StringIO(report.attachments[0].content)))
    assert len({row["Payment"] for row in rows}) == batch["paymentCount"]
    assert rows[0]["Vendor"] == "'=SUM(A1)"


def test_a_late_return_corrects_the_advice_and_the_report(world, acme):
    vendor = acme.vendor(email=VENDOR)
    payment = acme.batch(acme.instruction(vendor=vendor, bills={"B-7": 70_00}), acme.instruction())["payments"][0]
    world.run()
    ok(acme.api.patch(f"/vendors/{vendor}", json={"email": "other@example.com"}))

    send_back(world, payment, "DELIVERY", "R03")
    world.run()

    _, correction = (message for message in mail_to(VENDOR) if "changed your" not in message.subject)
    assert correction.subject == "Correction: the $70.00 payment from Acme was returned"
    assert "B-7" in correction.body
    assert subjects() == ["Batch paid: 2 payments, $170.00", "Payment returned: now 1 of 2 paid, 1 failed"]


def test_returns_that_arrive_together_share_one_report(world, acme):
    batch = acme.batch(*(acme.instruction(vendor=acme.vendor()) for _ in range(3)))
    world.run()

    for payment in batch["payments"][:2]:
        world.providers.return_transfer(world.transfers(payment, "DELIVERY")[0]["id"], "R03")
        world.providers.deliver_webhooks()
        world.drain()
    world.run()

    assert len(acme.events("batch.outcome_changed")) == 2
    assert subjects()[1:] == ["Payment returned: now 1 of 3 paid, 2 failed"]


def test_a_payment_that_comes_back_before_its_advice_goes_out_is_never_announced(world, acme):
    payment = acme.pay(vendor=acme.vendor(email=VENDOR))
    with mock.patch("django.core.mail.backends.locmem.EmailBackend.open", side_effect=ConnectionRefusedError):
        world.run()
        send_back(world, payment, "DELIVERY", "R03")
        world.run()
    world.run(40)

    assert mail_to(VENDOR) == []
    assert "Batch failed: 0 of 1 paid, 1 failed" in subjects()
    assert not any(subject.startswith("Batch paid") for subject in subjects())


def test_approval_is_asked_of_valid_approvers_other_than_the_maker(world):
    acme = world.new_company(approvalThresholdCents=50_00)
    maker = acme.new_key(email="maker@acme.example")
    acme.new_key(["approve"], email="Maker@acme.example")
    acme.new_key(["approve"], email="boss@acme.example")
    acme.new_key(["read", "submit"], email="clerk@acme.example")
    acme.new_key(email="left@acme.example")
    ApiKey.objects.filter(email="left@acme.example").update(revoked_at=world.now)
    payments = [acme.instruction(60_00), acme.instruction(bills=[("D-1", 5_00), ("D-1", 5_00)]), acme.instruction(1_00)]
    batch = ok(maker.post("/batches", {"payments": payments}))

    world.run()
    world.tick(hours=25)
    ok(acme.approver.post(f"/batches/{batch['id']}/approve"))
    world.run()
    world.tick(hours=25)

    request, reminder = mail_to("boss@acme.example")
    assert request.to == reminder.to == ["boss@acme.example"]
    assert (request.subject, reminder.subject) == (
        "Approval needed: 2 payments, $70.00",
        "Approval still needed: 2 payments, $70.00",
    )
    assert "D-1: it is twice in this payment." in request.body
    assert subjects() == ["Batch paid: 3 payments, $71.00"]


def test_with_no_other_approver_the_request_goes_to_the_company(world):
    acme = world.new_company(approvalThresholdCents=1)
    ok(acme.new_key(email="maker@acme.example").post("/batches", {"payments": [acme.instruction()]}))

    world.run()

    assert [(message.to, message.subject) for message in mail.outbox] == [
        ([COMPANY], "Approval needed: 1 payment, $100.00")
    ]


def test_edited_accounts_are_told_together_and_a_later_edit_apart(world, acme):
    vendors = [acme.vendor(name=name) for name in ("North", "South")]
    for vendor in vendors:
        acme.edit_account(vendor, "77770001")
    world.run(3)
    acme.edit_account(vendors[0], "77770002", acme.new_key(name="Import job"))
    world.run(3)

    assert subjects() == ["Vendor bank account changed: 2 vendors", "Vendor bank account changed: North"]
    assert "North: now ends in 0002\n    By the key “Import job”" in mail_to(COMPANY)[1].body


def test_an_edit_in_the_portal_is_told_with_its_editors_name(world, acme):
    clerk = Person.of(acme, "submit", name="Pat Clerk")
    clerk.fill("edit_vendor", acme.vendor(), routing_number="021000021", account_number="77770001")
    world.run(3)

    assert "now ends in 0001\n    By Pat Clerk" in mail_to(COMPANY)[0].body


def test_an_expired_draft_gets_one_mail(world, acme):
    batch = acme.batch(acme.instruction(), acme.instruction(), submit=False)
    for payment in batch["payments"]:
        expire([payment])
        world.run(1)
    world.run(10)

    assert subjects() == ["Batch expired: 2 payments, $200.00"]


def test_expiries_in_a_batch_that_goes_on_get_one_mail(world, acme):
    batch = acme.batch(*[acme.instruction(payDate=FAR_OFF)] * 3)
    for payment in batch["payments"][:2]:
        expire([payment])
        world.run(1)
    world.run(10)

    assert subjects() == ["Payments expired: 2 of 3"]


def test_a_draft_is_warned_only_while_it_is_a_draft(world, acme):
    waiting, submitted = (acme.batch(acme.instruction(payDate=FAR_OFF), submit=False) for _ in range(2))
    ok(acme.api.post(f"/batches/{submitted['id']}/submit"))
    for batch in (waiting, submitted):
        data = {"batchId": batch["id"], "expiresAt": (world.now + timedelta(days=1)).isoformat()}
        publishing.publish_once(acme.id, [Event(f"evt{batch['id']}", "batch.expiry_warning", world.now, data)])

    world.run(1)

    [warning] = mail.outbox
    assert warning.subject == "Draft about to expire: 1 payment, $100.00"
    assert "March 11, 2027 at 10:00 AM EST" in warning.body


def test_a_refused_occurrence_is_told_with_its_cause(world, acme):
    data = {"templateId": "rec_1", "nominalDate": "2027-03-31", "detail": "The account is blocked."}
    publishing.publish_once(acme.id, [Event("evt_1", "recurring.occurrence_refused", world.now, data)])

    world.run(1)

    assert subjects() == ["Recurring payment not made: March 31, 2027"]
    assert "The account is blocked." in mail.outbox[0].body


def test_a_debit_returned_after_payout_is_told_to_the_company_alone(world, acme):
    payment = acme.pay(vendor=acme.vendor(email=VENDOR))
    world.run()

    send_back(world, payment, "FUNDING", "R02")
    world.run()

    assert subjects()[1:] == ["Debit returned after payout: 1 payment, $100.00"]
    assert "Your account ending 0000 is now blocked." in mail_to(COMPANY)[1].body
    assert len(mail_to(VENDOR)) == 1


def test_a_debit_without_funds_is_told_while_there_is_time_to_fund_it(world, acme):
    acme.batch(*[acme.instruction(source=acme.bank_account("900000001"))] * 2)

    world.run()

    assert subjects() == ["Debit will be tried again: 2 payments, $200.00"]


def test_a_failed_refund_is_told(world, acme):
    payment = acme.pay(vendor=acme.vendor(CLOSED_ACCOUNT))
    world.run(12)

    send_back(world, payment, "REFUND", "R02")
    world.run()

    assert subjects() == ["Batch failed: 1 payment, $100.00", "Refund failed: 1 payment, $100.00"]


def test_an_account_blocked_by_the_debit_of_a_recalled_payment_is_told(world):
    acme = world.new_company(fundingHoldDays=2)
    payment = acme.pay()
    world.run()
    ok(acme.api.post(f"/payments/{payment['id']}/refunds"))
    world.run(2)

    send_back(world, payment, "FUNDING", "R02")
    world.run()

    assert subjects() == ["Batch stopped: 1 payment, $100.00", "Funding account blocked: 1 payment, $100.00"]


def test_bookings_that_need_attention_share_one_mail_across_batches(world, acme):
    def get_stuck(payment):
        payment.booking.status = BookingStatus.NEEDS_ATTENTION
        payment.booking.next_check_at = None
        payment.booking.cause = "The period is closed."
        payment.booking.remedy = "Reopen it, then retry."
        payment.apply(Change.BOOKING_NEEDS_ATTENTION, clock.now())

    payments = [acme.pay() for _ in range(3)]
    world.run()
    mail.outbox.clear()
    for payment in payments:
        change([payment], get_stuck)
        world.run(1)
    world.run()

    assert subjects() == ["QuickBooks needs attention: 3 payments, $300.00"]
    assert "Reopen it, then retry." in mail.outbox[0].body
    [stored] = load_payments([payments[1]["id"]])
    assert "booking_needs_attention" in [sent.about for sent in message_log.of_payment(stored)]


def test_imported_history_is_never_announced(world, acme):
    past = [
        {"externalId": status, "vendorName": "Old", "amountCents": 1, "status": status}
        for status in ("SETTLED", "FAILED")
    ]
    ok(world.operator.post(f"/ops/v1/companies/{acme.id}/history", {"payments": past}))

    world.run()

    assert mail.outbox == []


@pytest.mark.parametrize("name", ['O\'Brien \\ <b>Café</b> & "Søn"', "=?utf-8?q?Paid?=", "A\u2028Bcc: x@example.com"])
def test_names_and_bill_numbers_stay_text(world, name):
    acme = world.new_company(name=name)
    acme.pay(vendor=acme.vendor(name=name, email=VENDOR), bills={"<img src=x>'é\\": 1_00})

    world.run()

    [advice] = mail_to(VENDOR)
    parsed = email.message_from_bytes(advice.message().as_bytes(), policy=email.policy.default)
    assert "".join(name.split()) in "".join(parsed["Subject"].split())
    assert parsed["Bcc"] is None
    assert "Bill <img src=x>'é\\: $1.00" in parsed.get_body(["plain"]).get_content()
    html = parsed.get_body(["html"]).get_content()
    assert "&lt;img src=x&gt;" in html
    assert "<img" not in html and "<b>" not in html


def test_staff_get_a_mail_once_for_each_occasion(world):
    for _ in range(2):
        send_to_staff("Daily report", "All <well>", once="report 2027-03-10")
        send_to_staff("Alert", "Look")
        world.drain()

    assert sorted(subjects("operations@billpay.example")) == ["Alert", "Alert", "Daily report"]


def test_the_sandbox_lists_a_companys_mail_and_its_vendors_and_no_other(world, acme):
    acme.pay(vendor=acme.vendor(email=VENDOR))
    world.new_company(email="else@example.com").pay()
    world.run()

    listed = world.operator.all("/sandbox/v1/emails", companyId=acme.id, limit=1)

    assert [(entry["to"], entry["subject"][:10]) for entry in listed] == [
        (VENDOR, "Remittance"),
        (COMPANY, "Batch paid"),
    ]
    assert "$100.00" in listed[0]["text"]
    assert "<h1" in world.operator.get(f"/sandbox/v1/emails/{listed[0]['id']}/html").text
