"""What every adapter must do. A new provider adds its rails to `CASES` and its setup to `Harness`."""

from datetime import timedelta

import pytest

from core import clock
from rails import config, gateway
from rails.adapters import registry
from rails.files import exchange, receiving, transmission
from rails.models import AchFile, Channel
from rails.transfers import OutcomeUnknown, Rail, Refused, State
from tests.rails.file_bank import add_file_channel, answer_records
from tests.rails.transfer_requests import ACCOUNT, ask, request_of, send_fully, with_reference

CASES = [
    *(("bank", rail) for rail in (Rail.ACH_DEBIT, Rail.ACH_CREDIT, Rail.RTP, Rail.CHECK, Rail.WIRE)),
    *(("card", rail) for rail in (Rail.CARD_CHARGE, Rail.CARD_REFUND)),
    *(("files", rail) for rail in (Rail.ACH_DEBIT, Rail.ACH_CREDIT)),
]
OVER_HTTP = [case for case in CASES if case[0] != "files"]
RETURNABLE = [case for case in CASES if case[1] not in (Rail.RTP, Rail.CARD_CHARGE)]


def over(cases):
    return pytest.mark.parametrize("harness", cases, indirect=True, ids=[" ".join(case) for case in cases])


class Harness:
    def __init__(self, channel, rail, providers, time, sent_requests):
        self.channel = channel
        self.rail = rail
        self.providers = providers
        self.time = time
        self.sent = sent_requests
        self.files = add_file_channel()

    def new_request(self):
        is_refund = self.rail is Rail.CARD_REFUND
        request = request_of(
            self.rail, refund_of=send_fully("card", request_of(Rail.CARD_CHARGE)).reference if is_refund else None
        )
        self.sent.append((self.channel, request))
        return request

    def held(self, request):
        day = timedelta(days=1)
        records = gateway.records(self.channel, since=request.created_at - day, until=clock.now() + day)
        return [report for key, report in records if key == request.key and report.state is not State.PREPARED]

    def let_settle(self):
        for file in transmission.cut_now(self.files, actor="test"):
            transmission.download(file, actor="test")
            transmission.confirm_sent(file, actor="test")
        self.time.advance(days=7)
        exchange.run(self.files)

    def give_back(self, report):
        if self.channel != "files":
            return self.providers.return_transfer(report.reference, "R02")
        details = {"trace": report.trace_number, "account": ACCOUNT, "is_debit": self.rail is Rail.ACH_DEBIT}
        return receiving.upload(answer_records("R02", cents=report.amount_cents, **details), actor="test")


@pytest.fixture
def harness(request, providers, time, sent_requests, notices):
    return Harness(*request.param, providers, time, sent_requests)


def test_every_adapter_and_each_of_its_rails_is_covered(providers):
    add_file_channel()
    covered = {(Channel.objects.get(name=name).adapter, rail) for name, rail in CASES}

    assert set(registry.ADAPTERS) == set(config.SETTINGS_TYPES) == set(Channel.Adapter.values)
    assert covered == {(name, rail) for name, kind in config.SETTINGS_TYPES.items() for rail in kind.can_serve}


@over(CASES)
def test_a_transfer_settles_and_is_found_with_or_without_its_reference(harness):
    request = harness.new_request()
    sent = send_fully(harness.channel, request)
    harness.let_settle()

    report = ask(harness.channel, request)
    assert (report.state, report.amount_cents, report.reference) == (State.SETTLED, 125_00, sent.reference)
    assert ask(harness.channel, with_reference(request, sent)) == report
    assert harness.held(request) == [report]


@over(CASES)
def test_sending_again_moves_no_more_money(harness):
    request = harness.new_request()
    first = send_fully(harness.channel, request)

    assert send_fully(harness.channel, request).reference == first.reference
    harness.let_settle()
    assert gateway.send(harness.channel, with_reference(request, first)).reference == first.reference
    harness.let_settle()
    assert len(harness.held(request)) == 1
    assert sum(AchFile.objects.values_list("entry_count", flat=True)) == (harness.channel == "files")


@over(CASES)
def test_asking_makes_nothing_and_leaves_out_what_was_never_sent(harness):
    requests = [harness.new_request() for _ in range(6)]
    for request in requests[::2]:
        send_fully(harness.channel, request)

    reports = gateway.check(harness.channel, requests).reports
    assert {key for key, report in reports.items() if report} == {request.key for request in requests[::2]}
    assert harness.held(requests[1]) == []


@over(CASES)
def test_records_keep_to_their_period(harness):
    request = harness.new_request()
    send_fully(harness.channel, request)
    hour = timedelta(hours=1)
    harness.time.advance(hours=3)

    for since in (request.created_at - 2 * hour, request.created_at + hour):
        assert list(gateway.records(harness.channel, since=since, until=since + hour)) == []


@over(CASES)
def test_stopping_what_has_settled_changes_nothing(harness):
    request = harness.new_request()
    send_fully(harness.channel, request)
    harness.let_settle()

    assert gateway.stop(harness.channel, request).state is State.SETTLED


@over(RETURNABLE)
def test_a_return_can_follow_settlement(harness):
    request = harness.new_request()
    send_fully(harness.channel, request)
    harness.let_settle()

    harness.give_back(ask(harness.channel, request))

    report = ask(harness.channel, request)
    assert report.state is State.RETURNED
    assert report.failure and report.message
    assert report.code == "R02" or harness.rail not in config.ACH_RAILS


@over(OVER_HTTP)
def test_a_lost_reply_is_recovered_by_reading(harness):
    request = harness.new_request()
    harness.providers.set_fault(harness.channel, "lose_reply")

    report = send_fully(harness.channel, request)

    assert [held.reference for held in harness.held(request)] == [report.reference]


@over(OVER_HTTP)
@pytest.mark.parametrize(("fault", "meaning"), [("down", Refused), ("hang", OutcomeUnknown)])
def test_a_provider_that_does_not_answer_is_never_taken_to_have_no_such_transfer(harness, fault, meaning):
    request = harness.new_request()
    harness.providers.set_fault(harness.channel, fault)

    with pytest.raises(meaning):
        gateway.send(harness.channel, request)
    with pytest.raises(OutcomeUnknown):
        ask(harness.channel, request)
