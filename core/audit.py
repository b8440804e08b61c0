from core.models import AuditEntry


def record(*, actor: str, action: str, subject: str, reason: str = "", **details: object) -> None:
    """Note who did `action`, a dotted name such as `vendor.account_changed`. Details hold no secrets."""
    AuditEntry.objects.create(actor=actor, action=action, subject=subject, reason=reason, details=details)
