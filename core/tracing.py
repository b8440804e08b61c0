"""One trace id from a request through its tasks, logs and provider calls, exported over OTLP if configured."""

import os
import re
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from opentelemetry import trace as otel

_TRACEPARENT = re.compile(r"00-((?!0{32})[0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_current: ContextVar[str] = ContextVar("trace_id", default="")


def trace_id() -> str:
    """Return the current trace's id, or a new one outside any trace."""
    return _current.get() or os.urandom(16).hex()


def trace_id_from(traceparent: str) -> str:
    found = _TRACEPARENT.fullmatch(traceparent)
    return found[1] if found else os.urandom(16).hex()


def add_to_log(_logger: object, _method: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    if current := _current.get():
        line.setdefault("trace_id", current)
    return line


def headers() -> dict[str, str]:
    """Return the W3C header that carries the current trace to another system."""
    return {"traceparent": f"00-{trace_id()}-{os.urandom(8).hex()}-01"}


@contextmanager
def span(name: str, trace: str) -> Iterator[None]:
    """Run the block as part of the trace with the id `trace`."""
    token = _current.set(trace)
    try:
        if not settings.OTLP_URL:
            yield
            return
        parent = otel.SpanContext(int(trace, 16), int(trace[16:], 16) or 1, True, otel.TraceFlags(1))
        context = otel.set_span_in_context(otel.NonRecordingSpan(parent))
        with otel.get_tracer("billpay").start_as_current_span(name, context, record_exception=False):
            yield
    finally:
        _current.reset(token)


def export_to(url: str) -> None:
    # These come with the optional `otel` extra.
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": "billpay"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint=url)))
    otel.set_tracer_provider(provider)
