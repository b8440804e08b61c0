"""Everything that staff can change is an `Action`: confirmed, with a reason, a permission and an audit entry."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse

from companies.access import Caller
from companies.models import Company
from companies.tenants import get_company
from company_forms.base import ActionForm
from console.kit.forms import EditForm
from console.kit.pages import Page
from core import audit, redis
from core.api.idempotency import KeyedRequest, create_once
from core.models import Case
from core.problems import Conflict
from core.store import StoreUnavailable
from payments.store import idempotency
from payments.store.idempotency import UsedIdempotencyKey

_REMEMBER_FORM_SECONDS = 24 * 3600


class Role(IntEnum):
    """The built-in groups. Each may do all that the one before it may."""

    VIEWER = 0
    OPERATOR = 1
    ADMINISTRATOR = 2


class AlreadySent(Conflict):
    def __init__(self) -> None:
        super().__init__("ALREADY_SENT", "This form was already sent, so nothing was done a second time.")


@dataclass(frozen=True)
class Call:
    """One confirmed request to carry out an action."""

    request: HttpRequest
    target: Any
    form: Any
    reason: str
    idempotency_key: str

    @property
    def actor(self) -> str:
        return actor_of(self.request)

    @property
    def data(self) -> dict[str, Any]:
        return dict(self.form.cleaned_data)

    def caller(self, company_id: str) -> Caller:
        return Caller(get_company(company_id), self.actor)

    def once(self, company_id: str, create: Callable[[UsedIdempotencyKey], str]) -> str:
        """Return the id of what `create` makes under the form's key, or made when the form was first sent."""
        idempotency_key = idempotency.claim_for(
            company_id, f"console {self.idempotency_key}", self.request.path.encode()
        )
        return idempotency.once(idempotency_key, lambda: create(idempotency_key), lambda resource_id: resource_id)

    def once_in_sql(self, company_id: str, create: Callable[[], str]) -> str:
        """The same, for what is stored in SQL."""
        keyed = KeyedRequest(company_id, f"console {self.idempotency_key}", self.request.path.encode())
        return str(json.loads(create_once(keyed, create).content))


@dataclass(frozen=True)
class Done:
    message: str
    # Where to go next; by default back to the target.
    url: str = ""
    # For the audit entry, whose subject is by default the target.
    subject: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    # Shown or downloaded this once, and stored nowhere.
    result: Page | HttpResponse | None = None


@dataclass(frozen=True, kw_only=True)
class Action:
    run: Callable[[Call], Done]
    label: str
    # What confirming will do.
    effect: str
    # The audit entry's name. None where the use case writes it, as it must for a change in DynamoDB.
    audited_as: str | None = None
    role: Role = Role.OPERATOR
    form: type[ActionForm] | type[EditForm] = ActionForm
    applies: Callable[[Any], object] = lambda target: True
    # Given the actor and a target that it applies to, says why this person would be refused.
    why_not: Callable[[str, Any], str] = lambda actor, target: ""
    tone: str = ""
    # Commits with its audit entry. For actions that only write SQL, as a transaction must not wait on a provider.
    atomic: bool = False

    @property
    def name(self) -> str:
        return self.run.__name__

    def is_allowed(self, request: HttpRequest) -> bool:
        return request.user.has_perm(f"console.{self.name}")

    def carry_out(self, call: Call, subject: str) -> Done:
        _mark_sent(call)
        with audit.context(company_id=company_concerned(call.target), reason=call.reason):
            try:
                with transaction.atomic() if self.atomic else nullcontext():
                    done = self.run(call)
                    self._audit(call, done.subject or subject, done.details)
            except Exception as error:
                with redis.best_effort():
                    redis.client().delete(_sent_key(call.request, call.idempotency_key))
                if isinstance(error, StoreUnavailable):
                    self._audit(call, subject, {"outcome": "unknown: DynamoDB did not answer"})
                raise
        return done

    def _audit(self, call: Call, subject: str, details: dict[str, Any]) -> None:
        if self.audited_as:
            audit.record(actor=call.actor, action=self.audited_as, subject=subject, **details)


def action(label: str, effect: str, **options: Any) -> Callable[[Callable[[Call], Done]], Action]:
    """Declare an action. The function's name is its path and its permission."""
    return lambda run: Action(run=run, label=label, effect=effect, **options)


def actor_of(request: HttpRequest) -> str:
    return f"{audit.STAFF_PREFIX}{request.user.get_username()}"


def was_sent(request: HttpRequest, idempotency_key: str) -> bool:
    with redis.best_effort():
        return bool(redis.client().exists(_sent_key(request, idempotency_key)))
    return False


def company_concerned(target: Any) -> str:
    """Return the company that can read the action's audit entries. Cases are for staff alone."""
    if isinstance(target, Case):
        return ""
    if isinstance(target, Company):
        return target.id
    return getattr(target, "company_id", None) or ""


def _mark_sent(call: Call) -> None:
    """Refuse a form that is sent twice. Redis can forget, so actions that move money also use `Call.once`."""
    with redis.best_effort():
        if not redis.client().set(_sent_key(call.request, call.idempotency_key), 1, nx=True, ex=_REMEMBER_FORM_SECONDS):
            raise AlreadySent


def _sent_key(request: HttpRequest, idempotency_key: str) -> str:
    return f"form:{request.path}:{idempotency_key}"
