"""What a batch of one costs, and whether it waits for other companies' work."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benchmarks import product, released
from benchmarks.product import Billpay, Company
from benchmarks.timing import at_rate, cpu_seconds, duration, median_seconds, seconds, table
from tests.support.stack import BILLPAY, wait_until

_BATCHES = 40
_BATCHES_PER_SECOND = 5
_IDLE_CALLS = 7
_COMPANIES = 2000
# In three seconds, from reading the banks' event lists.
_CALLS_AT_REST = 10


def run_cpu(seed: int) -> None:
    ours = _cpu_of_a_batch(seed, BILLPAY)
    theirs = _cpu_of_a_batch(seed, released.install())
    work = "CPU of all processes, to booked and notified"
    row = (work, duration(ours), duration(theirs), f"{ours / theirs:.2f}", "0.5 at most")
    table("A batch of one", ("Work", "This version", "The last release", "Ratio", "Target"), [row])


def run_companies(seed: int, count: int = _COMPANIES) -> None:
    with product.running(seed) as billpay, ThreadPoolExecutor(1) as background:
        pay_one = partial(Company(billpay, vendors=1).pay, 1, pause=0.05)
        alone = median_seconds(pay_one, 3)
        # A new debit is asked about every few seconds, which for all of them would be most of the set-up's work.
        with billpay.timers_stopped():
            companies = _with_debits_at_the_bank(billpay, count)
            billpay.operator.post("/sandbox/v1/clock", {"advanceSeconds": 3600})
        behind_all = seconds(pay_one)
        _wait_until_caught_up(billpay)
        submitting = background.submit(_submit_one_each, companies[: 15 * _BATCHES_PER_SECOND], _BATCHES_PER_SECOND)
        among_many = median_seconds(pay_one, 5)
        submitting.result()
    rows = [
        (f"Each has a debit at the bank, and {_BATCHES_PER_SECOND} a second submit a batch", among_many, "1.5 at most"),
        ("The checks and syncs of all fall due in one instant, as after an outage", behind_all, ""),
    ]
    table(
        "One payment to settled, among many companies",
        ("The others", "One company", f"{count:,} active", "Ratio", "Target"),
        [(work, duration(alone), duration(took), f"{took / alone:.2f}", target) for work, took, target in rows],
    )


def _cpu_of_a_batch(seed: int, command: Sequence[str]) -> float:
    """Each batch is another company's, so that none shares a group. What the timers use meanwhile is taken off."""
    with product.running(seed, command) as billpay:
        companies = [Company(billpay, vendors=1) for _ in range(_BATCHES)]
        everything = partial(cpu_seconds, [billpay.stack.process.pid])
        # The first payments load code and add each company's vendor to its books.
        _pay_one_each(billpay, companies)
        before = everything()
        # A sandbox that nobody calls slows its timers.
        polling = seconds(partial(at_rate, partial(companies[0].api.get, "/api/v1/vendors"), 0.5, _IDLE_CALLS))
        of_timers = (everything() - before) / polling

        before = everything()
        began = time.perf_counter()
        _pay_one_each(billpay, companies)
        return (everything() - before - of_timers * (time.perf_counter() - began)) / _BATCHES


def _pay_one_each(billpay: Billpay, companies: Sequence[Company]) -> None:
    *_, last_batch = _submit_one_each(companies, _BATCHES_PER_SECOND)
    companies[-1].wait_for(last_batch, 1, pause=1)
    billpay.wait_until_idle()


def _with_debits_at_the_bank(billpay: Billpay, count: int) -> list[Company]:
    billpay.operator.call("PUT", "/sandbox/v1/timing", {"mode": "real"})
    companies = []
    for _ in range(count):
        companies.append(Company(billpay, vendors=1))
        _submit_one(companies[-1])
    billpay.wait_until_idle()
    billpay.operator.call("PUT", "/sandbox/v1/timing", {"mode": "instant"})
    if missing := {company.id for company in companies} - _companies_at_the_bank(billpay):
        raise RuntimeError(f"{len(missing)} of the companies have no debit at the bank.")
    return companies


def _companies_at_the_bank(billpay: Billpay) -> set[str]:
    path = "/sandbox/v1/transfers?limit=1000"
    pages = [billpay.operator.get(path)]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(billpay.operator.get(f"{path}&cursor={cursor}"))
    return {transfer["companyId"] for page in pages for transfer in page["data"]}


def _submit_one(company: Company) -> dict[str, Any]:
    batch: dict[str, Any] = company.api.post("/api/v1/batches", company.batch(1))
    company.api.close()
    return batch


def _submit_one_each(companies: Sequence[Company], per_second: float) -> list[dict[str, Any]]:
    waiting = iter(companies)
    batches = []
    at_rate(lambda: batches.append(_submit_one(next(waiting))), per_second, len(companies))
    return batches


def _wait_until_caught_up(billpay: Billpay) -> None:
    """Asking about a transfer without news writes nothing, so go by the bank's calls as well."""
    seen = [-math.inf]

    def is_quiet() -> bool:
        seen.append(billpay.bank_calls())
        return seen[-1] - seen[-2] < _CALLS_AT_REST

    wait_until(is_quiet, seconds=1800, pause=3)
    billpay.wait_until_idle()
