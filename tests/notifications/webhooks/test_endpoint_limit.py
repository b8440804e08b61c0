import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from django.db import connection

from core import audit
from core.models import RuntimeSettings
from core.problems import Conflict
from notifications.models import WebhookEndpoint
from notifications.webhooks import endpoints


@pytest.fixture
def committing(django_db_setup, django_db_blocker, monkeypatch):
    """Threads see only what is committed, so this cleans up after them."""
    monkeypatch.setattr(audit, "record", lambda **entry: None)
    with django_db_blocker.unblock():
        yield
        WebhookEndpoint.objects.all().delete()
        RuntimeSettings.objects.all().delete()


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite runs one writing transaction at a time.")
def test_requests_at_once_cannot_pass_the_operators_limit(committing, monkeypatch):
    monkeypatch.setattr(endpoints, "MAX_ENDPOINTS", 1)
    both_have_counted = threading.Barrier(2)

    def wait_for_the_other():
        with suppress(threading.BrokenBarrierError):
            both_have_counted.wait(0.5)
        return "whsec_1"

    def add(url):
        with closing(connection), suppress(Conflict):
            endpoints.add(None, url, None, actor="operator")

    monkeypatch.setattr(endpoints, "_new_secret", wait_for_the_other)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, ["https://a.example/hook", "https://b.example/hook"]))

    assert WebhookEndpoint.objects.count() == 1
