"""Tryton, the open payables system that Billpay is compared with, on PostgreSQL under two gunicorn workers."""

import base64
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg

from benchmarks.timing import Client, Processes, family
from sandbox.launch import ports
from tests.support import postgres
from tests.support.stack import wait_until

_HOME = Path(__file__).resolve().parents[1] / ".tools" / "tryton"
_PACKAGES = (
    "trytond==8.2.5",
    "trytond-account-payment==8.2.0",
    "trytond-company==8.2.1",
    "gunicorn",
    "psycopg[binary,pool]",
)
_PASSWORD = "benchmark-only-password"


class Tryton:
    def __init__(self, port: int, processes: Processes) -> None:
        self.processes = processes
        self._client = Client(port, {})
        self._context: dict[str, int] = {}
        user, session = self._rpc("common.db.login", "admin", {"password": _PASSWORD})[:2]
        token = base64.b64encode(f"admin:{user}:{session}".encode()).decode()
        self._client.headers["Authorization"] = f"Session {token}"
        [currency] = self._model("currency.currency.create", [{"name": "Dollar", "code": "USD", "symbol": "$"}])
        owner, *self._parties = self._model("party.party.create", [{"name": f"Party {n}"} for n in range(201)])
        [company] = self._model("company.company.create", [{"party": owner, "currency": currency}])
        self._model("res.user.write", [user], {"companies": [["add", [company]]], "company": company})
        self._context = {"company": company}
        journal = {"name": "Bank", "currency": currency, "company": company, "process_method": "manual"}
        [self._journal] = self._model("account.payment.journal.create", [journal])

    def payments_of(self, amounts: Sequence[int]) -> list[dict[str, Any]]:
        return [
            {
                "company": self._context["company"],
                "journal": self._journal,
                "kind": "payable",
                "party": self._parties[number % len(self._parties)],
                "amount": {"__class__": "Decimal", "decimal": f"{cents // 100}.{cents % 100:02d}"},
                "reference": f"INV-{cents}",
            }
            for number, cents in enumerate(amounts)
        ]

    def create_and_submit(self, payments: Sequence[dict[str, Any]]) -> list[int]:
        ids: list[int] = self._model("account.payment.create", payments)
        self._model("account.payment.submit", ids)
        return ids

    def read_statuses(self, ids: Sequence[int]) -> None:
        if {row["state"] for row in self._model("account.payment.read", ids, ["state"])} != {"submitted"}:
            raise RuntimeError("The peer did not submit its payments.")

    def _model(self, method: str, *arguments: object) -> Any:
        return self._rpc(f"model.{method}", *arguments, self._context)

    def _rpc(self, method: str, *arguments: object) -> Any:
        answer = self._client.post("/peer/rpc/", {"id": 1, "method": method, "params": arguments})
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]


@contextmanager
def running() -> Iterator[Tryton]:
    _install()
    with postgres.throwaway() as url, TemporaryDirectory() as directory, psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE peer")
        [backend] = admin.execute("SELECT pg_backend_pid()").fetchone() or ()
        Path(directory, "password").write_text(_PASSWORD)
        environment = os.environ | {
            "TRYTOND_DATABASE__URI": url.replace("postgres://", "postgresql://").removesuffix("postgres"),
            # Its workers then tell each other of changes at once, instead of every five minutes.
            "TRYTOND_CACHE__CLEAN_TIMEOUT": "0",
            "TRYTONPASSFILE": f"{directory}/password",
        }
        activate = ["-d", "peer", "-u", "account_payment", "--activate-dependencies", "--email", "peer@example.com"]
        subprocess.run([_HOME / "bin/trytond-admin", *activate], env=environment, check=True, capture_output=True)
        [port] = ports.free(1)
        serve = ["--workers=2", f"--bind={ports.HOST}:{port}", "--log-level=error", "trytond.application:app"]
        with subprocess.Popen(
            [_HOME / "bin/gunicorn", *serve], env=environment, cwd=directory, stderr=subprocess.DEVNULL
        ) as server:
            try:
                wait_until(lambda: ports.listening(port))
                yield Tryton(port, Processes([server.pid], [family([backend])[0].ppid()]))
            finally:
                server.terminate()


def _install() -> None:
    if not (_HOME / "bin/gunicorn").exists():
        subprocess.run([sys.executable, "-m", "venv", _HOME], check=True)
        subprocess.run([_HOME / "bin/pip", "install", "--quiet", *_PACKAGES], check=True)
