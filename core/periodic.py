"""Declares the tasks that Celery beat runs."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from celery import shared_task
from django.conf import settings

SCHEDULE: dict[str, dict[str, Any]] = {}


def periodic(
    *, every: timedelta, in_sandbox: timedelta | None = None, queue: str = "lifecycle"
) -> Callable[[Callable[[], None]], Any]:
    """Run a function of an app's `tasks` module on a timer. Two beats run it twice, so it must be safe to."""
    seconds = (in_sandbox if settings.SANDBOX and in_sandbox else every).total_seconds()

    def declare(function: Callable[[], None]) -> Any:
        name = f"{function.__module__}.{function.__name__}"
        # Runs that pile up while no worker is alive are worth no more than the next one.
        SCHEDULE[name] = {"task": name, "schedule": seconds, "options": {"queue": queue, "expires": max(seconds, 5)}}
        return shared_task(name=name)(function)

    return declare
