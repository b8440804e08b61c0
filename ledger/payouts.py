"""Follows a card processor's payout to the bank."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

from django.db.transaction import atomic

from core import audit, cases, clock
from core.money import format_cents
from core.problems import Conflict, Fault, NotFound, Problem
from ledger import accounts, journal
from ledger.accounts import Account, AccountType
from ledger.journal import JournalEntry
from ledger.models import Payout
from rails import channels, gateway
from rails.payouts import BalanceTransaction
from rails.transfers import OutcomeUnknown

UNCONFIRMED_CASE = "payout_unconfirmed"
# From the start, in UTC, of the day on which it is expected.
_PATIENCE = timedelta(hours=24)
# How far the bank's clock may be behind the processor's.
_CLOCK_SLACK = timedelta(minutes=5)


def record(channel: str, transaction: BalanceTransaction) -> None:
    """Record that a payout has left or come back, in either order and perhaps again."""
    known = {"channel": channel, "amount_cents": abs(transaction.net_cents), "created_at": transaction.at}
    payout, _ = Payout.objects.get_or_create(pk=transaction.payout, defaults=known)
    if transaction.net_cents > 0:
        Payout.objects.filter(pk=payout.pk, status=Payout.Status.IN_TRANSIT).update(status=Payout.Status.FAILED)
        cases.close_cases(kind=UNCONFIRMED_CASE, subject=payout.pk, resolution="It went back to the card processor.")


def match_at_banks() -> None:
    """Look for each payout in transit at the banks, and open a case for each that is overdue."""
    expected = list(Payout.objects.filter(status=Payout.Status.IN_TRANSIT).order_by("created_at"))
    for payout in expected:
        with suppress(OutcomeUnknown):
            _learn_trace_number(payout)
    if any(payout.trace_number for payout in expected):
        for bank in _banks():
            with suppress(OutcomeUnknown):
                _match_at(bank, expected)
    for payout in overdue():
        summary = (
            f"{payout.channel} paid out {format_cents(payout.amount_cents)}, due on {payout.expected_at:%Y-%m-%d}, with"
            f" the trace number {payout.trace_number or 'unknown'}. Billpay has not seen it at a bank. If a bank's"
            f" statement shows it, confirm it with POST /ops/v1/payouts/{payout.pk}/confirm."
        )
        cases.open_case(kind=UNCONFIRMED_CASE, subject=payout.pk, summary=summary)


def overdue() -> list[Payout]:
    return list(Payout.objects.filter(status=Payout.Status.IN_TRANSIT, expected_at__lt=clock.now() - _PATIENCE))


def confirm(payout_id: str, bank: str, *, actor: str) -> Payout:
    """Record staff's word that the payout is on the statement of a bank, as one that takes files cannot be asked."""
    payout = Payout.objects.filter(pk=payout_id).first()
    if payout is None:
        raise NotFound("payout")
    if bank not in _banks():
        raise Problem.of([Fault("UNKNOWN_REFERENCE", "channel: There is no bank's channel of this name.", "/channel")])
    with atomic():
        if _mark_arrived(payout, bank):
            audit.record(actor=actor, action="payout.confirmed", subject=payout.pk, channel=bank)
    payout.refresh_from_db()
    if payout.bank_channel != bank:
        fate = f"has arrived at {payout.bank_channel}" if payout.bank_channel else "went back to the card processor"
        raise Conflict("PAYOUT_NOT_IN_TRANSIT", f"This payout {fate}.")
    post_arrival(payout, actor=actor)
    return payout


def arrival_reference(payout: Payout) -> str:
    return f"payout-arrival:{payout.pk}"


def post_arrival(payout: Payout, *, actor: str = cases.SYSTEM) -> None:
    postings = accounts.move(
        payout.amount_cents,
        debit=Account(AccountType.CASH, payout.bank_channel),
        credit=Account(AccountType.PAYOUTS_IN_TRANSIT, payout.channel),
    )
    journal.post_once(JournalEntry(reference=arrival_reference(payout), at=clock.now(), postings=postings))
    cases.close_cases(
        kind=UNCONFIRMED_CASE, subject=payout.pk, resolution=f"It arrived at {payout.bank_channel}.", closed_by=actor
    )


def contents(channel: str, payout_id: str) -> Iterator[BalanceTransaction]:
    """Yield what a payout pays for, which takes in the contents of a failed payout whose money it sends again."""
    for transaction in gateway.payout_contents(channel, payout_id):
        if not transaction.payout:
            yield transaction
        elif transaction.payout != payout_id and transaction.net_cents > 0:
            yield from contents(channel, transaction.payout)


def post_fees(payout: Payout, transactions: Sequence[BalanceTransaction]) -> None:
    """The payout lacks the processor's fees, so the reserve at its bank makes them up."""
    postings = accounts.move(
        sum(transaction.fee_cents for transaction in transactions),
        debit=Account(AccountType.RESERVE, payout.bank_channel),
        credit=Account(AccountType.RESERVE_SPENT, payout.bank_channel),
    )
    journal.post_once(JournalEntry(reference=f"payout-fees:{payout.pk}", at=clock.now(), postings=postings))


def _banks() -> list[str]:
    return [channel.name for channel in channels.all_channels() if channel.is_bank]


def _match_at(bank: str, oldest_first: Sequence[Payout]) -> None:
    traced = {(payout.trace_number, payout.amount_cents): payout for payout in oldest_first if payout.trace_number}
    for credit in gateway.inbound_credits(bank, since=oldest_first[0].created_at - _CLOCK_SLACK):
        if arrived := traced.get((credit.trace_number or "", credit.net_cents)):
            _mark_arrived(arrived, bank)


def _learn_trace_number(payout: Payout) -> None:
    if not payout.trace_number:
        report = gateway.payout(payout.channel, payout.pk)
        payout.trace_number = report.trace_number or ""
        payout.expected_at = report.expected_at
        payout.save(update_fields=["trace_number", "expected_at"])


def _mark_arrived(payout: Payout, bank: str) -> bool:
    in_transit = Payout.objects.filter(pk=payout.pk, status=Payout.Status.IN_TRANSIT)
    return bool(in_transit.update(status=Payout.Status.ARRIVED, bank_channel=bank))
