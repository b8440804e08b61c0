"""A per-process cache for settings, flags and keys, short enough that a change is everywhere within 2 s."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from cachetools import TTLCache, cached

LIFETIME_SECONDS = 1.0
F = TypeVar("F", bound=Callable[..., Any])

_lock = threading.Lock()
_caches: list[TTLCache[Any, Any]] = []


def briefly(function: F) -> F:
    results: TTLCache[Any, Any] = TTLCache(maxsize=10_000, ttl=LIFETIME_SECONDS)
    _caches.append(results)
    return cast(F, cached(results, lock=_lock)(function))


def forget(**_signal_arguments: object) -> None:
    """Make this process read everything afresh."""
    with _lock:
        for results in _caches:
            results.clear()
