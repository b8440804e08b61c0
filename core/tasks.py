from datetime import timedelta

from celery import shared_task
from celery.signals import task_postrun, task_prerun, worker_ready
from django.db import close_old_connections

from core import cases, counters, health, metrics, overdue, redis, restores, work
from core.periodic import periodic
from core.queues import Queue


@shared_task
def drain_queue(job: str, company_id: str, channel: str, sent_at: float = 0, **_newer_arguments: object) -> None:
    work.drain(Queue(job, company_id, channel), sent_at)


@periodic(every=timedelta(seconds=1), in_sandbox=timedelta(seconds=0.25), celery_queue="payments", during_halt=True)
def wake_due_queues() -> None:
    health.note_worker_alive()
    work.wake_due_queues()
    # An idle service moves its mark too, so that a gap in it always means a stop or a restore.
    restores.may_work()


@periodic(every=timedelta(seconds=5), in_sandbox=timedelta(seconds=2), during_halt=True)
def refind_overdue() -> None:
    overdue.refind()


@periodic(every=timedelta(seconds=30), in_sandbox=timedelta(seconds=2), during_halt=True)
def store_counters() -> None:
    counters.store_pending()


@periodic(every=timedelta(minutes=5), in_sandbox=timedelta(seconds=2))
def reopen_cases() -> None:
    cases.reopen_due()


@worker_ready.connect
def _look_for_what_a_dead_worker_dropped(**_: object) -> None:
    with redis.best_effort():
        overdue.start_over()


@task_prerun.connect
def _drop_old_connections(**_: object) -> None:
    close_old_connections()


@task_postrun.connect
def _flush_metrics(**_: object) -> None:
    metrics.flush_soon()
