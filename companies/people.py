"""The companies' own people. A person is one login, known by its mail address, with a membership in each company."""

import hashlib
from collections.abc import Iterable
from datetime import datetime

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from companies import keys
from companies.models import ApiKey, Company, Membership, PersonRole, Role
from core import audit, clock, memo
from core.models import Authenticator
from core.problems import Conflict, Forbidden, NotFound

# A staff username cannot have a colon, so the two kinds of login never meet.
USERNAME_PREFIX = "person:"
_ACTOR_PREFIX = "usr_"


def username_for(email: str) -> str:
    """A digest, since an address can be longer than a username."""
    return USERNAME_PREFIX + hashlib.sha256(email.strip().lower().encode()).hexdigest()


def find_person(email: str) -> User | None:
    """Return whoever has this address and belongs to a company."""
    person = User.objects.filter(username=username_for(email)).first()
    return person if person and person.memberships.current().exists() else None


def staff() -> QuerySet[User]:
    """Return the logins that are not of companies' people."""
    return User.objects.exclude(username__startswith=USERNAME_PREFIX)


def is_person(actor: str) -> bool:
    return actor.startswith(_ACTOR_PREFIX)


@memo.briefly
def name_of(actor: str) -> str | None:
    """Return the name of the person that an actor is, if it is one."""
    return Membership.objects.filter(pk=actor).values_list("name", flat=True).first() if is_person(actor) else None


def get_membership(company_id: str, membership_id: str) -> Membership:
    membership = Membership.objects.current().filter(company_id=company_id, pk=membership_id).first()
    if membership is None:
        raise NotFound("person")
    return membership


@transaction.atomic
def invite(company: Company, *, actor: str, email: str, name: str, roles: Iterable[str]) -> Membership:
    """Add a person, or renew the invitation of one who has not joined. The caller then sends the mail."""
    _lock_people(company.id, actor)
    new_login = {"email": email.strip().lower(), "password": make_password(None)}
    person, _ = User.objects.get_or_create(username=username_for(email), defaults=new_login)
    membership = company.memberships.filter(person=person).first() or Membership(company=company, person=person)
    if membership.joined_at and not membership.removed_at:
        raise Conflict("ALREADY_A_MEMBER", f"{person.email} already belongs to {company.name}.")
    membership.name = name
    membership.roles = _in_order(roles)
    membership.invited_at = clock.now()
    membership.joined_at = membership.removed_at = None
    membership.save()
    _record(membership, actor, "person.invited", roles={"was": [], "now": membership.roles})
    return membership


@transaction.atomic
def join(membership: Membership) -> None:
    """Note the person's first visit to the company's pages."""
    if Membership.objects.filter(pk=membership.pk, joined_at=None).update(joined_at=clock.now()):
        _record(membership, membership.id, "person.joined")


@transaction.atomic
def set_roles(company_id: str, membership_id: str, *, actor: str, roles: Iterable[str], seen: Iterable[str]) -> None:
    """`seen` are the roles as the caller was shown them."""
    membership = _another_persons(company_id, membership_id, actor)
    was = membership.roles
    if _in_order(seen) != was:
        raise Conflict("CHANGED_MEANWHILE", f"Someone changed the roles of {membership.name} meanwhile. Check again.")
    membership.roles = _in_order(roles)
    if membership.roles != was:
        membership.save(update_fields=["roles"])
        _record(membership, actor, "person.roles_changed", roles={"was": was, "now": membership.roles})
        _revoke_keys_beyond_roles(membership, actor)


@transaction.atomic
def remove(company_id: str, membership_id: str, *, actor: str) -> Membership:
    membership = _another_persons(company_id, membership_id, actor)
    membership.removed_at = clock.now()
    membership.save(update_fields=["removed_at"])
    _record(membership, actor, "person.removed")
    _revoke_keys_beyond_roles(membership, actor)
    return membership


@transaction.atomic
def issue_key(
    company: Company, *, actor: str, name: str, roles: Iterable[Role], expires_at: datetime | None
) -> tuple[ApiKey, str]:
    """Issue a key that can do no more than its issuer. By their address, the approval rules take it for them."""
    _lock_people(company.id, actor)
    issuer = get_membership(company.id, actor)
    roles = list(roles)
    if not _may_hold_key(issuer, roles):
        raise Forbidden("FORBIDDEN", "A key can have only roles that you have.")
    return keys.issue(
        company, actor=actor, name=name, roles=roles, email=issuer.email, expires_at=expires_at, issuer=issuer
    )


@transaction.atomic
def reset_login(person: User, *, actor: str) -> None:
    """For a lost phone. The password goes too, which ends its sessions, so only the mailbox lets the person back in."""
    Authenticator.objects.filter(user=person).delete()
    person.set_unusable_password()
    person.save(update_fields=["password"])
    record_for_each_company(person, "person.login_reset", actor=actor)


def record_for_each_company(person: User, action: str, *, actor: str = "") -> None:
    """Audit a change of the person's login, by default their own, wherever it lets them in."""
    for membership in person.memberships.current():
        _record(membership, actor or membership.id, action)


def _another_persons(company_id: str, membership_id: str, actor: str) -> Membership:
    """Since nobody changes their own access, a company also keeps its last manager."""
    _lock_people(company_id, actor)
    if membership_id == actor:
        raise Forbidden("OWN_ACCESS", "Another manager must change your own access.")
    return get_membership(company_id, membership_id)


def _lock_people(company_id: str, actor: str) -> None:
    """Take turns, so that two managers cannot remove each other at once."""
    Company.objects.select_for_update(no_key=True).get(pk=company_id)
    if is_person(actor) and not get_membership(company_id, actor).has_role(PersonRole.MANAGE):
        raise Forbidden("FORBIDDEN", "Only a manager can change who belongs to the company.")


def _may_hold_key(membership: Membership, roles: Iterable[str]) -> bool:
    """It takes a manager, since a key reaches settings such as webhooks."""
    needed = [PersonRole.MANAGE, *map(PersonRole, roles)]
    return membership.removed_at is None and all(map(membership.has_role, needed))


def _revoke_keys_beyond_roles(membership: Membership, actor: str) -> None:
    for key in membership.api_keys.filter(revoked_at=None):
        if not _may_hold_key(membership, key.roles):
            keys.revoke(key, actor=actor)


def _in_order(roles: Iterable[str]) -> list[str]:
    chosen = set(roles)
    return [role.value for role in PersonRole if role in chosen]


def _record(membership: Membership, actor: str, action: str, **details: object) -> None:
    audit.record(
        actor=actor,
        action=action,
        subject=membership.id,
        reason="",
        company_id=membership.company_id,
        name=membership.name,
        email=membership.email,
        **details,
    )
