"""The HTTP client under the providers' SDKs, and what its failures mean."""

import httpx
from django.conf import settings

from core import tracing
from rails.transfers import OutcomeUnknown, Refused

PAGE_SIZE = 100
# Ends a listing whose provider never says that it is over.
MAX_PAGES = 100_000
_CONNECT_SECONDS = 3
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_NOT_TAKEN = (401, 403, 429)


def new_client(timeout_seconds: float) -> httpx.Client:
    return httpx.Client(
        timeout=httpx.Timeout(timeout_seconds, connect=min(timeout_seconds, _CONNECT_SECONDS)),
        transport=transport(),
        event_hooks={"request": [_add_trace]},
        # A proxy named in the environment would take the sandbox off this machine.
        trust_env=not settings.SANDBOX,
    )


def transport() -> httpx.BaseTransport | None:
    """None is the network. Tests put their simulators here."""
    return None


def failure_of_connection(error: BaseException | None) -> Exception:
    kind = Refused if isinstance(error, _NEVER_SENT) else OutcomeUnknown
    return kind(f"The call ended in {type(error).__name__}.")


def failure_of_status(status: int | None) -> Exception:
    kind = Refused if status in _NOT_TAKEN else OutcomeUnknown
    return kind(f"The provider answered HTTP {status}.")


def _add_trace(request: httpx.Request) -> None:
    request.headers["traceparent"] = tracing.headers()["traceparent"]
