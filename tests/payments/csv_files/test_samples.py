import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from payments.csv_files.bill_runs import read_bill_rows
from payments.csv_files.vendors import read_vendor_rows

CHECKOUT = Path(__file__).parents[3]


def net_by_vendor(folder):
    net = Counter()
    for bill in read_bill_rows((folder / "bills.csv").read_bytes()):
        net[bill.vendor] += bill.amount_cents
    assert set(net) == {vendor.external_id for vendor in read_vendor_rows((folder / "vendors.csv").read_bytes())}
    return net


def test_the_examples_net_to_what_the_manual_says():
    net = net_by_vendor(CHECKOUT / "examples")
    assert net == {"V-100": 1528_40, "V-101": 2875_50, "V-102": 964_12, "V-103": 4200_00, "V-104": 0}


@pytest.mark.parametrize("day", ["ordinary-day", "peak-day"])
def test_real_bill_runs_net_to_their_known_totals(day):
    folder = CHECKOUT.parent / "shared" / "bill-runs" / day
    if not folder.exists():
        pytest.skip("The real bill runs are not here.")
    expected = json.loads((folder / "expected.json").read_text())

    net = net_by_vendor(folder)

    assert sum(cents for cents in net.values() if cents > 0) == expected["totalCents"]
    assert sorted(vendor for vendor, cents in net.items() if cents <= 0) == expected["vendorsWithNothingToPay"]
    numbers = [row["Invoice Number"] for row in csv.DictReader((folder / "bills.csv").read_text().splitlines())]
    assert [bill.number for bill in read_bill_rows((folder / "bills.csv").read_bytes())] == numbers
