"""Collecting or writing off what a company owes, and undoing either once it turns out not to be owed."""

from datetime import datetime

from core.money import format_cents
from payments.domain import check_times, consequences, debts, pay_dates, pending_actions
from payments.domain.failures import MESSAGES
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.states import Change
from payments.domain.transfer import Transfer
from payments.domain.value_objects import Collection
from rails.transfers import FailureType, Kind, Rail, Report, State

DEBT_CASES = (CaseKind.FUNDING_RETURNED, CaseKind.PAID_OUT_TWICE, CaseKind.MONEY_OWED)


def start(payment: Payment, collection: Collection, now: datetime, *, actor: str) -> None:
    debit = payment.add_transfer(Kind.COLLECTION, Rail.ACH_DEBIT, now, cents=debts.owed_cents(payment))
    payment.collections.append(collection)
    basis = (
        f"The authorization is {collection.authorization}." if collection.authorization else "It is presented again."
    )
    detail = f"{format_cents(debit.amount_cents)} is debited from the account ending {collection.account.last4}."
    payment.apply(Change.COLLECTION_STARTED, now, f"{detail} {basis}", actor=actor)


def write_off(payment: Payment, now: datetime, *, actor: str) -> None:
    cents = debts.owed_cents(payment)
    payment.written_off_cents += cents
    payment.apply(Change.WRITTEN_OFF, now, f"The operator has written off {format_cents(cents)}.", actor=actor)
    review(payment, now)


def apply_outcome(payment: Payment, transfer: Transfer, report: Report, now: datetime) -> None:
    """Act on a collection or a reimbursement that has ended."""
    what = f"The {transfer.kind.lower()} of {format_cents(transfer.amount_cents)}"
    is_collection = transfer.kind is Kind.COLLECTION
    if transfer.state is State.SETTLED:
        payment.apply(Change.COLLECTED if is_collection else Change.REIMBURSED, now, f"{what} has settled.")
        transfer.next_check_at = _hold_end(payment, transfer) if is_collection else None
        return
    ending = (
        f"came back {transfer.code}" if transfer.state is State.RETURNED and transfer.code else "did not go through"
    )
    detail = f"{what} {ending}. {report.message or MESSAGES[report.failure or FailureType.UNKNOWN]}"
    payment.apply(Change.COLLECTION_FAILED if is_collection else Change.REIMBURSEMENT_FAILED, now, detail)
    if not is_collection:
        pending_actions.open_case(payment, transfer, CaseKind.REIMBURSEMENT_FAILED, now, detail)
    elif owed := debts.owed_cents(payment):
        # A new case, because staff took the old one to be in hand.
        _close_debt_cases(payment, now, detail)
        summary = f"{detail} The company owes {format_cents(owed)}."
        pending_actions.open_case(payment, transfer, CaseKind.MONEY_OWED, now, summary)
    consequences.mark_bad_account(payment, transfer, report, now)


def end_hold_if_over(payment: Payment, debit: Transfer, report: Report, now: datetime) -> None:
    """Call this when the provider says that a collection is still there. Like funding, it is held for a return."""
    if debit.next_check_at is None:
        return
    ends_at = _hold_end(payment, debit)
    if report.held_until:
        ends_at = max(ends_at, report.held_until, check_times.back_off(report.held_until, now))
    debit.next_check_at = ends_at if now < ends_at else None


def may_reimburse(payment: Payment) -> bool:
    """Return whether the money of a reimbursement that has yet to go out is still there."""
    return debts.balance_cents(payment) >= 0


def has_failed_reimbursement(payment: Payment) -> bool:
    return pending_actions.has_any_open_case(payment, CaseKind.REIMBURSEMENT_FAILED)


def review(payment: Payment, now: datetime) -> None:
    """Bring collections, the write-off and the cases in line with what is owed. Call it whenever money has moved."""
    _withdraw_needless_transfers(payment, now)
    balance = debts.balance_cents(payment)
    if (recovered := payment.written_off_cents - max(-balance, 0)) > 0:
        payment.written_off_cents -= recovered
        payment.note("write_off_reversed", now, f"{format_cents(recovered)} of the write-off has been recovered.")
    if owed := debts.owed_cents(payment):
        if not pending_actions.has_any_open_case(payment, *DEBT_CASES, CaseKind.CHARGE_DISPUTED):
            cause = "The dispute was lost" if payment.first_funding.disputed_cents else "More was paid out than came in"
            summary = f"{cause}, so the company owes {format_cents(owed)}."
            pending_actions.open_another_case(payment, CaseKind.MONEY_OWED, now, summary)
    else:
        how = "It was written off." if payment.written_off_cents else "The company owes nothing now."
        _close_debt_cases(payment, now, how)
    _reimburse(payment, now)


def _withdraw_needless_transfers(payment: Payment, now: datetime) -> None:
    for transfer in payment.transfers:
        if transfer.kind is Kind.REIMBURSEMENT and transfer.is_untaken and not may_reimburse(payment):
            consequences.withdraw(payment, transfer, now)
    debit = payment.latest(Kind.COLLECTION)
    if debit and debit.is_untaken and debit.amount_cents > debts.owed_cents(payment):
        consequences.withdraw(payment, debit, now)
        payment.note("not_collected", now, "The collection was called off, as that much is no longer owed.")


def _reimburse(payment: Payment, now: datetime) -> None:
    """Give back what was collected and is no longer owed, to the account that it came from."""
    for collection in payment.collections:
        cents = min(debts.balance_cents(payment), debts.kept_cents(payment, collection))
        is_held = payment.transfers[collection.debit].next_check_at is not None
        if cents > 0 and not is_held and not has_failed_reimbursement(payment):
            reimbursement = payment.add_transfer(Kind.REIMBURSEMENT, Rail.ACH_CREDIT, now, cents=cents)
            collection.reimbursements.append(reimbursement.number)
            payment.note(
                "refund_started", now, f"{format_cents(cents)} was collected and is not owed, so it goes back."
            )
    if debts.balance_cents(payment) <= 0 or not debts.collected_cents(payment):
        pending_actions.close_cases(payment, CaseKind.REIMBURSEMENT_FAILED, now, "Nothing is left to give back.")


def _close_debt_cases(payment: Payment, now: datetime, resolution: str) -> None:
    debit = payment.latest(Kind.COLLECTION)
    starts = (entry for entry in reversed(payment.timeline) if entry.type == Change.COLLECTION_STARTED)
    collector = next(starts).actor if debit and debit.state is State.SETTLED else None
    for kind in DEBT_CASES:
        pending_actions.close_cases(payment, kind, now, resolution, actor=collector)


def _hold_end(payment: Payment, debit: Transfer) -> datetime:
    collection = payment.collection_of(debit)
    return pay_dates.hold_end(debit.ended_at or debit.created_at, collection.hold_days if collection else 0)
