"""Starts the service's processes as forks of one that has loaded the product, so that they share its memory.

That one is the fork server of `multiprocessing`. It has no thread and no connection, and ends once nobody needs it. If
it is killed, its forks count as ended, and the next fork starts a new one.
"""

import errno
import multiprocessing
import os
import runpy
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing import forkserver
from multiprocessing.connection import Connection

from click import ClickException

from settings.processes import PYTHON_MODULE

_context = multiprocessing.get_context("forkserver")


def start_loading() -> None:
    """Forks get the environment and the working directory of this process."""
    _context.set_forkserver_preload(["sandbox.launch.preloaded"])
    try:
        forkserver.ensure_running()
    except OSError as error:
        raise ClickException(f"Cannot make a socket in {tempfile.gettempdir()}: {error}. Set another TMPDIR.") from None


class Fork:
    """Runs a `python -m` command in a process group of its own. It has as much of `Popen` as the supervisor uses."""

    def __init__(self, command: Sequence[str], lock: int) -> None:
        module, *arguments = command[len(PYTHON_MODULE) :]
        reader, writer = _context.Pipe(duplex=False)
        with reader:
            try:
                # `multiprocessing` hands a descriptor over only as a Connection.
                with writer, Connection(os.dup(lock)) as held_lock:
                    self._process = _context.Process(target=_run, args=(module, arguments, writer, held_lock))
                    self._process.start()
                self.pid: int = reader.recv()
            except (EOFError, ConnectionError):
                raise ChildProcessError(errno.ECHILD, "Billpay could not be loaded") from None
            self.stdout = os.fdopen(os.dup(reader.fileno()), "rb")

    def poll(self) -> int | None:
        return self._process.exitcode

    def terminate(self) -> None:
        self._process.terminate()

    def wait(self, timeout: float | None = None) -> None:
        self._process.join(timeout)


def _run(module: str, arguments: list[str], output: Connection, _held_lock: Connection) -> None:
    os.setpgid(0, 0)
    # Only now, because the supervisor's next step is to put a guard into the group.
    output.send(os.getpid())
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output.fileno(), stream.fileno())
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
