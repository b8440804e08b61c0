"""`GET /metrics`: the counters that all processes add up in Redis, and the gauges, as Prometheus text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate

from django.http import HttpResponse
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from rest_framework.request import Request

from console.monitoring.gauges import GAUGES
from core import metrics, redis
from core.api.views import OperatorView, respond
from core.metrics import Series

Labels = tuple[tuple[str, str], ...]

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
COUNTERS = {
    "ach_debit_returns": "ACH debits that came back, by return code.",
    "ach_debits": "ACH debits that went through.",
    "bookings": "Bookings in QuickBooks that came to an end, by outcome.",
    "breaker_openings": "Times that a channel's circuit breaker opened.",
    "cases_opened": "Cases opened for a person.",
    "decisions_not_carried_out": "Times that a stored decision was found not to have been carried out.",
    "mails": "Attempts to send mail, by outcome.",
    "payment_cents_entered": "Value of the payments that entered each status.",
    "payment_failures": "Failed payments, by failure type and the provider's code.",
    "payments_entered": "Payments that entered each status.",
    "provider_calls": "Calls to providers, by channel, action and outcome.",
    "provider_replies_recovered": "Lost replies that a look-up at the provider made up for.",
    "quickbooks_calls": "Calls to QuickBooks, by kind.",
    "quickbooks_throttled": "Calls that QuickBooks turned away as too many.",
    "reconciliations": "Reconciliations run, by outcome: clean, unclean, or incomplete and with no difference.",
    "recurring_occurrences": "Dates of recurring templates that came up, by outcome.",
    "sweep_aborts": "Payments that the sweep handed to the abort, by its verdict.",
    "sweep_candidates": "Index entries that the sweep examined, dispatched, skipped or failed on.",
    "sweep_runs": "Runs of the stale sweep, by outcome.",
    "transfer_returns": "Transfers that came back, by kind and return code.",
    "validation_refusals": "Requests to pay that were refused, by sub-code.",
    "webhook_deliveries": "Attempts to deliver a webhook, by outcome.",
    "work_failures": "Unexpected errors in background work.",
}
HISTOGRAMS = {
    "phase_seconds": "Time that payments spent in each phase.",
    "provider_seconds": "Duration of calls to providers.",
    "sweep_candidate_age_seconds": "How long the payments that the sweep examined had been pending.",
    "sweep_query_items": "Entries in each page that the sweep read from its index.",
    "sweep_seconds": "Duration of the stale sweep.",
}


class Metrics(OperatorView):
    # A program that runs away with the operator key must not silence the alerts.
    is_rate_limited = False

    def get(self, _request: Request) -> HttpResponse:
        registry = CollectorRegistry()
        registry.register(_BillpayCollector())
        return respond(generate_latest(registry), content_type=CONTENT_TYPE)


class _BillpayCollector(Collector):
    """Leaves out what a store that is away would have told, and shows the rest."""

    def collect(self) -> Iterator[Metric]:
        totals: dict[Series, float] = {}
        with redis.best_effort():
            totals = metrics.totals()
        by_name: dict[str, dict[Labels, float]] = defaultdict(dict)
        for series, total in sorted(totals.items()):
            by_name[series.name][series.labels] = total
        for name, help in COUNTERS.items():
            counter = Metric(f"billpay_{name}", help, "counter")
            for labels, total in by_name[name].items():
                counter.add_sample(f"billpay_{name}_total", _exported(labels), total)
            yield counter
        for name, help in HISTOGRAMS.items():
            yield _histogram(name, help, by_name[f"{name}_bucket"], by_name[f"{name}_sum"])
        for gauge in GAUGES:
            family = Metric(gauge.name, gauge.help, "gauge")
            for value_of_label, value in (gauge.read() or {}).items():
                family.add_sample(gauge.name, {gauge.label: value_of_label} if gauge.label else {}, float(value))
            yield family


def _histogram(name: str, help: str, buckets: Mapping[Labels, float], sums: Mapping[Labels, float]) -> Metric:
    family = Metric(f"billpay_{name}", help, "histogram")
    for labels, total in sums.items():
        own = (buckets.get(tuple(sorted([*labels, ("le", str(bound))])), 0) for bound in metrics.BUCKETS)
        counts = list(accumulate(own))
        for bound, count in zip(metrics.BUCKETS, counts, strict=True):
            family.add_sample(f"{family.name}_bucket", _exported(labels) | {"le": floatToGoString(bound)}, count)
        family.add_sample(f"{family.name}_count", _exported(labels), counts[-1])
        family.add_sample(f"{family.name}_sum", _exported(labels), total)
    return family


def _exported(labels: Labels) -> dict[str, str]:
    # Prometheus keeps `job` for the target that it scraped.
    return {"work" if name == "job" else name: value for name, value in labels}
