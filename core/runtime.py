"""The runtime settings as each process sees them."""

from core import memo
from core.models import RuntimeSettings


def stored() -> RuntimeSettings:
    return RuntimeSettings.objects.first() or RuntimeSettings()


@memo.briefly
def current() -> RuntimeSettings:
    """Return the settings, at most a second old."""
    return stored()
