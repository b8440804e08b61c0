"""What a company owes for a payment, and on what terms Nacha lets it be debited for that."""

from datetime import datetime

from payments.domain import returns
from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from payments.domain.value_objects import Collection, EncryptedAccount
from rails import return_codes
from rails.transfers import FailureType, Kind, Rail, State


def balance_cents(payment: Payment) -> int:
    """Return what has arrived from the company, less what has gone out for it or still may."""
    balance = 0
    for transfer in payment.transfers:
        if transfer.kind.takes_from_company:
            if transfer.state is State.SETTLED:
                balance += transfer.principal_cents - disputed_from_company(payment, transfer)
        elif transfer.is_standing:
            balance -= transfer.principal_cents
    return balance


def disputed_from_company(payment: Payment, charge: Transfer) -> int:
    """The company owes a disputed fee only if its vendor was paid."""
    if not charge.disputes:
        return 0
    if any(payout.kind is Kind.DELIVERY for payout in payment.standing_payouts):
        return charge.disputed_cents
    return min(charge.disputed_cents, charge.principal_cents)


def owed_cents(payment: Payment) -> int:
    return max(-balance_cents(payment) - payment.written_off_cents, 0)


def collected_cents(payment: Payment) -> int:
    return sum(kept_cents(payment, collection) for collection in payment.collections)


def kept_cents(payment: Payment, collection: Collection) -> int:
    """Return what a collection has brought in, and is not on its way back."""
    debit = payment.transfers[collection.debit]
    reimbursements = (payment.transfers[number] for number in collection.reimbursements)
    given_back = sum(transfer.amount_cents for transfer in reimbursements if transfer.is_standing)
    return debit.amount_cents - given_back if debit.state is State.SETTLED else 0


def undecided_transfer(payment: Payment) -> Transfer | None:
    """Return a transfer whose outcome will change what is owed: a debit under way, or one in doubt."""
    open_transfers = (transfer for transfer in payment.transfers if transfer.is_open)
    return next(
        (transfer for transfer in open_transfers if transfer.is_unconfirmed or transfer.kind.takes_from_company), None
    )


def may_be_settled(payment: Payment) -> bool:
    """Return whether there is a debt for staff to collect or write off now."""
    return owed_cents(payment) > 0 and undecided_transfer(payment) is None


def why_not_present_again(payment: Payment, account: EncryptedAccount, now: datetime) -> str | None:
    """Return why a debit of what is owed needs a new authorization, or None if the last one still covers it."""
    presentments = _presentments_under_last_authorization(payment)
    if not presentments:
        return "The company has not authorized a debit for this."
    last = presentments[-1]
    if last.state is not State.RETURNED:
        return "The last debit did not come back, so this would be another one."
    code = return_codes.lookup(last.code)
    if not code.presents_again:
        return f"A debit that came back {code.code} may not be presented again."
    if not _is_from(payment, last, account) or last.amount_cents != owed_cents(payment):
        return "A debit is presented again only to the same account, for the same amount."
    if len(presentments) >= returns.MAX_PRESENTMENTS:
        return f"The debit has been presented {returns.MAX_PRESENTMENTS} times, which is all that Nacha allows."
    if now > presentments[0].created_at + returns.PRESENTMENT_WINDOW:
        return f"The debit was first presented more than {returns.PRESENTMENT_WINDOW.days} days ago."
    return None


def is_blocked_for_want_of_authorization(payment: Payment, account: EncryptedAccount, block_reason: str) -> bool:
    """Return whether the block is the one that this payment's debit caused, by coming back as unauthorized."""
    codes = (return_codes.lookup(debit.code) for debit in debits_made(payment) if _is_from(payment, debit, account))
    return any(code.failure is FailureType.UNAUTHORIZED and code.meaning in block_reason for code in codes)


def last_source_id(payment: Payment) -> str:
    return (payment.collections[-1] if payment.collections else payment).funding_source_id


def debits_made(payment: Payment) -> list[Transfer]:
    """Return the ACH debits that reached the company's bank."""
    debits = (transfer for transfer in payment.transfers if transfer.rail is Rail.ACH_DEBIT)
    return [debit for debit in debits if debit.state in (State.SETTLED, State.RETURNED)]


def _presentments_under_last_authorization(payment: Payment) -> list[Transfer]:
    presentments: list[Transfer] = []
    for debit in debits_made(payment):
        collection = payment.collection_of(debit)
        presentments = [debit] if collection and collection.authorization else [*presentments, debit]
    return presentments


def _is_from(payment: Payment, debit: Transfer, account: EncryptedAccount) -> bool:
    used = payment.account_of(debit)
    return used is not None and used.fingerprint == account.fingerprint
