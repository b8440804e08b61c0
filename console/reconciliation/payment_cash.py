"""Compares a payment's postings to cash with a provider's transactions for it. No clock and no storage."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from console.reconciliation.comparison import CLOCK_SLACK, Discrepancy, Mismatch
from console.reconciliation.results import Delay, NotChecked
from core.money import format_cents
from ledger.accounts import Account, AccountType
from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from payments.domain.value_objects import LedgerEntry
from payments.services.return_files import RETURNED_BY_FILE


class Gap(NamedTuple):
    """An amount by which a provider's balance is above the ledger's, and why."""

    channel: str
    cents: int
    cause: Delay | Discrepancy | NotChecked
    # When money moved that has nothing behind it. A reserve entry made since then may stand for it.
    stray_since: datetime | None = None


def gaps_of(payment: Payment, channel: str, listed_cents: int, *, posted: int, since: datetime) -> Iterator[Gap]:
    """`listed_cents` sums the provider's transactions from `since`. The first `posted` entries are in the balances."""
    if unposted := cash_in(payment.ledger_entries[posted:], channel):
        yield Gap(channel, unposted, Delay.POSTING)
    candidates = _cash_since(payment, channel, since)
    for ours in candidates:
        for news in _possible_news(payment, channel):
            if ours + sum(gap.cents for gap in news) == listed_cents:
                yield from news
                return
    detail = (
        f"{channel}'s transactions for the payment come to {format_cents(listed_cents)},"
        f" and the ledger's to {format_cents(candidates[0])}."
    )
    found = Discrepancy(
        kind=Mismatch.WRONG_AMOUNT, source=channel, company_id=payment.company_id, payment_id=payment.id, detail=detail
    )
    yield Gap(channel, listed_cents - candidates[0], found)


def cash_in(entries: Iterable[LedgerEntry], channel: str) -> int:
    cash = Account(AccountType.CASH, channel)
    return sum(posting.cents for entry in entries for posting in entry.postings if posting.account == cash)


def _cash_since(payment: Payment, channel: str, since: datetime) -> list[int]:
    """Return what our entries may come to. For an older payment, the first of them may be late news of earlier days."""
    if not payment.transfers or payment.first_funding.created_at >= since:
        return [cash_in(payment.ledger_entries, channel)]
    recent = [cash_in([entry], channel) for entry in payment.ledger_entries if entry.at >= since - 2 * CLOCK_SLACK]
    return list(accumulate(reversed(recent), initial=0))[::-1]


def _possible_news(payment: Payment, channel: str) -> list[list[Gap]]:
    """Return each combination of the steps that the payment's transfers may have taken unheard, starting with none."""
    combinations: list[list[Gap]] = [[]]
    for transfer in payment.transfers:
        if transfer.channel == channel and (delay := _delay_of(transfer)):
            step = Gap(channel, _next_step_cents(payment.ledger_entries, transfer, channel), delay)
            combinations += [[*earlier, step] for earlier in combinations]
    return combinations


def _delay_of(transfer: Transfer) -> Delay | None:
    if transfer.is_open and not transfer.is_untaken:
        return Delay.TRANSFER
    return Delay.RETURN_FILE if RETURNED_BY_FILE in transfer.noted else None


def _next_step_cents(entries: Sequence[LedgerEntry], transfer: Transfer, channel: str) -> int:
    """Money that we have counted can come back, and money that we have not can move."""
    counted = cash_in((entry for entry in entries if entry.transfer == transfer.number), channel)
    if counted:
        return -counted
    return transfer.amount_cents if transfer.kind.takes_from_company else -transfer.amount_cents
