"""Figures read at the moment of asking. Prometheus and the mailed alerts both look at these."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog
from django.conf import settings
from django.db import DatabaseError, InterfaceError
from django.db.models import Count

from companies.models import Company
from console.monitoring import once_a_day, reserve_use
from console.reconciliation import CASE_KIND, nightly
from core import cases, clock, counters, health, overdue, redis, restores, work
from core.models import Case
from core.store import StoreUnavailable
from ledger import payouts, reports
from lifecycle.models import SweepRun
from payments.domain.collecting import DEBT_CASES
from payments.domain.pending_actions import CaseKind
from payments.domain.states import Status
from payments.queries import totals
from rails import breaker, channels, return_codes
from rails.files import acknowledgements, transmission

logger = structlog.get_logger()

# "Recent" is this clock hour and the one before. It is read from SQL, so losing Redis does not reset it.
_RECENT = timedelta(hours=1)
# With fewer outcomes than this, a rate says nothing.
MIN_OUTCOMES = 20
# Unauthorized debits, legal holds, and entries that the receiving bank found faulty or doubled.
CRITICAL_CODES = frozenset("R05 R07 R10 R11 R16 R17 R18 R19 R21 R24 R25 R26 R27 R29 R51 R90".split())  # noqa: SIM905

# By the value of the gauge's label, or by "" if it has none.
Values = Mapping[str, float]


class Gauge(NamedTuple):
    name: str
    help: str
    label: str | None
    measure: Callable[[], Values]

    def read(self) -> Values | None:
        """Return None if a store that it needs does not answer."""
        try:
            return self.measure()
        except (StoreUnavailable, DatabaseError, InterfaceError, *redis.REDIS_ERRORS) as error:
            logger.warning("gauge.unreadable", gauge=self.name, error=type(error).__name__)
            return None

    def read_unlabelled(self) -> float | None:
        return (self.read() or {}).get("")


GAUGES: list[Gauge] = []


def _gauge(label: str | None, help: str) -> Callable[[Callable[[], Values]], Gauge]:
    def declare(measure: Callable[[], Values]) -> Gauge:
        GAUGES.append(Gauge(f"billpay_{measure.__name__}", help, label, measure))
        return GAUGES[-1]

    return declare


@_gauge("dependency", "1 if the store, or a worker, answers.")
def dependency_up() -> Values:
    return {name: failure is None for name, failure in health.check().items()}


@_gauge(None, "1 while nothing is accepted or sent, because a store has, or may have, gone back in time.")
def recovery_needed() -> Values:
    return {"": restores.peek() is not None}


@_gauge("channel", "1 while the channel's circuit breaker is open.")
def breaker_open() -> Values:
    # Without Redis every breaker looks closed, which must not pass for a recovery.
    redis.client().ping()
    return {channel.name: breaker.health(channel.name).is_open for channel in channels.all_channels()}


@_gauge("channel", "1 while staff have paused the channel.")
def channel_paused() -> Values:
    return {channel.name: channel.paused for channel in channels.all_channels()}


@_gauge("queue", "Messages waiting for a worker.")
def queue_depth() -> Values:
    return {queue: redis.client().llen(queue) for queue in settings.CELERY_TASK_QUEUES}


@_gauge("work", "Payments, pages of events and other things whose background work is due.")
def due_work() -> Values:
    due = Counter[str]()
    for queue, count in work.backlogs().items():
        due[queue.job] += count
    return due


@_gauge(None, "How long ago the oldest work that is not done fell due.")
def oldest_overdue_seconds() -> Values:
    return {"": _age(overdue.oldest() or clock.now())}


@_gauge("kind", "Cases waiting for a person.")
def open_cases() -> Values:
    return dict(Case.objects.filter(closed_at=None).values_list("kind").annotate(Count("pk")))


@_gauge(None, "Open cases about a decision that was stored and has not been carried out.")
def unexecuted_decisions() -> Values:
    return {"": Case.objects.filter(closed_at=None, kind=CaseKind.DECISION_NOT_CARRIED_OUT).count()}


@_gauge(None, "Deliveries and refunds that a bank has refused because the account's balance does not cover them.")
def uncovered_payouts() -> Values:
    return {"": cases.unresolved().filter(kind=CaseKind.NOT_COVERED).count()}


@_gauge(None, "Open cases about a file that its bank rejected, questioned or has not acknowledged.")
def unaccepted_files() -> Values:
    kinds = [acknowledgements.FILE_REJECTED, acknowledgements.LATE, transmission.IN_QUESTION]
    return {"": Case.objects.filter(closed_at=None, kind__in=kinds).count()}


@_gauge(None, "The share of the operator's reserve that is claimed or owed; 1 if it has run out.")
def reserve_used_ratio() -> Values:
    return {"": reserve_use.read(reports.trial_balance()).ratio}


@_gauge(None, "Open cases about a card payout that is overdue at the bank.")
def unconfirmed_payouts() -> Values:
    return {"": Case.objects.filter(closed_at=None, kind=payouts.UNCONFIRMED_CASE).count()}


@_gauge(None, "Open cases about a card dispute that came in the last hour.")
def new_disputes() -> Values:
    return {"": _count_new_cases([CaseKind.CHARGE_DISPUTED])}


@_gauge(None, "Open cases about a company's debt that arose in the last hour.")
def new_debts() -> Values:
    return {"": _count_new_cases(DEBT_CASES)}


@_gauge(None, "Open cases that reconciliation raised.")
def open_discrepancies() -> Values:
    return {"": Case.objects.filter(closed_at=None, kind=CASE_KIND).count()}


@_gauge(None, "Time since the stale sweep last ran with no failure, or found itself switched off.")
def last_sweep_age_seconds() -> Values:
    runs = SweepRun.objects.filter(dry_run=False, failed=0).order_by("-started_at").values_list("started_at", flat=True)
    since = runs.first() or Company.objects.order_by("pk").values_list("created_at", flat=True).first()
    return {"": _age(since)} if since else {}


@_gauge(None, "Time since the nightly reconciliation last heard from every source.")
def last_reconciliation_age_seconds() -> Values:
    done_at = once_a_day.done_at(nightly.NAME)
    return {"": _age(done_at)} if done_at else {}


@_gauge(None, f"Settled payments out of those that lately settled or failed. Absent below {MIN_OUTCOMES}.")
def recent_payment_success_ratio() -> Values:
    entered = _recent("payments_entered", by="status")
    ended = entered[Status.SETTLED] + entered[Status.FAILED]
    return {"": entered[Status.SETTLED] / ended} if ended >= MIN_OUTCOMES else {}


@_gauge("channel", f"Answered calls out of those lately made to the provider. Absent below {MIN_OUTCOMES}.")
def recent_channel_success_ratio() -> Values:
    answered = _recent("provider_calls", by="channel", outcome=["ok"])
    made = _recent("provider_calls", by="channel", outcome=["ok", "refused", "unknown"])
    return {channel: answered[channel] / count for channel, count in made.items() if count >= MIN_OUTCOMES}


@_gauge("code", "Recent ACH returns that are unauthorized, legal, our own fault or of no known meaning.")
def recent_critical_returns() -> Values:
    returns = _recent("transfer_returns", by="code")
    return {code: count for code, count in returns.items() if _is_critical(code)}


@_gauge(None, "Recent requests refused for funding an RTP payment by card.")
def recent_cc_rtp_refusals() -> Values:
    return {"": _recent("validation_refusals", by="code")["CC_RTP_UNSUPPORTED"]}


@_gauge("work", "Recent unexpected errors in background work.")
def recent_work_failures() -> Values:
    return _recent("work_failures", by="job")


@_gauge("rate", "Returned ACH debits over 60 days, as a share of Nacha's limit for that kind of return.")
def ach_return_limit_used_ratio() -> Values:
    return {rate.name: rate.percent / rate.limit_percent for rate in totals.ach_return_rates()}


def _count_new_cases(kinds: Collection[str]) -> int:
    """These stay open for weeks, and an alert that lasted as long would hide the next one."""
    return Case.objects.filter(closed_at=None, kind__in=kinds, opened_at__gte=clock.now() - _RECENT).count()


def _is_critical(code: str) -> bool:
    return code in CRITICAL_CODES or (code.startswith("R") and not return_codes.lookup(code).is_known)


def _recent(name: str, *, by: str, **allowed: Collection[str]) -> Counter[str]:
    return sum_by_label(name, by=by, since=clock.now() - _RECENT, **allowed)


def sum_by_label(name: str, *, by: str, since: datetime, **allowed: Collection[str]) -> Counter[str]:
    """Add up a counter by one label, over the series whose other labels have an allowed value."""
    sums = Counter[str]()
    for series, total in counters.sums([name], since=since).items():
        labels = dict(series.labels)
        if all(labels.get(label) in values for label, values in allowed.items()):
            sums[labels.get(by, "")] += round(total)
    return sums


def _age(at: datetime) -> float:
    return (clock.now() - at).total_seconds()
