"""Adding and changing webhook endpoints. Where `company_id` is None, the endpoint is the operator's."""

import base64
import secrets
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction

from companies.models import Company
from core import audit, clock, encryption, runtime
from core.problems import Conflict, NotFound
from notifications.models import WebhookEndpoint

MAX_ENDPOINTS = 10


def get(company_id: str | None, endpoint_id: str) -> WebhookEndpoint:
    endpoint = WebhookEndpoint.objects.filter(company_id=company_id, pk=endpoint_id).first()
    if endpoint is None:
        raise NotFound("webhook endpoint")
    return endpoint


@transaction.atomic
def add(company_id: str | None, url: str, event_types: list[str] | None, *, actor: str) -> tuple[WebhookEndpoint, str]:
    """Return the endpoint and its secret, which cannot be shown again."""
    company = Company.objects.select_for_update().get(pk=company_id) if company_id else None
    if company is None:
        # Requests take turns, or together they could pass the limit. The operator has no row but its settings.
        runtime.lock()
    if WebhookEndpoint.objects.filter(company=company).count() >= MAX_ENDPOINTS:
        raise Conflict("TOO_MANY_ENDPOINTS", f"You can have {MAX_ENDPOINTS} webhook endpoints. Delete one first.")
    secret = _new_secret()
    endpoint = WebhookEndpoint.objects.create(
        company=company, url=url, event_types=event_types, encrypted_secret=encryption.encrypt(secret)
    )
    audit.record(
        actor=actor,
        action="webhook_endpoint.added",
        subject=endpoint.id,
        host=host_of(url),
        event_types=event_types,
    )
    return endpoint, secret


@transaction.atomic
def change(company_id: str | None, endpoint_id: str, values: dict[str, Any], *, actor: str) -> WebhookEndpoint:
    """Set `url`, `event_types` or both. What waits for a retry goes to the new URL, and the secret stays."""
    endpoint = get(company_id, endpoint_id)
    changed = audit.changes({field: getattr(endpoint, field) for field in values}, values)
    if not changed:
        return endpoint
    if "url" in changed:
        changed["url"] = {when: f"at {host_of(url)}" for when, url in changed["url"].items()}
    WebhookEndpoint.objects.filter(pk=endpoint.id).update(**values)
    audit.record(actor=actor, action="webhook_endpoint.changed", subject=endpoint.id, **changed)
    return get(company_id, endpoint_id)


@transaction.atomic
def rotate_secret(endpoint: WebhookEndpoint, *, overlap: timedelta, actor: str) -> str:
    secret = _new_secret()
    endpoint.encrypted_old_secret = endpoint.encrypted_secret
    endpoint.encrypted_secret = encryption.encrypt(secret)
    endpoint.old_secret_expires_at = clock.now() + overlap
    endpoint.save(update_fields=["encrypted_secret", "encrypted_old_secret", "old_secret_expires_at"])
    audit.record(actor=actor, action="webhook_endpoint.secret_rotated", subject=endpoint.id)
    return secret


@transaction.atomic
def enable(endpoint: WebhookEndpoint, *, actor: str) -> None:
    endpoint.disabled_at = None
    endpoint.save(update_fields=["disabled_at"])
    audit.record(actor=actor, action="webhook_endpoint.enabled", subject=endpoint.id)


@transaction.atomic
def delete(endpoint: WebhookEndpoint, *, actor: str) -> None:
    audit.record(actor=actor, action="webhook_endpoint.deleted", subject=endpoint.id, host=host_of(endpoint.url))
    WebhookEndpoint.objects.filter(pk=endpoint.id).delete()


def host_of(url: str) -> str:
    """Return as much of a URL as may be shown anywhere. The rest can hold a token."""
    return urlsplit(url).netloc.rpartition("@")[2]


def secrets_in_force(endpoint: WebhookEndpoint) -> list[str]:
    old_counts = endpoint.old_secret_expires_at and endpoint.old_secret_expires_at > clock.now()
    encrypted = [endpoint.encrypted_secret, *([endpoint.encrypted_old_secret] if old_counts else [])]
    return [encryption.decrypt(secret) for secret in encrypted]


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
