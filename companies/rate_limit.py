"""A limit on each key's requests a minute, shared by all processes."""

import threading
import time

from django.conf import settings

from core import redis

_lock = threading.Lock()
_minute = 0
_allowance: dict[str, int] = {}


def seconds_to_wait(key_id: str) -> int:
    """Count one request. Return 0 if it may go ahead."""
    global _minute
    minute, second = divmod(int(time.time()), 60)
    with _lock:
        if minute != _minute:
            _minute = minute
            _allowance.clear()
        if _allowance.get(key_id):
            _allowance[key_id] -= 1
            return 0
    granted = _reserve(key_id, minute)
    if not granted:
        return 60 - second
    with _lock:
        _allowance[key_id] = _allowance.get(key_id, 0) + granted - 1
    return 0


def _reserve(key_id: str, minute: int) -> int:
    """Take a thousandth of the limit at once, so that most requests need no call to Redis."""
    limit = settings.RATE_LIMIT_PER_MINUTE
    block = taken = max(1, limit // 1000)
    with redis.best_effort(), redis.client().pipeline(transaction=False) as pipeline:
        name = f"rate:{key_id}:{minute}"
        taken, _ = pipeline.incrby(name, block).expire(name, 120).execute()
    return block if taken <= limit else 0
