"""Accepting and polling, beside the peer. Our workers run, and compete for the cores; the peer executes nothing."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from redis import Redis

from benchmarks import peer, product
from benchmarks.product import Billpay, Company
from benchmarks.timing import Processes, Timing, duration, family, measure, seconds, table

_BATCHES = "/api/v1/batches"
# How many batches of each size are sent, after five that are not timed.
_TIMES = {100: 25, 1: 150}
_WARM_UP = 5
_TURNS = 5


class Row(NamedTuple):
    work: str
    ours: Timing
    theirs: Timing
    target: str

    @property
    def times_as_fast(self) -> float:
        return self.theirs.wall / self.ours.wall


def run(seed: int) -> None:
    with product.running(seed) as billpay, peer.running() as tryton:
        rows = [*_polling(billpay, tryton), *_accepting(billpay, tryton)]
    header = (
        "Work",
        "Billpay (CPU of its web process)",
        "Tryton (CPU: application + store)",
        "Times as fast",
        "Target",
    )
    table("Beside the peer", header, map(_cells, rows))


def run_large(seed: int) -> None:
    with product.running(seed) as billpay:
        billpay.stop_workers()
        company = Company(billpay, vendors=1000)
        rows = []
        for size, times in ((1000, 12), (10_000, 6)):
            posts = [partial(company.api.post, _BATCHES, company.batch(size)) for _ in range(times)]
            timing = measure(billpay.processes, posts, warm_up=1)
            rows.append((f"{size:,}", timing, f"{timing.wall / size * 1e6:.0f} µs", f"{_peak_megabytes(billpay)} MB"))
        table("Large batches", ("Payments", "Accept (CPU)", "Per payment", "Peak memory of the web process"), rows)


def _accepting(billpay: Billpay, tryton: peer.Tryton) -> Iterator[Row]:
    company = Company(billpay)
    holding = Company(billpay, approvalThresholdCents=0)
    theirs = {size: _accept_in_tryton(tryton, company, size) for size in _TIMES}

    def row(work: str, sender: Company, size: int, target: str, **fields: object) -> Row:
        batches = [sender.batch(size) | fields for _ in range(_WARM_UP + _TIMES[size])]
        posts = [partial(sender.api.post, _BATCHES, batch) for batch in batches]
        return Row(work, _measure(billpay, posts, _WARM_UP), theirs[size], target)

    for work, sender, size, target, submit in (
        ("Accept one payment as a draft", company, 1, "3", False),
        ("Accept one payment, submitted", company, 1, "3", True),
        ("Accept 100 as a draft", company, 100, "10", False),
        ("Accept 100, held", holding, 100, "10", True),
        ("Accept 100, submitted", company, 100, "20", True),
    ):
        billpay.wait_until_idle()
        yield row(work, sender, size, target, submit=submit)
    billpay.stop_workers()
    yield row("Accept one payment, workers stopped", company, 1, "5.2")
    yield row("Accept 100, workers stopped", company, 100, "20.6")


def _accept_in_tryton(tryton: peer.Tryton, company: Company, size: int) -> Timing:
    batches = [company.batch(size) for _ in range(_WARM_UP + _TIMES[size])]
    calls = [partial(tryton.create_and_submit, tryton.payments_of(_amounts(batch))) for batch in batches]
    return measure(tryton.processes, calls, _WARM_UP)


def _polling(billpay: Billpay, tryton: peer.Tryton) -> Iterator[Row]:
    company = Company(billpay)
    batch = company.api.post(_BATCHES, company.batch(100) | {"submit": False})
    ids = tryton.create_and_submit(tryton.payments_of(_amounts(batch)))
    billpay.wait_until_idle()

    def repeated(path: str, headers: Mapping[str, str] = {}) -> Callable[[], Timing]:
        return partial(_measure, billpay, [partial(company.api.get, path, headers)] * 500, 50)

    def in_turns(work: str, ours: Callable[[], Timing], target: str, their_ids: Sequence[int] = ids) -> Row:
        """A shared machine's speed drifts, so the two take turns, and the turn with the median ratio counts."""
        theirs = partial(measure, tryton.processes, [partial(tryton.read_statuses, their_ids)] * 60, 10)
        turns = [Row(work, ours(), theirs(), target) for _ in range(_TURNS)]
        return sorted(turns, key=lambda turn: turn.times_as_fast)[_TURNS // 2]

    whole = f"{_BATCHES}/{batch['id']}"
    statuses = f"{whole}?view=status"
    unaborted = [payment["id"] for payment in batch["payments"]]
    redis = Redis(port=billpay.stack.child("redis")["port"])

    def after_a_change(path: str) -> Timing:
        walls = []
        for _ in range(9):
            payment_id = unaborted.pop()
            company.api.post(f"{whole}/abort", {"paymentIds": [payment_id]})
            # The abort answers with the batch and so warms the cache, which a change by a worker would not.
            redis.delete(f"token:{payment_id}", f"token:{batch['id']}")
            walls.append(seconds(partial(company.api.get, path)))
        return Timing(statistics.median(walls))

    yield in_turns("Poll 100 statuses, unchanged", repeated(statuses), "20")
    company.api.get(whole)
    seen = {"If-None-Match": company.api.last_headers["ETag"]}
    yield in_turns("Poll 100 whole payments, unchanged, with `If-None-Match`", repeated(whole, seen), "20")
    yield in_turns("Poll 100 whole payments, unchanged", repeated(whole), "9")
    yield in_turns("Read one payment", repeated(f"/api/v1/payments/{unaborted[0]}"), "6.7", ids[:1])
    yield in_turns("Poll 100 statuses, just after one changed", partial(after_a_change, statuses), "5")
    yield in_turns("Poll 100 whole payments, just after one changed", partial(after_a_change, whole), "1.5")


def _measure(billpay: Billpay, calls: Sequence[Callable[[], object]], warm_up: int) -> Timing:
    """Count only the web process's CPU, since the stores also serve the workers."""
    return measure(Processes(billpay.pids("web"), ()), calls, warm_up)


def _cells(row: Row) -> tuple[object, ...]:
    cpu = f" ({duration(row.ours.application_cpu)})" if row.ours.application_cpu else ""
    return row.work, duration(row.ours.wall) + cpu, row.theirs, f"{row.times_as_fast:.1f}", row.target


def _amounts(batch: dict[str, Any]) -> list[int]:
    return [payment["amountCents"] for payment in batch["payments"]]


def _peak_megabytes(billpay: Billpay) -> int:
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in family(billpay.pids("web")))
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) // 1024
