"""Keeps child processes alive, and takes them along however this process ends."""

import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import click

from sandbox.launch import log_files
from sandbox.launch.data_dir import DataDir
from sandbox.launch.forking import Fork

_POLL_SECONDS = 0.05
_STOP_SECONDS = 5
# Keeps a child that cannot start from spinning.
_RESTART_SECONDS = 1
# Waits for this process's end of a pipe to close, which even kill -9 brings about, then kills its own group.
_GUARD = ("sh", "-c", "trap '' HUP INT TERM; read _; kill -9 0")

Process = subprocess.Popen[bytes] | Fork


class Stopped(Exception):
    """A signal asked the supervisor to stop."""


def _say(message: str) -> None:
    with suppress(OSError):  # Whoever read our output may have gone.
        click.echo(message, err=True)


@dataclass
class Child:
    """A command that runs in a process group of its own, beside a guard."""

    name: str
    command: Sequence[str]
    port: int | None = None
    # Added to ours, as by nice(1).
    niceness: int = 0
    # Whether it is a fork of the process that has loaded the product.
    preloaded: bool = False
    process: Process | None = None
    guard: subprocess.Popen[bytes] | None = None
    log_writer: threading.Thread | None = None
    started_at: float = 0

    def watch(self) -> None:
        if self.process and (self.guard is None or self.guard.poll() is not None):
            self.guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=self.process.pid, env={})

    def kill(self) -> None:
        """End the whole group: a server's own workers would keep its port."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        if self.guard:
            self.guard.communicate()
        if self.log_writer:
            self.log_writer.join(_STOP_SECONDS)
        self.process = self.guard = self.log_writer = None


class Supervisor:
    def __init__(self, data_dir: DataDir, environment: Mapping[str, str], lock: int) -> None:
        self._data_dir = data_dir
        self._environment = environment
        self._lock = lock
        self._stages: list[Sequence[Child]] = []
        self._stopping = False
        self._published: object = None
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respects nohup.
                signal.signal(number, self._ask_to_stop)

    @property
    def children(self) -> list[Child]:
        return [child for stage in self._stages for child in stage]

    def start(self, stage: Sequence[Child]) -> None:
        """Start children that depend on those of earlier stages, and will be stopped before them."""
        self._stages.append(stage)
        for child in stage:
            self._spawn_or_give_up(child)
        self._publish()

    def run_once(self, child: Child, *, progress_starts_with: str) -> None:
        """Wait for the child however long it takes, and repeat the lines of its log that tell its progress."""

        def repeat_progress(output: bytes) -> None:
            for line in output.decode(errors="replace").splitlines():
                if line.startswith(progress_starts_with):
                    _say(line)

        process = self._spawn_or_give_up(child, repeat_progress)
        try:
            self.wait_until(lambda: process.poll() is not None, child.name, seconds=math.inf)
        finally:
            child.kill()
        if process.poll():
            raise self._failure(child)

    def wait_until(self, holds: Callable[[], bool], what: str, seconds: float = 300) -> None:
        """Supervise during start-up, when a child that gives up is a reason to stop."""
        deadline = time.monotonic() + seconds
        while not holds():
            if time.monotonic() > deadline:
                raise click.ClickException(f"Gave up waiting for {what}. See {self._data_dir.log('').parent}.")
            for child in self.children:
                if child.process and (child.process.poll() or 0) > 0:
                    raise self._failure(child)
            self.supervise()

    def supervise(self, pause: float = _POLL_SECONDS) -> None:
        """Restart whatever has died, then pause. Raise Stopped once a signal has asked for that."""
        if self._stopping:
            raise Stopped
        for child in self.children:
            if child.process and (status := child.process.poll()) is not None:
                child.kill()
                _say(f"{child.name} ended with status {status}; restarting it.")
            if child.process is None and time.monotonic() > child.started_at + _RESTART_SECONDS:
                self._restart(child)
            child.watch()
        self._publish()
        time.sleep(pause)

    def stop(self) -> None:
        while self._stages:
            stage = self._stages.pop()
            deadline = time.monotonic() + _STOP_SECONDS
            running = [child.process for child in stage if child.process]
            for process in running:
                process.terminate()
            for process in running:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(0, deadline - time.monotonic()))
            for child in stage:
                child.kill()
        self._publish()

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _restart(self, child: Child) -> None:
        try:
            self._spawn(child)
        except OSError as error:
            child.started_at = time.monotonic()
            _say(f"{child.name} cannot be started: {error.strerror}. Trying again.")

    def _spawn_or_give_up(self, child: Child, watch_output: Callable[[bytes], None] | None = None) -> Process:
        try:
            return self._spawn(child, watch_output)
        except OSError as error:
            raise click.ClickException(f"{child.name} cannot be started: {error.strerror or error}.") from None

    def _spawn(self, child: Child, watch_output: Callable[[bytes], None] | None = None) -> Process:
        log = self._data_dir.log(child.name)
        log.touch()
        child.process = Fork(child.command, self._lock) if child.preloaded else self._execute(child.command)
        os.setpriority(os.PRIO_PROCESS, child.process.pid, os.nice(0) + child.niceness)
        child.started_at = time.monotonic()
        child.watch()
        copying = (child.process.stdout, log, watch_output)
        child.log_writer = threading.Thread(target=log_files.copy, args=copying, daemon=True)
        child.log_writer.start()
        return child.process

    def _execute(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self._data_dir.path,
            env=self._environment,
            pass_fds=[self._lock],
            process_group=0,
        )

    def _publish(self) -> None:
        listed = [{"name": c.name, "pid": c.process.pid, "port": c.port} for c in self.children if c.process]
        if listed != self._published:
            # A full disk is no reason to stop looking after the children. The next round tries again.
            with suppress(OSError):
                self._data_dir.write("processes", listed)
                self._published = listed

    def _failure(self, child: Child) -> click.ClickException:
        # That waits for its last lines to reach the log.
        child.kill()
        log = self._data_dir.log(child.name)
        ending = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
        return click.ClickException(f"{child.name} failed to start. The end of {log}:\n{ending}")
