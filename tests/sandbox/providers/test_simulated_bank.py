"""The clock starts on Tuesday 5 January 2027, at 10:00 in New York."""

import copy
import json
import random
from datetime import datetime

import httpx
import pytest
from django.conf import settings

from core.problems import Conflict
from sandbox.providers.bank import routing_numbers, timeline
from sandbox.providers.bank.account import ACCOUNT_ID
from tests.rails.conftest import providers, redis_server, time  # noqa: F401
from tests.sandbox.calls import ADDRESS, BODIES, PRINTED, RESERVE, BankCalls, succeeded
from tests.support import increase_contract

# ruff: noqa: F811
needs_spec = pytest.mark.skipif(not increase_contract.SPEC_FILE.exists(), reason="Increase's description is not here.")


@pytest.fixture
def bank(providers):
    return BankCalls(providers)


def go_to(time, at):
    time.at = datetime.fromisoformat(f"2027-{at}-05:00")


def mailed_to(postal_code):
    return PRINTED | {"mailing_address": ADDRESS | {"postal_code": postal_code}}


@pytest.mark.parametrize(
    ("rail", "amount", "at_first", "category"),
    [
        ("ach", 100, (-100, -100), "ach_transfer_intention"),
        ("ach", -100, (100, 0), "ach_transfer_intention"),
        ("wire", 100, (-100, -100), "wire_transfer_intention"),
        ("real_time_payments", 100, (0, -100), "real_time_payments_transfer_acknowledgement"),
        ("check", 100, (0, -100), "check_transfer_deposit"),
    ],
)
def test_each_kind_of_transfer_moves_the_balance_at_its_own_time(bank, time, rail, amount, at_first, category):
    transfer = bank.send(rail, amount)
    assert bank.balance() == at_first
    time.advance(seconds=2)

    assert bank.balance() == (-amount, -amount)
    assert bank.balance(at_time=transfer["created_at"]) == at_first
    [transaction] = bank.every("transactions", {"category.in": category})
    assert (transaction["amount"], transaction["source"][category]["transfer_id"]) == (-amount, transfer["id"])


def test_a_debit_is_held_for_two_banking_days_after_it_settles(providers, bank, time):
    providers.set_timing("real")
    go_to(time, "01-14T10:00")
    debit = bank.send("ach", -100)

    go_to(time, "01-15T08:29")
    assert bank.read(debit)["settlement"] is None
    # A weekend and Martin Luther King Day lie between.
    go_to(time, "01-20T05:59")
    assert bank.read(debit)["settlement"] == {"settled_at": "2027-01-15T13:30:00Z"}
    assert (bank.read(debit)["inbound_funds_hold"]["status"], bank.balance()) == ("held", (100, 0))
    [hold] = bank.every("pending_transactions", {"status.in": "pending"})
    assert hold["id"] == debit["inbound_funds_hold"]["pending_transaction_id"]

    go_to(time, "01-20T06:00")
    assert (bank.read(debit)["inbound_funds_hold"]["status"], bank.balance()) == ("complete", (100, 100))
    assert bank.every("pending_transactions", {"status.in": "pending"}) == []


@pytest.mark.parametrize(
    ("rail", "changes", "made", "done"),
    [
        ("ach", {"preferred_effective_date": {"settlement_schedule": "same_day"}}, "01-05T10:00", "01-05T18:00"),
        ("ach", {"preferred_effective_date": {"settlement_schedule": "same_day"}}, "01-05T17:00", "01-06T08:30"),
        ("ach", {"preferred_effective_date": {"date": "2027-01-09"}}, "01-05T10:00", "01-11T08:30"),
        ("ach", {}, "01-09T10:00", "01-12T08:30"),
        ("wire", {}, "01-05T10:00", "01-05T10:05:01"),
        ("wire", {}, "01-08T19:00", "01-10T21:00:01"),
        ("real_time_payments", {}, "01-09T10:00", "01-09T10:00:01"),
        ("check", {}, "01-05T10:00", "01-13T12:00"),
    ],
)
def test_real_timing_keeps_to_banking_days(providers, bank, time, rail, changes, made, done):
    providers.set_timing("real")
    go_to(time, made)
    bank.send(rail, **changes)
    # A transfer keeps the timing under which it was made.
    providers.set_timing("instant")

    go_to(time, done)
    time.advance(milliseconds=-1)
    assert providers.transfers()[0]["status"] == "PENDING"
    time.advance(milliseconds=1)
    assert providers.transfers()[0]["status"] == "SETTLED"


def test_in_real_timing_a_debit_comes_back_after_it_settled_and_before_its_funds_are_free(providers, bank, time):
    providers.set_timing("real")
    debit = bank.send("ach", -100, account_number="900000001")
    go_to(time, "01-06T12:00")
    assert (bank.read(debit)["status"], bank.balance()) == ("submitted", (100, 0))

    go_to(time, "01-07T06:00")
    assert (bank.read(debit)["return"]["return_reason_code"], bank.balance()) == ("insufficient_fund", (0, 0))
    events = bank.every("events", {"associated_object_id": debit["id"], "order_by.field": "created_at"})
    assert [event["category"].partition(".")[2] for event in events] == ["created", *["updated"] * 3]
    assert len(providers.take_webhooks()) == 4


@pytest.mark.parametrize("rail", BODIES)
def test_held_funds_are_no_cover_and_a_refusal_leaves_the_key_unused(providers, bank, time, rail):
    providers.move_reserve("bank", -RESERVE, "All of it")
    bank.send("ach", -100)

    status, error = bank.try_to_send(rail, 100, key="k")
    assert (status, error["type"]) == (409, "invalid_operation_error")
    assert error["detail"] == "There's an insufficient balance in the account."
    time.advance(seconds=1)
    assert bank.try_to_send(rail, 101)[0] == 409
    assert bank.send(rail, 100, key="k") == bank.send(rail, 100, key="k")


def test_an_account_that_never_had_a_reserve_can_be_overdrawn_only_in_instant_timing(providers):
    backup = BankCalls(providers, "backup_bank")
    backup.send("ach", 100)
    providers.set_timing("real")

    assert (backup.try_to_send("ach", 100)[0], providers.balances()["backup_bank"]) == (409, -100)


def test_the_operators_money_moves_once_for_each_reference_and_never_overdraws(providers):
    for _ in range(2):
        providers.move_reserve("backup_bank", 500, "In")
    for amount, reference in ((501, "In"), (-501, "Out")):
        with pytest.raises(Conflict):
            providers.move_reserve("backup_bank", amount, reference)
    providers.move_reserve("backup_bank", -200, "Out")

    assert providers.balances() == {"bank": RESERVE, "backup_bank": 300, "card": 0}
    assert [line["amount"] for line in BankCalls(providers, "backup_bank").every("transactions")] == [-200, 500]


def test_a_wire_is_reversed_by_a_second_transaction(providers, bank, time):
    wire = bank.send("wire", debtor={"name": "Acme", "address": {"unstructured": {"line1": "1 Main St"}}})
    time.advance(seconds=1)
    assert bank.read(wire)["status"] == "complete"

    providers.return_transfer(wire["id"], "R02")

    reversed_wire = bank.read(wire)
    assert (reversed_wire["status"], reversed_wire["reversal"]["return_reason_code"]) == ("reversed", "AC04")
    assert bank.get(f"/transactions/{reversed_wire['reversal']['transaction_id']}")["amount"] == 100_00
    assert bank.balance() == (0, 0)
    assert [json.loads(body)["category"] for *_, body in providers.take_webhooks()] == ["wire_transfer.updated"]


def test_a_check_that_is_never_cashed_holds_its_money_until_it_expires(providers, bank, time):
    check = bank.send(
        "check", 100, physical_check=mailed_to(timeline.NEVER_CASHED_POSTAL_CODE), valid_until_date="2027-02-01"
    )
    go_to(time, "02-01T23:59")
    assert (bank.read(check)["status"], bank.balance(), providers.take_webhooks()) == ("mailed", (0, -100), [])

    go_to(time, "02-02T00:00")
    assert bank.read(check)["stop_payment_request"]["reason"] == "valid_until_date_passed"
    assert (bank.balance(), len(providers.take_webhooks())) == ((0, 0), 1)
    assert bank.try_to_send("check", valid_until_date="2027-02-01")[0] == 400


def test_a_stopped_check_says_who_stopped_it(providers, bank, time):
    ours = bank.send("check")
    rejected = bank.send("check")
    undeliverable = bank.send("check", physical_check=mailed_to(timeline.UNDELIVERABLE_POSTAL_CODE))
    succeeded(bank.post(f"/check_transfers/{ours['id']}/stop_payment", {"reason": "not_authorized"}))
    providers.stop_check(rejected["id"], "rejected_by_increase")
    time.advance(seconds=2)

    reasons = [bank.read(check)["stop_payment_request"]["reason"] for check in (ours, rejected, undeliverable)]
    assert reasons == ["not_authorized", "rejected_by_increase", "mail_delivery_failed"]
    assert bank.balance() == (0, 0)
    assert bank.post(f"/check_transfers/{ours['id']}/stop_payment")[0] == 409


def test_no_two_checks_have_one_number(bank):
    first = bank.send("check")["check_number"]
    assert bank.try_to_send("check", check_number=first)[1]["errors"][0]["field"] == "check_number"
    for ahead in range(10, 30):
        bank.send("check", check_number=str(ahead * 3 + 1))
    for _ in range(20):
        bank.send("check")

    assert len({check["check_number"] for check in bank.every("check_transfers")}) == 41


@pytest.mark.parametrize(
    ("number", "rail"), [(routing_numbers.TAKES_NO_RTP, "real_time_payments"), (routing_numbers.TAKES_NO_WIRES, "wire")]
)
def test_a_bank_that_is_not_on_a_network_is_listed_so_and_refused(bank, number, rail):
    [listed] = bank.every("routing_numbers", {"routing_number": number})

    assert (listed[f"{rail}_transfers"], listed["ach_transfers"]) == ("not_supported", "supported")
    assert bank.try_to_send(rail, routing_number=number)[1]["errors"][0]["field"] == "routing_number"
    assert bank.send("ach", routing_number=number)["routing_number"] == number
    assert bank.every("routing_numbers", {"routing_number": "021000022"}) == []


@pytest.mark.parametrize("timing", ["instant", "real"])
def test_whatever_happens_the_balance_is_the_sum_of_transactions_that_never_change(providers, bank, time, timing):
    providers.set_timing(timing)
    chance = random.Random(1)
    sent = []
    seen = {}
    for _ in range(60):
        rail = chance.choice(list(BODIES))
        fate = {"account_number": chance.choice(["555", "900000003", "910000001"])} if rail != "check" else {}
        sent.append(bank.send(rail, chance.choice([70, -50]) if rail == "ach" else 30, **fate))
        try:
            chance.choice([providers.stop_check, lambda id: providers.return_transfer(id, "R10")])(
                chance.choice(sent[-8:])["id"]
            )
        except Conflict:
            time.advance(seconds=chance.choice([0, 0.5, 1]) * (100_000 if timing == "real" else 1))

        transactions = {line["id"]: line for line in bank.every("transactions", {"limit": 25})}
        held = sum(hold["held_amount"] for hold in bank.every("pending_transactions") if hold["status"] == "pending")
        current = sum(line["amount"] for line in transactions.values()) - RESERVE
        assert bank.balance() == (current, current + held)
        assert transactions | seen == transactions
        seen = transactions


def test_a_filtered_list_fills_its_pages(bank, time):
    wires = [bank.send("wire")["id"] for _ in range(3)]
    time.advance(seconds=1)
    for _ in range(3):
        bank.send("ach")
        bank.send("wire")

    by_status = bank.get("/wire_transfers", {"status.in": "complete", "limit": 2})
    by_category = bank.get("/transactions", {"category.in": "ach_transfer_intention,sample_funds", "limit": 3})

    assert [wire["id"] for wire in by_status["data"]] == wires[:0:-1]
    assert (len(by_category["data"]), by_category["next_cursor"]) == (3, None)
    assert bank.every("transactions", {"account_id": ACCOUNT_ID + "2"}) == []


def texts_in(schema, place=()):
    """Yield (place, schema) for each text with a length limit."""
    if "maxLength" in schema:
        yield place, schema
    for name, inner in schema.get("properties", {}).items():
        yield from texts_in(inner, (*place, name))
    if "items" in schema:
        yield from texts_in(schema["items"], (*place, 0))


def with_value(body, place, value):
    body = copy.deepcopy(body)
    inner = body
    for step in place[:-1]:
        inner = inner[step]
    inner[place[-1]] = value
    return body


_PARTY = {"name": "Acme", "address": {"unstructured": {"line1": "1 Main St"}}}
_OPTIONS = {
    "ach": {"addenda": {"category": "freeform", "freeform": {"entries": [{"payment_related_information": "x"}]}}},
    "check": {"physical_check": PRINTED | {"return_address": ADDRESS | {"name": "Acme"}, "signature": {}}},
    "wire": {"creditor": _PARTY, "debtor": copy.deepcopy(_PARTY)},
}
_NOT_SIMULATED = {"payment_order_remittance_advice", "tax", "third_party", "return_address_name"}


@needs_spec
@pytest.mark.parametrize("rail", BODIES)
def test_every_text_is_limited_exactly_as_increase_describes_it(providers, bank, rail):
    path = f"/{rail}_transfers"
    body = BODIES[rail] | _OPTIONS.get(rail, {}) | {"amount": 100}
    for place, schema in texts_in(increase_contract.request_schema(path)):
        if _NOT_SIMULATED.intersection(place):
            continue
        longest = {"routing_number": "021000021", "postal_code": "62701-1234"}.get(place[-1], "1" * schema["maxLength"])
        assert bank.post(path, with_value(body, place, longest))[0] == 200, place
        for value in (longest + "1", "", None):
            status, error = bank.post(path, with_value(body, place, value))
            assert (status, error["errors"][0]["field"].rpartition(".")[2]) == (400, place[-1])
        # Whatever is accepted is held to the description by `providers`.
        for character in "- é\n|株😀":
            bank.post(path, with_value(body, place, character + longest[1:]))


@needs_spec
def test_a_request_that_breaks_the_description_is_noticed(providers):
    headers = {"authorization": "Bearer sk_test_simulator"}
    body = BODIES["check"] | {"amount": 1, "physical_check": PRINTED | {"recipient_name": "x" * 36}}

    with httpx.Client(transport=providers.transport, base_url=settings.SANDBOX_PROVIDER_URLS["bank"]) as client:
        assert client.post("/check_transfers", json=body, headers=headers).status_code == 400

    assert "/physical_check/recipient_name" in providers.violations.pop()
