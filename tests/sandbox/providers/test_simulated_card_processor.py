"""The clock starts on Tuesday 5 January 2027, at 15:00 UTC."""

import json
from datetime import datetime
from unittest import mock

import pytest

from core.problems import Conflict
from sandbox.providers.wire import Request, Response
from tests.rails.conftest import providers, redis_server, time  # noqa: F401
from tests.sandbox.calls import RESERVE, BankCalls, CardCalls, succeeded
from tests.support import stripe_contract

# ruff: noqa: F811


@pytest.fixture
def card(providers):
    return CardCalls(providers)


def go_to(time, at):
    time.at = datetime.fromisoformat(f"2027-{at}Z")


def events_sent(providers):
    return [json.loads(body)["type"] for path, _, body in providers.take_webhooks() if path == "/webhooks/card"]


@pytest.mark.parametrize(("amount", "fee"), [(100_00, 3_20), (50, 31), (5_00, 45), (999_999_99, 29_000_30)])
def test_a_charge_is_pending_less_its_fee(card, amount, fee):
    intent = card.get(
        f"payment_intents/{card.charge(amount)['id']}", {"expand[0]": "latest_charge.balance_transaction"}
    )

    transaction = intent["latest_charge"]["balance_transaction"]
    assert (transaction["fee"], transaction["net"], transaction["status"]) == (fee, amount - fee, "pending")
    assert card.balance() == (amount - fee, 0)


def test_neither_an_unconfirmed_nor_a_declined_intent_moves_money(card):
    canceled = succeeded(card.post(f"payment_intents/{card.prepare()['id']}/cancel"))
    stolen = card.prepare(payment_method="card_stolen")

    assert card.post(f"payment_intents/{canceled['id']}/confirm")[0] == 400
    assert card.post(f"payment_intents/{stolen['id']}/confirm")[0] == 402
    assert (card.balance(), card.get("balance_transactions")["data"]) == ((0, 0), [])


def test_a_refund_keeps_the_fee_and_a_failed_refund_comes_back(providers, card):
    refund = card.refund(card.charge())
    assert providers.balances()["card"] == -3_20

    providers.return_transfer(refund["id"], "R02")

    assert providers.balances()["card"] == 96_80
    assert [line["amount"] for line in card.get("balance_transactions", {"source": refund["id"]})["data"]] == [
        100_00,
        -100_00,
    ]


def test_a_payout_reaches_the_bank_two_banking_days_later_and_names_what_it_holds(providers, card, time):
    go_to(time, "01-14T15:00")
    charges = {card.charge(amount)["latest_charge"] for amount in (100_00, 200_00)}
    go_to(time, "01-18T23:59")
    card.charge(10_00)
    assert card.get("payouts")["data"] == []

    go_to(time, "01-19T13:29")
    [payout] = card.get("payouts", {"status": "in_transit"})["data"]
    assert (payout["amount"], providers.balances()) == (290_70, {"bank": RESERVE, "backup_bank": 0, "card": 9_41})
    held = card.get("balance_transactions", {"payout": payout["id"], "expand[0]": "data.source"})["data"]
    assert {line["source"]["id"] for line in held} == charges | {payout["id"]}
    assert sum(line["net"] for line in held) == 0

    go_to(time, "01-19T13:30")
    [arrival] = BankCalls(providers).every("transactions", {"category.in": "inbound_ach_transfer"})
    assert arrival["source"]["inbound_ach_transfer"]["trace_number"] == payout["trace_id"]["value"]
    assert (card.get(f"payouts/{payout['id']}")["status"], providers.available()["bank"]) == ("paid", RESERVE + 290_70)
    assert events_sent(providers) == ["payout.created", "payout.reconciliation_completed", "payout.paid"]


def test_a_payout_arrives_once_when_only_the_bank_is_called_and_a_first_try_was_cut_short(providers, card, time):
    card.charge()
    time.advance(days=400)
    processor = providers.simulators.by_name["card"]
    with mock.patch.object(processor.disputes, "lose_unanswered", side_effect=SystemExit), pytest.raises(SystemExit):
        card.balance()

    assert BankCalls(providers).balance() == (96_80, 96_80)
    assert (card.balance(), len(card.get("payouts")["data"])) == ((0, 0), 1)


def test_a_negative_balance_comes_out_of_the_next_payout_and_the_operators_money_stays(providers, card, time):
    providers.move_reserve("card", 7_00, "Float")
    card.refund(card.charge())
    time.advance(days=7)
    assert card.get("payouts")["data"] == []
    card.charge()
    time.advance(days=7)

    assert [payout["amount"] for payout in card.get("payouts")["data"]] == [96_80 - 3_20]
    assert card.balance() == (0, 7_00)


@pytest.mark.parametrize(
    ("outcome", "balance", "last_events"),
    [("won", 81_80, ["closed", "funds_reinstated"]), ("lost", -18_20, ["closed"])],
)
def test_a_dispute_takes_the_amount_and_a_fee_and_only_the_amount_can_be_won_back(
    providers, card, outcome, balance, last_events
):
    intent = card.charge()
    assert [providers.dispute(intent["id"])["dispute"] for _ in range(2)] == ["OPEN", "OPEN"]
    assert providers.balances()["card"] == -18_20
    assert card.post("refunds", {"payment_intent": intent["id"]})[1]["error"]["code"] == "charge_disputed"

    assert providers.close_dispute(intent["id"], outcome)["dispute"] == outcome.upper()

    [dispute] = card.get("disputes", {"charge": intent["latest_charge"]})["data"]
    assert (dispute["status"], providers.balances()["card"]) == (outcome, balance)
    assert sum(line["net"] for line in dispute["balance_transactions"]) == balance - 96_80
    assert events_sent(providers) == [f"charge.dispute.{end}" for end in ("created", "funds_withdrawn", *last_events)]
    with pytest.raises(Conflict):
        providers.close_dispute(intent["id"], "lost" if outcome == "won" else "won")


def test_a_dispute_is_lost_if_conceded_or_left_unanswered(providers, card, time):
    for _ in range(3):
        providers.dispute(card.charge()["id"])
    answered, conceded, _ = card.get("disputes")["data"]
    succeeded(card.post(f"disputes/{answered['id']}", {"evidence[uncategorized_text]": "The vendor was paid."}))
    succeeded(card.post(f"disputes/{conceded['id']}/close"))

    time.advance(days=20)
    assert [dispute["status"] for dispute in card.get("disputes")["data"]] == ["under_review", "lost", "needs_response"]
    time.advance(days=1)
    assert [dispute["status"] for dispute in card.get("disputes")["data"]] == ["under_review", "lost", "lost"]


@pytest.mark.parametrize(
    ("fault", "status"), [("server_error", "requires_confirmation"), ("server_error_after_write", "succeeded")]
)
def test_a_500_is_replayed_under_its_key_for_a_day(providers, card, time, fault, status):
    path = f"payment_intents/{card.prepare()['id']}"
    providers.set_fault("card", fault)
    first = card.post(f"{path}/confirm", key="k")
    providers.set_fault("card", "ok")
    time.advance(hours=23)

    assert (first[0], card.post(f"{path}/confirm", key="k"), card.get(path)["status"]) == (500, first, status)
    time.advance(hours=1)
    assert card.post(f"{path}/confirm", key="k")[0] == (400 if status == "succeeded" else 200)
    assert providers.balances()["card"] == 96_80


def test_a_refusal_is_replayed_but_a_malformed_request_leaves_its_key_unused(card):
    intent = card.prepare()
    form = {"payment_intent": intent["id"]}
    refused = card.post("refunds", form, key="early")
    succeeded(card.post(f"payment_intents/{intent['id']}/confirm"))

    assert (refused[0], card.post("refunds", form, key="early")) == (400, refused)
    assert card.post("refunds", form | {"amount": "many"}, key="k")[0] == 400
    assert card.post("refunds", form, key="k")[0] == 200
    assert card.post("refunds", form | {"amount": 1}, key="k")[1]["error"]["type"] == "idempotency_error"


def test_lists_page_both_ways_and_keep_to_their_own_filters(providers, card):
    providers.set_timing("real")
    ids = [card.charge()["id"] for _ in range(5)][::-1]
    card.refund({"id": ids[0]})

    def listed(**query):
        return [intent["id"] for intent in card.get("payment_intents", {"limit": 2, **query})["data"]]

    assert (listed(starting_after=ids[0]), listed(ending_before=ids[3])) == (ids[1:3], ids[1:3])
    assert [event["type"] for event in card.get("events", {"types[0]": "refund.created"})["data"]] == ["refund.created"]
    assert providers.ask("card", "GET", "/v1/refunds", {"customer": "cus_1"})[0] == 400


def test_a_request_or_answer_that_does_not_fit_the_sdk_is_noticed(card):
    def faults_of_form(form):
        return stripe_contract.faults_of_request(Request("POST", "/v1/payment_intents", body=form.encode()))

    def faults_of_intent(**changes):
        return stripe_contract.faults_of_answer(None, Response(200, json.dumps(card.prepare() | changes).encode()))

    assert (faults_of_form("amount=1&currency=usd"), faults_of_intent()) == ([], [])
    for form in ("amount=1", "amount=x&currency=usd", "amount=1&currency=usd&payment_method_types[0]=card"):
        assert len(faults_of_form(form)) == 1
    for changes in ({"status": "failed"}, {"amount": None}, {"fee": 1}, {"latest_charge": {"object": "charge"}}):
        assert faults_of_intent(**changes)
