import json
import os

import pytest

from core import metrics, store
from core.metrics import Series
from tests.support.driver import ok, refusal


def pointers(response):
    return [fault["pointer"] for fault in response.json()["errors"]]


def test_a_batch_answers_with_its_payments_in_order(acme):
    response = acme.post_batch(acme.instruction(1_00, externalId="a", memo="Rent"), acme.instruction(bills={"7": 5_00}))

    batch = response.json()
    assert (response.status_code, batch["status"], batch["totalCents"]) == (201, "PROCESSING", 6_00)
    assert (batch["paymentCount"], batch["counts"], batch["skipped"]) == (2, {"PENDING": 2}, [])
    assert [(payment["externalId"], payment["memo"], payment["bills"]) for payment in batch["payments"]] == [
        ("a", "Rent", []),
        (None, None, [{"number": "7", "amountCents": 5_00}]),
    ]
    assert acme.read(batch) == batch


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        *(({"amountCents": bad}, "/payments/1/amountCents") for bad in (0, -5, 1.5, "100", True, None)),
        ({"deliveryMethod": "SWIFT"}, "/payments/1/deliveryMethod"),
        ({"payDate": "2027-02-30"}, "/payments/1/payDate"),
        ({"payDate": "9999-12-31"}, "/payments/1/payDate"),
        ({"paydate": "2027-04-01"}, "/payments/1/paydate"),
        ({"memo": "a\x00b"}, "/payments/1/memo"),
        ({"memo": "x" * 201}, "/payments/1/memo"),
        ({"bills": [{"number": "1", "amountCents": 1}]}, "/payments/1/bills"),
        ({"bills": [{"number": 1, "amountCents": 100_00}]}, "/payments/1/bills/0/number"),
    ],
)
def test_a_malformed_instruction_is_named_and_nothing_is_stored(world, acme, change, pointer):
    response = acme.post_batch(acme.instruction(), acme.instruction() | change)

    assert (refusal(response), pointers(response)) == ((400, "INVALID_REQUEST"), [pointer])
    assert (world.items_since_start(), list(world.messages)) == ([], [])


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"null", b'{"payments": []}', b"\xff\xfe", b"[" * 100_000])
def test_a_body_that_is_no_batch_is_refused(acme, body):
    assert refusal(acme.api.post("/batches", content=body)) == (400, "INVALID_REQUEST")


def test_a_batch_has_at_most_ten_thousand_payments(acme):
    assert refusal(acme.post_batch(*[acme.instruction()] * 10_001)) == (400, "INVALID_REQUEST")


def test_only_the_first_rank_with_faults_is_reported_and_all_of_it(world, acme):
    card = acme.card()
    other_card = acme.card("card_risk")
    bare = acme.vendor(address=None)
    strangers = world.new_company()
    ranks = [
        ("INVALID_REQUEST", acme.instruction(0)),
        ("UNKNOWN_REFERENCE", acme.instruction(vendor=strangers.vendor())),
        ("MIXED_FUNDING_UNSUPPORTED", acme.instruction(source=other_card)),
        ("CC_RTP_UNSUPPORTED", acme.instruction(source=card, method="RTP")),
        ("DELIVERY_UNAVAILABLE", acme.instruction(vendor=bare, method="CHECK")),
    ]

    for start, (sub_code, _) in enumerate(ranks):
        faulty = [instruction for _, instruction in reversed(ranks[start:])]
        response = acme.post_batch(acme.instruction(source=card), *faulty, *faulty)

        assert refusal(response) == (400, sub_code)
        assert [fault["subCode"] for fault in response.json()["errors"]] == [sub_code] * 2
    assert world.items_since_start() == []


@pytest.mark.parametrize("fault", [{"vendor": "ven_none"}, {"cents": 0}])
def test_at_most_a_hundred_faults_are_listed(acme, fault):
    response = acme.post_batch(*[acme.instruction(**fault)] * 150)

    assert len(pointers(response)) == 100
    assert response.json()["detail"].endswith("There are at least 100 faults.")


@pytest.mark.parametrize(
    ("by_card", "method", "lowest", "highest"),
    [
        (False, "ACH", 1, 99_999_999_99),
        (False, "CHECK", 1, 99_999_999_99),
        (False, "RTP", 1, 10**9),
        (True, "ACH", 50, 999_999_99),
    ],
)
def test_amounts_stop_at_each_rails_limit(acme, by_card, method, lowest, highest):
    source = acme.card() if by_card else None

    def post(cents):
        return acme.post_batch(acme.instruction(cents, source=source, method=method))

    assert (post(lowest).status_code, post(highest).status_code) == (201, 201)
    for cents in (highest + 1, 10**30, *([lowest - 1] if by_card else [])):
        assert refusal(post(cents)) == (400, "LIMIT_EXCEEDED")


def test_card_with_rtp_is_refused_and_counted_unless_the_flag_is_off(world, acme):
    instruction = acme.instruction(source=acme.card(), method="RTP")
    assert refusal(acme.post_batch(instruction)) == (400, "CC_RTP_UNSUPPORTED")
    assert metrics.totals()[Series("validation_refusals", (("code", "CC_RTP_UNSUPPORTED"),))] == 1

    acme.set_flag("reject_cc_rtp", False)
    batch = acme.batch(instruction)
    world.run()

    assert acme.read(batch)["status"] == "SETTLED"


def test_a_repeat_gets_the_same_batch_however_it_is_spelt(world, acme):
    body = {"payments": [acme.instruction()]}
    first = ok(acme.api.post("/batches", body, key="k"))
    respelt = json.dumps({"submit": True} | body, indent=2, sort_keys=True)

    again = acme.api.post("/batches", content=respelt, key="k")

    assert (again.status_code, again.json()["id"]) == (200, first["id"])
    world.run()
    assert len(world.providers.transfers()) == 2


def test_a_repeat_is_answered_even_when_it_would_now_be_refused(acme):
    instruction = acme.instruction()
    first = acme.batch(instruction, key="k")
    ok(acme.api.post(f"/funding-sources/{acme.bank}/disable"))

    assert acme.batch(instruction, key="k")["id"] == first["id"]


def test_a_key_is_for_one_request_of_one_company(world, acme):
    payment = acme.batch(acme.instruction(), key="k")["payments"][0]
    other = world.new_company()

    mismatch = (409, "IDEMPOTENCY_MISMATCH")
    assert refusal(acme.post_batch(acme.instruction(1), key="k")) == mismatch
    assert refusal(acme.api.post("/batches?submit=false", {"payments": [acme.instruction()]}, key="k")) == mismatch
    assert refusal(acme.api.post(f"/payments/{payment['id']}/refunds", key="k")) == mismatch
    assert other.post_batch(other.instruction(), key="k").status_code == 201


def test_creating_needs_a_key_and_a_dry_run_or_refusal_uses_none_up(world, acme):
    body = {"payments": [acme.instruction()]}
    assert refusal(acme.api.request("POST", "/batches", json=body)) == (400, "INVALID_REQUEST")
    assert acme.post_batch(acme.instruction(vendor="ven_none"), key="k").status_code == 400

    preview = acme.api.post("/batches?dryRun=true", body, key="k")

    assert (preview.status_code, preview.json()["totalCents"], world.items_since_start()) == (200, 100_00, [])
    assert acme.api.post("/batches", body, key="k").status_code == 201


def test_a_misspelt_dry_run_pays_nobody(acme):
    assert refusal(acme.api.post("/batches?dryrun=true", {"payments": [acme.instruction()]})) == (
        400,
        "INVALID_REQUEST",
    )


@pytest.mark.parametrize("is_read", [True, False])
def test_workers_are_woken_after_the_answer_whether_or_not_the_client_reads_it(world, acme, is_read):
    body = {"payments": [acme.instruction()]}
    world.drain()

    with acme.api.stream("POST", "/batches", json=body, headers={"Idempotency-Key": "once"}) as answer:
        assert answer.status_code == 201
        assert not world.messages
        if is_read:
            answer.read()

    world.run()
    assert [payment["status"] for payment in acme.api.all("/payments")] == ["SETTLED"]


def test_a_draft_waits_until_it_is_submitted(world, acme):
    draft = acme.batch(acme.instruction(), submit=False)
    world.run()
    assert (acme.read(draft)["status"], world.providers.transfers()) == ("DRAFT", [])
    assert draft["payments"][0]["expiresAt"] == "2027-03-13T15:00:00Z"

    for _ in range(2):
        assert ok(acme.api.post(f"/batches/{draft['id']}/submit"))["status"] == "PROCESSING"
    world.run()

    assert (acme.read(draft)["status"], len(world.providers.transfers())) == ("SETTLED", 2)


def test_a_draft_is_validated_again_when_submitted(acme):
    draft = acme.batch(acme.instruction(), submit=False)
    ok(acme.api.post(f"/funding-sources/{acme.bank}/disable"))

    assert refusal(acme.api.post(f"/batches/{draft['id']}/submit")) == (400, "ACCOUNT_BLOCKED")
    assert acme.read(draft)["status"] == "DRAFT"


def test_the_largest_batch_is_stored_whole_and_paged_in_order(acme):
    batch = acme.batch(*(acme.instruction(cents) for cents in range(1, 10_001)), submit=False)

    assert (batch["paymentCount"], len(batch["payments"])) == (10_000, 100)
    last = ok(acme.api.get(f"/batches/{batch['id']}", params={"cursor": "9900", "limit": 1000}))
    assert ([payment["amountCents"] for payment in last["payments"]], last["nextCursor"]) == (
        list(range(9901, 10_001)),
        None,
    )


def test_payments_with_the_most_bills_fit_in_storage(acme):
    instructions = [acme.instruction(bills={os.urandom(32).hex(): 1 for _ in range(500)}) for _ in range(25)]

    batch = acme.batch(*instructions)

    assert [payment["bills"] for payment in acme.read(batch)["payments"]] == [
        payment["bills"] for payment in instructions
    ]


def test_a_large_batch_that_never_commits_is_invisible_and_cleaned_up(world, acme, monkeypatch):
    instructions = [acme.instruction()] * 1200
    with monkeypatch.context() as patched:
        patched.setattr(store, "attempts", _only_while_staging(world, store.attempts))
        assert refusal(acme.post_batch(*instructions, key="k")) == (503, "UNAVAILABLE")
    [header] = [item.pk for item in world.items_since_start() if "#" not in item.pk]

    assert refusal(acme.api.get(f"/batches/{header}")) == (404, "NOT_FOUND")
    assert refusal(acme.api.get(f"/payments/pay{header[3:]}_0000")) == (404, "NOT_FOUND")
    assert acme.api.all("/batches") == acme.api.all("/payments") == []
    world.tick(minutes=16)
    assert (world.items_since_start(), world.providers.transfers()) == ([], [])
    assert acme.post_batch(*instructions, key="k").status_code == 201


def _only_while_staging(world, attempts):
    def fail_once_chunks_are_stored():
        if len(world.items_since_start()) > 1:
            raise store.StoreUnavailable("down")
        return attempts()

    return fail_once_chunks_are_stored


def test_an_order_pays_by_its_service(world, acme):
    terms = acme.instruction()
    del terms["deliveryMethod"]

    payments = [
        ok(acme.api.post("/orders", terms | {"serviceId": f"pay.{name}"}, key=name)) for name in ("ach", "rtp", "check")
    ]
    world.run()

    assert [(payment["deliveryMethod"], payment["status"]) for payment in map(acme.read, payments)] == [
        (method, "SETTLED") for method in ("ACH", "RTP", "CHECK")
    ]
    assert ok(acme.api.post("/orders", terms | {"serviceId": "pay.ach"}, key="ach"))["id"] == payments[0]["id"]
    on_card = terms | {"serviceId": "pay.rtp", "fundingSourceId": acme.card()}
    assert refusal(acme.api.post("/orders", on_card)) == (400, "CC_RTP_UNSUPPORTED")
    assert pointers(acme.api.post("/orders", terms | {"serviceId": "pay.swift"})) == ["/serviceId"]
