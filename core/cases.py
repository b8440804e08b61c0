"""Opening and closing cases."""

import structlog

from core import clock, metrics
from core.models import Case

logger = structlog.get_logger()


def open_case(*, kind: str, subject: str, summary: str, company_id: str = "", occasion: str = "") -> Case:
    """Open a case once: asking again for the same kind, subject and occasion returns it, even if closed."""
    case, created = Case.objects.get_or_create(
        kind=kind, subject=subject, occasion=occasion, defaults={"summary": summary, "company_id": company_id}
    )
    if created:
        logger.warning("case.opened", kind=kind, subject=subject)
        metrics.count("cases_opened", kind=kind)
    return case


def close_cases(
    *, kind: str, subject: str, resolution: str, closed_by: str = "system", occasion: str | None = None
) -> int:
    """Close the open cases of a kind and subject, or just that of one occasion."""
    unresolved = Case.objects.filter(kind=kind, subject=subject, closed_at=None)
    if occasion is not None:
        unresolved = unresolved.filter(occasion=occasion)
    return unresolved.update(closed_at=clock.now(), closed_by=closed_by, resolution=resolution)
