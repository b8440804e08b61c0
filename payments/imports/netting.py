"""Grouping one vendor's bills into payments by date and method, and taking its credits off them."""

from collections.abc import Iterable, Sequence
from datetime import date

from payments.imports.bill_runs import BillRow

Terms = tuple[date | None, str]


def net_of(bills: Iterable[BillRow]) -> int:
    return sum(bill.amount_cents for bill in bills)


def group_by_terms(rows: Sequence[BillRow], default_method: str) -> dict[Terms, list[BillRow]]:
    """Return the rows, in order, by pay date and method. A group can net to nothing or less."""
    groups: dict[Terms, list[BillRow]] = {}
    for row in rows:
        groups.setdefault((row.pay_date, row.delivery_method or default_method), []).append(row)
    if len(groups) == 1:
        return groups
    loose = [row for row in rows if row.amount_cents < 0 and not (row.pay_date and row.delivery_method)]
    loose_rows = {credit.row for credit in loose}
    groups = {terms: [row for row in group if row.row not in loose_rows] for terms, group in groups.items()}
    owed = {terms: net_of(group) for terms, group in groups.items()}
    for credit in loose:
        for terms, cents in _shares(credit, owed, (credit.pay_date, credit.delivery_method or default_method)).items():
            groups[terms].append(credit._replace(amount_cents=-cents))
            owed[terms] -= cents
    return {terms: sorted(group, key=lambda row: row.row) for terms, group in groups.items() if group}


def _shares(credit: BillRow, owed: dict[Terms, int], own_terms: Terms) -> dict[Terms, int]:
    """Return how much of a credit comes off each payment that has the date or method which it names.

    It goes whole to the first that can take it: the one with its own terms, or else the earliest.
    """
    fitting = [
        (day, method)
        for (day, method), cents in owed.items()
        if cents > 0 and credit.pay_date in (None, day) and credit.delivery_method in (None, method)
    ]
    fitting.sort(key=lambda terms: (terms != own_terms, terms[0] or date.min))
    left = -credit.amount_cents
    for terms in fitting:
        if owed[terms] >= left:
            return {terms: left}
    shares = {}
    for terms in fitting[:-1]:
        if left:
            shares[terms] = min(left, owed[terms])
            left -= shares[terms]
    if left:
        shares[fitting[-1] if fitting else own_terms] = left
    return shares
