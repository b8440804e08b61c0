"""Statements: every movement of a company's money in a period, and what was in transit at its end."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

import msgspec
from more_itertools import chunked

from companies.models import Company
from core.problems import invalid
from payments.domain.pay_dates import start_of
from payments.domain.statement_lines import Line, LineKind, bill_numbers
from payments.store import event_log
from payments.store.payments import load_payments

MAX_LINES = 250_000
_LINES_IN_PART = 100
_PAGES_IN_PART = 200


class Totals(msgspec.Struct, rename="camel"):
    debited_cents: int
    delivered_cents: int
    refunded_cents: int
    returned_cents: int


class Statement(msgspec.Struct, rename="camel"):
    first_day: date = msgspec.field(name="from")
    last_day: date = msgspec.field(name="to")
    opening_in_transit_cents: int
    in_transit_cents: int
    totals: Totals
    lines: list[Line]


class Part(NamedTuple):
    """Some lines of a statement, and its balances in transit."""

    opening_cents: int
    closing_cents: int
    # Before the first of these lines.
    brought_forward_cents: int
    lines: list[Line]
    next_cursor: int | None
    is_whole: bool


def build(company: Company, first_day: date, last_day: date) -> Statement:
    """Return the statement from the start of one of the company's days to the end of another."""
    start, end = _span(company, first_day, last_day)
    opening, first_page = _position_at(company.id, start)
    lines: list[Line] = []
    for page in _pages_until(company.id, first_page, end):
        lines += page.lines
        if len(lines) > MAX_LINES:
            raise invalid(f"The period has more than {MAX_LINES:,} lines. Ask for a shorter one.", "/to")
    _add_bill_numbers(lines)
    return Statement(first_day, last_day, opening, opening + _change_by(lines), totals_of(lines), lines)


def read_part(company: Company, first_day: date, last_day: date, *, cursor: int | None = None) -> Part:
    """Return a screenful of the statement, at a cost that does not grow with the period."""
    start, end = _span(company, first_day, last_day)
    opening, first_page = _position_at(company.id, start)
    in_transit = opening
    lines: list[Line] = []
    next_cursor = None
    for count, page in enumerate(_pages_until(company.id, max(first_page, cursor or 0), end)):
        if len(lines) >= _LINES_IN_PART or count >= _PAGES_IN_PART:
            next_cursor = page.number
            break
        lines += page.lines
        in_transit = page.in_transit_cents
    _add_bill_numbers(lines)
    closing, _ = _position_at(company.id, end)
    is_whole = next_cursor is None and (cursor or 0) <= first_page
    return Part(opening, closing, in_transit - _change_by(lines), lines, next_cursor, is_whole)


def totals_of(lines: Sequence[Line]) -> Totals:
    sums = Counter[LineKind]()
    for line in lines:
        sums[line.kind] += line.amount_cents
    return Totals(sums[LineKind.DEBIT], sums[LineKind.DELIVERY], sums[LineKind.REFUND], sums[LineKind.RETURN])


def _span(company: Company, first_day: date, last_day: date) -> tuple[datetime, datetime]:
    if first_day > last_day:
        raise invalid("from: This is later than `to`.", "/from")
    return start_of(first_day, company.zone), start_of(last_day + timedelta(days=1), company.zone)


def _position_at(company_id: str, at: datetime) -> tuple[int, int]:
    """Return what was in transit then, and the number of the next page."""
    last = event_log.last_page_before(company_id, at)
    # The index can lag.
    for page in _pages_until(company_id, last.number + 1 if last else 0, at):
        last = page
    return (last.in_transit_cents, last.number + 1) if last else (0, 0)


def _pages_until(company_id: str, first_page: int, end: datetime) -> Iterator[event_log.EventPage]:
    return takewhile(lambda page: page.posted_at < end, event_log.pages(company_id, first_page))


def _change_by(lines: Sequence[Line]) -> int:
    return sum(line.in_transit_change for line in lines)


def _add_bill_numbers(lines: Sequence[Line]) -> None:
    """A line does not store a long list of them."""
    for group in chunked((line for line in lines if line.bill_numbers is msgspec.UNSET), 100):
        numbers = {payment.id: bill_numbers(payment) for payment in load_payments(line.payment_id for line in group)}
        for line in group:
            line.bill_numbers = numbers[line.payment_id]
