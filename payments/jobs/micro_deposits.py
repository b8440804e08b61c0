"""Sends micro-deposits, follows them to their end and posts them to the ledger. Every step can be repeated.

The channel is stored before the first call and each entry has a fixed key, so money moves at most once.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

import structlog
from django.db import transaction
from django.db.models import F, Q

from core import audit, cases, clock
from ledger import accounts, journal
from ledger.accounts import Account, AccountType
from ledger.journal import JournalEntry
from payments.accounts import decrypt_bank_account
from payments.domain.verification import HolderType, Verification
from payments.models import MicroDeposits, MicroEntry
from rails import gateway, routing
from rails.files import matching
from rails.transfers import Correction, Kind, OutcomeUnknown, Rail, Refused, Report, State, TransferKey, TransferRequest

logger = structlog.get_logger()

STUCK = "micro_deposits_stuck"
_UNDONE = (State.RETURNED, State.DECLINED)
_PER_RUN = 20
# Other workers leave a pass alone for this long. If they do step in, they use the same keys.
_PASS_TIME = timedelta(seconds=30)
# The debit can be disputed for 60 days.
FOLLOWED_FOR = timedelta(days=65)
_STUCK_UNSENT = timedelta(hours=6)
_STUCK_PENDING = timedelta(days=10)


def advance_due() -> None:
    due = MicroDeposits.objects.filter(next_check_at__lte=clock.now()).select_related("company")
    for deposits in due.order_by("next_check_at")[:_PER_RUN]:
        row = MicroDeposits.objects.filter(pk=deposits.pk)
        claimed_until = clock.now() + _PASS_TIME
        if not row.filter(next_check_at=deposits.next_check_at).update(next_check_at=claimed_until):
            continue
        try:
            pause = _advance(deposits)
        except Exception:
            # One account must not hold up the others. It is due again when the claim ends.
            logger.exception("micro_deposits.failed", funding_source_id=deposits.id)
            continue
        # News that came meanwhile has made it due again, and must not be put off.
        row.filter(next_check_at=claimed_until).update(next_check_at=pause and clock.now() + pause)


def take_notice(channel: str, references: Sequence[str]) -> None:
    named = MicroEntry.objects.filter(reference__in=references, deposits__channel=channel)
    if ids := list(named.values_list("deposits_id", flat=True)):
        MicroDeposits.objects.filter(pk__in=ids).update(next_check_at=clock.now())


def with_traces(traces: Collection[str]) -> Iterator[MicroEntry]:
    """Yield the entries that have these trace numbers, even if a worker died before it stored the number."""
    filed = {key: trace for key, trace in matching.own_entries(traces).items() if key.kind is Kind.VERIFICATION}
    for key, trace in filed.items():
        MicroEntry.objects.filter(_is_entry(key)).update(trace_number=trace)
    yield from MicroEntry.objects.filter(trace_number__in=traces).select_related("deposits__company")


def take_report(key: TransferKey, report: Report) -> None:
    """Record what a bank's file says of an entry. The next pass posts it."""
    with transaction.atomic():
        _record(key, report)
        MicroDeposits.objects.filter(pk=key.payment_id).update(next_check_at=clock.now())


def is_accounted_for(channel: str, key: TransferKey, report: Report) -> bool:
    """Return whether a transfer that a provider lists is one of these entries, in the right amount."""
    entry = MicroEntry.objects.filter(_is_entry(key), deposits__channel=channel).first()
    if entry is None or entry.reference not in ("", report.reference):
        return False
    return request_for(entry).amount_cents == report.amount_cents


def request_for(entry: MicroEntry) -> TransferRequest:
    deposits = entry.deposits
    credits = deposits.amounts_cents
    return TransferRequest(
        key=TransferKey(deposits.company_id, deposits.id, Kind.VERIFICATION, entry.number),
        rail=Rail.ACH_DEBIT if entry.is_debit else Rail.ACH_CREDIT,
        amount_cents=sum(credits) if entry.is_debit else credits[entry.number],
        created_at=deposits.sent_at or deposits.created_at,
        trace_id=deposits.trace_id,
        company_name=deposits.company.name,
        counterparty=deposits.holder_name,
        account=decrypt_bank_account(deposits.account) if deposits.account else None,
        is_personal_account=deposits.holder_type == HolderType.INDIVIDUAL,
        reference=entry.reference or None,
    )


def _advance(deposits: MicroDeposits) -> timedelta | None:
    """Return how long to wait for the next pass, or None if there need be none."""
    with suppress(Refused, OutcomeUnknown):
        _ask(deposits)
        _send(deposits)
    deposits.refresh_from_db()
    entries = list(deposits.entries.all())
    journal.post_once(*(due for entry in entries for due in journal_entries(entry)))
    # Each refused attempt sets `sent_at` anew, and must not shorten the pause.
    sent_at = deposits.sent_at if deposits.open_attempts else None
    age = clock.now() - (sent_at or deposits.created_at)
    is_unsent = _has_more_to_send(deposits)
    is_pending = any(entry.state == State.PENDING for entry in entries)
    if (is_unsent and clock.now() - deposits.created_at > _STUCK_UNSENT) or (is_pending and age > _STUCK_PENDING):
        standing = "been taken by a channel" if is_unsent else f"settled at {deposits.channel}"
        summary = (
            f"The micro-deposits to the account ending {deposits.last4} have not all {standing}. They are still tried. "
            "They need a channel that carries both ACH credits and debits, is not paused, and holds a reserve."
        )
        cases.open_case(kind=STUCK, subject=deposits.id, company_id=deposits.company_id, summary=summary)
    if is_unsent or is_pending:
        return min(max(age / 4, timedelta(seconds=1)), timedelta(hours=1))
    cases.close_cases(kind=STUCK, subject=deposits.id, resolution="They have ended.")
    return timedelta(days=1) if deposits.open_attempts and age < FOLLOWED_FOR else None


def _ask(deposits: MicroDeposits) -> None:
    if deposits.open_attempts:
        requests = [request_for(entry) for entry in deposits.entries.all() if entry.state not in _UNDONE]
        for key, report in gateway.check(deposits.channel, requests).reports.items():
            if report:
                _record(key, report)


def _send(deposits: MicroDeposits) -> None:
    """Send the credits and then the debit, which must never go without them."""
    for entry in deposits.entries.filter(state=""):
        if not _has_more_to_send(deposits):
            return
        _begin_attempt(deposits)
        request = request_for(entry)
        try:
            report = gateway.send(deposits.channel, request)
        except Refused:
            MicroDeposits.objects.filter(pk=deposits.pk).update(open_attempts=F("open_attempts") - 1)
            raise
        _record(request.key, report)


def _has_more_to_send(deposits: MicroDeposits) -> bool:
    states = set(deposits.entries.values_list("state", flat=True))
    if "" not in states or states.intersection(_UNDONE):
        return False
    # Once a credit may have gone, the rest follows, or the operator would not get its money back.
    waiting = deposits.sources.filter(verification=Verification.PENDING, disabled_at=None)
    return bool(deposits.open_attempts) or waiting.exists()


@transaction.atomic
def _begin_attempt(deposits: MicroDeposits) -> None:
    """All three go by one channel, which can change only while every attempt so far was refused."""
    deposits.refresh_from_db(from_queryset=MicroDeposits.objects.select_for_update())
    if not deposits.open_attempts:
        carriers = routing.carriers(Rail.ACH_CREDIT, Rail.ACH_DEBIT)
        route = routing.choose(carriers, avoid=[deposits.channel]) or routing.choose(carriers)
        if route is None:
            raise Refused("No channel carries ACH.")
        deposits.channel = route.channel
        deposits.sent_at = clock.now()
    deposits.open_attempts += 1
    deposits.save(update_fields=["channel", "sent_at", "open_attempts"])


@transaction.atomic
def _record(key: TransferKey, report: Report) -> None:
    # Guessing takes the same lock, so that a return and a right guess cannot pass each other.
    deposits = MicroDeposits.objects.select_for_update().get(pk=key.payment_id)
    entry = deposits.entries.get(number=key.number)
    entry.reference = report.reference or entry.reference
    entry.trace_number = report.trace_number or entry.trace_number
    # Reports can come out of order.
    is_news = entry.state not in _UNDONE and (entry.state, report.state) != (State.SETTLED, State.PENDING)
    if is_news:
        entry.state = report.state
        entry.code = report.code or ""
    entry.save()
    if is_news and report.state in _UNDONE:
        code = f" ({report.code})" if report.code else ""
        _fail(deposits, f"The bank {report.state.lower()} a micro-deposit{code}. {report.message or ''}".strip())
    if report.correction:
        _correct(deposits, report.correction)


def _fail(deposits: MicroDeposits, reason: str) -> None:
    if not deposits.failure:
        deposits.failure = reason[:300]
        deposits.save(update_fields=["failure"])
        for source in deposits.sources.select_for_update():
            source.fail_verification(deposits.failure, actor="bank")


def _correct(deposits: MicroDeposits, correction: Correction) -> None:
    for source in deposits.sources.select_for_update().filter(fingerprint=deposits.fingerprint):
        used = source.account and decrypt_bank_account(source.account)
        if used and correction.applied_to(used) != used:
            source.set_bank_account(correction.applied_to(used))
            source.save()
            audit.record(
                actor="bank",
                action="account.corrected",
                subject=source.id,
                reason=correction.advice(source.last4),
                company_id=source.company_id,
            )


def journal_entries(entry: MicroEntry) -> Iterator[JournalEntry]:
    if entry.state == State.SETTLED or entry.state in _UNDONE:
        request = request_for(entry)
        yield from journal_entries_of(request.key, entry.deposits.channel, request.amount_cents, entry.state)


def journal_entries_of(key: TransferKey, channel: str, cents: int, state: str) -> Iterator[JournalEntry]:
    """One that came back is posted both ways, so it does not matter whether it was seen to settle first."""
    cash = Account(AccountType.CASH, channel)
    costs = Account(AccountType.OTHER_COSTS, channel)
    postings = accounts.move(-cents if MicroEntry(number=key.number).is_debit else cents, debit=costs, credit=cash)
    reference = f"verification:{key.payment_id}:{key.number}"
    yield JournalEntry(reference=reference, at=clock.now(), postings=postings)
    if state in _UNDONE:
        yield JournalEntry(reference=f"{reference}:undone", at=clock.now(), postings=accounts.reverse(postings))


def _is_entry(key: TransferKey) -> Q:
    return Q(deposits_id=key.payment_id, deposits__company_id=key.company_id, number=key.number)
