"""The stale sweep: finds payments that have been pending for too long, and queues their aborts."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
import structlog
from celery import current_app
from django.db import transaction

from companies import flags
from core import audit, clock, leases, metrics, runtime, store
from core.models import RuntimeSettings
from core.problems import Conflict
from lifecycle import kill_switch
from lifecycle.models import SweepRun
from lifecycle.pending_index import Bookmarks, Walk, stored_bookmarks
from payments.domain import identity
from payments.domain.aborting import Verdict, decide_expiry
from payments.jobs import unpacking
from payments.store.payments import PaymentItem

logger = structlog.get_logger()

SCHEDULER = "scheduler"
LEASE_NAME = "sweep"
LEASE_TIME = timedelta(seconds=30)
_HISTORY_KEPT = timedelta(days=90)


class Finding(msgspec.Struct, rename="camel"):
    payment_id: str
    company_id: str | None
    waiting_since: datetime
    verdict: Verdict


class Result(NamedTuple):
    run: SweepRun
    # The entries past the TTL that were examined: `ABORT`, or why not.
    findings: list[Finding]


class StaleCount(NamedTuple):
    number: int
    # False if the count stopped at the work limit, or could not read all of the index.
    is_whole: bool


class AlreadyRunning(Conflict):
    def __init__(self) -> None:
        super().__init__("SWEEP_IN_PROGRESS", "Another sweep is running. Try again in a moment.")


def run(*, dry_run: bool = False, actor: str = SCHEDULER) -> Result:
    """Sweep once, or raise AlreadyRunning. A dry run aborts nothing and moves no cursor."""
    began = time.monotonic()
    settings = runtime.stored()
    is_enabled = kill_switch.sweep_is_enabled()
    record = SweepRun(actor=actor, dry_run=dry_run, ttl_minutes=settings.instruction_ttl_minutes)
    findings: list[Finding] = []
    if is_enabled or dry_run:
        if actor != SCHEDULER:
            # Whoever asks for a sweep expects it to see what was made a moment ago.
            with suppress(store.StoreUnavailable):
                unpacking.unpack_waiting(created_before=record.started_at - settings.instruction_ttl)
        try:
            with leases.hold(LEASE_NAME, LEASE_TIME) as lease:
                findings = _Sweep(record, settings, lease, is_enabled).run()
        except leases.LeaseTaken:
            raise AlreadyRunning from None
    if not is_enabled:
        record.outcome = SweepRun.Outcome.SWITCHED_OFF
    record.seconds = round(time.monotonic() - began, 3)
    _report(record)
    return Result(record, findings)


def count_stale(ttl: timedelta) -> StaleCount:
    """Count what sweeps would expire now with this TTL, if they are switched on. Nothing is changed or recorded."""
    settings = runtime.stored()
    now = clock.now()
    walk = Walk(
        Bookmarks(), shard_count=settings.sweep_shards_ever_used, cutoff=now - ttl, limit=settings.sweep_max_candidates
    )
    number = sum(_screen(entry, now, ttl) is Verdict.ABORT for entry in walk.entries(lambda: None))
    return StaleCount(number, is_whole=walk.budget > 0 and not walk.unread_shards)


def _screen(entry: PaymentItem, now: datetime, ttl: timedelta) -> Verdict:
    """Judge by the index's projection alone. It may lag, so the abort judges again."""
    if None in (entry.company_id, entry.status, entry.awaits_approval):
        return Verdict.INCOMPLETE_PROJECTION
    verdict = decide_expiry(
        status=entry.status, awaits_approval=entry.awaits_approval, waiting_since=entry.waiting_since, now=now, ttl=ttl
    )
    if verdict is Verdict.ABORT and not flags.is_enabled(flags.STALE_SWEEP, entry.company_id):
        return Verdict.COMPANY_FLAG_OFF
    return verdict


class _Sweep:
    def __init__(self, record: SweepRun, settings: RuntimeSettings, lease: leases.Lease, is_enabled: bool) -> None:
        self._record = record
        self._settings = settings
        self._lease = lease
        self._is_enabled = is_enabled
        self._findings: list[Finding] = []

    def run(self) -> list[Finding]:
        record = self._record
        bookmarks = stored_bookmarks()
        walk = Walk(
            bookmarks,
            shard_count=self._settings.sweep_shards_ever_used,
            cutoff=record.started_at - self._settings.instruction_ttl,
            limit=self._settings.sweep_max_candidates,
        )
        try:
            for entry in walk.entries(self._keep_lease):
                self._examine(entry)
            if not walk.budget:
                record.outcome = SweepRun.Outcome.LIMIT_REACHED
        except leases.LeaseTaken:
            record.outcome = SweepRun.Outcome.LEASE_LOST
        record.failed += walk.unread_shards
        reasons = Counter(finding.verdict for finding in self._findings if finding.verdict is not Verdict.ABORT)
        record.skipped = reasons.total()
        record.skip_reasons = dict(reasons)
        stale = (Verdict.ABORT, Verdict.SWEEP_OFF)
        record.payment_ids = [finding.payment_id for finding in self._findings if finding.verdict in stale]
        self._dispatch()
        if not record.dry_run:
            # If another run moved them meanwhile, its bookmarks stand.
            store.save_each([bookmarks])
        return self._findings

    def _keep_lease(self) -> None:
        if self._lease.until and self._lease.until - clock.now() < LEASE_TIME / 2:
            self._lease.renew(LEASE_TIME)

    def _examine(self, entry: PaymentItem) -> None:
        self._record.examined += 1
        try:
            since = entry.waiting_since
            finding = Finding(entry.pk, entry.company_id, since, self._judge(entry))
        except Exception:
            logger.exception("sweep.candidate_failed", payment_id=entry.pk)
            self._record.failed += 1
            return
        self._findings.append(finding)
        if finding.verdict is Verdict.ABORT and not self._record.dry_run:
            metrics.observe("sweep_candidate_age_seconds", (self._record.started_at - since).total_seconds())

    def _judge(self, entry: PaymentItem) -> Verdict:
        verdict = _screen(entry, self._record.started_at, self._settings.instruction_ttl)
        return Verdict.SWEEP_OFF if verdict is Verdict.ABORT and not self._is_enabled else verdict

    def _dispatch(self) -> None:
        """Queue one task for each batch, so that its header is read and written once."""
        batches = defaultdict(list)
        for finding in self._findings:
            if finding.verdict is Verdict.ABORT:
                batches[finding.company_id, identity.batch_id_of(finding.payment_id)].append(finding.payment_id)
        for (company_id, batch_id), payment_ids in batches.items():
            try:
                if not self._record.dry_run:
                    arguments = (company_id, sorted(payment_ids))
                    current_app.send_task("lifecycle.tasks.expire", arguments, queue="lifecycle", ignore_result=True)
                self._record.dispatched += len(payment_ids)
            except Exception as error:
                logger.warning("sweep.dispatch_failed", batch_id=batch_id, error=type(error).__name__)
                self._record.failed += len(payment_ids)


@transaction.atomic
def _report(record: SweepRun) -> None:
    counts = {name: getattr(record, name) for name in ("dispatched", "skipped", "failed")}
    record.is_idle = record.actor == SCHEDULER and not (record.dispatched or record.failed)
    record.save()
    if record.actor == SCHEDULER:
        SweepRun.objects.filter(is_idle=True, pk__lt=record.pk).delete()
        SweepRun.objects.filter(started_at__lt=record.started_at - _HISTORY_KEPT).delete()
    else:
        action = "sweep.dry_run" if record.dry_run else "sweep.run"
        audit.record(actor=record.actor, action=action, subject=f"sweeprun {record.pk}", dispatched=record.dispatched)
    log = logger.debug if record.is_idle else logger.info
    log(
        "sweep.ran",
        actor=record.actor,
        dry_run=record.dry_run,
        outcome=record.outcome,
        examined=record.examined,
        **counts,
    )
    if not record.dry_run:
        metrics.count("sweep_runs", outcome=record.outcome)
        metrics.observe("sweep_seconds", record.seconds)
        for result, count in counts.items():
            metrics.count("sweep_candidates", count, result=result)
