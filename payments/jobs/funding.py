"""The last checks before a company's money is touched."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from companies.models import Company
from core import store
from payments.domain import holds, last_check, pay_dates, pending_actions, risk, vendor_edits
from payments.domain.failures import failure_of
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.states import COLLECTING, RETRYING, Change, Phase, Stage
from payments.domain.validation import Parties
from payments.domain.verification import ACCOUNT_UNVERIFIED, WHY_UNVERIFIED
from payments.jobs import carrying_out, started_today
from payments.store import parties
from payments.store.daily_totals import DailyTotal, DailyTotalItem
from rails.transfers import FailureType, Kind

_LATE_PRESENTMENT = timedelta(hours=6)


def start(company_id: str, payments: Sequence[Payment], now: datetime) -> DailyTotal | None:
    """Hold, decline or begin to fund each payment. Save them together with the total, if one is returned."""
    if not payments:
        return None
    company = Company.objects.get(pk=company_id)
    known = parties.read(company_id, payments)
    today = now.astimezone(company.zone).date()
    kept_total = _total_to_keep(company, today)
    total = kept_total or DailyTotal(company_id=company_id, day=today)
    for payment in payments:
        holds.hold_if_edited(payment, known.payees[payment.vendor_id], now)
        is_late = payment.phase in RETRYING and payment.start_at and now - payment.start_at > _LATE_PRESENTMENT
        if payment.phase is not Phase.HELD:
            _assess_and_fund(payment, company, known, total, now)
        if is_late and payment.phase in COLLECTING:
            summary = carrying_out.count_not_carried_out(payment, "Present the debit again on time.")
            pending_actions.open_case(payment, payment.transfers[-1], CaseKind.DECISION_NOT_CARRIED_OUT, now, summary)
    return kept_total


def foresee_declines(company: Company, payments: Sequence[Payment], now: datetime) -> dict[str, str]:
    """Return, by payment id, why the company's limits would decline payments that have not been stored."""
    today = now.astimezone(company.zone).date()
    limits = risk.Limits(company.payment_limit_cents, company.daily_limit_cents)
    total = _total_to_keep(company, today)
    funded = Counter({today: total.cents if total else 0})
    reasons = {}
    for payment in sorted(payments, key=lambda payment: bool(payment.holds)):
        day = max(payment.pay_date or today, today)
        cents = payment.amount_cents
        if decline := risk.assess(amount_cents=cents, unusable=None, limits=limits, funded_today_cents=funded[day]):
            reasons[payment.id] = decline.reason
        else:
            funded[day] += cents
    return reasons


def recount_today(company: Company, payment_ids: Iterable[str], now: datetime) -> None:
    """Count payments that began today without passing `start`, as adopted ones do. Call it only during a halt."""
    today = now.astimezone(company.zone).date()
    if total := _total_to_keep(company, today):
        midnight = pay_dates.start_of(today, company.zone)
        total.cents = max(total.cents, started_today.cents_started_since(company.id, midnight, payment_ids))
        store.save(total)


def _total_to_keep(company: Company, day: date) -> DailyTotal | None:
    """Every start contends for the total, so one is begun only under a limit.

    Once begun, it is kept for the rest of its day, because a limit that is lifted can come back.
    """
    total = DailyTotal(company_id=company.id, day=day)
    stored = store.get(DailyTotalItem, DailyTotalItem.key_of(total))
    if stored or company.daily_limit_cents is None:
        return stored
    total.cents = started_today.cents_started_since(company.id, pay_dates.start_of(day, company.zone))
    return total


def _assess_and_fund(payment: Payment, company: Company, known: Parties, total: DailyTotal, now: datetime) -> None:
    is_first = payment.phase not in RETRYING
    decline = risk.assess(
        amount_cents=payment.amount_cents,
        unusable=known.why_source_unusable(payment) or known.why_vendor_blocked(payment),
        limits=risk.Limits(company.payment_limit_cents, company.daily_limit_cents)
        if is_first
        else risk.Limits(None, None),
        funded_today_cents=total.cents,
    )
    if known.sources[payment.funding_source_id].is_unverified:
        decline = risk.Decline(ACCOUNT_UNVERIFIED, WHY_UNVERIFIED)
    if decline:
        payment.fail(failure_of(FailureType.RISK_DECLINED, Stage.FUNDING, decline.reason, decline.code), now)
        return
    if not payment.awaits_approval and (failure := last_check.unfit_payee(payment)):
        payment.fail(failure, now)
        return
    # This differs from what the payment carries only by the bank's own corrections.
    payment.source = known.sources[payment.funding_source_id]
    vendor_edits.take_corrections(payment, known.payees[payment.vendor_id])
    if is_first and payment.delivery_method:
        total.cents += payment.amount_cents
        payment.hold_days = 0 if payment.is_card_funded else company.funding_hold_days
        payment.arrival_date = pay_dates.estimate_arrival(
            total.day, payment.funding_method, payment.delivery_method, payment.hold_days
        )
    payment.add_transfer(
        Kind.FUNDING, payment.funding_rail, now, cents=payment.funding_cents, fee_cents=payment.fee_cents
    )
    payment.apply(Change.FUNDING_STARTED, now, "The risk check passed.")
