"""The stale sweep: its history, running it by hand, and its kill switch."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest
from django.utils.text import capfirst

from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Block, Facts, Link, Table
from console.kit import paging
from console.kit.actions import Call, Done, action
from console.kit.links import list_url, payment_link
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from console.pages.payment_tables import payment_table
from core import audit, runtime
from core.words import counted
from lifecycle import kill_switch, sweep
from lifecycle.models import SweepRun
from payments.domain.aborting import Verdict
from payments.store.payments import load_payments

_MOST_SHOWN = 200
# A dry run with the sweep stopped gives the second verdict to what starting it would expire.
_EXPIRING = (Verdict.ABORT, Verdict.SWEEP_OFF)


def count_in_words(stale: sweep.StaleCount) -> str:
    return f"{'' if stale.is_whole else 'at least '}{counted(stale.number, 'payment')}"


class SweepActionForm(ActionForm):
    def review(self) -> Sequence[Block]:
        stale = sweep.count_stale(runtime.stored().instruction_ttl)
        return [Facts("", {"Will expire": capfirst(count_in_words(stale))})]


@action(
    "Stop the sweep",
    "No payment of any company expires until the sweep is started again. Aborts already queued are stopped too.",
    applies=lambda _: kill_switch.sweep_is_enabled(),
    tone="danger",
)
def stop_sweep(call: Call) -> Done:
    kill_switch.set_sweep_enabled(False, actor=call.actor)
    return Done("The sweep is stopped.")


@action(
    "Start the sweep",
    "Every payment that has been pending for longer than the TTL expires at the next run. A dry run lists them.",
    form=SweepActionForm,
    applies=lambda _: not kill_switch.sweep_is_enabled(),
    tone="primary",
)
def start_sweep(call: Call) -> Done:
    kill_switch.set_sweep_enabled(True, actor=call.actor)
    return Done("The sweep is on again.")


@action("Dry run", "Lists what a sweep would expire now, and changes nothing.")
def dry_run_sweep(call: Call) -> Done:
    return _sweep(call, dry_run=True)


@action(
    "Run now",
    "Expires, for good, every payment that has been pending for longer than the TTL.",
    form=SweepActionForm,
    applies=lambda _: kill_switch.sweep_is_enabled(),
)
def run_sweep(call: Call) -> Done:
    return _sweep(call, dry_run=False)


def _sweep(call: Call, *, dry_run: bool) -> Done:
    run, findings = sweep.run(dry_run=dry_run, actor=call.actor)
    expiry = "Would expire" if dry_run else "Expires"
    rows = [
        (
            payment_link(finding.payment_id),
            cells.moment(finding.waiting_since),
            expiry if finding.verdict in _EXPIRING else f"Skipped: {cells.words(finding.verdict).lower()}",
        )
        for finding in sorted(findings, key=lambda finding: finding.verdict not in _EXPIRING)[:_MOST_SHOWN]
    ]
    note = f"The first {_MOST_SHOWN} are shown." if findings[_MOST_SHOWN:] else ""
    page = Page(
        str(run), [_facts(run), Table("Past the TTL", ["Payment", "Pending since", "Verdict"], rows, note=note)]
    )
    count = count_in_words(
        sweep.StaleCount(_expiring(run), is_whole=run.examined < runtime.stored().sweep_max_candidates)
    )
    if not dry_run:
        return Done(f"{counted(run.dispatched, 'payment')} queued to expire.", result=page)
    when = " once the sweep is started" if run.outcome == SweepRun.Outcome.SWITCHED_OFF else ""
    return Done(f"{capfirst(count)} would expire{when}.", result=page)


def _expiring(run: SweepRun) -> int:
    return run.dispatched + int(run.skip_reasons.get(Verdict.SWEEP_OFF, 0))


def _skipped(run: SweepRun) -> dict[str, int]:
    return {reason: count for reason, count in run.skip_reasons.items() if reason not in _EXPIRING}


def _aborts(run: SweepRun) -> str:
    if run.dry_run:
        return cells.number(cells.noted(0, f"{_expiring(run):,} would expire"))
    return cells.number(run.dispatched)


def standing() -> Facts:
    ttl = cells.duration(runtime.stored().instruction_ttl.total_seconds())
    return Facts("", {"Sweep": cells.badge("ON" if kill_switch.sweep_is_enabled() else "OFF"), "Expires after": ttl})


def latest_runs() -> Table:
    rows = [
        (cells.moment(run.started_at), _outcome(run), cells.number(run.examined), _aborts(run))
        for run in SweepRun.objects.defer("payment_ids").order_by("-pk")[:5]
    ]
    links = [Link("All runs", list_url(SweepRun))]
    return Table("Sweep runs", ["Started", "Outcome", "Examined>", "Aborts>"], rows, half=True, links=links)


def _outcome(run: SweepRun) -> str:
    if run.dry_run:
        return cells.badge("DRY_RUN")
    return cells.badge(run.outcome, "good" if run.outcome == SweepRun.Outcome.COMPLETE and not run.failed else "warn")


def _facts(run: SweepRun) -> Facts:
    reasons = ", ".join(f"{count:,} {cells.words(reason).lower()}" for reason, count in _skipped(run).items())
    facts = {
        "Outcome": cells.noted(_outcome(run), f"in {cells.duration(run.seconds)}, by {audit.name_of(run.actor)}"),
        "TTL": cells.duration(run.ttl_minutes * 60),
        "Examined": run.examined,
        "Would expire" if run.dry_run else "Aborts": _expiring(run),
        "Skipped": cells.noted(sum(_skipped(run).values()), reasons),
        "Failed": run.failed,
    }
    return Facts("", facts)


class SweepRuns(ModelSection):
    title = "Stale sweep"
    icon = "mop"
    list_display = [
        column("Started", lambda run: cells.moment(run.started_at)),
        column("By", lambda run: audit.name_of(run.actor)),
        column("Outcome", _outcome),
        "examined",
        column("Aborts", _aborts),
        column("Skipped", lambda run: sum(_skipped(run).values())),
        "failed",
    ]
    ordering = ["-pk"]
    list_actions = (start_sweep, dry_run_sweep, run_sweep, stop_sweep)

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer("payment_ids")

    def list_blocks(self, request: HttpRequest) -> Sequence[Block]:
        return [standing()]

    def page(self, request: HttpRequest, item: SweepRun) -> Page:
        shown, links = paging.paginate(request, item.payment_ids)
        empty = "It ran before payments were listed." if _expiring(item) else "None."
        note = "With their status now. Each is judged again before it expires." if shown else ""
        stale = payment_table("Found stale", load_payments(shown), links=links, empty=empty, note=note)
        return Page(str(item), [_facts(item), stale])
