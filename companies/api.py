"""The operator's calls for companies, their keys and flags."""

from datetime import datetime
from typing import Annotated

import msgspec
from django.http import HttpResponse
from pydantic import Field, model_validator
from rest_framework.request import Request

from companies import flags, keys, tenants
from companies.models import MAX_CARD_FEE_BASIS_POINTS, MAX_HOLD_DAYS, ApiKey, Company, Role
from companies.tenants import get_company
from core.api.idempotency import IDEMPOTENCY_KEY, create_once, keyed_request
from core.api.inputs import Email, Id, Metadata, Moment, WithReason, parse_body, text
from core.api.paging import Page, PageQuery, page_of_rows
from core.api.schema import documented
from core.api.views import OPERATOR, OperatorView, respond

Name = Annotated[str, text(200)]
Limit = Annotated[int, Field(ge=0, le=10**15)]


class CompanyChange(WithReason):
    name: Name | None = None
    email: Email | None = None
    external_id: Id | None = None
    metadata: Metadata | None = None
    time_zone: Annotated[str, text(64)] | None = None
    approval_threshold_cents: Limit | None = None
    second_approval_threshold_cents: Limit | None = None
    payment_limit_cents: Limit | None = None
    daily_limit_cents: Limit | None = None
    funding_hold_days: Annotated[int, Field(ge=0, le=MAX_HOLD_DAYS)] | None = None
    card_fee_basis_points: Annotated[int, Field(ge=0, le=MAX_CARD_FEE_BASIS_POINTS)] | None = None


class NewCompany(CompanyChange):
    name: Name
    email: Email


class CompanyQuery(PageQuery):
    external_id: Id | None = None


class NewKey(WithReason):
    name: Name
    roles: Annotated[list[Role], Field(min_length=1, max_length=3)]
    email: Email | None = None
    expires_at: Moment | None = None


class FlagChoice(WithReason):
    enabled: bool | None


class FlagDefault(WithReason):
    everyone: bool | None = None
    percent: Annotated[float, Field(ge=0, le=100)] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> "FlagDefault":
        if not self.model_fields_set - {"reason"}:
            raise ValueError("Give `everyone`, `percent` or both")
        return self


class CompanyOut(msgspec.Struct, rename="camel"):
    id: str
    name: str
    email: str
    external_id: str | None
    metadata: dict[str, str]
    time_zone: str
    approval_threshold_cents: int | None
    second_approval_threshold_cents: int | None
    payment_limit_cents: int | None
    daily_limit_cents: int | None
    funding_hold_days: int
    card_fee_basis_points: int


class KeyOut(msgspec.Struct, rename="camel", omit_defaults=True):
    id: str
    name: str
    roles: list[Role]
    email: str | None
    expires_at: datetime | None
    revoked_at: datetime | None
    key: str | None = None


class FlagChoiceOut(msgspec.Struct):
    name: str
    enabled: bool


class FlagDefaultOut(msgspec.Struct):
    name: str
    everyone: bool | None
    percent: float | None


def _show_company(company: Company) -> CompanyOut:
    return CompanyOut(*(getattr(company, field) for field in CompanyOut.__struct_fields__))


def _show_key(key: ApiKey, secret: str | None = None) -> KeyOut:
    return KeyOut(key.id, key.name, key.roles, key.email or None, key.expires_at, key.revoked_at, secret)


class Companies(OperatorView):
    @documented("List companies", {200: Page[CompanyOut]}, query=CompanyQuery)
    def get(self, request: Request, query: CompanyQuery) -> HttpResponse:
        rows = Company.objects.filter(external_id=query.external_id) if query.external_id else Company.objects.all()
        return respond(page_of_rows(rows, query, _show_company))

    @documented("Add a company", {200: CompanyOut, 201: CompanyOut}, body=NewCompany, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request) -> HttpResponse:
        new = parse_body(request, NewCompany)
        values = new.model_dump(exclude_unset=True, exclude={"reason"})
        return create_once(
            keyed_request(request, OPERATOR, new),
            lambda: _show_company(tenants.create(values, actor=OPERATOR)),
            lambda company_id: _show_company(get_company(company_id)),
        )


class OneCompany(OperatorView):
    @documented("Read a company", {200: CompanyOut})
    def get(self, request: Request, id: str) -> HttpResponse:
        return respond(_show_company(get_company(id)))

    @documented("Change a company", {200: CompanyOut}, body=CompanyChange)
    def patch(self, request: Request, id: str) -> HttpResponse:
        """What is left out stays. Null removes a threshold, a limit, `externalId` or `metadata`."""
        company = get_company(id)
        values = parse_body(request, CompanyChange).model_dump(exclude_unset=True, exclude={"reason"})
        tenants.change(company, values, actor=OPERATOR)
        return respond(_show_company(company))


class Keys(OperatorView):
    @documented("List a company's keys", {200: Page[KeyOut]}, query=PageQuery)
    def get(self, request: Request, id: str, query: PageQuery) -> HttpResponse:
        return respond(page_of_rows(get_company(id).api_keys.all(), query, _show_key))

    @documented("Issue a key", {200: KeyOut, 201: KeyOut}, body=NewKey, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """The key is shown only here, and for a day to a repeat under the same Idempotency-Key."""
        company = get_company(id)
        new = parse_body(request, NewKey)

        def issue() -> KeyOut:
            key, secret = keys.issue(
                company,
                actor=OPERATOR,
                name=new.name,
                roles=new.roles,
                email=new.email or "",
                expires_at=new.expires_at,
            )
            return _show_key(key, secret)

        return create_once(
            keyed_request(request, OPERATOR, new),
            issue,
            lambda key_id: _show_key(company.api_keys.get(pk=key_id)),
            shows_secret=True,
        )


class OneKey(OperatorView):
    @documented("Revoke a key", {200: KeyOut}, body=WithReason)
    def delete(self, request: Request, id: str, key_id: str) -> HttpResponse:
        key = keys.get(id, key_id)
        keys.revoke(key, actor=OPERATOR)
        return respond(_show_key(key))


class CompanyFlagChoice(OperatorView):
    @documented("Set a flag for one company", {200: FlagChoiceOut}, body=FlagChoice)
    def put(self, request: Request, id: str, name: str) -> HttpResponse:
        """This wins over the default. Null returns the company to the default."""
        company = get_company(id)
        choice = parse_body(request, FlagChoice)
        flags.set_for_company(name, company.id, enabled=choice.enabled, actor=OPERATOR)
        return respond(FlagChoiceOut(name, flags.is_enabled_now(name, company.id)))


class FlagForEveryone(OperatorView):
    @documented("Set a flag's default", {200: FlagDefaultOut}, body=FlagDefault)
    def put(self, request: Request, name: str) -> HttpResponse:
        """Unless `everyone` is true, `percent` turns the flag on for that stable share of companies."""
        default = parse_body(request, FlagDefault)
        flag = flags.set_default(name, everyone=default.everyone, percent=default.percent, actor=OPERATOR)
        return respond(FlagDefaultOut(name, flag.everyone, None if flag.percent is None else float(flag.percent)))
