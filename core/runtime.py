"""The settings that can be changed without a restart."""

from collections.abc import Mapping

from django.db import transaction

from core import audit, memo
from core.models import RuntimeSettings


def stored() -> RuntimeSettings:
    return RuntimeSettings.objects.first() or RuntimeSettings()


@memo.briefly
def current() -> RuntimeSettings:
    """Return the settings, at most a second old."""
    return stored()


def lock() -> RuntimeSettings:
    """Return the settings, which no one else can change until the transaction ends."""
    return RuntimeSettings.objects.select_for_update().get_or_create(pk=1)[0]


@transaction.atomic
def change(values: Mapping[str, object], *, actor: str) -> None:
    settings = lock()
    changed = audit.changes({field: getattr(settings, field) for field in values}, values)
    for field, value in values.items():
        setattr(settings, field, value)
    settings.save()
    audit.record(actor=actor, action="settings.changed", subject="settings", **changed)
