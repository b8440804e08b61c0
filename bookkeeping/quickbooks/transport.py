from functools import lru_cache
from typing import Any

import httpx
from django.conf import settings

from rails.adapters import http


def send(method: str, url: str, **options: Any) -> httpx.Response:
    """Make one attempt. Raise `Refused` if it certainly never left, and `OutcomeUnknown` if no answer came."""
    try:
        return _client(http.transport()).request(method, url, **options)
    except httpx.HTTPError as error:
        raise http.failure_of_connection(error) from None


@lru_cache(maxsize=1)
def _client(_transport: httpx.BaseTransport | None) -> httpx.Client:
    client = http.new_client(settings.QUICKBOOKS_TIMEOUT.total_seconds())
    client.headers["Accept"] = "application/json"
    return client
