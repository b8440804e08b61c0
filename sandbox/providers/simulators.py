"""All the simulated providers together, with what the sandbox API does to them."""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import datetime
from enum import StrEnum
from typing import Any

from core.problems import NotFound
from sandbox.providers.bank import BackupBank, Bank
from sandbox.providers.card import CardProcessor
from sandbox.providers.ledger import Ledger, Movement
from sandbox.providers.quickbooks import QuickBooks
from sandbox.providers.wire import Simulator

SIMULATORS: dict[str, Any] = {"bank": Bank, "backup_bank": BackupBank, "card": CardProcessor, "quickbooks": QuickBooks}
CURSOR = r"^[0-9]{1,18}\.[0-9]{1,18}\.[a-z_]+$"


class Fault(StrEnum):
    OK = "ok"
    DOWN = "down"
    HANG = "hang"
    LOSE_REPLY = "lose_reply"


class Simulators:
    def __init__(
        self, connect: Callable[[str], sqlite3.Connection], now: Callable[[], datetime], key: bytes | None = None
    ) -> None:
        self.by_name: dict[str, Simulator] = {
            name: kind(connect(name), now, key) if issubclass(kind, Ledger) else kind(connect(name), now)
            for name, kind in SIMULATORS.items()
        }
        self._ledgers = {name: it for name, it in self.by_name.items() if isinstance(it, Ledger)}

    def transfers(self, company_id: str | None, cursor: str | None, limit: int) -> tuple[list[Movement], str | None]:
        """Return a page of every provider's movements, oldest first, and the next page's cursor."""
        created, number, provider = cursor.split(".") if cursor else ("0", "0", "")
        after = (int(created), int(number), provider)
        found = {
            position: movement
            for name, simulator in self._ledgers.items()
            for at, count, movement in simulator.movements(company_id, after[:2], limit + 2)
            if (position := (at, count, name)) > after
        }
        shown = sorted(found)[:limit]
        for position in shown:
            found[position].provider = position[2]
        next_cursor = ".".join(map(str, shown[-1])) if len(found) > limit else None
        return [found[position] for position in shown], next_cursor

    def return_transfer(self, transfer_id: str, code: str) -> Movement:
        for name, simulator in self._ledgers.items():
            if movement := simulator.return_transfer(transfer_id, code):
                movement.provider = name
                return movement
        raise NotFound("transfer")

    def take_webhooks(self, limit: int = 50) -> Iterator[tuple[str, dict[str, str], bytes]]:
        """Yield (path on the product, headers, body) for up to `limit` due webhooks of each provider."""
        for name, simulator in self._ledgers.items():
            for headers, body in simulator.take_webhooks(limit):
                yield f"/webhooks/{name}", headers, body
