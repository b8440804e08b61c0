"""Concurrency limits shared by all processes. A killed holder's slots come free within seconds."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from core import redis

_LIFETIME_SECONDS = 6
_held: set[str] = set()


@contextmanager
def take(pool: str, size: int) -> Iterator[bool]:
    """Hold one of the pool's slots for the block. Yield False, without waiting, if all are taken."""
    _start_renewing()
    slot = next((name for name in _names(pool, size) if _claim(name)), None)
    if slot is None:
        yield False
        return
    _held.add(slot)
    try:
        yield True
    finally:
        _held.discard(slot)
        with redis.best_effort():
            redis.client().delete(slot)


def in_use(pool: str, size: int) -> int:
    return int(redis.client().exists(*_names(pool, size)))


def _names(pool: str, size: int) -> list[str]:
    return [f"slot:{pool}:{number}" for number in range(size)]


def _claim(name: str) -> bool:
    return bool(redis.client().set(name, 1, nx=True, ex=_LIFETIME_SECONDS))


@cache
def _start_renewing() -> None:
    threading.Thread(target=_renew_forever, name="slot-renewal", daemon=True).start()


def _renew_forever() -> None:
    while True:
        time.sleep(_LIFETIME_SECONDS / 3)
        with redis.best_effort():
            for name in list(_held):
                redis.client().expire(name, _LIFETIME_SECONDS)
