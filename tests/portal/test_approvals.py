import re

import pytest
from django.core import mail

from companies import people
from core.models import AuditEntry
from payments.models import Vendor
from portal import paging
from tests.portal.client import Person, link_mailed_to, text_of
from tests.support.driver import ok, refusal


@pytest.fixture
def acme(world):
    return world.new_company(approvalThresholdCents=1000_00, secondApprovalThresholdCents=50_000_00)


def form_on(person, url):
    """What the review would send as it opens."""
    form = {"decision": "approve"}
    for name, value, rest in re.findall(r'<input [^>]*name="(\w+)" value="([^"]*)"([^>]*)>', person.get(url).text):
        if name in ("seen", "shown") or "checked" in rest:
            form.setdefault(name, []).append(value)
    return form


def decide(person, payment, **values):
    batch_id = payment["batchId"]
    return person.send("decide", batch_id, **form_on(person, person.url("batch", batch_id)) | values)


def test_the_mails_link_leads_through_login_to_the_review_and_approves_nothing(world, acme, approver):
    payment = acme.pay(2500_00)
    world.run()
    link = link_mailed_to(approver.email)
    visitor = Person()

    assert visitor.get(link).url == f"/portal/login/?next={link}"
    assert "Over the approval threshold" in text_of(approver.get(f"{link}?decision=approve&chosen={payment['id']}"))
    assert approver.get(approver.url("decide", payment["batchId"])).status_code == 405
    assert acme.read(payment)["approvalStatus"] == "PENDING_APPROVAL"

    assert "Approved: 1 payment, $2,500.00." in decide(approver, payment, comment="As agreed")
    world.run()
    paid = acme.read(payment)
    assert paid["status"] == "SETTLED"
    assert [(given["by"], given["comment"]) for given in paid["approvals"]] == [(approver.actor, "As agreed")]
    assert AuditEntry.objects.get(action="payment.approved").actor_name == "Approver"


def test_a_duplicate_is_shown_beside_its_match_and_can_be_left_out(world, acme, approver):
    acme.pay(bills={"INV-007": 40_00})
    world.run()
    payment = acme.pay(bills={"INV-8": 25_00, "inv 7": 40_00})
    world.run()

    page = approver.read("batch", payment["batchId"])

    assert "Bill inv 7 INV-007 Amount $40.00 $40.00 Made Mar 10, 2027 Mar 10, 2027 Status Held Paid" in page
    assert "Leave out inv 7, $40.00 In question" in page
    assert "Approved: 1 payment, $25.00." in decide(approver, payment, leave_out=[f"{payment['id']}:1"])
    assert [bill["number"] for bill in acme.read(payment)["bills"]] == ["INV-8"]


def test_edits_show_the_last_approved_details_the_new_ones_and_who_changed_them(world, acme, approver):
    vendor = acme.vendor("55501111", name="Paper Co")
    acme.edit_account(vendor, "55502222", acme.new_key(name="First key"))
    acme.edit_account(vendor, "55503333", acme.new_key(name="Second key"))
    ok(acme.api.patch(f"/vendors/{vendor}", json={"name": "Papers Inc"}))
    batch = acme.batch(acme.instruction(vendor=vendor), acme.instruction(vendor=vendor, method="CHECK"))

    page = approver.read("batch", batch["id"])

    assert "Account ending 1111 ending 3333 Changed by First key" in page
    assert "Changed by Second key" in page
    assert "Name Paper Co Papers Inc Changed by Test" in page


def test_a_payment_held_for_an_edit_is_shown_after_a_restore_has_lost_its_vendor(acme, approver):
    vendor = acme.vendor("55501111", name="Paper Co")
    acme.edit_account(vendor, "55502222")
    payment = acme.pay(vendor=vendor)
    Vendor.objects.filter(pk=vendor).delete()

    assert "Paper Co" in approver.read("batch", payment["batchId"])


def test_a_stale_page_approves_nothing(world, acme, approver):
    payment = acme.pay(2500_00)
    world.run()
    stale = form_on(approver, approver.url("batch", payment["batchId"]))
    acme.edit_account(payment["vendorId"], "99887766")

    for form in (stale, stale | {"seen": []}, stale | {"chosen": [], "shown": [], "includes_other_pages": "on"}):
        page = approver.send("decide", payment["batchId"], **form)
        assert "Approved:" not in page and "ending 7766" in page
    assert "changed while you had the page open" in approver.send("approvals", **stale)
    assert acme.read(payment)["approvalStatus"] == "PENDING_APPROVAL"


def test_payments_of_several_batches_are_decided_at_once_and_unticked_ones_stay(acme, approver):
    first, second, third = (acme.pay(cents) for cents in (2000_00, 3000_00, 4000_00))
    form = form_on(approver, approver.url("approvals"))
    form["chosen"].remove(third["id"])

    assert "Approved: 2 payments, $5,000.00." in approver.send("approvals", **form)
    assert "Rejected: 1 payment, $4,000.00." in decide(approver, third, decision="reject")
    statuses = [acme.read(payment)["approvalStatus"] for payment in (first, second, third)]
    assert statuses == ["APPROVED", "APPROVED", "REJECTED"]
    assert "Nothing awaits approval." in approver.read("approvals")


def test_other_pages_are_approved_only_where_there_is_no_evidence_to_see(world, acme, approver):
    edited = acme.vendor()
    acme.edit_account(edited, "99887766")
    routine = [acme.instruction(2000_00) for _ in range(paging.PAGE_SIZE + 2)]
    batch = acme.batch(*routine, acme.instruction(2000_00, vendor=edited))
    unticked, *ticked = form_on(approver, approver.url("batch", batch["id"]))["chosen"]

    page = decide(approver, batch["payments"][0], chosen=ticked, includes_other_pages="on")

    assert f"Approved: {paging.PAGE_SIZE + 1} payments" in page
    held = acme.api.all("/payments", approvalStatus="PENDING_APPROVAL")
    assert {payment["id"] for payment in held} == {unticked, batch["payments"][-1]["id"]}


def test_a_person_cannot_approve_what_their_key_made_or_edited_nor_the_other_way_round(world, acme):
    person = Person.of(acme, "submit", "approve")
    own_key = acme.new_key(email=person.email.upper())
    made = ok(own_key.post("/batches", {"payments": [acme.instruction(2000_00)]}))["payments"][0]
    vendor = acme.vendor()
    acme.edit_account(vendor, "99887766", own_key)
    edited = acme.pay(vendor=vendor)
    draft = acme.batch(acme.instruction(3000_00), submit=False)
    person.send("submit_batch", draft["id"])

    for payment in (made, edited, draft["payments"][0]):
        assert "chosen" not in form_on(person, person.url("batch", payment["batchId"]))
        assert "cannot approve" in decide(person, payment, chosen=[payment["id"]])
        assert acme.read(payment)["approvalStatus"] == "PENDING_APPROVAL"
    assert refusal(own_key.post(f"/batches/{draft['id']}/approve", {})) == (403, "SELF_APPROVAL")
    assert "Nothing is waiting for you" in person.read("home")
    world.run()
    assert [sent.subject for sent in mail.outbox if person.email.casefold() in map(str.casefold, sent.to)] == []


def test_leaving_and_coming_back_does_not_make_a_second_approver(acme, approver):
    payment = acme.pay(60_000_00)
    assert "Still needing another approval: 1 payment" in decide(approver, payment, comment="Fine by me")
    people.remove(acme.id, approver.actor, actor="operator")
    returned = Person.of(acme, "approve", name="Someone else", email=approver.email)
    second = Person.of(acme, "approve", name="Second")

    assert "You have approved this already" in decide(returned, payment, chosen=[payment["id"]])
    assert "(“Fine by me”). It needs one more approver." in second.read("batch", payment["batchId"])
    assert "Approved: 1 payment" in decide(second, payment)


@pytest.mark.parametrize(
    "damage", [{"chosen": ["x"]}, {"leave_out": ["pay_1_0000:²"]}, {"decision": ""}, {"chosen": []}]
)
def test_a_damaged_form_decides_nothing(acme, approver, damage):
    payment = acme.pay(2000_00)

    assert "Over the approval threshold" in decide(approver, payment, **damage)
    assert acme.read(payment)["approvalStatus"] == "PENDING_APPROVAL"
