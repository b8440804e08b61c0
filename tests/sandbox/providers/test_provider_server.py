"""The simulators behind real sockets, driven by the real adapters and the sandbox API."""

import asyncio
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import fakeredis
import httpx
import pytest

from core import memo, redis
from rails import breaker, gateway
from rails.adapters import registry
from rails.models import Channel
from rails.transfers import OutcomeUnknown, Rail, Refused, State
from sandbox.clock import SharedClock
from sandbox.providers import channels
from sandbox.providers.faults import Fault
from sandbox.providers.port import Port
from sandbox.providers.wire import Response
from tests.rails.conftest import never_restored, notices  # noqa: F401
from tests.rails.transfer_requests import ACCOUNT, ask, request_of, send_fully

OPERATOR = {"Authorization": "Bearer test-operator-key"}


def wait_for(condition):
    for _ in range(3000):
        with suppress(httpx.HTTPError):
            if condition():
                return
        time.sleep(0.02)
    raise TimeoutError


class Server:
    def __init__(self, data_dir, product_url):
        with ExitStack() as held:
            names = ("bank", "backup_bank", "card", "control")
            ports = {
                name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names
            }
        self.data_dir = data_dir
        self.urls = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
        self.command = [sys.executable, "-m", "sandbox.providers.server", "--data-dir", str(data_dir)]
        self.command += ["--product-url", product_url]
        self.command += [part for name, port in ports.items() for part in ("--port", name, str(port))]

    def start(self):
        self.process = subprocess.Popen(self.command)
        wait_for(lambda: httpx.get(self.urls["control"], trust_env=False))

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def webhooks():
    received = []

    class Product(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Product) as product:
        threading.Thread(target=product.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{product.server_port}", received
        product.shutdown()


@pytest.fixture(scope="module")
def running(tmp_path_factory, webhooks):
    server = Server(tmp_path_factory.mktemp("providers"), webhooks[0])
    server.start()
    yield server
    server.kill()


@pytest.fixture
def server(running, db, settings, monkeypatch, client):
    fake = fakeredis.FakeRedis(server=fakeredis.FakeServer())
    monkeypatch.setattr(redis, "client", lambda: fake)
    settings.SANDBOX_PROVIDER_URLS = running.urls
    breaker.forget()
    channels.install(running.urls)
    yield running
    set_fault(client, "ok")
    for cache in (registry, breaker, memo):
        cache.forget()


def set_fault(client, mode):
    assert (
        client.put("/sandbox/v1/faults/bank", {"mode": mode}, "application/json", headers=OPERATOR).status_code == 200
    )


def transfers_of(client, company):
    return client.get("/sandbox/v1/transfers", {"companyId": company}, headers=OPERATOR).json()["data"]


def test_down_refuses_even_over_a_connection_that_was_open(server, client):
    gateway.send("bank", request_of(company="down"))
    set_fault(client, "down")

    with pytest.raises(Refused):
        gateway.send("bank", request_of(company="down"))
    gateway.send("backup_bank", request_of(company="down"))
    set_fault(client, "ok")
    gateway.send("bank", request_of(company="down"))

    assert [transfer["provider"] for transfer in transfers_of(client, "down")] == ["bank", "backup_bank", "bank"]


def test_open_connections_are_closed_by_the_time_a_port_is_down():
    async def answer(_request):
        return Response(200, b"{}")

    async def go_down():
        port = Port(0, answer, lambda _: False)
        loop = asyncio.get_running_loop()
        await port.set_fault(Fault.OK)
        with socket.create_connection(("127.0.0.1", port.number)) as caller:
            caller.setblocking(False)
            await loop.sock_sendall(caller, b"GET / HTTP/1.1\r\n\r\n")
            await loop.sock_recv(caller, 1000)
            await port.set_fault(Fault.DOWN)
            # This blocks the loop, so a close that was only scheduled never happens.
            return select.select([caller], [], [], 2)[0]

    assert asyncio.run(go_down())


def test_slow_calls_wait_side_by_side():
    async def call_together():
        arrived = []
        all_arrived = asyncio.Event()

        async def answer(request):
            arrived.append(request)
            if len(arrived) == 3:
                all_arrived.set()
            return Response(200, b"{}")

        port = Port(0, answer, lambda _: False)
        await port.set_fault(Fault.OK, latency_ms=60_000)
        async with httpx.AsyncClient(timeout=None, trust_env=False) as caller:
            calls = [asyncio.create_task(caller.get(f"http://127.0.0.1:{port.number}/")) for _ in range(3)]
            await asyncio.wait_for(all_arrived.wait(), 30)
            answered, _ = await asyncio.wait(calls, timeout=0.1)
            for call in calls:
                call.cancel()
        return answered

    assert asyncio.run(call_together()) == set()


def test_a_server_error_after_the_write_makes_the_transfer_once(server, client):
    set_fault(client, "server_error_after_write")
    request = request_of(company="error")

    assert gateway.send("bank", request).reference == gateway.send("bank", request).reference
    assert len(transfers_of(client, "error")) == 1


def test_hang_neither_answers_nor_acts(server, client):
    Channel.objects.filter(name="bank").update(timeout_seconds=0.2)
    memo.forget()
    set_fault(client, "hang")

    with pytest.raises(OutcomeUnknown):
        gateway.send("bank", request_of(company="hang"))
    set_fault(client, "ok")

    assert transfers_of(client, "hang") == []


def test_lose_reply_makes_the_transfer_once(server, client):
    set_fault(client, "lose_reply")
    request = request_of(company="lost")

    assert gateway.send("bank", request).reference == gateway.send("bank", request).reference
    assert len(transfers_of(client, "lost")) == 1


def test_a_late_return_arrives_as_a_webhook_that_the_product_accepts(server, client, webhooks, notices):  # noqa: F811
    request = request_of(company="late")
    reference = gateway.send("bank", request).reference
    SharedClock(server.data_dir).advance(5)
    assert ask("bank", request).state is State.SETTLED

    client.post(f"/sandbox/v1/transfers/{reference}/return", {"code": "R23"}, "application/json", headers=OPERATOR)

    wait_for(lambda: webhooks[1])
    path, headers, body = webhooks[1].pop()
    signed = {name: value for name, value in headers.items() if name.startswith("webhook-")}
    assert client.post(path, body, "application/json", headers=signed).status_code == 200
    assert notices == [("bank", [reference])]
    assert (ask("bank", request).state, ask("bank", request).code) == (State.RETURNED, "R23")


def test_records_survive_a_kill_and_hold_no_plain_account_number(server, client):
    gateway.send("bank", request_of(company="killed"))
    send_fully("card", request_of(Rail.CARD_CHARGE, company="killed"))
    server.kill()
    server.start()

    assert [transfer["accountNumber"] for transfer in transfers_of(client, "killed")] == [ACCOUNT, None]
    stored = b"".join(path.read_bytes() for path in (server.data_dir / "providers").iterdir())
    assert ACCOUNT.encode() not in stored
    assert b"card_ok" not in stored
