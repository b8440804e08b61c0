"""Verifying a funding account: by the amounts of two micro-deposits, or by the operator's word."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction

from companies.models import Company
from core import audit, clock, encryption, tracing
from core.problems import Conflict, Fault, Problem, TooMany, invalid
from payments.accounts import decrypt_bank_account
from payments.domain import verification as rules
from payments.domain.states import FundingMethod
from payments.domain.verification import Authorization, Verification
from payments.models import FundingSource, MicroDeposits, MicroEntry, WrongGuess
from rails.transfers import BankAccount

_SANDBOX_SENDS_DEPOSITS_TO = "93"
_OUT_OF_GUESSES = f"The amounts were given wrongly {rules.GUESSES_PER_ACCOUNT} times."
_ASK_THE_OPERATOR = "The operator can verify it in another way."


def begin(source: FundingSource, account: BankAccount) -> None:
    """Start on a new source, in the transaction that adds it. An account gets deposits once, however often added."""
    if settings.SANDBOX and not account.account_number.startswith(_SANDBOX_SENDS_DEPOSITS_TO):
        source.verification = Verification.VERIFIED
        source.verification_note = "The sandbox verified it at once."
        source.verified_at = clock.now()
        return
    _lock_company(source)
    earlier = MicroDeposits.objects.select_for_update().filter(company=source.company, fingerprint=source.fingerprint)
    deposits = earlier.first()
    failure = deposits.failure if deposits else ""
    if _guesses_left(source) <= 0:
        failure = _OUT_OF_GUESSES
    if failure:
        source.verification = Verification.FAILED
        source.verification_note = failure
    elif deposits:
        # They are not sent while no source waits for them.
        earlier.update(next_check_at=clock.now())
    else:
        deposits = _new_deposits(source)
    source.micro_deposits = deposits


def by_amounts(
    source: FundingSource, amounts_cents: Sequence[int], authorization: Authorization | None, *, actor: str
) -> None:
    """Call this outside a transaction: a wrong guess must stay counted although it raises."""
    with transaction.atomic(durable=True):
        _lock(source)
        if source.verification == Verification.VERIFIED:
            return
        deposits = _deposits_to_guess(source)
        if not (authorization or source.authorized_at):
            raise invalid("authorization: Give the account holder's consent to debits.", "/authorization")
        if sorted(amounts_cents) == sorted(deposits.amounts_cents):
            _verify(source, "The company gave the amounts of the micro-deposits.", authorization, actor)
            return
        guesses_left = _count_wrong_guess(source, actor)
    outlook = f"Tries left: {guesses_left}." if guesses_left else f"The account has failed. {_ASK_THE_OPERATOR}"
    detail = f"These are not the amounts of the two deposits. {outlook}"
    raise Problem.of([Fault("WRONG_AMOUNTS", detail, "/amountsCents")])


@transaction.atomic
def by_operator(source: FundingSource, reference: str, authorization: Authorization | None, *, actor: str) -> None:
    """Take the operator's word that it has verified the account and holds the authorization."""
    _lock(source)
    if source.verification != Verification.VERIFIED:
        # The reference is the operator's own, and the company reads the note.
        source.verification_reference = reference
        _verify(source, "The operator verified it.", authorization, actor)


def _new_deposits(source: FundingSource) -> MicroDeposits:
    today = MicroDeposits.objects.filter(company=source.company, created_at__gt=clock.now() - timedelta(days=1))
    if today.count() >= rules.NEW_ACCOUNTS_PER_DAY:
        detail = f"A company can add {rules.NEW_ACCOUNTS_PER_DAY} new bank accounts in 24 hours. Add this one later."
        raise TooMany("TOO_MANY_ACCOUNTS", detail)
    amounts = secrets.SystemRandom().sample(range(1, rules.MAX_DEPOSIT_CENTS + 1), 2)
    deposits = MicroDeposits(
        id=source.id,
        company=source.company,
        holder_name=source.authorized_name or source.company.name,
        holder_type=source.holder_type,
        encrypted_amounts=encryption.encrypt(" ".join(map(str, amounts))),
        trace_id=tracing.trace_id(),
        next_check_at=clock.now(),
    )
    deposits.set_bank_account(_account_of(source))
    deposits.save(force_insert=True)
    MicroEntry.objects.bulk_create(MicroEntry(deposits=deposits, number=number) for number in range(3))
    return deposits


def _lock_company(source: FundingSource) -> None:
    """A company's guesses and new accounts take turns, so that requests at once cannot pass a limit."""
    Company.objects.select_for_update(no_key=True).get(pk=source.company_id)


def _lock(source: FundingSource) -> None:
    _lock_company(source)
    MicroDeposits.objects.select_for_update().filter(pk=source.micro_deposits_id or "").first()
    source.refresh_from_db(from_queryset=FundingSource.objects.select_for_update())
    if source.method != FundingMethod.BANK_ACCOUNT:
        raise Conflict("NOT_VERIFIABLE", "Only a bank account is verified. A card can be used at once.")
    if source.disabled_at:
        raise Conflict("NOT_VERIFIABLE", "The funding source is disabled.")


def _deposits_to_guess(source: FundingSource) -> MicroDeposits:
    if source.verification == Verification.FAILED:
        raise Conflict("VERIFICATION_FAILED", f"{source.verification_note} {_ASK_THE_OPERATOR}")
    if source.micro_deposits is None:
        raise Conflict("NOT_VERIFIABLE", f"No deposits were sent for this funding source. {_ASK_THE_OPERATOR}")
    since = clock.now() - rules.WRONG_GUESSES_COUNT_FOR
    if WrongGuess.objects.filter(company=source.company, at__gt=since).count() >= rules.WRONG_GUESSES_PER_COMPANY:
        limit = f"{rules.WRONG_GUESSES_PER_COMPANY} wrong guesses in {rules.WRONG_GUESSES_COUNT_FOR.days} days"
        raise TooMany("TOO_MANY_GUESSES", f"The company has made {limit}. {_ASK_THE_OPERATOR}")
    return source.micro_deposits


def _count_wrong_guess(source: FundingSource, actor: str) -> int:
    """Return how many guesses are left. With none, every source that waits on this account fails."""
    account_key = _account_key(source)
    WrongGuess.objects.create(company=source.company, account_key=account_key)
    audit.record(actor=actor, action="funding_source.wrong_amounts", subject=source.id, company_id=source.company_id)
    if (guesses_left := _guesses_left(source)) > 0:
        return guesses_left
    for waiting in source.company.funding_sources.filter(verification=Verification.PENDING):
        if waiting.micro_deposits and _account_key(waiting) == account_key:
            waiting.fail_verification(_OUT_OF_GUESSES, actor=actor)
    return 0


def _guesses_left(source: FundingSource) -> int:
    used = WrongGuess.objects.filter(company=source.company, account_key=_account_key(source)).count()
    return rules.GUESSES_PER_ACCOUNT - used


def _account_key(source: FundingSource) -> str:
    """Banks ignore leading zeros, so they make no new account to guess at. Nor does a bank's correction."""
    account = _account_of(source.micro_deposits or source)
    return encryption.fingerprint("guessed", account.routing_number, account.account_number.lstrip("0").upper())


def _account_of(holder: FundingSource | MicroDeposits) -> BankAccount:
    if holder.account is None:
        raise ValueError(f"{holder.id} has no account.")
    return decrypt_bank_account(holder.account)


def _verify(source: FundingSource, how: str, authorization: Authorization | None, actor: str) -> None:
    changed = audit.changes({"verification": source.verification}, {"verification": Verification.VERIFIED})
    source.verification = Verification.VERIFIED
    source.verification_note = how
    source.verified_at = clock.now()
    if authorization:
        source.set_authorization(authorization)
    source.save()
    audit.record(
        actor=actor,
        action="funding_source.verified",
        subject=source.id,
        company_id=source.company_id,
        how=how,
        authorized_name=source.authorized_name,
        **changed,
    )
