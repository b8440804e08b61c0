"""Finding the audit entries about a thing."""

from datetime import datetime

from django.db.models import Q, QuerySet

from core import audit
from core.models import AuditEntry
from payments.domain import identity


def about(subject: str) -> Q:
    """Match the subject's entries. Those of a batch include its payments'."""
    if identity.is_batch_id(subject):
        return Q(subject=subject) | Q(subject__range=identity.payment_id_range(subject))
    return Q(subject=subject)


def of_company(
    company_id: str,
    *,
    subject: str | None = None,
    actor: str | None = None,
    action: str | None = None,
    created_after: datetime | None = None,
    created_before: datetime | None = None,
) -> QuerySet[AuditEntry]:
    """`action` is a whole name, or one such as `vendor.*`."""
    entries = AuditEntry.objects.filter(company_id=company_id)
    if subject:
        entries = entries.filter(about(subject))
    if actor:
        entries = entries.filter(actor=actor)
    if action and action.endswith("*"):
        entries = entries.filter(action__startswith=action.removesuffix("*"))
    elif action:
        entries = entries.filter(action=action)
    if created_after:
        entries = entries.filter(at__gt=created_after)
    if created_before:
        entries = entries.filter(at__lt=created_before)
    return entries


def reason_for_company(entry: AuditEntry) -> str:
    """Staff write for each other, at times about a company that they suspect."""
    return "" if entry.actor.startswith(audit.STAFF_PREFIX) else entry.reason
