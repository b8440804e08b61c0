"""Making, pausing, resuming and cancelling recurring templates."""

from collections.abc import Sequence

from django.db import transaction

from companies.access import Caller
from core import audit
from core.problems import Conflict, Fault, NotFound, Problem, invalid
from lifecycle.models import RecurringTemplate
from lifecycle.schedule import Schedule
from payments.domain.states import FundingMethod
from payments.services.instructions import Instruction
from payments.services.validating import validate

Status = RecurringTemplate.Status


def get(company_id: str, template_id: str) -> RecurringTemplate:
    template = RecurringTemplate.objects.filter(company_id=company_id, pk=template_id).first()
    if template is None:
        raise NotFound("recurring template")
    return template


def prepare(caller: Caller, instructions: Sequence[Instruction], schedule: Schedule) -> RecurringTemplate:
    """Validate a new template and return it, without storing anything."""
    source_ids = {instruction.funding_source_id for instruction in instructions}
    bank_accounts = caller.company.funding_sources.filter(method=FundingMethod.BANK_ACCOUNT, pk__in=source_ids)
    template = RecurringTemplate(
        company=caller.company,
        created_by=caller.actor,
        payments=[
            instruction.model_dump(mode="json", by_alias=True, exclude_none=True) for instruction in instructions
        ],
        payment_count=len(instructions),
        total_cents=sum(instruction.amount_cents for instruction in instructions),
        is_card_only=not bank_accounts.exists(),
        frequency=schedule.frequency,
        start_date=schedule.start_date,
        end_date=schedule.end_date,
        count=schedule.length,
    )
    # A start in the past only fixes the rhythm: nobody means to pay last year's dates today.
    template.wait_for(0, not_before=template.company.today())
    _validate(template, instructions)
    return template


@transaction.atomic
def create(caller: Caller, instructions: Sequence[Instruction], schedule: Schedule) -> RecurringTemplate:
    template = prepare(caller, instructions, schedule)
    template.save(force_insert=True)
    audit.record(
        actor=caller.actor,
        action="recurring.created",
        subject=template.id,
        payment_count=template.payment_count,
        total_cents=template.total_cents,
        frequency=template.frequency,
        start_date=template.start_date,
    )
    return template


def pause(caller: Caller, template_id: str) -> RecurringTemplate:
    return _set_status(caller, template_id, Status.PAUSED, "recurring.paused")


def resume(caller: Caller, template_id: str) -> RecurringTemplate:
    """Go on from the first pay date that has not passed. Those that passed during the pause are not paid."""
    return _set_status(caller, template_id, Status.ACTIVE, "recurring.resumed")


def cancel(caller: Caller, template_id: str) -> RecurringTemplate:
    return _set_status(caller, template_id, Status.CANCELLED, "recurring.cancelled")


def _set_status(caller: Caller, template_id: str, status: Status, action: str) -> RecurringTemplate:
    with transaction.atomic():
        template = RecurringTemplate.objects.select_for_update().filter(company=caller.company, pk=template_id).first()
        if template is None:
            raise NotFound("recurring template")
        if template.status == status:
            return template
        if template.status == Status.CANCELLED:
            raise Conflict("TEMPLATE_CANCELLED", "This template was cancelled. Create a new one.")
        changed = audit.changes({"status": template.status}, {"status": status})
        template.status = status
        template.due_at = None
        if status is Status.ACTIVE:
            template.wait_for(template.next_number, not_paid_before=template.company.today())
        template.save(update_fields=["status", "next_number", "due_at"])
        audit.record(actor=caller.actor, action=action, subject=template.id, **changed)
    return template


def _validate(template: RecurringTemplate, instructions: Sequence[Instruction]) -> None:
    faults = [
        Fault("INVALID_REQUEST", "payDate: A template's schedule gives the pay dates.", f"/payments/{position}/payDate")
        for position, instruction in enumerate(instructions)
        if instruction.pay_date
    ]
    if faults:
        raise Problem.of(faults)
    if template.due_at is None:
        raise invalid("schedule: All of its dates have passed.", "/schedule")
    validate(template.company_id, instructions, card_fee_basis_points=template.company.card_fee_basis_points)
