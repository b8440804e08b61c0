"""The dashboard. Its money comes from exact hourly totals, its timings from metrics, and nothing from a payment."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from bookkeeping import backlog
from company_forms import cells
from company_forms.blocks import Block, Link, Table, Tile, Tiles
from console.kit.links import batches_url, list_url, payments_url, row_link
from console.kit.pages import Page, render_page
from console.monitoring import gauges
from console.pages import channels as channel_pages
from console.pages import quickbooks, sweeps, webhooks
from core import clock, counters, metrics, redis, restores
from core.models import Case
from core.money import format_cents
from core.store import StoreUnavailable
from core.words import counted
from lifecycle import kill_switch
from payments.domain import tallies
from payments.domain.booking import BOOKING_JOB
from payments.domain.states import BatchStatus, Phase, Status
from payments.queries.totals import FINISHED_STATUSES, Total, Totals, ach_return_rates
from rails import channels, pacing

PERMISSION = "view_dashboard"
_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
# How many bars, and how long each is.
_PERIODS = {"24 hours": (24, _HOUR), "7 days": (28, 6 * _HOUR), "30 days": (30, _DAY)}
_METRIC_NAMES = [
    *("provider_calls", "bookings", "webhook_deliveries", "mails"),
    *(f"{name}_{part}" for name in ("provider_seconds", "phase_seconds") for part in ("sum", "count", "bucket")),
]
_STAGES = {Phase.HELD: "Awaiting approval", Phase.READY: "Queued", Phase.RETRY_SCHEDULED: "Awaiting a retry"}
# By job: its name, and the counter of its outcomes.
_WORK = {
    "advance": ("Payments", ""),
    BOOKING_JOB: ("Bookings", "bookings"),
    "webhook": ("Webhooks", "webhook_deliveries"),
    "mail": ("Mail", "mails"),
}


class Bar(NamedTuple):
    tip: str
    segments: list[tuple[str, str]]


@dataclass
class Chart(Block):
    bars: Sequence[Bar]
    top: str
    axis: Sequence[str]
    legend = [(cells.words(status), cells.tone_of(status)) for status in FINISHED_STATUSES]
    template = "console/blocks/chart.html"


class Metrics:
    def __init__(self, since: datetime) -> None:
        self._series = [
            (series.name, dict(series.labels), total)
            for series, total in counters.sums(_METRIC_NAMES, since=since).items()
        ]

    def by(self, name: str, label: str, **fixed: str) -> Counter[str]:
        found: Counter[str] = Counter()
        for series_name, labels, total in self._series:
            if series_name == name and fixed.items() <= labels.items():
                found[labels.get(label, "")] += total  # type: ignore[assignment]
        return found

    def timing(self, name: str, **fixed: str) -> tuple[str, str]:
        """Return a histogram's mean, and the bucket bound that 95% of it lies within."""
        buckets = self.by(f"{name}_bucket", "le", **fixed)
        if not (count := buckets.total()):
            return "", ""
        mean = self.by(f"{name}_sum", "", **fixed).total() / count
        running_counts = accumulate(buckets[str(bound)] for bound in metrics.BUCKETS)
        bound = next(bound for bound, seen in zip(metrics.BUCKETS, running_counts, strict=True) if seen >= 0.95 * count)
        within = (
            f"over {cells.duration(metrics.BUCKETS[-2])}" if bound == metrics.BUCKETS[-1] else cells.duration(bound)
        )
        return cells.number(cells.duration(mean)), cells.number(within)


def view(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm(f"console.{PERMISSION}"):
        page = Page("Dashboard", [], lead="Your groups do not include the dashboard. An administrator can change them.")
        return render_page(request, page)
    period = request.GET.get("period", "")
    if period not in _PERIODS:
        period = "24 hours"
    count, step = _PERIODS[period]
    since = clock.now().replace(minute=0, second=0, microsecond=0) + _HOUR - count * step
    totals = Totals(since)
    measured = Metrics(since)
    unbooked = backlog.overview()
    blocks = [
        _headline(totals, since),
        *quickbooks.backlog_table(unbooked),
        _chart("Payments finished", totals, lambda row: row.number, "{:,}".format, since, count, step),
        _chart("Value finished", totals, lambda row: row.cents, format_cents, since, count, step),
        _channels(measured),
        _statuses(totals, since),
        _stages(measured),
        _codes(totals),
        _return_rates(),
        _backlog(measured, unbooked.total),
        sweeps.latest_runs(),
    ]
    buttons = [Link(name, f"?period={name}", "primary" if name == period else "") for name in _PERIODS]
    page = Page("Dashboard", blocks, buttons=buttons, lead=" ".join(_warnings()), tone="warn")
    return render_page(request, page)


def _warnings() -> Iterator[str]:
    with suppress(StoreUnavailable):
        yield from filter(None, [restores.peek()])
    for channel in channels.all_channels():
        if (state := channel_pages.state_of(channel)) in ("PAUSED", "BREAKER_OPEN"):
            yield f"The channel {channel} is {'paused' if state == 'PAUSED' else 'not answering'}."
    yield from filter(None, [quickbooks.outage_in_words(), webhooks.failures_in_words()])
    if not kill_switch.sweep_is_enabled():
        yield "The stale sweep is switched off."


def _finished_url(status: Status, since: datetime) -> str:
    return payments_url(status=status, finished_since=f"{since:%Y-%m-%dT%H:%M}")


def _headline(totals: Totals, since: datetime) -> Tiles:
    paid = totals.count(Status.SETTLED)
    failed = totals.count(Status.FAILED)
    cases = Case.objects.filter(closed_at=None).count()
    tiles = [
        Tile(
            "Paid",
            format_cents(totals.cents(Status.SETTLED)),
            counted(paid, "payment"),
            _finished_url(Status.SETTLED, since),
        ),
        Tile("Success rate", _percent(paid, paid + failed) or "No data", "of those settled or failed"),
        Tile(
            "Failed",
            f"{failed:,}",
            format_cents(totals.cents(Status.FAILED)),
            _finished_url(Status.FAILED, since),
            "bad" if failed else "",
        ),
        Tile("Open cases", f"{cases:,}", "waiting for a person", list_url(Case), "warn" if cases else ""),
        _overdue_tile(),
    ]
    return Tiles("", tiles)


def _overdue_tile() -> Tile:
    seconds = gauges.oldest_overdue_seconds.read_unlabelled()
    note = "how far workers are behind"
    if seconds is None:
        return Tile("Work overdue", "Unknown", note)
    return Tile(
        "Work overdue", cells.duration(seconds) if seconds >= 1 else "None", note, tone="bad" if seconds > 60 else ""
    )


def _chart(
    title: str,
    totals: Totals,
    size_of: Callable[[Total], int],
    write: Callable[[int], str],
    since: datetime,
    count: int,
    step: timedelta,
) -> Chart:
    stacks: dict[int, Counter[str]] = defaultdict(Counter)
    for row in totals.rows:
        if row.name in FINISHED_STATUSES:
            stacks[(row.hour - since) // step][row.name] += size_of(row)
    top = max((stack.total() for stack in stacks.values()), default=0) or 1
    bars = [
        Bar(
            f"From {since + place * step:%Y-%m-%d %H:%M}: "
            + ", ".join(f"{write(stacks[place][status])} {status.lower()}" for status in FINISHED_STATUSES),
            [(cells.tone_of(status), f"{100 * stacks[place][status] / top:.2f}") for status in FINISHED_STATUSES],
        )
        for place in range(count)
    ]
    axis = [(since + count * step * third / 3).strftime("%H:%M" if step == _HOUR else "%b %d") for third in range(4)]
    return Chart(title, bars, write(top) if stacks else "", axis, half=True)


def _channels(measured: Metrics) -> Table:
    rows = []
    for channel in channels.all_channels():
        calls = measured.by("provider_calls", "outcome", channel=channel.name)
        made = round(calls["ok"] + calls["refused"] + calls["unknown"] + calls["rate_limited"])
        busy = 0
        with redis.best_effort():
            busy = pacing.in_use(channel.name)
        rows.append(
            (
                row_link(channel),
                cells.badge(channel_pages.state_of(channel)),
                cells.number(made),
                cells.number(_percent(calls["ok"], made)),
                *measured.timing("provider_seconds", channel=channel.name),
                cells.several([cells.meter(busy / channel.concurrency), f"{busy} of {channel.concurrency}"]),
            )
        )
    headings = ["Channel", "State", "Calls>", "Answered>", "Mean>", "95% within>", "Pool in use"]
    return Table("Channels", headings, rows, "There are none, so nothing can be paid.")


def _statuses(totals: Totals, since: datetime) -> Table:
    counts = {status: totals.count(status) for status in FINISHED_STATUSES}
    rows = [
        (
            cells.link(_finished_url(status, since), cells.words(status)),
            cells.number(count),
            cells.money(totals.cents(status)),
        )
        for status, count in counts.items()
        if count
    ]
    links = [
        Link("Awaiting approval", batches_url(status=BatchStatus.PENDING_APPROVAL)),
        Link("In flight", payments_url(status=Status.IN_FLIGHT)),
    ]
    return Table("How payments finished", ["Status", "Payments>", "Value>"], rows, half=True, links=links)


def _stages(measured: Metrics) -> Table:
    passed = measured.by("phase_seconds_count", "phase")
    rows = [
        (
            _STAGES.get(phase, cells.words(phase.name)),
            cells.number(round(passed[phase.name])),
            *measured.timing("phase_seconds", phase=phase.name),
        )
        for phase in Phase
        if passed[phase.name] and phase is not Phase.SETTLED
    ]
    return Table("Time in each stage", ["Stage", "Payments>", "Mean>", "95% within>"], rows, half=True)


def _codes(totals: Totals) -> Table:
    ranked = totals.count_by(tallies.RETURN, lambda row: (row.code, "Return"))
    returned = {code for code, _ in ranked}
    for (code, kind), count in totals.count_by(Status.FAILED, lambda row: (row.code, row.kind)).items():
        if code not in returned:
            ranked[code, cells.words(kind)] += count
    rows = [
        (cells.code(code), kind, cells.meter(count / max(ranked.values()), "bad"), cells.number(count))
        for (code, kind), count in ranked.most_common(8)
    ]
    return Table("Declines and returns", ["Code", "Kind", "", "Count>"], rows, half=True)


def _return_rates() -> Table:
    rows = [
        (
            cells.words(rate.name),
            cells.meter(rate.percent / rate.limit_percent, "bad" if rate.is_over_limit else "good"),
            cells.number(f"{rate.returns:,} of {rate.debits:,}"),
            cells.number(f"{rate.percent:.2f}%"),
            cells.number(f"{rate.limit_percent:g}%"),
        )
        for rate in ach_return_rates()
    ]
    return Table(
        "ACH debit returns over 60 days, against Nacha's limits",
        ["Kind", "", "Debits>", "Rate>", "Limit>"],
        rows,
        half=True,
    )


def _backlog(measured: Metrics, unbooked: int) -> Table:
    due = gauges.due_work.read()
    queued = gauges.queue_depth.read()
    if due is None or queued is None:
        return Table("Background work", [], [], "Redis does not answer.", half=True)
    # Bookings that wait out an outage are not due, and are behind all the same.
    due = {**due, BOOKING_JOB: unbooked}
    rows = []
    for job in {**_WORK, **due}:
        label, counter = _WORK.get(job, (cells.words(job), ""))
        outcomes = measured.by(counter, "outcome").most_common()
        summary = ", ".join(f"{round(count):,} {cells.words(outcome).lower()}" for outcome, count in outcomes)
        rows.append((label, summary, cells.number(due.get(job, 0))))
    note = "Messages in queues: " + ", ".join(f"{queue} {depth:,}" for queue, depth in queued.items())
    return Table("Background work", ["Work", "In this period", "Waiting>"], rows, half=True, note=note)


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%" if whole else ""
