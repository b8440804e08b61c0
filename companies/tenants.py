"""Finding, adding and changing companies."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from pydantic.alias_generators import to_camel

from companies.models import Company
from core import audit
from core.problems import Conflict, Fault, NotFound, Problem


def get_company(company_id: str) -> Company:
    company = Company.objects.filter(pk=company_id).first()
    if company is None:
        raise NotFound("company")
    return company


@transaction.atomic
def create(values: Mapping[str, Any], *, actor: str) -> Company:
    company = Company()
    _save(company, values, before={}, actor=actor, action="company.created")
    return company


@transaction.atomic
def change(company: Company, values: Mapping[str, Any], *, actor: str) -> None:
    # The whole row is saved, which must not undo a change made since it was read.
    company.refresh_from_db(from_queryset=Company.objects.select_for_update())
    before = {field: getattr(company, field) for field in values}
    _save(company, values, before=before, actor=actor, action="company.changed")


def _save(company: Company, values: Mapping[str, Any], *, before: Mapping[str, Any], actor: str, action: str) -> None:
    """None clears a limit, the external id or the metadata, and leaves any other field as it is."""
    for field, value in values.items():
        if field == "metadata":
            company.metadata = value or {}
        elif value is not None or field == "external_id" or field.endswith("_cents"):
            setattr(company, field, value)
    try:
        company.clean_fields()
    except ValidationError as error:
        faults = [
            Fault("INVALID_REQUEST", found[0], f"/{to_camel(name)}") for name, found in error.message_dict.items()
        ]
        raise Problem.of(faults) from None
    try:
        company.save()
    except IntegrityError:
        raise Conflict("DUPLICATE_EXTERNAL_ID", "Another company has this externalId.") from None
    changed = audit.changes(before, {field: getattr(company, field) for field in values})
    # The company reads its trail, and these are the operator's own notes about it.
    changed |= {field: "changed" for field in ("external_id", "metadata") if field in changed}
    audit.record(actor=actor, action=action, subject=company.id, company_id=company.id, **changed)
