"""Leaving bills out of a held payment, as an approver may until its funding begins."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec

from core.money import format_cents
from core.problems import Fault, Problem
from payments.domain.payment import Payment


class BillPosition(NamedTuple):
    payment_id: str
    place: int


def check(held: Sequence[Payment], exclusions: Sequence[BillPosition]) -> Mapping[str, set[int]]:
    """Return the indexes to leave out, by payment id, or raise a Problem."""
    by_id = {payment.id: payment for payment in held}
    faults = []
    excluded: dict[str, set[int]] = defaultdict(set)
    for position, (payment_id, place) in enumerate(exclusions):
        pointer = f"/excludeBills/{position}"
        if payment_id not in by_id or place >= len(by_id[payment_id].bills):
            faults.append(Fault("INVALID_REQUEST", "No payment being approved has this bill.", pointer))
        elif by_id[payment_id].transfers:
            detail = f"Funding of {payment_id} has begun, so its amount is fixed. Approve or reject it whole."
            faults.append(Fault("INVALID_REQUEST", detail, pointer))
        else:
            excluded[payment_id].add(place)
    for payment_id, places in excluded.items():
        if (rest := without(by_id[payment_id], places)).amount_cents < 0:
            detail = f"Without these bills {payment_id} would be {format_cents(rest.amount_cents)}. Reject it instead."
            faults.append(Fault("INVALID_REQUEST", detail, "/excludeBills"))
    if faults:
        raise Problem.of(faults)
    return excluded


def without(payment: Payment, places: Collection[int]) -> Payment:
    if not places:
        return payment
    bills = [bill for place, bill in enumerate(payment.bills) if place not in places]
    return msgspec.structs.replace(payment, bills=bills, amount_cents=sum(bill.amount_cents for bill in bills))


def renumber_findings(payment: Payment, excluded: Collection[int]) -> None:
    """Keep, for a second approver, the duplicates and overpayments of the bills that stay, by their new indexes."""
    kept = [index for index in range(len(payment.bills)) if index not in excluded]
    new_index: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
    payment.overpayments = [excess for excess in payment.overpayments if excess.index in new_index]
    payment.duplicates = [
        duplicate
        for duplicate in payment.duplicates
        if duplicate.index in new_index
        and (duplicate.match_payment_id != payment.id or duplicate.match_index in new_index)
    ]
    for excess in payment.overpayments:
        excess.index = new_index[excess.index]
    for duplicate in payment.duplicates:
        duplicate.index = new_index[duplicate.index]
        if duplicate.match_payment_id == payment.id:
            duplicate.match_index = new_index[duplicate.match_index]
