"""The WSGI application: Django, behind what it leaves undone about request bodies and sending."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, cast

import msgspec
from django.conf import settings
from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, reset_queries
from django.http import HttpResponse, HttpResponseBase

from core import after_response
from core.problems import invalid
from settings import collector

_django = get_wsgi_application()
collector.tune()
# Every request would pay for these. There is no cache or query log, and the start of a request checks the connection.
request_started.disconnect(reset_queries)
request_finished.disconnect(close_caches)
request_finished.disconnect(close_old_connections)

from core.api.errors import problem_response  # noqa: E402 It needs the settings.

_CHARSET = re.compile(r";\s*charset[^;]*", re.IGNORECASE)
_LENGTH_REQUIRED = (
    "Send this body with a Content-Length. Only a whole JSON object can be sent in chunks, "
    "because nothing else shows whether it broke off."
)
_MEGABYTE = 2**20
_MOST_MEGABYTES_DISCARDED = 100


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if "CONTENT_TYPE" in environ:
        # Django would decode the query string by whatever codec this names.
        environ["CONTENT_TYPE"] = _CHARSET.sub("", environ["CONTENT_TYPE"])
    announces_body = environ.get("CONTENT_LENGTH") or "HTTP_TRANSFER_ENCODING" in environ
    if environ["REQUEST_METHOD"] == "GET" and not announces_body:
        return _in_one_piece(_django(environ, start_response))
    incoming = environ["wsgi.input"]
    if refusal := _receive_body(environ):
        start_response(f"{refusal.status_code} {refusal.reason_phrase}", list(refusal.items()))
        return [refusal.content]
    with after_response.collecting() as actions:
        response = _django(environ, start_response)
    _discard_rest(incoming)
    return _followed_by(actions, response) if actions else _in_one_piece(response)


def _followed_by(actions: Iterable[after_response.Action], response: HttpResponseBase) -> Iterator[bytes]:
    try:
        yield from cast(Iterable[bytes], response)
    finally:
        response.close()
        for action in actions:
            action()


def _in_one_piece(response: HttpResponseBase) -> Iterable[bytes]:
    """Granian sends a list in one write. Anything else it streams, from one thread to another."""
    if not isinstance(response, HttpResponse):
        return cast(Iterable[bytes], response)
    response.close()
    return [response.content]


def _receive_body(environ: dict[str, Any]) -> HttpResponse | None:
    """Read a body that is within the limit and state its length. Return a refusal if it may have broken off.

    Django takes a chunked body for an empty one, which to `/abort` or `/approve` means every payment. It also takes the
    start of an upload for the whole.
    """
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    announced = int(environ.get("CONTENT_LENGTH") or 0)
    if announced > limit:
        return None
    body = environ["wsgi.input"].read(announced or limit + 1)
    environ["CONTENT_LENGTH"] = str(len(body))
    # Django refuses a long body by its length, but a form would still read the part that is here.
    environ["wsgi.input"] = io.BytesIO(body if len(body) <= limit else b"")
    if len(body) < announced:
        return problem_response(invalid("The body is shorter than its Content-Length."))
    is_chunked = "HTTP_TRANSFER_ENCODING" in environ and environ["REQUEST_METHOD"] in ("POST", "PUT", "PATCH")
    if is_chunked and len(body) <= limit and not _is_whole_json_object(body):
        return problem_response(invalid(_LENGTH_REQUIRED), 411)
    return None


def _is_whole_json_object(body: bytes) -> bool:
    """Granian ends a chunked body that broke off as it ends a whole one, so the body must show its own end."""
    try:
        return memoryview(msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=msgspec.Raw))[:1] == b"{"
    except (msgspec.DecodeError, RecursionError):
        return False


def _discard_rest(incoming: IO[bytes]) -> None:
    """Many clients read no answer until they have sent everything, and would see a broken pipe for our refusal."""
    for _ in range(_MOST_MEGABYTES_DISCARDED):
        if not incoming.read(_MEGABYTE):
            return
