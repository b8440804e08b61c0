"""API keys. Only a digest is stored; a key has 256 random bits, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db import transaction

from companies.models import ApiKey, Company, Membership, Role
from core import audit, clock, memo
from core.problems import NotFound, invalid


def get(company_id: str, key_id: str) -> ApiKey:
    key = ApiKey.objects.filter(company_id=company_id, pk=key_id).first()
    if key is None:
        raise NotFound("key")
    return key


@transaction.atomic
def issue(
    company: Company,
    *,
    actor: str,
    name: str,
    roles: Iterable[Role],
    email: str = "",
    expires_at: datetime | None = None,
    issuer: Membership | None = None,
) -> tuple[ApiKey, str]:
    """Return the new key's record and the key itself, which cannot be shown again."""
    if expires_at and expires_at <= clock.now():
        raise invalid("expiresAt: This time has passed, so the key would never work.", "/expiresAt")
    secret = f"bp_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(
        company=company,
        name=name,
        roles=sorted(set(roles)),
        email=email,
        expires_at=expires_at,
        issuer=issuer,
        digest=_digest(secret),
    )
    details: dict[str, Any] = {"name": name, "roles": key.roles, "email": email, "expires_at": expires_at}
    audit.record(actor=actor, action="api_key.issued", subject=key.id, company_id=company.id, **details)
    return key, secret


@transaction.atomic
def revoke(key: ApiKey, *, actor: str) -> None:
    if key.revoked_at is None:
        key.revoked_at = clock.now()
        key.save(update_fields=["revoked_at"])
        audit.record(actor=actor, action="api_key.revoked", subject=key.id, company_id=key.company_id, name=key.name)


@memo.briefly
def name_of(actor: str) -> str | None:
    """Return the name of the key that an actor is, if it is one."""
    return ApiKey.objects.filter(pk=actor).values_list("name", flat=True).first() if actor.startswith("key_") else None


def describe_actor(actor: str) -> str:
    """Name any actor in a sentence. A key's name alone would pass for a person's."""
    key_name = name_of(actor)
    return f"the key “{key_name}”" if key_name else audit.name_of(actor)


def find_valid(secret: str) -> ApiKey | None:
    key = _by_digest(_digest(secret))
    return key if key and is_valid(key) else None


def is_valid(key: ApiKey) -> bool:
    return key.revoked_at is None and (key.expires_at is None or key.expires_at > clock.now())


@memo.briefly
def _by_digest(digest: str) -> ApiKey | None:
    return ApiKey.objects.select_related("company").filter(digest=digest).first()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
