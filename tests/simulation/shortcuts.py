"""What a seed skips to be cheap. None of it decides anything, and none of it is where a fault goes in."""

from contextlib import ExitStack, contextmanager
from unittest import mock

from celery import current_app

from core import metrics, slots


@contextmanager
def installed():
    with ExitStack() as stack:
        for patch in (
            mock.patch.object(metrics, "flush", metrics._unsent.clear),
            # A slot then lapses whenever its holder is paused for long, which only adds races.
            mock.patch.object(slots, "_start_renewing", lambda: None),
            mock.patch("core.table.DUE_SHARDS", 2),
            mock.patch("core.overdue.DUE_SHARDS", 2),
        ):
            stack.enter_context(patch)
        yield


def load_tasks_once():
    current_app.loader.import_default_modules()
    current_app.loader.import_default_modules = lambda: None
