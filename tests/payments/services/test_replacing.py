import itertools

from payments.models import BlockedAccount, Vendor
from tests.support.driver import ok, refusal

RETRYABLE = {
    "ISSUER_DECLINED": True,
    "CARD_UNUSABLE": False,
    "SKIPPED_AFTER_PRIOR_DECLINE": True,
    "RISK_DECLINED": False,
    "NOT_PROCESSED": True,
    "INSUFFICIENT_FUNDS": False,
    "ACCOUNT_UNUSABLE": False,
    "UNAUTHORIZED": False,
    "UNKNOWN": False,
}
BY_LEGACY_STATUS = {
    "DECLINED": "ISSUER_DECLINED",
    "SKIPPED": "SKIPPED_AFTER_PRIOR_DECLINE",
    "RISK_REJECTED": "RISK_DECLINED",
    "NOT_SUBMITTED": "NOT_PROCESSED",
    "SOMETHING_ELSE": "UNKNOWN",
    None: "UNKNOWN",
}


def import_history(world, company, *records):
    past = [
        {"externalId": str(n), "vendorName": "Old", "amountCents": 1_00} | record for n, record in enumerate(records)
    ]
    return ok(world.operator.post(f"/ops/v1/companies/{company.id}/history", {"payments": past}))


def test_every_stored_type_by_every_legacy_status(world, acme):
    matrix = list(itertools.product([*RETRYABLE, "FROM_THE_FUTURE", None], BY_LEGACY_STATUS))
    batch = import_history(
        world, acme, *({"status": "FAILED", "failureType": stored, "billPaymentStatus": old} for stored, old in matrix)
    )
    world.run()

    for (stored, legacy), payment in zip(matrix, acme.api.all(f"/batches/{batch['id']}"), strict=True):
        expected = BY_LEGACY_STATUS[legacy] if stored is None else stored if stored in RETRYABLE else "UNKNOWN"
        details = payment["failureDetails"]
        assert (details["type"], details["isRetryable"], payment["canReschedule"]) == (
            expected,
            RETRYABLE[expected],
            False,
        )


def test_history_is_never_executed_booked_or_announced(world, acme):
    batch = import_history(
        world,
        acme,
        {"status": "SETTLED", "failureType": "UNKNOWN"},
        {"status": "FAILED", "failureType": "NOT_PROCESSED"},
    )
    world.run()
    world.tick(days=1)

    settled, failed = acme.read(batch)["payments"]
    assert (settled["failureDetails"], settled["booking"]["status"]) == (None, "NOT_DUE")
    assert (acme.events(), world.providers.transfers()) == ([], [])
    assert [item.pk for item in world.dynamodb.items() if item.due_at] == []
    assert refusal(acme.api.post(f"/payments/{failed['id']}/reschedule")) == (409, "IMPORTED_RECORD")
    assert refusal(acme.api.post(f"/batches/{batch['id']}/reschedule")) == (409, "IMPORTED_RECORD")


def test_leaving_out_failed_cards_keeps_records_without_a_method_and_their_order(world, acme):
    kinds = list(itertools.product(("FAILED", "SETTLED"), ("CREDIT_CARD", "BANK_ACCOUNT", None))) * 4
    import_history(world, acme, *({"status": status, "fundingMethod": method} for status, method in kinds))

    everything = acme.api.all("/payments", includeFailedCards="true")
    first_page = ok(acme.api.get("/payments?limit=7"))

    assert [payment["externalId"] for payment in everything] == [str(number) for number in reversed(range(24))]
    kept = [
        payment for payment in everything if (payment["status"], payment["fundingMethod"]) != ("FAILED", "CREDIT_CARD")
    ]
    assert (first_page["data"], acme.api.all("/payments", limit=3)) == (kept[:7], kept)


def test_a_retryable_failure_is_rescheduled_once(world, acme):
    failed = acme.pay(source=acme.card("card_insufficient_funds"), bills={"A": 5_00}, externalId="x")
    world.run()
    path = f"/payments/{failed['id']}/reschedule"
    body = {"fundingSourceId": acme.bank}

    created = acme.api.post(path, body, key="k")

    new = created.json()
    assert (created.status_code, new["rescheduledFrom"], new["bills"]) == (201, failed["id"], failed["bills"])
    assert (acme.read(failed)["rescheduledTo"], acme.read(failed)["canReschedule"]) == (new["id"], False)
    assert ok(acme.api.post(path, body, key="k"))["id"] == new["id"]
    assert refusal(acme.api.post(path, body)) == (409, "ALREADY_RESCHEDULED")
    world.run()
    assert acme.read(new)["status"] == "SETTLED"


def test_a_reschedule_whose_request_died_is_still_the_only_one(world, acme, monkeypatch):
    failed = acme.pay(source=acme.card("card_insufficient_funds"))
    world.run()
    with monkeypatch.context() as patched:
        patched.setattr("payments.jobs.updating.link_replaced", lambda *_: None)
        new = ok(acme.api.post(f"/payments/{failed['id']}/reschedule"))

    assert refusal(acme.api.post(f"/payments/{failed['id']}/reschedule")) == (409, "ALREADY_RESCHEDULED")
    world.run()
    assert acme.read(failed)["rescheduledTo"] == new["id"]


def test_a_batch_is_rescheduled_in_order_and_an_unusable_card_needs_another_source(world, acme):
    card = acme.card("card_stolen")
    batch = acme.batch(*(acme.instruction(cents, source=card) for cents in (1_00, 2_00, 3_00)))
    world.run()
    path = f"/batches/{batch['id']}/reschedule"

    assert refusal(acme.api.post(path)) == (400, "ACCOUNT_BLOCKED")
    assert refusal(acme.api.post(path, {"paymentIds": [batch["payments"][0]["id"]]})) == (409, "NOT_RETRYABLE")
    new = ok(acme.api.post(path, {"fundingSourceId": acme.card(), "payDate": "2027-03-13"}))

    assert [(payment["amountCents"], payment["status"], payment["payDate"]) for payment in new["payments"]] == [
        (2_00, "SCHEDULED", "2027-03-13"),
        (3_00, "SCHEDULED", "2027-03-13"),
    ]
    assert refusal(acme.api.post(path, {"fundingSourceId": acme.bank})) == (409, "ALREADY_RESCHEDULED")


def test_a_failed_delivery_is_reissued_once_the_account_is_corrected_and_approved(world, acme):
    vendor = acme.vendor("900000003")
    failed = acme.pay(vendor=vendor, bills={"A": 5_00})
    world.run()
    path = f"/payments/{failed['id']}/reissue"
    assert refusal(acme.api.post(path)) == (400, "ACCOUNT_BLOCKED")

    acme.edit_account(vendor, "12345678")
    new = ok(acme.api.post(path))
    assert new["holdReasons"] == ["BANK_DETAILS_CHANGED"]
    ok(acme.approver.post(f"/batches/{new['batchId']}/approve"))
    world.run()

    assert (acme.read(new)["status"], world.transfers(new, "DELIVERY")[0]["accountNumber"]) == ("SETTLED", "12345678")
    assert refusal(acme.api.post(path)) == (409, "ALREADY_RESCHEDULED")


def test_a_failed_funding_is_reissued_only_from_another_source(world, acme):
    failed = acme.pay(source=acme.card("card_risk"))
    pending = acme.pay(payDate="2027-04-01")
    world.run()
    path = f"/payments/{failed['id']}/reissue"

    assert refusal(acme.api.post(path, {"fundingSourceId": acme.card("card_risk")})) == (409, "NOT_CORRECTED")
    assert refusal(acme.api.post(f"/payments/{pending['id']}/reissue")) == (409, "NOT_REISSUABLE")
    assert acme.api.post(path, {"fundingSourceId": acme.bank}).status_code == 201


def test_the_risk_check_declines_past_the_companys_limits_with_the_reason(world):
    acme = world.new_company(paymentLimitCents=100_00, dailyLimitCents=150_00)
    batch = acme.batch(*map(acme.instruction, (100_01, 100_00, 50_01, 50_00)))
    world.run()

    details = [detail["failureDetails"] for detail in acme.read(batch)["payments"]]
    assert [detail and (detail["type"], detail["code"]) for detail in details] == [
        ("RISK_DECLINED", "PAYMENT_LIMIT"),
        None,
        ("RISK_DECLINED", "DAILY_LIMIT"),
        None,
    ]
    assert ("$150.00" in details[2]["message"], len(world.providers.transfers())) == (True, 4)

    world.advance(days=1)
    tomorrow = acme.pay(100_00)
    world.run()
    assert acme.read(tomorrow)["status"] == "SETTLED"


def test_an_account_blocked_or_disabled_after_acceptance_is_declined_before_funding(world, acme):
    vendor = acme.vendor()
    source = acme.bank_account("44440000")
    batch = acme.batch(acme.instruction(vendor=vendor), acme.instruction(source=source))
    BlockedAccount.objects.create(
        company_id=acme.id, fingerprint=Vendor.objects.get(pk=vendor).fingerprint, reason="Fraud"
    )
    assert ok(acme.api.post(f"/funding-sources/{source}/disable"))["disabled"]

    world.run()

    assert {payment["failureDetails"]["type"] for payment in acme.read(batch)["payments"]} == {"RISK_DECLINED"}
    assert world.providers.transfers() == []
