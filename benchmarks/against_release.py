"""What an idle sandbox and a page of payments cost, beside the last release."""

import time
from collections.abc import Sequence
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import product, released
from benchmarks.console import Console
from benchmarks.product import Billpay, Company
from benchmarks.timing import cpu_seconds, duration, family, median_seconds, seconds, table
from tests.support.stack import BILLPAY, Stack

_HEADER = ("Work", "This version", "The last release", "Ratio", "Target")
# A sandbox that nobody calls slows its timers after ten seconds.
_SECONDS_TO_REST = 12
# Long enough for each timer of a sandbox at rest to have its turn.
_IDLE_SECONDS = 60


class _Idle(NamedTuple):
    first_start: float
    later_start: float
    share_of_a_core: float
    megabytes: float


def run_idle(_seed: int) -> None:
    ours = _idle(BILLPAY)
    theirs = _idle(released.install())
    kinds = [
        ("First start", duration, ""),
        ("Later starts", duration, ""),
        ("Idle CPU", "{:.1%} of a core".format, "0.33 at most"),
        ("Idle memory, all processes", "{:.0f} MB".format, "0.67 at most"),
    ]
    rows = [
        (work, show(now), show(before), f"{now / before:.2f}", target)
        for (work, show, target), now, before in zip(kinds, ours, theirs, strict=True)
    ]
    table("`billpay up`", _HEADER, rows)


def run_pages(seed: int) -> None:
    ours = _pages(seed, BILLPAY)
    theirs = _pages(seed, released.install())
    rows = [
        (work, duration(now), duration(theirs[work]), f"{now / theirs[work]:.2f}", "0.5 at most")
        for work, now in ours.items()
    ]
    table("A page of settled payments", _HEADER, rows)


def _idle(command: Sequence[str]) -> _Idle:
    with TemporaryDirectory() as directory:
        began = time.perf_counter()
        with Stack(directory, command=(*command, "up")) as stack:
            first_start = time.perf_counter() - began
            # Demo payments that the stop cut short would be taken up again while the CPU is measured.
            Billpay(stack, 0).wait_until_idle()
            stack.stop()
            later_start = seconds(stack.start)
            Billpay(stack, 0).wait_until_idle()
            time.sleep(_SECONDS_TO_REST)
            before = cpu_seconds([stack.process.pid])
            time.sleep(_IDLE_SECONDS)
            share = (cpu_seconds([stack.process.pid]) - before) / _IDLE_SECONDS
            memory = sum(process.memory_full_info().pss for process in family([stack.process.pid]))
    return _Idle(first_start, later_start, share, memory / 2**20)


def _pages(seed: int, command: Sequence[str]) -> dict[str, float]:
    with product.running(seed, command) as billpay:
        company = Company(billpay)
        company.pay(110)
        console = Console(billpay)
        billpay.wait_until_idle()
        return {
            "In the API": median_seconds(partial(company.api.get, "/api/v1/payments"), 40),
            "In the console": median_seconds(partial(console.get, "/admin/console/payments/"), 25),
        }
