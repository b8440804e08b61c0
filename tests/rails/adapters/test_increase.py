import json
import random

import httpx
import increase.types
import msgspec
import pytest

from rails import gateway
from rails.models import Channel
from rails.transfers import BankAccount, Correction, FailureType, OutcomeUnknown, Rail, Refused, State
from sandbox.providers.wire import Response
from tests.rails.transfer_requests import ACCOUNT, ask, request_of, with_reference


def test_a_debit_is_a_negative_standard_ach_entry_and_a_retry_is_labelled(calls):
    gateway.send("bank", request_of(Rail.ACH_DEBIT, is_retry=True))

    [(_, call)] = calls
    body = json.loads(call.body)
    assert body["amount"] == -125_00
    assert body["company_entry_description"] == "RETRY PYMT"
    assert body["preferred_effective_date"] == {"settlement_schedule": "future_dated"}
    assert call.headers["traceparent"].startswith(f"00-{'ab' * 16}-")


@pytest.mark.parametrize(
    ("rail", "account", "model", "parameters"),
    [
        (Rail.ACH_CREDIT, "900000003", "ACHTransfer", "ACHTransferCreateParams"),
        (Rail.ACH_DEBIT, "910000007", "ACHTransfer", "ACHTransferCreateParams"),
        (Rail.RTP, ACCOUNT, "RealTimePaymentsTransfer", "RealTimePaymentsTransferCreateParams"),
        (Rail.RTP, "900000002", "RealTimePaymentsTransfer", "RealTimePaymentsTransferCreateParams"),
        (Rail.CHECK, ACCOUNT, "CheckTransfer", "CheckTransferCreateParams"),
    ],
)
def test_requests_and_simulated_answers_fit_the_sdks_own_types(providers, time, rail, account, model, parameters):
    exchanges = []
    providers.around = lambda _, call, proceed: exchanges.append((call, proceed())) or exchanges[-1][1]
    request = request_of(rail, account=account)
    request = with_reference(request, gateway.send("bank", request))
    time.advance(seconds=3)
    ask("bank", request)

    assert set(json.loads(exchanges[0][0].body)) <= set(getattr(increase.types, parameters).__annotations__)
    for _, response in exchanges:
        assert getattr(increase.types, model).model_validate_json(response.body).id == request.reference


def test_a_magic_account_goes_from_pending_to_returned_without_settling(providers, time):
    request = request_of(Rail.ACH_DEBIT, account="900000001")
    states = [gateway.send("bank", request).state]
    for _ in range(8):
        time.advance(seconds=0.25)
        states.append(ask("bank", request).state)

    assert list(dict.fromkeys(states)) == [State.PENDING, State.RETURNED]
    assert (ask("bank", request).code, ask("bank", request).failure) == ("R01", FailureType.INSUFFICIENT_FUNDS)


def test_rtp_to_a_closed_account_is_declined(providers, time):
    request = request_of(Rail.RTP, account="900000002")
    gateway.send("bank", request)
    time.advance(seconds=2)

    assert (ask("bank", request).state, ask("bank", request).failure) == (State.DECLINED, FailureType.ACCOUNT_UNUSABLE)


def test_a_notification_of_change_comes_with_a_settled_transfer(providers, time):
    request = request_of(account="910000007")
    gateway.send("bank", request)
    time.advance(seconds=2)

    assert ask("bank", request).state is State.SETTLED
    assert ask("bank", request).correction == Correction(
        code="C07", routing_number="021000021", account_number="920000007", account_type="SAVINGS"
    )


def test_a_key_used_with_other_details_adopts_the_first_transfer(providers):
    request = request_of()
    first = gateway.send("bank", request)

    again = gateway.send("bank", msgspec.structs.replace(request, amount_cents=1))

    assert (again.reference, again.amount_cents) == (first.reference, 125_00)
    assert len(providers.transfers()) == 1


def test_invalid_details_are_declined_without_a_reference(providers):
    request = msgspec.structs.replace(request_of(), account=BankAccount("021000022", ACCOUNT))

    report = gateway.send("bank", request)

    assert (report.state, report.failure, report.reference) == (State.DECLINED, FailureType.ACCOUNT_UNUSABLE, None)


def test_a_misconfigured_account_is_refused_unless_an_earlier_attempt_was_taken(providers):
    sent = request_of()
    first = gateway.send("bank", sent)
    bank = Channel.objects.get(name="bank")
    bank.settings["account_id"] = "account_mistyped"
    bank.save()

    assert gateway.send("bank", sent).reference == first.reference
    with pytest.raises(Refused):
        gateway.send("bank", request_of())


@pytest.mark.parametrize(
    ("answer", "meaning"),
    [
        (Response(429, b'{"type": "rate_limited_error"}'), Refused),
        (Response(401, b'{"type": "invalid_api_key_error"}'), Refused),
        (httpx.ConnectTimeout(""), Refused),
        (Response(500, f'{{"detail": "{ACCOUNT}"}}'.encode()), OutcomeUnknown),
        (Response(400, b"<html>A proxy</html>"), OutcomeUnknown),
        (Response(200, b"<html>"), OutcomeUnknown),
        (Response(302), OutcomeUnknown),
        (httpx.WriteError(""), OutcomeUnknown),
    ],
)
@pytest.mark.parametrize(("channel", "rail"), [("bank", Rail.ACH_CREDIT), ("card", Rail.CARD_CHARGE)])
def test_only_a_certain_no_counts_as_refused(providers, channel, rail, answer, meaning):
    def fail(*_):
        if isinstance(answer, Exception):
            raise answer
        return answer

    providers.around = fail
    with pytest.raises(meaning) as raised:
        gateway.send(channel, request_of(rail))
    assert ACCOUNT not in str(raised.value)


def test_a_group_among_many_other_transfers_is_checked_in_a_few_calls(providers, calls, time):
    requests = []
    for _ in range(400):
        time.advance(milliseconds=1)
        request = request_of()
        requests.append(with_reference(request, gateway.send("bank", request)))
    group = [*requests[100:250:3], request_of()]
    random.Random(1).shuffle(group)
    time.advance(seconds=2)
    calls.clear()

    reports = gateway.check("bank", group).reports

    assert {key: report.reference for key, report in reports.items() if report} == {
        request.key: request.reference for request in requests[100:250:3]
    }
    assert len(calls) <= 5


def test_a_check_can_be_stopped_until_it_is_deposited(providers, time):
    early = request_of(Rail.CHECK)
    late = request_of(Rail.CHECK)
    gateway.send("bank", early)
    gateway.send("bank", late)
    time.advance(seconds=1)
    providers.set_fault("bank", "lose_reply")

    assert gateway.stop("bank", early).state is State.STOPPED
    time.advance(seconds=2)
    assert gateway.stop("bank", early).state is State.STOPPED
    assert gateway.stop("bank", late).state is State.SETTLED
