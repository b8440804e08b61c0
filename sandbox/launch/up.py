"""What a sandbox is made of, and the order in which it starts."""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from sandbox.launch import demo, environment, forking, ports
from sandbox.launch.data_dir import ADMIN_USER, DataDir
from sandbox.launch.supervisor import Child, Stopped, Supervisor
from settings import processes
from settings.processes import PYTHON_MODULE

_PRIVATE = ("dynamodb", "redis", *environment.PROVIDERS)
_WATCH_SECONDS = 0.25
# Someone waits for each request, so on shared cores the web process and the stores go first.
_WORKER_NICENESS = 10


def run(path: Path, port: int) -> None:
    data_dir = DataDir(path)
    with suppress(Stopped), running(data_dir, port) as supervisor:
        # In a thread, so that children are looked after meanwhile.
        threading.Thread(target=demo.welcome, args=(data_dir,), daemon=True).start()
        while True:
            supervisor.supervise(pause=_WATCH_SECONDS)


@contextmanager
def running(data_dir: DataDir, port: int, overrides: Mapping[str, str] = {}) -> Iterator[Supervisor]:
    """Start a sandbox and yield once it is ready. `overrides` replaces variables of its environment.

    This process takes on the sandbox's environment and directory, to pass them on to its forks.
    """
    os.umask(0o077)
    with data_dir.locked() as lock:
        ports.require_free(port)
        port_of = {"web": port} | dict(zip(_PRIVATE, ports.free(len(_PRIVATE), besides=port), strict=True))
        variables = environment.variables(data_dir, port_of) | dict(overrides)
        supervisor = Supervisor(data_dir, environment.inherited() | variables, lock)
        try:
            data_dir.write("environment", variables)
            environment.join(data_dir.path)
            os.chdir(data_dir.path)
            _write_credentials(data_dir, port)
            _start(supervisor, data_dir, port_of)
            yield supervisor
        finally:
            supervisor.stop()
            (data_dir.path / "environment.json").unlink(missing_ok=True)


def is_ready(port: int) -> bool:
    """A sandbox that waits for `billpay recover` must stay up for it."""
    url = f"{ports.url(port)}/readyz"
    try:
        checks = httpx.get(url, trust_env=False, verify=False).json() if ports.listening(port) else {}
    except (httpx.TransportError, ValueError):
        return False
    return {state for name, state in checks.items() if name != "restore"} == {"ok"}


def _start(supervisor: Supervisor, data_dir: DataDir, port_of: Mapping[str, int]) -> None:
    port = port_of["web"]
    forking.start_loading()
    supervisor.start(
        [_dynamodb(data_dir, port_of["dynamodb"]), _redis(port_of["redis"]), _providers(data_dir, port_of)]
    )
    supervisor.wait_until(
        lambda: all(ports.listening(port_of[name]) for name in ("dynamodb", "redis", "control")), "the stores"
    )
    prepare = Child("prepare", [*PYTHON_MODULE, "sandbox.launch.prepare"], preloaded=True)
    supervisor.run_once(prepare, progress_starts_with="Migrated")
    ports.require_free(port)
    web = Child("web", processes.web(host=ports.HOST, port=port), port, preloaded=True)
    # One process can use one core, however many threads it has.
    workers = [
        Child(name, processes.worker(), niceness=_WORKER_NICENESS, preloaded=True) for name in ("worker", "worker-2")
    ]
    beat = Child("beat", processes.beat("sandbox.beat:RestingScheduler"), preloaded=True)
    supervisor.start([web, *workers, beat])
    supervisor.wait_until(lambda: is_ready(port), "the service to be ready")


def _write_credentials(data_dir: DataDir, port: int) -> None:
    secrets = data_dir.secrets()
    login = {"adminUser": ADMIN_USER, "adminPassword": secrets["ADMIN_PASSWORD"]}
    data_dir.write("credentials", {"url": ports.url(port), "operatorKey": secrets["OPERATOR_KEY"], **login})


def _dynamodb(data_dir: DataDir, port: int) -> Child:
    file = data_dir.path / "dynamodb.sqlite3"
    return Child("dynamodb", [*PYTHON_MODULE, "sandbox.dynamodb", f"--port={port}", f"--file={file}"], port)


def _redis(port: int) -> Child:
    if server := shutil.which("redis-server") or shutil.which("valkey-server"):
        # Left alone, it wakes to tidy up ten times a second.
        return Child("redis", [server, "--bind", ports.HOST, "--port", str(port), "--save", "", "--hz", "2"], port)
    return Child("redis", [*PYTHON_MODULE, "sandbox.launch.fake_redis", str(port)], port)


def _providers(data_dir: DataDir, port_of: Mapping[str, int]) -> Child:
    options = [word for name in environment.PROVIDERS for word in ("--port", name, str(port_of[name]))]
    command = [*PYTHON_MODULE, "sandbox.providers.server", f"--data-dir={data_dir.path}", *options]
    return Child("providers", command, port_of["control"], preloaded=True)
