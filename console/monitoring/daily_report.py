"""Yesterday in one mail: what was paid, what failed and what is waiting for a person."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, time, timedelta
from functools import partial

from console.monitoring import gauges, incidents, once_a_day
from core import clock
from core.money import format_cents
from notifications.mail.staff import send_to_staff
from payments.domain import tallies
from payments.domain.states import Status
from payments.queries.totals import FINISHED_STATUSES, Totals, ach_return_rates

_TOP = 10


def send_if_due() -> None:
    once_a_day.run_if_due("daily-report", _send)


def _send() -> bool:
    end = datetime.combine(once_a_day.day_of(clock.now()), time(), UTC)
    start = end - timedelta(days=1)
    sections = [
        f"{title}\n" + "\n".join(f"- {line}" for line in list(lines) or ["None"])
        for title, lines in _sections(start, end).items()
    ]
    send_to_staff(f"Daily report for {start:%F} (UTC)", "\n\n".join(sections), once=f"report {start:%F}")
    return True


def _sections(start: datetime, end: datetime) -> dict[str, Iterator[str]]:
    counted = partial(_counted_between, start, end)
    totals = Totals(start, end)
    calls = counted("provider_calls", "channel")
    outcomes = counted("provider_calls", "channel", outcome=["ok"])
    return {
        "Payments that became": (
            f"{status}: {totals.count(status):,}, worth {format_cents(totals.cents(status))}"
            for status in FINISHED_STATUSES
            if totals.count(status)
        ),
        "Failures": _ranking(totals.count_by(Status.FAILED, lambda row: row.kind)),
        "Returns": _ranking(totals.count_by(tallies.RETURN, lambda row: row.code)),
        "Refused requests": _ranking(counted("validation_refusals", "code")),
        "Provider calls": (f"{name}: {outcomes[name]:,} of {calls[name]:,} answered" for name in sorted(calls)),
        "ACH return rates over 60 days": (
            f"{rate.name}: {rate.percent:.2f}% of {rate.debits:,} debits (limit {rate.limit_percent:g}%)"
            for rate in ach_return_rates()
        ),
        "Open cases now": _ranking(gauges.open_cases.measure()),
        "Alerts now": incidents.firing(),
    }


def _counted_between(start: datetime, end: datetime, name: str, by: str, **allowed: list[str]) -> Counter[str]:
    return gauges.sum_by_label(name, by=by, since=start, **allowed) - gauges.sum_by_label(
        name, by=by, since=end, **allowed
    )


def _ranking(counts: Mapping[str, float]) -> Iterator[str]:
    return (f"{name or 'no code'}: {count:,}" for name, count in Counter(counts).most_common(_TOP))
