"""What a payment's transfers mean in the ledger.

The balances that a payment should have follow from its transfers as they stand. Each entry is the difference from what
was posted before, so no rule that changes a transfer, or undoes a change, has to know of the ledger.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime

from ledger.accounts import Account, AccountType, Posting, move, net, reverse
from payments.domain import debts
from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from payments.domain.value_objects import LedgerEntry, Progress
from rails.facts import RAILS
from rails.transfers import Kind, Rail, State

_IN_TRANSIT = Account(AccountType.IN_TRANSIT)
_PROGRESS: Mapping[State | None, Progress] = {
    State.PENDING: Progress.UNDER_WAY,
    State.SETTLED: Progress.SETTLED,
    State.RETURNED: Progress.RETURNED,
}
_STANDING = (Progress.UNDER_WAY, Progress.SETTLED)

# By a transfer's number.
ProgressOf = Mapping[int, Progress]


def post(payment: Payment, now: datetime) -> list[LedgerEntry]:
    """Add the entries for whatever has changed since the last ones, and return them."""
    if payment.is_imported or not payment.transfers:
        return []
    posted_before = len(payment.ledger_entries)
    posted = _posted_progress(payment)
    for transfer in payment.transfers:
        for step in _steps(posted.get(transfer.number, Progress.NOT_MOVED), transfer):
            post_step(payment, transfer.number, step, now)
    # What is left came with no step of a transfer: a claim on the reserve, a payout, a dispute or a write-off.
    if rest := _unposted(payment, _posted_progress(payment)):
        payment.ledger_entries.append(LedgerEntry(at=now, postings=rest))
    return payment.ledger_entries[posted_before:]


def post_step(payment: Payment, transfer_number: int, step: Progress, now: datetime) -> None:
    postings = _unposted(payment, {**_posted_progress(payment), transfer_number: step})
    payment.ledger_entries.append(LedgerEntry(at=now, transfer=transfer_number, progress=step, postings=postings))


def _posted_progress(payment: Payment) -> ProgressOf:
    return {entry.transfer: entry.progress for entry in payment.ledger_entries if entry.progress}


def _steps(posted: Progress, transfer: Transfer) -> Iterator[Progress]:
    """A statement shows each return after the settlement that it undoes, even if both are learnt at once."""
    current = _PROGRESS.get(transfer.state, Progress.NOT_MOVED)
    if current is posted:
        return
    if current is Progress.RETURNED and posted is not Progress.SETTLED:
        yield Progress.SETTLED
    if posted is Progress.SETTLED and current is not Progress.RETURNED:
        yield Progress.RETURNED
    yield current


def _unposted(payment: Payment, progress: ProgressOf) -> list[Posting]:
    posted = (posting for entry in payment.ledger_entries for posting in entry.postings)
    return net([*_position(payment, progress), *reverse(posted)])


def _position(payment: Payment, progress: ProgressOf) -> Iterator[Posting]:
    """Yield the balances that the payment has with its transfers at this progress."""
    collected = 0
    paid_out = 0
    for transfer in payment.transfers:
        reached = progress.get(transfer.number)
        if reached not in _STANDING:
            continue
        yield from _of_transfer(payment, transfer, is_settled=reached is Progress.SETTLED)
        yield from _of_collection(payment, transfer, is_settled=reached is Progress.SETTLED)
        if not transfer.kind.takes_from_company:
            paid_out += transfer.principal_cents
        elif reached is Progress.SETTLED:
            collected += transfer.principal_cents
            if transfer.disputed_cents:
                taken = debts.disputed_from_company(payment, transfer)
                collected -= taken
                yield from _of_dispute(payment, transfer, taken)
    yield from _of_debt(payment, max(paid_out - collected, 0))
    if payment.is_card_funded and progress.get(0) is Progress.SETTLED:
        yield from _of_reserve(payment)


def _of_transfer(payment: Payment, transfer: Transfer, *, is_settled: bool) -> list[Posting]:
    """Written for money that comes in, and reversed for money that goes out."""
    cash = Account(AccountType.CASH, transfer.channel)
    postings = []
    if is_settled:
        postings += move(transfer.principal_cents, debit=cash, credit=_IN_TRANSIT)
        postings += move(transfer.fee_cents, debit=cash, credit=_fee_income(payment))
    elif transfer.rail is Rail.CHECK:
        outstanding = Account(AccountType.CHECKS_OUTSTANDING, transfer.channel)
        postings += move(transfer.amount_cents, debit=outstanding, credit=_IN_TRANSIT)
    elif RAILS[transfer.rail].moves_cash_at_once:
        postings += move(transfer.amount_cents, debit=cash, credit=Account(AccountType.UNSETTLED, transfer.channel))
    return postings if transfer.kind.takes_from_company else reverse(postings)


def _of_collection(payment: Payment, transfer: Transfer, *, is_settled: bool) -> list[Posting]:
    """A debt weighs on the reserve of the funding's channel, and its collection can arrive at another."""
    if not is_settled or not payment.collection_of(transfer):
        return []
    owed_at = Account(AccountType.RESERVE, payment.first_funding.channel)
    postings = move(transfer.amount_cents, debit=owed_at, credit=Account(AccountType.RESERVE, transfer.channel))
    return postings if transfer.kind is Kind.COLLECTION else reverse(postings)


def _of_dispute(payment: Payment, charge: Transfer, from_company: int) -> Iterator[Posting]:
    cash = Account(AccountType.CASH, charge.channel)
    yield from move(from_company, debit=_IN_TRANSIT, credit=cash)
    yield from move(charge.disputed_cents - from_company, debit=_fee_income(payment), credit=cash)


def _of_debt(payment: Payment, cents: int) -> Iterator[Posting]:
    channel = payment.first_funding.channel
    written_off = min(payment.written_off_cents, cents)
    yield from move(cents - written_off, debit=Account(AccountType.OWED, channel), credit=_IN_TRANSIT)
    yield from move(written_off, debit=Account(AccountType.WRITE_OFFS, channel), credit=_IN_TRANSIT)


def _of_reserve(payment: Payment) -> Iterator[Posting]:
    """A card-funded delivery holds the reserve from its first attempt until the charge's payout is at a bank."""
    charge = payment.first_funding
    for delivery in payment.standing_payouts:
        if delivery.kind is not Kind.DELIVERY or delivery.is_untaken:
            continue
        reserve = Account(AccountType.RESERVE, delivery.channel)
        if charge.payout:
            repaid_at = Account(AccountType.RESERVE, charge.payout.channel)
            yield from move(delivery.amount_cents, debit=reserve, credit=repaid_at)
        else:
            # What is disputed weighs on the reserve as owed.
            claimed = max(delivery.amount_cents - charge.disputed_cents, 0)
            yield from move(claimed, debit=reserve, credit=Account(AccountType.RESERVE_CLAIMED, delivery.channel))


def _fee_income(payment: Payment) -> Account:
    """The fee is where its money is: at the card processor, and then at the bank that got the payout."""
    funding = payment.first_funding
    return Account(AccountType.FEE_INCOME, funding.payout.channel if funding.payout else funding.channel)
