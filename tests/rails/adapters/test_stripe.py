from contextlib import suppress

import pytest

from rails import gateway
from rails.adapters import stripe_declines
from rails.transfers import DisputeState, FailureType, OutcomeUnknown, Rail, State
from sandbox.providers.wire import reply
from tests.rails.transfer_requests import ask, request_of, send_fully, with_reference


def charge_of(token="card_ok", **changes):
    return request_of(Rail.CARD_CHARGE, card_token=token, **changes)


def test_no_money_moves_until_the_intent_is_confirmed_by_its_reference(providers):
    request = charge_of("cus_123:pm_456")

    prepared = gateway.send("card", request)
    assert (prepared.state, providers.transfers()) == (State.PREPARED, [])
    assert ask("card", request) == prepared

    assert gateway.send("card", with_reference(request, prepared)).state is State.SETTLED


@pytest.mark.parametrize("fault", ["ok", "lose_reply"])
@pytest.mark.parametrize(
    ("token", "failure", "code"),
    [
        ("card_insufficient_funds", FailureType.ISSUER_DECLINED, "insufficient_funds"),
        ("card_stolen", FailureType.CARD_UNUSABLE, "generic_decline"),
        ("card_risk", FailureType.RISK_DECLINED, "generic_decline"),
        ("card_limit_12499", FailureType.ISSUER_DECLINED, "insufficient_funds"),
    ],
)
def test_declines_are_told_apart_without_naming_a_stolen_card(providers, fault, token, failure, code):
    providers.set_fault("card", fault)

    report = send_fully("card", charge_of(token))

    assert (report.state, report.failure, report.code) == (State.DECLINED, failure, code)
    assert "stolen" not in repr(report)
    assert [transfer["status"] for transfer in providers.transfers()] == ["DECLINED"]


@pytest.mark.parametrize(
    ("code", "advice", "failure"),
    [
        ("do_not_honor", None, FailureType.ISSUER_DECLINED),
        ("do_not_honor", "do_not_try_again", FailureType.CARD_UNUSABLE),
        ("expired_card", None, FailureType.CARD_UNUSABLE),
        ("fraudulent", None, FailureType.RISK_DECLINED),
        ("invented_next_year", None, FailureType.UNKNOWN),
        (None, None, FailureType.ISSUER_DECLINED),
    ],
)
def test_the_networks_advice_outranks_the_decline_code(code, advice, failure):
    assert stripe_declines.classify(code=code, advice=advice, outcome_type="issuer_declined").failure is failure


def test_an_unknown_card_is_unusable_and_not_quoted(providers):
    report = send_fully("card", charge_of("tok_secret"))

    assert (report.state, report.failure, report.reference) == (State.DECLINED, FailureType.CARD_UNUSABLE, None)
    assert "tok_secret" not in repr(report)


def test_a_limited_card_declines_once_a_companys_charges_would_pass_the_limit(providers):
    states = [send_fully("card", charge_of("card_limit_25000", company=company)).state for company in "aaab"]

    assert states == [State.SETTLED, State.SETTLED, State.DECLINED, State.SETTLED]


def test_a_confirmation_that_never_arrived_is_unknown_not_prepared(providers):
    request = charge_of()
    request = with_reference(request, gateway.send("card", request))

    def lose_writes(name, request, proceed):
        providers.set_fault("card", "hang" if request.method == "POST" else "ok")
        return proceed()

    providers.around = lose_writes
    with pytest.raises(OutcomeUnknown):
        gateway.send("card", request)


def test_repeats_after_stripe_has_forgotten_its_keys_move_no_more_money(providers, time):
    charge = charge_of()
    charge = with_reference(charge, send_fully("card", charge))
    refund = request_of(Rail.CARD_REFUND, refund_of=charge.reference, amount_cents=25_00)
    first = gateway.send("card", refund)
    time.advance(hours=25)

    assert gateway.send("card", charge).state is State.SETTLED
    assert gateway.send("card", refund) == first
    assert [(it["kind"], it["amountCents"]) for it in providers.transfers()] == [("FUNDING", 125_00), ("REFUND", 25_00)]


def settled_charge():
    charge = charge_of()
    return with_reference(charge, send_fully("card", charge))


def refund_of(charge):
    return request_of(Rail.CARD_REFUND, refund_of=charge.reference)


@pytest.mark.parametrize("fault", ["server_error", "server_error_after_write"])
@pytest.mark.parametrize("step", ["prepare", "confirm", "refund"])
def test_a_server_error_does_not_hold_a_transfer_up_or_double_it(providers, fault, step):
    request = refund_of(settled_charge()) if step == "refund" else charge_of()
    if step == "confirm":
        request = with_reference(request, gateway.send("card", request))
    providers.set_fault("card", fault)
    with suppress(OutcomeUnknown):
        gateway.send("card", request)
    providers.set_fault("card", "ok")

    first, again = send_fully("card", request), send_fully("card", request)

    assert (first.state, again.reference) == (State.SETTLED, first.reference)
    kinds = [transfer["kind"] for transfer in providers.transfers()]
    assert kinds == (["FUNDING", "REFUND"] if step == "refund" else ["FUNDING"])


def test_a_refund_that_shows_up_only_after_the_look_for_it_is_not_made_twice(providers):
    refund = refund_of(settled_charge())
    providers.set_fault("card", "server_error_after_write")
    is_hidden = [True]

    def hide_refunds_until_a_fresh_key(name, request, proceed):
        if request.method == "POST":
            is_hidden[0] = request.headers["idempotency-key"] == str(refund.key)
        elif is_hidden[0] and request.path == "/v1/refunds":
            return reply({"data": [], "has_more": False})
        return proceed()

    providers.around = hide_refunds_until_a_fresh_key
    with pytest.raises(OutcomeUnknown):
        gateway.send("card", refund)
    providers.set_fault("card", "ok")

    assert gateway.send("card", refund).state is State.SETTLED
    assert [transfer["kind"] for transfer in providers.transfers()] == ["FUNDING", "REFUND"]


@pytest.mark.parametrize("outcome", ["won", "lost"])
def test_a_dispute_is_reported_with_its_charge_and_with_the_refund_that_it_bars(providers, outcome):
    charge = settled_charge()
    providers.dispute(providers.transfers()[0]["id"])

    refused = gateway.send("card", refund_of(charge))

    assert (refused.state, refused.failure) == (State.DECLINED, FailureType.UNAUTHORIZED)
    assert refused.disputes == ask("card", charge).disputes
    (dispute,) = refused.disputes
    assert (dispute.state, dispute.amount_cents) == (DisputeState.OPEN, 125_00)

    providers.close_dispute(providers.transfers()[0]["id"], outcome)
    assert [dispute.state for dispute in ask("card", charge).disputes] == [outcome.upper()]
