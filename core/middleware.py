from collections.abc import Callable
from functools import lru_cache

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve

from core import metrics, tracing
from core.api.errors import problem_response
from core.problems import Problem, invalid

View = Callable[[HttpRequest], HttpResponseBase]

# A GET of these can write: calling QuickBooks may renew its token, under a lease in DynamoDB.
_NOT_READS = ("/admin", "/portal", "/api/v1/quickbooks/accounts", "/api/v1/quickbooks/callback")


def traced(get_response: View) -> View:
    """Give each request a trace id, and turn away what no view should see."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        trace_id = tracing.trace_id_from(request.META.get("HTTP_TRACEPARENT", ""))
        with tracing.span(f"http {request.method}", trace_id):
            if settings.ROLE == "query" and not _only_reads(request):
                response: HttpResponseBase = problem_response(
                    Problem("READ_ONLY", "This process serves only the API's reads."), 405, {"Allow": "GET, HEAD"}
                )
            elif "%00" in request.META.get("QUERY_STRING", ""):
                # PostgreSQL cannot compare with one, and the console's filters go to it as they are.
                response = problem_response(invalid("The query string has a NUL character."))
            else:
                response = get_response(request)
        metrics.flush()
        response["Trace-Id"] = trace_id
        return response

    return middleware


def api_shortcut(get_response: View) -> View:
    """Call an API view at once. The middleware below this serves pages, and would double the cost of a poll."""
    # A poll asks for one path again and again.
    route_of = lru_cache(maxsize=256)(resolve)

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(settings.API_PATHS):
            return get_response(request)
        match = route_of(request.path_info)
        response: HttpResponseBase = match.func(request, *match.args, **match.kwargs)
        return response

    return middleware


def _only_reads(request: HttpRequest) -> bool:
    return request.method in ("GET", "HEAD") and not request.path.startswith(_NOT_READS)
