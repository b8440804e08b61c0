"""The simulated providers without sockets: the real adapters and SDKs talk to them at the HTTP client's edge."""

import json
import sqlite3
import threading
from contextlib import contextmanager
from unittest import mock
from urllib.parse import urlsplit

import httpx
import msgspec
from django.conf import settings
from django.test import Client

from rails import breaker
from rails.adapters import http, registry
from sandbox.providers import channels, control
from sandbox.providers.ledger import reply
from sandbox.providers.simulators import Fault, Simulators
from sandbox.providers.wire import Request


class Providers:
    """`around(name, request, proceed)` wraps each HTTP call to a provider and returns `proceed()`'s response.

    To inject a fault, raise before or after `proceed()`: `httpx.ConnectError` is a refusal, `httpx.ReadTimeout` a
    lost call or reply. A simulated crash must be a BaseException, since the SDKs swallow any other.
    """

    def __init__(self, now):
        self.simulators = Simulators(lambda _: sqlite3.connect(":memory:", check_same_thread=False), now)
        self.faults = dict.fromkeys(self.simulators.by_name, Fault.OK)
        self.around = lambda name, request, proceed: proceed()
        self.transport = httpx.MockTransport(self._handle)
        self._names = {urlsplit(url).port: name for name, url in settings.SANDBOX_PROVIDER_URLS.items()}
        self._lock = threading.Lock()

    @contextmanager
    def installed(self):
        """Create the channels, which needs the database, and answer their calls and the sandbox API's."""
        with mock.patch.object(http, "transport", lambda: self.transport):
            _forget_clients()
            channels.install(settings.SANDBOX_PROVIDER_URLS)
            try:
                yield self
            finally:
                _forget_clients()

    def set_fault(self, name, mode):
        self.faults[name] = Fault(mode)

    def transfers(self, company_id=None):
        return msgspec.to_builtins(self.simulators.transfers(company_id, None, 10**9)[0])

    def return_transfer(self, id, code):
        """The product hears of it from `deliver_webhooks()`, or from `rails.catch_up.read_all_channels()`."""
        return msgspec.to_builtins(self.simulators.return_transfer(id, code))

    def deliver_webhooks(self):
        """Post the webhooks that are due to the product, and return its answers."""
        return [
            Client().post(path, body, "application/json", headers=headers)
            for path, headers, body in list(self.simulators.take_webhooks(10**9))
        ]

    def _handle(self, sent):
        name = self._names[sent.url.port]
        request = Request(sent.method, sent.url.path, sent.url.query.decode(), dict(sent.headers), sent.content)
        if name == "control":
            response = self._control(request)
        else:
            response = self.around(name, request, lambda: self._call(name, request))
        return httpx.Response(response.status, headers=dict(response.headers), content=response.body)

    def _call(self, name, request):
        fault, simulator = self.faults[name], self.simulators.by_name[name]
        if fault is Fault.DOWN:
            raise httpx.ConnectError("Connection refused")
        if fault is Fault.HANG:
            raise httpx.ReadTimeout("Timed out")
        with self._lock:
            response = simulator.handle(request)
        if fault is Fault.LOSE_REPLY and simulator.is_write(request):
            raise httpx.RemoteProtocolError("Server disconnected without sending a response")
        return response

    def _control(self, request):
        if request.path != "/set_fault":
            return control.answer(self.simulators, request)
        self.set_fault(**json.loads(request.body))
        return reply(json.loads(request.body))


def _forget_clients():
    registry.forget()
    breaker.forget()
    control._client.cache_clear()
