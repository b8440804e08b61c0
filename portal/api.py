"""The operator's calls for a company's people."""

from datetime import datetime
from typing import Annotated

import msgspec
from django.http import HttpResponse
from django.urls import path
from pydantic import Field
from rest_framework.request import Request

from companies import people
from companies.api import Name
from companies.models import Membership, PersonRole
from companies.tenants import get_company
from core.api.idempotency import IDEMPOTENCY_KEY, create_once, keyed_request
from core.api.inputs import Email, WithReason, parse_body
from core.api.paging import Page, PageQuery, page_of_rows
from core.api.schema import documented
from core.api.views import OPERATOR, OperatorView, respond
from notifications.mail import to_people


class NewUser(WithReason):
    email: Email
    name: Name
    roles: Annotated[list[PersonRole], Field(min_length=1, max_length=len(PersonRole))]


class UserOut(msgspec.Struct, rename="camel"):
    """`id` is how payments and the audit trail name the person. `joinedAt` is their first visit."""

    id: str
    email: str
    name: str
    roles: list[PersonRole]
    invited_at: datetime
    joined_at: datetime | None
    removed_at: datetime | None


def _show(membership: Membership) -> UserOut:
    return UserOut(*(getattr(membership, field) for field in UserOut.__struct_fields__))


class Users(OperatorView):
    @documented("List a company's people", {200: Page[UserOut]}, query=PageQuery)
    def get(self, request: Request, id: str, query: PageQuery) -> HttpResponse:
        return respond(page_of_rows(get_company(id).memberships.current(), query, _show))

    @documented("Invite a person to the portal", {200: UserOut, 201: UserOut}, body=NewUser, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """They get a link by mail. For someone who has not joined yet, this renews the invitation."""
        company = get_company(id)
        new = parse_body(request, NewUser)
        response = create_once(
            keyed_request(request, OPERATOR, new),
            lambda: _show(people.invite(company, actor=OPERATOR, email=new.email, name=new.name, roles=new.roles)),
            lambda membership_id: _show(company.memberships.get(pk=membership_id)),
        )
        # On a repeat too, in case the first request died before it got here.
        to_people.send_invitation(company.memberships.get(person__username=people.username_for(new.email)))
        return response


class OneUser(OperatorView):
    @documented("Remove a person from a company", {200: UserOut}, body=WithReason)
    def delete(self, request: Request, id: str, user_id: str) -> HttpResponse:
        return respond(_show(people.remove(get_company(id).id, user_id, actor=OPERATOR)))


urlpatterns = [
    path("ops/v1/companies/<slug:id>/users", Users.as_view()),
    path("ops/v1/companies/<slug:id>/users/<slug:user_id>", OneUser.as_view()),
]
