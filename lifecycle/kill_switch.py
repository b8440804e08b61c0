"""The waffle switch that stops all expiry. A missing switch reads as off, so it is named for the stop."""

from django.db import transaction
from waffle.models import Switch

from core import audit

NAME = "stop_stale_sweep"


def sweep_is_enabled() -> bool:
    """Ask the database, so that turning the sweep off also stops the aborts that are already queued."""
    return not Switch.objects.filter(name=NAME, active=True).exists()


def set_sweep_enabled(enabled: bool, *, actor: str, reason: str = "") -> None:
    with transaction.atomic():
        Switch.objects.update_or_create(name=NAME, defaults={"active": not enabled})
        audit.record(actor=actor, action="sweep.enabled" if enabled else "sweep.disabled", subject=NAME, reason=reason)
