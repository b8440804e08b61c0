import csv
import io
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from console.kit import exports, paging
from core import counters
from core.models import AuditEntry, Case
from payments.store.payments import load_payments
from tests.console.client import page_of, text_of
from tests.portal.client import Person
from tests.support.driver import ok

PAYMENTS = "/admin/console/payments/"


@pytest.fixture
def declined(world, acme):
    payment = acme.pay(source=acme.card("card_insufficient_funds"))
    world.run(2)
    return payment


@pytest.fixture
def cautious(world):
    return world.new_company(approvalThresholdCents=50_00)


def explanation(staff, payment):
    return staff.get(page_of(payment)).context["page"].lead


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


def test_a_batchs_failures_are_rescheduled_together(world, acme, operator):
    card = acme.card("card_insufficient_funds")
    batch = acme.batch(acme.instruction(1_00, source=card), acme.instruction(2_00, source=card), acme.instruction(3_00))
    world.run()

    assert "Batch of 2 payments, $3.00" in operator.do(page_of(batch), "reschedule_batch", funding_source_id=acme.bank)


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


def upload(staff, company, content):
    url = f"/admin/companies/company/{company.id}/do/upload_bill_run/"
    terms = {"funding_source_id": company.bank, "delivery_method": "ACH"}
    return url, staff.post(url, terms | {"file": SimpleUploadedFile("bills.csv", content)})


def test_a_bill_run_is_previewed_paid_once_and_not_approved_by_its_uploader(world, cautious, operator, staff):
    cautious.vendor(name="Paper Co")
    url, preview = upload(operator, cautious, b"Vendor,Bill number,Amount\nPaper Co,1,90.00\nPaper Co,2,-10.00\n")
    assert "To pay $80.00" in text_of(preview)
    assert cautious.api.all("/batches") == []

    form = operator.form_on(preview)
    assert "The bill run is accepted" in operator.send(url, form)
    assert "already sent" in operator.send(url, form)
    world.redis.flushall()
    operator.send(url, form)

    (batch,) = cautious.api.all("/batches")
    assert "You made this batch" in operator.send(f"{page_of(batch)}do/approve_batch/", {})
    assert "are approved" in staff.do(page_of(batch), "approve_batch")


def test_a_faulty_bill_run_names_the_row(acme, operator):
    _, refused = upload(operator, acme, b"Vendor,Bill number,Amount\nNobody,1,90.00\n")
    assert "Row 2, Vendor: Nobody: No vendor has this id or name." in text_of(refused)


def test_a_bill_run_is_refused_if_a_name_came_to_mean_another_vendor(acme, operator):
    vendor = acme.vendor(name="Paper Co")
    url, preview = upload(operator, acme, b"Vendor,Bill number,Amount\nPaper Co,1,90.00\n")
    acme.api.patch(f"/vendors/{vendor}", json={"name": "Old Paper Co"})
    acme.vendor(name="Paper Co")

    assert "This changed after" in operator.send(url, operator.form_on(preview))
    assert acme.api.all("/batches") == []


def test_drafts_are_submitted_and_aborted(world, acme, operator):
    batch = acme.batch(acme.instruction(1_00), acme.instruction(2_00, payDate="2027-04-01"), submit=False)
    assert "unless it is submitted, it expires on 2027-03-13 at 15:00 UTC" in explanation(
        operator, batch["payments"][0]
    )

    operator.do(page_of(batch), "submit_batch")
    world.run()
    assert "waiting for its pay date, 2027-04-01; funding starts on" in explanation(operator, batch["payments"][1])

    assert "1 of 2 payments aborted. The rest were left: 1 already finished." in operator.do(
        page_of(batch), "abort_batch"
    )
    assert acme.statuses(batch) == ["SETTLED", "ABORTED"]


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


def test_one_box_finds_a_payment_by_whatever_it_is_known_by(world, acme, operator):
    payment = acme.pay(vendor=acme.vendor(name="Émile & Sons"), bills={"INV-77": 12_34}, externalId="po-9")
    world.run()
    funding = load_payments([payment["id"]])[0].transfers[0]

    for query in (payment["id"], f" {payment['batchId']} ", "inv-77", "po-9", funding.reference, funding.trace_number):
        assert "$12.34" in operator.read("/admin/search/", q=query), query
    assert "Émile & Sons Acme" in operator.read("/admin/search/", q="émile")
    assert "Nothing matches" in operator.read("/admin/search/", q="\x07%" + "é" * 5000)


def test_lists_filter_and_page(world, acme, operator, declined, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    world.new_company(name="Other").pay(9_99)
    acme.batch(*(acme.instruction(cents) for cents in (1_01, 1_02, 1_03)))

    first = operator.get(PAYMENTS, {"company": "acme"})
    second = operator.read(first.context["page"].blocks[0].links[0].url)

    assert re.findall(r"\$[\d.]+", text_of(first) + second) == ["$1.03", "$1.02", "$1.01", "$100.00"]
    assert re.findall(r"\$[\d.]+", operator.read(PAYMENTS, status="FAILED")) == ["$100.00"]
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


def test_what_a_person_did_in_the_portal_bears_their_name(acme, staff):
    batch = acme.batch(acme.instruction(), submit=False)
    clerk = Person.of(acme, "submit", name="Pat Clerk")
    clerk.send("stop_batch", batch["id"])
    _, form = clerk.preview("pay", vendor=acme.vendor(), amount="5", funding_source_id=acme.bank, delivery_method="ACH")
    clerk.send("pay", **form)

    assert "Aborted by Pat Clerk" in staff.read(page_of(batch["payments"][0]))
    assert "made by Pat Clerk" in staff.read(page_of(acme.api.all("/batches")[0]))
