"""The only way to a provider: each call passes the channel's breaker, and is traced, timed and counted."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

import structlog

from core import clock, metrics, redis, tracing
from rails import breaker, channels, pacing
from rails.adapters.base import Adapter, ListedTransfer, refusal_as_unknown
from rails.adapters.registry import adapter_of
from rails.payouts import BalanceTransaction, PayoutReport
from rails.transfers import (
    NotCovered,
    OutcomeUnknown,
    Rail,
    RateLimited,
    Refused,
    Report,
    State,
    TransferKey,
    TransferRequest,
)

logger = structlog.get_logger()
T = TypeVar("T")

# Enough to halve a group down to its bad member, and no more however large the group is.
_MOST_FAILED_LOOK_UPS = 10
_REMEMBER_REACH_FOR = timedelta(hours=6)


class Answers(NamedTuple):
    """What came of asking about a group. A request that is in neither field has not been asked about."""

    # None where the provider says that it has no such transfer.
    reports: dict[TransferKey, Report | None]
    # The look-up of each of these failed on its own, though the provider is up.
    failed: set[TransferKey]


def send(channel: str, request: TransferRequest) -> Report:
    """Make one attempt. Raise Refused if it certainly was not taken, and OutcomeUnknown if it may have been.

    A PREPARED report means: store its reference, then send again with it.
    """
    found = channels.find(channel)
    if found and found.paused:
        metrics.count("provider_calls", channel=channel, action="send", outcome="paused")
        raise Refused(f"{channel} is paused.")
    with tracing.span("provider send", request.trace_id), _calling(channel, "send") as adapter:
        try:
            return adapter.send(request)
        except OutcomeUnknown:
            report = _look_up(adapter, request)
            if report is None or (report.state is State.PREPARED and request.reference):
                raise
            metrics.count("provider_replies_recovered", channel=channel)
            return report


def check(channel: str, requests: Sequence[TransferRequest]) -> Answers:
    """Ask about requests, with or without references. Raise OutcomeUnknown if the provider is not answering at all.

    A group whose look-up fails is asked about in halves, so that one bad transfer costs the others nothing.
    """
    answers = Answers({}, set())
    if not requests:
        return answers
    with tracing.span("provider check", requests[0].trace_id), _asking(channel, "check") as adapter:
        groups = [requests]
        failures = 0
        while groups and failures < _MOST_FAILED_LOOK_UPS:
            group = groups.pop()
            try:
                found = adapter.check(group)
            except RateLimited:
                raise
            except (Refused, OutcomeUnknown) as error:
                if not failures:
                    # An outage ends here, after one more call.
                    adapter.ping()
                failures += 1
                if len(group) == 1:
                    logger.warning("provider.look_up_failed", channel=channel, key=str(group[0].key), error=str(error))
                    answers.failed.add(group[0].key)
                else:
                    groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                answers.reports.update((request.key, found.get(request.key)) for request in group)
    return answers


def reaches(channel: str, rail: Rail, routing_number: str) -> bool:
    """Return whether the bank with this routing number takes the rail. Raise OutcomeUnknown if that is not known."""
    key = f"reach:{channel}:{rail}:{routing_number}"
    with redis.best_effort():
        if (remembered := redis.client().get(key)) is not None:
            return bool(int(remembered))
    with _asking(channel, "reach") as adapter:
        is_reached = adapter.reaches(rail, routing_number)
    with redis.best_effort():
        redis.client().set(key, int(is_reached), ex=_REMEMBER_REACH_FOR)
    return is_reached


def stop(channel: str, request: TransferRequest) -> Report:
    """Stop a check and return its state afterwards, STOPPED if that worked. Raise OutcomeUnknown if it is not known."""
    with tracing.span("provider stop", request.trace_id), _asking(channel, "stop") as adapter:
        try:
            report = adapter.stop(request)
        except OutcomeUnknown:
            report = _look_up(adapter, request)
            if report is None or report.state is State.PENDING:
                raise
    if report is None:
        raise OutcomeUnknown(f"{channel} has no such transfer yet.")
    return report


def records(channel: str, *, since: datetime, until: datetime) -> Iterator[ListedTransfer]:
    """Yield all that the provider made in this time, both ends included. Raise OutcomeUnknown if it breaks off."""
    return _listing(channel, "records", lambda adapter: adapter.records(since=since, until=until))


def changes(channel: str, *, since: datetime, until: datetime) -> Iterator[str]:
    """Yield the references of transfers that the provider changed in this time."""
    return _listing(channel, "changes", lambda adapter: adapter.changes(since=since, until=until))


def balance(channel: str) -> int | None:
    with _asking(channel, "balance") as adapter:
        return adapter.balance()


def balance_transactions(channel: str, *, since: datetime, until: datetime) -> Iterator[BalanceTransaction]:
    return _listing(channel, "balance", lambda adapter: adapter.balance_transactions(since=since, until=until))


def payout(channel: str, reference: str) -> PayoutReport:
    with _asking(channel, "payout") as adapter:
        return adapter.payout(reference)


def payout_contents(channel: str, reference: str) -> Iterator[BalanceTransaction]:
    return _listing(channel, "payout", lambda adapter: adapter.payout_contents(reference))


def inbound_credits(channel: str, *, since: datetime) -> Iterator[BalanceTransaction]:
    return _listing(channel, "credits", lambda adapter: adapter.inbound_credits(since=since))


def probe_open_channels() -> None:
    """Try a read on each channel whose breaker is open, so that no payment has to be the test."""
    for channel in channels.all_channels():
        if breaker.health(channel.name).is_open:
            with suppress(OutcomeUnknown), _asking(channel.name, "probe") as adapter:
                adapter.ping()


def _look_up(adapter: Adapter, request: TransferRequest) -> Report | None:
    with suppress(Refused, OutcomeUnknown):
        return adapter.check([request]).get(request.key)
    return None


def _listing(channel: str, action: str, listing: Callable[[Adapter], Iterator[T]]) -> Iterator[T]:
    with _asking(channel, action) as adapter:
        yield from listing(adapter)


@contextmanager
def _asking(channel: str, action: str) -> Iterator[Adapter]:
    with refusal_as_unknown(), _calling(channel, action) as adapter:
        yield adapter


@contextmanager
def _calling(name: str, action: str) -> Iterator[Adapter]:
    channel = channels.find(name)
    if channel is None:
        raise Refused(f"There is no channel called {name}.")
    if until := pacing.paused_until(name):
        metrics.count("provider_calls", channel=name, action=action, outcome="held_back")
        raise RateLimited(until - clock.now())
    with breaker.admission(name, timeout_seconds=channel.timeout_seconds) as admitted:
        if not admitted:
            metrics.count("provider_calls", channel=name, action=action, outcome="breaker_open")
            raise Refused(f"{name} is not answering, so its breaker is open.")
        started = time.perf_counter()
        try:
            yield adapter_of(channel)
        except NotCovered:
            _count(name, action, "not_covered", started)
            breaker.note_success(name)
            raise
        except RateLimited as error:
            _count(name, action, "rate_limited", started)
            raise RateLimited(pacing.slow_down(name, error.retry_after) - clock.now()) from None
        except (Refused, OutcomeUnknown) as error:
            outcome = "refused" if isinstance(error, Refused) else "unknown"
            logger.warning("provider.call_failed", channel=name, action=action, outcome=outcome, error=str(error))
            _count(name, action, outcome, started)
            breaker.note_failure(name)
            raise
        _count(name, action, "ok", started)
        breaker.note_success(name)


def _count(channel: str, action: str, outcome: str, started: float) -> None:
    metrics.count("provider_calls", channel=channel, action=action, outcome=outcome)
    metrics.observe("provider_seconds", time.perf_counter() - started, channel=channel, action=action)
