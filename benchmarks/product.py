"""A running Billpay, and seeded work for it."""

import math
import os
import random
import signal
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.timing import Client, Processes
from tests.support.stack import BILLPAY, Stack, wait_until

_ROUTING_NUMBER = "021000021"
_LONGEST_WAIT_SECONDS = 1800
_WRITE_UNITS_AT_REST = 6


class Billpay:
    def __init__(self, stack: Stack, seed: int) -> None:
        self.stack = stack
        self.random = random.Random(seed)
        self.operator = self.client(stack.credentials["operatorKey"])

    @property
    def processes(self) -> Processes:
        return Processes(self.pids("web", "worker", "worker-2", "beat"), self.pids("dynamodb", "redis"))

    def pids(self, *names: str) -> list[int]:
        return [self.stack.child(name)["pid"] for name in names]

    def client(self, key: str, port: int | None = None) -> Client:
        return Client(port or self.stack.port, {"Authorization": f"Bearer {key}"})

    def stop_workers(self) -> None:
        """Hold SQLite's lock meanwhile, or a worker could be stopped with it and block every write."""
        with closing(sqlite3.connect(self.stack.data_dir.path / "billpay.sqlite3", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            for pid in self.pids("worker", "worker-2", "beat"):
                os.kill(pid, signal.SIGSTOP)
                wait_until(lambda pid=pid: psutil.Process(pid).status() == psutil.STATUS_STOPPED)

    @contextmanager
    def timers_stopped(self) -> Iterator[None]:
        """Workers still do what is due at once. What is due later waits for the end of the block."""
        beat = psutil.Process(self.stack.child("beat")["pid"])
        beat.suspend()
        try:
            yield
        finally:
            beat.resume()

    def set_latency(self, *, providers_ms: int, dynamodb_ms: int) -> None:
        for name in ("bank", "backup_bank", "card", "quickbooks"):
            self.operator.call("PUT", f"/sandbox/v1/faults/{name}", {"latencyMs": providers_ms})
        Client(self.stack.child("dynamodb")["port"], {}).call("PUT", "/latency", {"latencyMs": dynamodb_ms})

    def bank_calls(self) -> int:
        """Return how many requests the simulated banks have had."""
        calls = Client(self.stack.child("providers")["port"], {}).get("/calls")
        return int(calls["bank"] + calls["backup_bank"])

    def wait_until_idle(self) -> None:
        """Wait until for three seconds nothing but the mark of `core.restores` has been written to DynamoDB."""
        seen = [-math.inf]

        def is_quiet() -> bool:
            seen.append(self.stack.dynamodb_usage()["writeUnits"])
            return seen[-1] - seen[-2] <= _WRITE_UNITS_AT_REST

        wait_until(is_quiet, _LONGEST_WAIT_SECONDS, pause=3)


class Company:
    def __init__(self, billpay: Billpay, vendors: int = 200, **fields: object) -> None:
        self._billpay = billpay
        self._random = billpay.random
        self.id = billpay.operator.post("/ops/v1/companies", {"name": "Bench", "email": "ap@example.com"} | fields)[
            "id"
        ]
        self.key = self.new_key()
        self.api = billpay.client(self.key)
        account = {"routingNumber": _ROUTING_NUMBER, "accountNumber": "11110000"}
        self.bank = self.api.post("/api/v1/funding-sources", {"method": "BANK_ACCOUNT", "bankAccount": account})["id"]
        self.vendors: list[str] = []
        if vendors:
            self.api.post("/api/v1/vendors", self.vendor_file(vendors))
            self.vendors = [vendor["id"] for vendor in self.api.get("/api/v1/vendors?limit=1000")["data"]]

    @cached_property
    def card(self) -> str:
        return str(self.api.post("/api/v1/funding-sources", {"method": "CREDIT_CARD", "cardToken": "card_ok"})["id"])

    def new_key(self) -> str:
        body = {"name": "Bench", "roles": ["read", "submit", "approve"]}
        return str(self._billpay.operator.post(f"/ops/v1/companies/{self.id}/api-keys", body)["key"])

    def vendor_file(self, count: int) -> bytes:
        rows = (
            f"V{number},Vendor {number},v{number}@example.com,{_ROUTING_NUMBER},{account}"
            for number, account in enumerate(self._random.sample(range(10**9, 8 * 10**9), count))
        )
        return "\n".join(["Vendor ID,Name,Email,Routing Number,Account Number", *rows]).encode()

    def bill_file(self, rows: int, vendors: int) -> bytes:
        lines = (f"V{number % vendors},{self._bill_number()},{self._cents() / 100:.2f}" for number in range(rows))
        return "\n".join(["Vendor ID,Invoice Number,Amount", *lines]).encode()

    def batch(self, size: int, **terms: object) -> dict[str, Any]:
        """A request for `size` payments of one bill each, to vendors picked at random."""
        return {"payments": [self._instruction() | terms for _ in range(size)]}

    def wait_for(self, batch: dict[str, Any], settled: int, pause: float = 0.25) -> None:
        path = f"/api/v1/batches/{batch['id']}?limit=1"
        wait_until(lambda: self.api.get(path)["counts"].get("SETTLED", 0) >= settled, _LONGEST_WAIT_SECONDS, pause)

    def wait_until_booked(self, pause: float = 0.25) -> None:
        path = "/api/v1/payments?bookingStatus=PENDING&limit=1"
        wait_until(lambda: not self.api.get(path)["data"], _LONGEST_WAIT_SECONDS, pause)

    def pay(self, size: int, pause: float = 0.25) -> dict[str, Any]:
        """Submit a batch and wait until all of it is settled."""
        batch: dict[str, Any] = self.api.post("/api/v1/batches", self.batch(size))
        self.wait_for(batch, size, pause)
        return batch

    def _instruction(self) -> dict[str, Any]:
        cents = self._cents()
        return {
            "vendorId": self._random.choice(self.vendors),
            "fundingSourceId": self.bank,
            "deliveryMethod": "ACH",
            "amountCents": cents,
            "bills": [{"number": self._bill_number(), "amountCents": cents}],
        }

    def _cents(self) -> int:
        return self._random.randrange(1_00, 20_000_00)

    def _bill_number(self) -> str:
        return f"INV-{self._random.randrange(10**9)}"


@contextmanager
def running(seed: int, command: Sequence[str] = BILLPAY) -> Iterator[Billpay]:
    """A new sandbox, with its demo company paid and at rest. `released.install()` gives another `command`."""
    with TemporaryDirectory() as directory, Stack(directory, command=(*command, "up")) as stack:
        billpay = Billpay(stack, seed)
        billpay.wait_until_idle()
        try:
            yield billpay
        finally:
            stack.kill_everything()
