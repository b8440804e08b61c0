"""What staff can do about money that a company owes after a late return or a dispute."""

from dataclasses import replace

import msgspec

from companies.models import Company
from core import clock
from core.money import format_cents
from core.problems import Conflict, Fault, PreconditionFailed, Problem
from payments.domain import collecting, debts, pending_actions
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.states import FundingMethod
from payments.domain.value_objects import Collection, Source
from payments.domain.verification import ACCOUNT_UNVERIFIED, WHY_UNVERIFIED
from payments.jobs import auditing, status_sync, updating
from payments.jobs.updating import PaymentChange
from payments.store import parties
from payments.store.idempotency import KeyTaken, UsedIdempotencyKey, is_used, mark_used


def collect(
    payment: Payment,
    idempotency_key: UsedIdempotencyKey,
    *,
    actor: str,
    funding_source_id: str | None = None,
    authorization: str | None = None,
    seen_cents: int | None = None,
) -> Payment:
    """Debit all that is owed, by default from the account that was debited last."""

    def start(current: Payment) -> None:
        source_id = funding_source_id or debts.last_source_id(current)
        source = _source_to_debit(current, source_id, is_authorized_anew=bool(authorization))
        if not authorization and (why := debts.why_not_present_again(current, source.account, clock.now())):
            raise Conflict("AUTHORIZATION_NEEDED", f"{why} Get a new authorization from the company, and name it.")
        collection = Collection(
            debit=len(current.transfers),
            funding_source_id=source_id,
            account=source.account,
            holder_name=source.holder_name,
            is_personal=source.is_personal,
            hold_days=Company.objects.get(pk=current.company_id).funding_hold_days,
            authorization=authorization or None,
        )
        collecting.start(current, collection, clock.now(), actor=actor)

    details = {"funding_source_id": funding_source_id, "authorization": authorization}
    audited = auditing.audited(start, actor=actor, action="payment.collection_started", **details)
    return _settle_once(payment, idempotency_key, seen_cents, audited)


def write_off(
    payment: Payment, idempotency_key: UsedIdempotencyKey, *, actor: str, seen_cents: int | None = None
) -> Payment:
    """Take all that is owed as the operator's loss."""

    def give_up(current: Payment) -> None:
        collecting.write_off(current, clock.now(), actor=actor)

    audited = auditing.audited(give_up, actor=actor, action="payment.written_off")
    return _settle_once(payment, idempotency_key, seen_cents, audited)


def reimburse_again(payment: Payment, *, actor: str) -> Payment:
    """Send a reimbursement anew, after the last one failed or came back."""
    (payment,) = status_sync.check_recorded_outcomes([payment])
    if not collecting.has_failed_reimbursement(payment):
        raise Conflict("NOTHING_TO_REFUND", "This payment has no failed reimbursement.")

    def send_again(current: Payment) -> None:
        pending_actions.close_cases(current, CaseKind.REIMBURSEMENT_FAILED, clock.now(), "Sent again.")
        collecting.review(current, clock.now())

    return updating.update([payment], auditing.audited(send_again, actor=actor, action="payment.reimbursed_again"))[0]


def _settle_once(
    payment: Payment, idempotency_key: UsedIdempotencyKey, seen_cents: int | None, change: PaymentChange
) -> Payment:
    """The key is written with the change, so a repeat after a crash finds it on the payment."""
    if is_used(idempotency_key):
        raise KeyTaken
    (payment,) = status_sync.check_recorded_outcomes([payment])

    def change_if_owed(current: Payment) -> None:
        if idempotency_key.digest not in current.debt_keys:
            _require_debt(current, seen_cents)
            change(current)
            current.debt_keys.append(idempotency_key.digest)

    (payment,) = updating.update([payment], change_if_owed)
    mark_used(idempotency_key, payment.id)
    return payment


def _require_debt(payment: Payment, seen_cents: int | None) -> None:
    owed = debts.owed_cents(payment)
    if not owed:
        raise Conflict("NOTHING_OWED", "The company owes nothing for this payment.")
    if transfer := debts.undecided_transfer(payment):
        detail = f"The {transfer.kind.lower()} is under way, and what is owed depends on how it ends."
        raise Conflict("TRANSFER_UNDER_WAY", detail)
    if seen_cents not in (None, owed):
        raise PreconditionFailed("PRECONDITION_FAILED", f"What is owed is now {format_cents(owed)}.")


def _source_to_debit(payment: Payment, source_id: str, *, is_authorized_anew: bool) -> Source:
    terms = msgspec.structs.replace(payment, funding_source_id=source_id)
    known = parties.read(payment.company_id, [terms])
    source = known.sources.get(source_id)
    if source is None:
        raise _bad_source("UNKNOWN_REFERENCE", "This company has no such funding source.")
    if source.method is not FundingMethod.BANK_ACCOUNT:
        raise _bad_source("INVALID_REQUEST", "A debt is collected from a bank account. Name one of the company's.")
    block = known.blocked.get(source.account.fingerprint, "")
    if is_authorized_anew and debts.is_blocked_for_want_of_authorization(payment, source.account, block):
        known = replace(known, blocked={})
    if unusable := known.why_source_unusable(terms):
        raise _bad_source("ACCOUNT_BLOCKED", unusable)
    if source.is_unverified:
        raise _bad_source(ACCOUNT_UNVERIFIED, WHY_UNVERIFIED)
    return source


def _bad_source(sub_code: str, detail: str) -> Problem:
    return Problem.of([Fault(sub_code, detail, "/fundingSourceId")])
