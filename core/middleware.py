from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from core import metrics, tracing
from core.api.errors import problem_response
from core.problems import Problem

View = Callable[[HttpRequest], HttpResponseBase]

# A GET of these can write: calling QuickBooks may renew its token, under a lease in DynamoDB.
_NOT_READS = ("/admin", "/api/v1/quickbooks/accounts", "/api/v1/quickbooks/callback")


def traced(get_response: View) -> View:
    """Give each request a trace id, and keep a query process to the API's reads."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        trace_id = tracing.trace_id_from(request.META.get("HTTP_TRACEPARENT", ""))
        with tracing.span(f"http {request.method}", trace_id):
            if settings.ROLE == "query" and not _only_reads(request):
                response: HttpResponseBase = problem_response(
                    Problem("READ_ONLY", "This process serves only the API's reads."), 405, {"Allow": "GET, HEAD"}
                )
            else:
                response = get_response(request)
        metrics.flush()
        response["Trace-Id"] = trace_id
        return response

    return middleware


def _only_reads(request: HttpRequest) -> bool:
    return request.method in ("GET", "HEAD") and not request.path.startswith(_NOT_READS)
