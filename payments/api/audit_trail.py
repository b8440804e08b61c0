"""A company's own audit trail."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from pydantic.alias_generators import to_camel
from rest_framework.request import Request

from companies.access import CompanyView
from core import audit
from core.api.inputs import Id, Moment
from core.api.paging import Page, PageQuery, bad_cursor, page_of_rows
from core.api.schema import documented
from core.api.views import respond
from core.models import AuditEntry
from payments.queries import audit_trail
from payments.queries.resources import Shown

_MAX_CURSOR_DIGITS = 18


class AuditQuery(PageQuery):
    subject: Id | None = None
    actor: Id | None = None
    action: Id | None = None
    created_after: Moment | None = None
    created_before: Moment | None = None


class ChangeOfField(Shown, kw_only=True):
    field: str
    was: Any
    now: Any


class AuditEntryOut(Shown, kw_only=True):
    id: str
    created_at: datetime
    actor: str
    actor_name: str
    action: str
    subject: str
    reason: str | None
    changes: list[ChangeOfField]
    details: dict[str, Any]


class AuditEntries(CompanyView):
    @documented("List the company's audit trail", {200: Page[AuditEntryOut]}, query=AuditQuery)
    def get(self, request: Request, query: AuditQuery) -> HttpResponse:
        """Newest first. A batch as `subject` includes its payments. The reasons that staff give are not shown."""
        if query.cursor and not (query.cursor.isdigit() and len(query.cursor) <= _MAX_CURSOR_DIGITS):
            raise bad_cursor()
        entries = audit_trail.of_company(self.company.id, **query.model_dump(exclude={"limit", "cursor"}))
        return respond(page_of_rows(entries, query, _show))


def _show(entry: AuditEntry) -> AuditEntryOut:
    # A name can also be a funding source's id, which stays as it is.
    details = {name if name.startswith("fs_") else to_camel(name): value for name, value in entry.details.items()}
    return AuditEntryOut(
        id=str(entry.pk),
        created_at=entry.at,
        actor=entry.actor,
        actor_name=entry.actor_name or entry.actor,
        action=entry.action,
        subject=entry.subject,
        reason=audit_trail.reason_for_company(entry) or None,
        changes=[ChangeOfField(field=name, **value) for name, value in details.items() if audit.is_change(value)],
        details={name: value for name, value in details.items() if not audit.is_change(value)},
    )
