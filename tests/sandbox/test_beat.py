import os
import time
from unittest import mock

import pytest
from celery import current_app

from sandbox import activity, beat


@pytest.fixture
def sends(settings, tmp_path):
    """Return whether beat sends a task whose turn comes `after` this many seconds."""
    settings.SANDBOX_DATA_DIR = str(tmp_path)
    current_app.loader.import_default_modules()
    scheduler = beat.RestingScheduler(current_app, lazy=True)
    now = time.monotonic()

    def offer(task, after=0):
        nonlocal now
        now += after
        with mock.patch.object(beat, "time") as clock, mock.patch.object(scheduler, "apply_async") as send:
            clock.monotonic.return_value = now
            scheduler.apply_entry(mock.Mock(task=task))
        return send.called

    return offer


def leave_alone(directory):
    os.utime(directory / "last-request", (0, time.time() - 11))


def test_at_rest_a_timer_keeps_the_live_pace_or_a_minute(sends, tmp_path):
    leave_alone(tmp_path)

    assert [sends("core.tasks.refind_overdue", 2) for _ in range(4)] == [True, False, False, True]
    assert [sends("rails.tasks.read_provider_events", 31) for _ in range(3)] == [True, False, True]


@pytest.mark.parametrize(("path", "wakes"), [("/api/v1/batches", True), ("/readyz", False)])
def test_a_request_ends_the_rest_unless_it_is_a_probe(sends, tmp_path, monkeypatch, path, wakes):
    monkeypatch.setattr(activity, "_noted_at", 0)
    assert sends("core.tasks.refind_overdue")
    leave_alone(tmp_path)

    activity.note_request({"PATH_INFO": path})

    assert sends("core.tasks.refind_overdue", 2) is wakes
