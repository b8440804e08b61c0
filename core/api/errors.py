"""Every error leaves the API as an RFC 9457 problem."""

from collections.abc import Mapping
from http import HTTPStatus

import msgspec
import structlog
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views import defaults
from rest_framework.exceptions import APIException

from core.problems import Fault, NotFound, Problem, Unavailable, invalid
from core.redis import REDIS_ERRORS
from core.store import StoreUnavailable

logger = structlog.get_logger()

CONTENT_TYPE = "application/problem+json"
_SUB_CODES = {401: "UNAUTHENTICATED", 403: "FORBIDDEN", 429: "RATE_LIMITED"}


class ProblemDetails(msgspec.Struct, rename="camel"):
    type: str
    title: str
    status: int
    detail: str
    sub_code: str
    errors: list[Fault]


def problem_response(
    problem: Problem, status: int | None = None, headers: Mapping[str, str] | None = None
) -> HttpResponse:
    status = status or problem.status
    body = ProblemDetails(
        "about:blank", HTTPStatus(status).phrase, status, problem.detail, problem.sub_code, problem.faults
    )
    return HttpResponse(msgspec.json.encode(body), CONTENT_TYPE, status, headers=dict(headers or {}))


def handle_exception(error: Exception, _context: object) -> HttpResponse | None:
    if isinstance(error, Problem):
        return problem_response(error)
    if isinstance(error, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        return problem_response(invalid(f"The body is larger than {limit} MB."), 413)
    if isinstance(error, APIException):
        headers = {"WWW-Authenticate": "Bearer"} if error.status_code == 401 else {}
        if wait := getattr(error, "wait", None):
            headers["Retry-After"] = str(wait)
        sub_code = _SUB_CODES.get(error.status_code, HTTPStatus(error.status_code).name)
        return problem_response(Problem(sub_code, str(error.detail)), error.status_code, headers)
    if isinstance(error, (StoreUnavailable, OperationalError, InterfaceError, *REDIS_ERRORS)):
        logger.warning("api.store_unavailable", error=str(error))
        detail = "A store did not answer. Send the request again, with the same Idempotency-Key if it had one."
        return problem_response(Unavailable("UNAVAILABLE", detail), headers={"Retry-After": "1"})
    return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _is_page(request):
        return defaults.bad_request(request, exception)
    return problem_response(invalid("The request is malformed or past a limit."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _is_page(request):
        return defaults.page_not_found(request, exception)
    return problem_response(NotFound("path"))


def server_error(request: HttpRequest) -> HttpResponse:
    if _is_page(request):
        return defaults.server_error(request)
    return problem_response(Problem("INTERNAL_ERROR", "The fault is ours. Quote the Trace-Id header."), 500)


def _is_page(request: HttpRequest) -> bool:
    return request.path.startswith("/admin/")
