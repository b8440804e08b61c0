"""Turning a template's dates into batches, each exactly once.

A date that comes up is first recorded in SQL. What becomes of it is then decided by who stores its idempotency
key: with a batch, or with nothing if it is refused or skipped. So two workers cannot both pay it and refuse it.
"""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
import structlog
from django.db import transaction

from companies.access import Caller
from core import audit, cases, clock, metrics, store, work
from core.problems import Problem
from core.queues import Due, Queue
from lifecycle.models import Occurrence, RecurringTemplate
from payments.domain.batch import Accepted
from payments.domain.events import Event
from payments.jobs import publishing
from payments.services import accepting
from payments.services.instructions import Instruction
from payments.store import idempotency
from payments.store.idempotency import KeyTaken

logger = structlog.get_logger()

OCCURRENCE_JOB = "occurrence"
OCCURRENCE_REFUSED = "recurring.occurrence_refused"
REFUSAL_CASE = "occurrence_refused"
_TEMPLATES_PER_PASS = 1000
_DATES_PER_PASS = 60
_ENQUEUED_PER_PASS = 10_000

Outcome = Occurrence.Outcome


def find_due() -> None:
    """Record the dates that have come up, and queue every occurrence that has no outcome yet."""
    now = clock.now()
    due = RecurringTemplate.objects.filter(due_at__lte=now).select_related("company").defer("payments")
    for template in due.order_by("due_at")[:_TEMPLATES_PER_PASS]:
        for _ in range(_DATES_PER_PASS):
            if not (template.due_at and template.due_at <= now and _record_next(template)):
                break
    waiting = Occurrence.objects.filter(outcome=Outcome.DUE).values_list("template__company_id", "id")
    # Padded, because a queue orders members of one time as text.
    work.enqueue(
        Due(Queue(OCCURRENCE_JOB, company_id), f"{occurrence_id:012d}", now)
        for company_id, occurrence_id in waiting[:_ENQUEUED_PER_PASS]
    )


def process(_queue: Queue, occurrence_ids: Sequence[str]) -> None:
    for occurrence_id in occurrence_ids:
        found = Occurrence.objects.filter(pk=int(occurrence_id), outcome=Outcome.DUE)
        if occurrence := found.select_related("template__company").first():
            _process(occurrence)


def _record_next(template: RecurringTemplate) -> bool:
    """Return False if another beat, a pause or a cancellation came first."""
    number, nominal = next(template.schedule.dates(template.next_number))
    template.wait_for(number + 1)
    unchanged = RecurringTemplate.objects.filter(pk=template.id, status=template.Status.ACTIVE, next_number=number)
    with transaction.atomic():
        if not unchanged.update(next_number=template.next_number, due_at=template.due_at):
            return False
        Occurrence.objects.create(template=template, number=number, nominal_date=nominal)
    return True


def _process(occurrence: Occurrence) -> None:
    template = occurrence.template
    # No header can hold a line break, so no client can use this key up.
    idempotency_key = idempotency.claim_for(template.company_id, f"{template.id}\n{occurrence.number}", b"")
    prepared = _prepare(occurrence) if template.status == template.Status.ACTIVE else None
    with suppress(KeyTaken, store.Stale), audit.context(reason=f"A date of the recurring template {template.id}."):
        if prepared:
            accepting.commit(prepared, idempotency_key)
        else:
            store.save(idempotency_key)
    batch_id = (idempotency.find(idempotency_key) or idempotency_key).resource_id
    occurrence.refresh_from_db(fields=["detail"])
    if batch_id:
        outcome = Outcome.MADE
    elif occurrence.detail:
        outcome = Outcome.REFUSED
        _report_refusal(occurrence)
    else:
        outcome = Outcome.SKIPPED
    still_due = Occurrence.objects.filter(pk=occurrence.pk, outcome=Outcome.DUE)
    if still_due.update(outcome=outcome, batch_id=batch_id, detail="" if batch_id else occurrence.detail):
        metrics.count("recurring_occurrences", outcome=outcome)
        logger.info("recurring.occurred", template_id=template.id, outcome=outcome, batch_id=batch_id)


def _prepare(occurrence: Occurrence) -> Accepted | None:
    """Return the occurrence's batch or, having stored why the validator refuses it, None."""
    template = occurrence.template
    pay_date = {"payDate": occurrence.nominal_date}
    instructions = [
        Instruction.model_validate_json(msgspec.json.encode(fields | pay_date)) for fields in template.payments
    ]
    try:
        prepared = accepting.prepare(Caller(template.company, template.created_by), instructions)
    except Problem as problem:
        Occurrence.objects.filter(pk=occurrence.pk, outcome=Outcome.DUE).update(detail=problem.detail)
        return None
    for payment in prepared.payments:
        payment.template_id = template.id
    return prepared


def _report_refusal(occurrence: Occurrence) -> None:
    template = occurrence.template
    day = occurrence.nominal_date.isoformat()
    data = {"templateId": template.id, "nominalDate": day, "detail": occurrence.detail}
    event = Event(f"evt{template.id[3:]}_r{occurrence.number}", OCCURRENCE_REFUSED, clock.now(), data)
    publishing.publish_once(template.company_id, [event])
    cases.open_case(
        kind=REFUSAL_CASE,
        subject=template.id,
        occasion=day,
        company_id=template.company_id,
        summary=f"The recurring payment of {day} was not made. {occurrence.detail}",
    )
