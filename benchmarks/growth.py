"""Whether reads, jobs and console pages cost the same as stored data grows."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from benchmarks import product
from benchmarks.console import Console
from benchmarks.product import Billpay, Company
from benchmarks.timing import duration, median_seconds, table
from tests.support.stack import wait_until

SIZES = (1000, 10_000, 100_000)
# The workers take this many at once. The rest of a larger batch would wait for a timer.
_FILLING_BATCH = 200
_FAR_OFF = f"{datetime.now(UTC).year + 2}-06-15"


def run(seed: int) -> None:
    with product.running(seed) as billpay:
        company = Company(billpay, vendors=10)
        work = _work(billpay, company)
        stored = 300
        columns = []
        for size in SIZES:
            # The timers would find the backlog overdue, and queue it again and again.
            with billpay.timers_stopped():
                for number in range((size - stored) // _FILLING_BATCH):
                    _store_more(billpay, company, number)
                billpay.wait_until_idle()
            # Every list then starts with a full page of the same kind of thing.
            for _ in range(100):
                company.api.post("/api/v1/batches", company.batch(1, payDate=_FAR_OFF))
            billpay.wait_until_idle()
            stored = size
            columns.append([median_seconds(call, times) for call, times in work.values()])
    rows = [
        (name, *map(duration, times), f"{times[-1] / times[-2]:.2f}", f"{times[-1] / times[0]:.2f}")
        for name, *times in zip(work, *columns, strict=True)
    ]
    header = ("Work", *(f"{size:,} stored" for size in SIZES), "Last tenfold (target 1.25)", "Hundredfold")
    table("As data grows", header, rows)


def _store_more(billpay: Billpay, company: Company, number: int) -> None:
    """Half are finished records and half are scheduled, which fills every index without paying them all."""
    if number % 2:
        company.api.post("/api/v1/batches", company.batch(_FILLING_BATCH, payDate=_FAR_OFF))
        return
    past = [
        {"externalId": f"{billpay.random.random()}", "vendorName": "Old", "amountCents": 100, "status": status}
        for status in ["FAILED"] * 50 + ["SETTLED"] * (_FILLING_BATCH - 50)
    ]
    billpay.operator.post(f"/ops/v1/companies/{company.id}/history", {"payments": past})


def _work(billpay: Billpay, company: Company) -> dict[str, tuple[Callable[[], object], int]]:
    """Return each piece of work, with how many times to time it."""
    reader = Company(billpay)
    console = Console(billpay)
    batch = company.pay(200)
    today = datetime.now(UTC).date()
    reader.pay(100)
    payment = batch["payments"][0]
    bill = payment["bills"][0]["number"]
    reads = {
        "A payment's timeline": f"/payments/{payment['id']}/timeline",
        "Payments": "/payments",
        "Payments, failed": "/payments?status=FAILED&limit=50",
        "Payments, pending (none)": "/payments?status=PENDING",
        "Payments of a vendor": f"/payments?vendorId={payment['vendorId']}&limit=20",
        "Payments of a bill number": f"/payments?billNumber={bill}",
        "Payments whose booking needs attention (none)": "/payments?bookingStatus=NEEDS_ATTENTION",
        "Batches": "/batches",
        "Events": "/events",
        "Events of a batch": f"/events?batchId={batch['id']}",
    }
    pages = [
        "/admin/",
        *console.sections(),
        f"/admin/console/payments/{payment['id']}/",
        f"/admin/console/batches/{batch['id']}/",
        f"/admin/search/?q={bill}",
    ]
    statement = f"/api/v1/statements?from={today.replace(day=1, year=today.year - 1)}&to={today}"
    return {
        **{name: (partial(company.api.get, f"/api/v1{path}"), 25) for name, path in reads.items()},
        "Another company's statement": (partial(reader.api.get, statement), 25),
        "Sweep": (partial(wait_until, partial(_try_sweep, billpay)), 5),
        "Metrics": (partial(billpay.operator.get, "/metrics"), 15),
        **{f"`{_short(page)}`": (partial(console.get, page), 9) for page in pages},
        "Dry run of 100": (partial(company.api.post, "/api/v1/batches?dryRun=true", company.batch(100)), 15),
        "100 payments, to settled": (partial(company.pay, 100, pause=0.05), 1),
    }


def _try_sweep(billpay: Billpay) -> bool:
    """Return False if the sandbox's own sweep is running just now."""
    try:
        billpay.operator.post("/ops/v1/sweeps", {"dryRun": True})
    except RuntimeError as refusal:
        if "SWEEP_IN_PROGRESS" not in str(refusal):
            raise
        return False
    return True


def _short(page: str) -> str:
    return re.sub(r"(pay|bat)_\w+|INV-\d+", "…", page)
