"""Bases for API views."""

import hmac
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, final

import msgspec
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core import audit
from core.api.inputs import Input, Query, WithReason, parse_body, parse_query
from core.api.schema import COMPANY_HEADER, FILE_TYPES, Operation
from core.problems import invalid
from core.rate_limits import Limit, client_of

OPERATOR = "operator"
_TAKES_NOTHING = Operation(summary="", answers={})
# Only refusals count, and only they are replaced, so nobody can lock out a valid key or signature at the same address.
REFUSALS_WITHOUT_KEY = Limit("refusals", 600)


def respond(body: object, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    """Answer with a struct as JSON, or with bytes as they are."""
    content = body if isinstance(body, bytes) else msgspec.json.encode(body)
    headers = {"Content-Length": str(len(content)), "Cache-Control": "no-store"}
    return HttpResponse(content, content_type, status, headers=headers)


def bearer_key(request: Request) -> str:
    scheme, _, key = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise AuthenticationFailed("Send the key as `Authorization: Bearer <key>`.")
    return str(key.strip())


def is_operator_key(key: str) -> bool:
    return hmac.compare_digest(key.encode(), settings.OPERATOR_KEY.encode())


def named_company_id(request: Request) -> str | None:
    return request.META.get("HTTP_BILLPAY_COMPANY")


def throttle(limit: Limit, subject: str) -> None:
    if wait := limit.seconds_to_wait(subject):
        raise Throttled(wait)


def has_file_body(request: Request) -> bool:
    return request.content_type.partition(";")[0].strip().lower() in FILE_TYPES


class BearerAuthentication(BaseAuthentication):
    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class OperatorAuthentication(BearerAuthentication):
    def authenticate(self, request: Request) -> tuple[None, str]:
        if not is_operator_key(bearer_key(request)):
            raise AuthenticationFailed("This call needs the operator key.")
        return None, OPERATOR


class _ViewDecides(BaseContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class _ReasonAmongOthers(WithReason, extra="ignore"):
    pass


class ApiView(APIView):
    """An open endpoint. Methods declare their input with `documented` and answer with `respond`."""

    content_negotiation_class = _ViewDecides
    renderer_classes: Sequence[type[BaseRenderer]] = [JSONRenderer]
    parser_classes = []
    permission_classes = []
    metadata_class = None

    def who_may_call(self, method: str) -> str:
        """Return a sentence for the schema."""
        return "Needs no key."

    def operator_may_act(self, method: str) -> bool:
        """Return whether the operator can make this call for a company."""
        return False

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with nullcontext() if request.method == "GET" else audit.context():
            response = super().dispatch(request, *args, **kwargs)
        if not isinstance(response, Response):
            # The view and its request refer to themselves, which would keep both bodies in memory until the next
            # garbage collection. Only DRF's own kind of response still needs them, to be rendered.
            self.request.parser_context = {}
            vars(self).clear()
        return response

    def handle_exception(self, error: Exception) -> Any:
        response = super().handle_exception(error)
        has_no_key = response.status_code == 401 or not self.authentication_classes
        is_refusal = 400 <= response.status_code < 500 and response.status_code != 429
        if has_no_key and is_refusal and (wait := REFUSALS_WITHOUT_KEY.seconds_to_wait(client_of(self.request))):
            detail = "Too many requests without a valid key or signature have come from this address."
            return super().handle_exception(Throttled(wait, detail))
        return response

    @final
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Admit the caller, then refuse any input that the method does not declare, before the method runs."""
        self.perform_authentication(request)
        self.check_permissions(request)
        if method := getattr(self, str(request.method).lower(), None):
            self._check_input(request, getattr(method, "operation", _TAKES_NOTHING))

    def _check_input(self, request: Request, operation: Operation) -> None:
        query = parse_query(request.META.get("QUERY_STRING", ""), operation.query or Query)
        if operation.query:
            # The method is called with these, after the path's parameters.
            self.kwargs["query"] = query
        may_have_body = request.method != "GET" or request.META.get("CONTENT_LENGTH")
        if may_have_body and not (operation.body or operation.takes_text):
            # Many clients send `{}` for nothing.
            parse_body(request, Input)
        elif operation.body and issubclass(operation.body, WithReason) and not has_file_body(request):
            # The method parses a body that has more fields.
            model = WithReason if operation.body is WithReason else _ReasonAmongOthers
            audit.current().reason = parse_body(request, model).reason or ""


class OperatorView(ApiView):
    authentication_classes = [OperatorAuthentication]
    is_rate_limited = True

    def who_may_call(self, method: str) -> str:
        return "Needs the operator key."

    def check_permissions(self, request: Request) -> None:
        if self.is_rate_limited:
            throttle(Limit("operator", settings.OPERATOR_RATE_LIMIT_PER_MINUTE), OPERATOR)
        # Ignoring it would show or change every company's things where one company's were meant.
        if named_company_id(request) is not None:
            raise invalid(f"{COMPANY_HEADER}: This header is for /api/v1. This call is the operator's own.")
