"""The shared Redis client. Nothing in Redis is the only copy: losing it costs time only."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import structlog
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

logger = structlog.get_logger()

REDIS_ERRORS = (RedisError, OperationalError)


@cache
def client() -> Any:
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=1, retry=Retry(NoBackoff(), retries=1)
    )


@contextmanager
def best_effort() -> Iterator[None]:
    """Carry on if Redis, or the broker on it, is away."""
    try:
        yield
    except REDIS_ERRORS as error:
        logger.warning("redis.unavailable", error=type(error).__name__)
