"""Request bodies and query strings, checked by pydantic."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from django.core.exceptions import ValidationError as DjangoValidationError
from django.core.validators import validate_email
from django.http import QueryDict
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from pydantic.alias_generators import to_camel
from rest_framework.request import Request

from core.api.large_bodies import MAX_VALUES_IN_A_PART, list_fields, most_values_in, slices_of
from core.problems import MAX_FAULTS, Fault, Problem, invalid

_PRINTABLE = r"^[^\x00-\x1f\x7f]*$"
# pydantic ends a location with this where a key is at fault and not its value.
_OF_KEY = "[key]"
# Parsed, a value takes a hundred times its two bytes. This allows 10,000 payments of ten bills each.
MAX_JSON_VALUES = 500_000


class Input(BaseModel):
    """A JSON body. Unknown fields are refused, because a misspelt `payDate` would pay today."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True, allow_inf_nan=False)


class Query(BaseModel):
    """A query string. Unknown parameters are refused, because a misspelt `dryRun` would pay for real."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class DryRunQuery(Query):
    dry_run: bool = False


def text(max_length: int, min_length: int = 1) -> StringConstraints:
    """Constrain a string to one trimmed line: `Annotated[str, text(80)]`."""
    return StringConstraints(strip_whitespace=True, min_length=min_length, max_length=max_length, pattern=_PRINTABLE)


def _check_email(address: str) -> str:
    try:
        validate_email(address)
    except DjangoValidationError:
        raise ValueError("This is not a mail address") from None
    return address


def _check_year(day: date) -> date:
    if not 1900 <= day.year <= 4999:
        raise ValueError("The year must be from 1900 to 4999")
    return day


def _as_utc(at: datetime) -> datetime:
    _check_year(at)
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _in_key_order(pairs: dict[str, str]) -> dict[str, str]:
    # A repeat under one Idempotency-Key may list them in another order.
    return dict(sorted(pairs.items()))


Id = Annotated[str, text(100)]
Email = Annotated[str, text(254), AfterValidator(_check_email), Field(json_schema_extra={"format": "email"})]
Day = Annotated[date, AfterValidator(_check_year)]
Moment = Annotated[datetime, AfterValidator(_as_utc)]
Reason = Annotated[str, text(500)]
_MetadataKey = Annotated[str, Field(min_length=1, max_length=40, pattern=_PRINTABLE)]
_MetadataValue = Annotated[str, Field(max_length=500, pattern=_PRINTABLE)]
Metadata = Annotated[dict[_MetadataKey, _MetadataValue], Field(max_length=20), AfterValidator(_in_key_order)]

M = TypeVar("M", bound=BaseModel)


class WithReason(Input):
    """A body that can say why. `ApiView` passes that on to the audit trail."""

    reason: Reason | None = None


def parse_body(request: Request, model: type[M]) -> M:
    """Return the JSON body, an absent one counting as `{}`, or raise a problem that lists its faults."""
    body = request.body.removeprefix(b"\xef\xbb\xbf") or b"{}"
    values = most_values_in(body)
    if values > MAX_JSON_VALUES:
        raise invalid(f"The body has more than {MAX_JSON_VALUES:,} values. Send it in smaller parts.")
    # A model that ignores unknown fields reads a few of another model's, and can have only as many faults.
    if values > MAX_VALUES_IN_A_PART and model.model_config.get("extra") == "forbid":
        _refuse_faulty_items(body, model)
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise Problem.of(faults_of(error)) from None


def _refuse_faulty_items(body: bytes, model: type[BaseModel]) -> None:
    faults: list[Fault] = []
    for field, start, part in slices_of(body, model):
        try:
            model.model_validate_json(part)
        except ValidationError as error:
            for (_, index, *inside), message in _errors_in_items(error, field)[:MAX_FAULTS]:
                faults.append(_fault([field, start + index, *inside], message))
        if len(faults) >= MAX_FAULTS:
            break
    if faults:
        raise Problem.of(faults)


def _errors_in_items(error: ValidationError, field: str) -> list[tuple[list[Any], str]]:
    """The other errors can come from what the slice leaves out."""
    return [(location, message) for location, message in _errors(error) if location[:1] == [field] and location[1:]]


@lru_cache(maxsize=128)
def parse_query(query_string: str, model: type[Query]) -> Query:
    """Return the query. Only a list field takes a repeated parameter. `ApiView` calls this, so views need not.

    `query_string` is as WSGI gives it. Polls repeat theirs, so requests share the result.
    """
    given: dict[str, str | list[str]] = {}
    for name, values in QueryDict(query_string.encode("latin-1")).lists():
        if name in list_fields(model):
            given[name] = values
        elif len(values) == 1:
            given[name] = values[0]
        else:
            raise invalid(_describe([name], "This query parameter is given more than once"), _pointer([name]))
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise Problem.of(faults_of(error)) from None


def refuse_parameters(query: Query, fields: Sequence[str], reason: str) -> None:
    """Refuse those of the query's fields that were given, where this request would have to ignore them."""
    given = [to_camel(field) for field in fields if field in query.model_fields_set]
    if given:
        raise Problem.of([Fault("INVALID_REQUEST", f"{name}: {reason}", f"/{name}") for name in given])


def faults_of(error: ValidationError) -> list[Fault]:
    return [_fault(location, message) for location, message in _errors(error)[:MAX_FAULTS]]


def _errors(error: ValidationError) -> list[tuple[list[Any], str]]:
    found = error.errors(include_url=False, include_context=False, include_input=False)
    return [(list(item["loc"]), item["msg"]) for item in found]


def _fault(location: Sequence[Any], message: str) -> Fault:
    return Fault("INVALID_REQUEST", _describe(location, message), _pointer(location))


def _describe(location: Sequence[Any], message: str) -> str:
    message = re.sub(r"^Value error, ", "", message)
    if _PRINTABLE in message:
        message = "Must be one line, with no control characters"
    if message == "Extra inputs are not permitted":
        message = "This call takes no such field or parameter"
    field = next((part for part in reversed(location) if isinstance(part, str) and part != _OF_KEY), None)
    return f"{field[:80]}: {message}." if field else f"{message}."


def _pointer(location: Sequence[Any]) -> str:
    return "".join("/" + str(part)[:80].replace("~", "~0").replace("/", "~1") for part in location if part != _OF_KEY)
