"""The WSGI application: the console behind Django's middleware, the API in front of it."""

import os
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import LimitedStream, WSGIHandler, WSGIRequest
from django.core.wsgi import get_wsgi_application

from settings import collector

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings.base")
_site = get_wsgi_application()

from core.middleware import traced  # noqa: E402

_API_PREFIXES = ("/api/v1/", "/ops/v1/", "/sandbox/v1/", "/healthz", "/readyz", "/metrics")


class _Request(WSGIRequest):
    """Django takes a chunked body for an empty one, and to `/abort` or `/approve` an empty one means every payment."""

    def __init__(self, environ: dict[str, Any]) -> None:
        super().__init__(environ)
        if not environ.get("CONTENT_LENGTH"):
            # One byte too many is enough for Django to refuse it.
            stream: Any = LimitedStream(environ["wsgi.input"], settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
            self._stream = stream

    @property
    def encoding(self) -> str:
        return "utf-8"

    @encoding.setter
    def encoding(self, _charset: str) -> None:
        """Django would decode the query string by whatever codec the Content-Type names."""


class _ApiHandler(WSGIHandler):
    """Skips sessions, CSRF and static files, which would double the cost of a poll."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        respond: Any = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]
        self._middleware_chain = traced(respond)


_api = _ApiHandler()
_api.request_class = _site.request_class = _Request
collector.tune()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    handler = _api if environ["PATH_INFO"].startswith(_API_PREFIXES) else _site
    return handler(environ, start_response)
