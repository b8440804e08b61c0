"""The simulated providers in one process: a loopback port for each, and a control port."""

import asyncio
import os
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click
import httpx
import msgspec

from sandbox.clock import SharedClock
from sandbox.providers import control
from sandbox.providers.faults import Fault, answer_under
from sandbox.providers.port import Port
from sandbox.providers.simulators import Simulators
from sandbox.providers.wire import Request, Response, Simulator, reply

_WEBHOOK_INTERVAL_SECONDS = 0.5


def serve(data_dir: Path, ports: Mapping[str, int], product_url: str | None = None) -> None:
    """Serve until killed. `ports` has one for `control` and for each simulator; webhooks go to `product_url`."""
    asyncio.run(_serve(data_dir, ports, product_url))


async def _serve(data_dir: Path, numbers: Mapping[str, int], product_url: str | None) -> None:
    simulators = _open_simulators(data_dir)
    ports = {name: _port_of(simulators.by_name[name], number) for name, number in numbers.items() if name != "control"}

    async def answer_control(request: Request) -> Response:
        if request.path == "/calls":
            return reply({name: port.calls for name, port in ports.items()})
        if request.path != "/set_fault":
            return control.answer(simulators, request)
        asked = msgspec.json.decode(request.body)
        await ports[asked["name"]].set_fault(Fault(asked["mode"]), asked.get("latency_ms", 0))
        return reply(asked)

    # The control port opens last, so an answer from it means that all are ready.
    control_port = Port(numbers["control"], answer_control, lambda _: False)
    for port in (*ports.values(), control_port):
        await port.set_fault(Fault.OK)
    await (_send_webhooks(simulators, product_url) if product_url else asyncio.Future())


def _port_of(simulator: Simulator, number: int) -> Port:
    async def answer(request: Request) -> Response:
        return answer_under(port.fault, simulator, request)

    port = Port(number, answer, simulator.is_write)
    return port


def _open_simulators(data_dir: Path) -> Simulators:
    folder = data_dir / "providers"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    key_file = folder / "key"
    if not key_file.exists():
        draft = folder / "key.new"
        draft.write_bytes(os.urandom(32))
        draft.replace(key_file)

    def connect(name: str) -> sqlite3.Connection:
        database = sqlite3.connect(folder / f"{name}.sqlite3")
        # A commit survives the death of the process, without waiting for the disk.
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
        return database

    clock = SharedClock(data_dir)
    return Simulators(connect, lambda: datetime.fromtimestamp(clock.time(), UTC), key_file.read_bytes())


async def _send_webhooks(simulators: Simulators, product_url: str) -> None:
    async with httpx.AsyncClient(base_url=product_url, timeout=5, trust_env=False) as product:
        while True:
            due = list(simulators.take_webhooks())
            for path, headers, body in due:
                # The product finds what it missed in the list of events.
                with suppress(httpx.HTTPError):
                    await product.post(path, content=body, headers=headers | {"content-type": "application/json"})
            await asyncio.sleep(0 if due else _WEBHOOK_INTERVAL_SECONDS)


@click.command(help=__doc__)
@click.option(
    "--data-dir", type=click.Path(file_okay=False, path_type=Path), required=True, help="The sandbox's folder."
)
@click.option(
    "--port",
    "ports",
    type=(str, int),
    multiple=True,
    required=True,
    metavar="NAME NUMBER",
    help="Once for each of bank, backup_bank, card, quickbooks and control. GET / on control answers when all are up.",
)
@click.option("--product-url", envvar="BILLPAY_PUBLIC_URL", show_envvar=True, help="Where webhooks are sent.")
def main(data_dir: Path, ports: tuple[tuple[str, int], ...], product_url: str | None) -> None:
    if "control" not in dict(ports):
        raise click.UsageError("Give --port control NUMBER.")
    serve(data_dir, dict(ports), product_url)


if __name__ == "__main__":
    main()
