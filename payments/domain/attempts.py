"""Attempts to send a transfer. Each is recorded before the call, so one without an answer stays in doubt."""

from datetime import datetime, timedelta

from core.banking_days import fed_date
from core.money import format_cents
from payments.domain import check_times, collecting, consequences, pending_actions, returns
from payments.domain.failures import why_unfunded
from payments.domain.payment import Payment
from payments.domain.pending_actions import CaseKind
from payments.domain.reports import apply_report
from payments.domain.transfer import Transfer
from payments.domain.validation import DELIVERY_UNAVAILABLE
from rails.facts import RAILS, delivered_by
from rails.transfers import FailureType, Kind, Rail, Report, State

# Other workers leave an attempt alone for this long. If they do step in, they use the same key.
SENDER_TIME = timedelta(seconds=12)
# How long to keep trying while every attempt is refused. A refund is never given up.
_GIVE_UP_AFTER = {
    Kind.FUNDING: timedelta(hours=1),
    Kind.COLLECTION: timedelta(hours=1),
    Kind.DELIVERY: timedelta(hours=24),
}
_RATE_LIMIT_PATIENCE = timedelta(minutes=5)


def may_send(payment: Payment, transfer: Transfer) -> bool:
    """A delivery or refund goes out only from money that we still hold."""
    if not transfer.is_unconfirmed:
        return False
    if transfer.kind.takes_from_company:
        return True
    if transfer.kind is Kind.REIMBURSEMENT:
        return collecting.may_reimburse(payment)
    # The processor refuses to refund a charge that is in dispute, which ends any doubt about an earlier attempt.
    is_safe_to_ask = transfer.rail is Rail.CARD_REFUND and bool(payment.disputes)
    return (payment.is_funded or is_safe_to_ask) and len(payment.standing_payouts) == 1


def may_change_channel(transfer: Transfer) -> bool:
    return transfer.is_untaken and transfer.state is None


def begin(transfer: Transfer, now: datetime) -> int:
    valid_for = RAILS[transfer.rail].valid_for
    # A repeat of an attempt that is in doubt must carry the same date.
    if valid_for and transfer.is_untaken:
        transfer.valid_until = fed_date(now) + valid_for
    transfer.attempts += 1
    transfer.open_attempts.append(transfer.attempts)
    transfer.attempted_at = now
    transfer.next_check_at = now + SENDER_TIME
    return transfer.attempts


def record_answer(payment: Payment, transfer: Transfer, attempt: int, report: Report, now: datetime) -> None:
    is_rejection = report.state is State.DECLINED and report.reference is None and not report.disputes
    if is_rejection and set(transfer.open_attempts) - {attempt}:
        # This attempt was turned away, which says nothing of the earlier one that went unanswered.
        record_refusal(payment, transfer, attempt, now)
    else:
        apply_report(payment, transfer, report, now)


def record_silence(payment: Payment, transfer: Transfer, now: datetime) -> None:
    if not transfer.is_unconfirmed:
        return
    transfer.next_check_at = check_times.next_attempt(transfer, now)
    if transfer.first_time("silence"):
        detail = f"{transfer.channel} did not answer. It may have the {transfer.kind.lower()}, so only it is asked."
        payment.note("outcome_unknown", now, detail)
    flag_if_stuck(payment, transfer, now)


def record_not_made(payment: Payment, transfer: Transfer, attempt: int, now: datetime) -> None:
    """Take back an attempt that there was no time to make."""
    if transfer.is_unconfirmed and attempt in transfer.open_attempts:
        transfer.close_attempt(attempt)
        transfer.next_check_at = now
        _give_up_if_unfunded(payment, transfer, now)


def record_refusal(payment: Payment, transfer: Transfer, attempt: int, now: datetime) -> None:
    """Note that an attempt was certainly not taken."""
    if not transfer.is_unconfirmed:
        return
    transfer.close_attempt(attempt)
    transfer.next_check_at = check_times.next_attempt(transfer, now)
    if transfer.channel and transfer.channel not in transfer.refused_by:
        transfer.refused_by.append(transfer.channel)
        transfer.next_check_at = now
        payment.note("refused", now, f"{transfer.channel} did not take the {transfer.kind.lower()}.")
    _give_up_if_refused_for_long(payment, transfer, now)
    _give_up_if_unfunded(payment, transfer, now)
    flag_if_stuck(payment, transfer, now)


def record_rate_limit(payment: Payment, transfer: Transfer, attempt: int, wait: timedelta, now: datetime) -> None:
    """The provider is up, so the transfer waits for it. Only a limit that goes on counts as a refusal."""
    if not transfer.is_unconfirmed:
        return
    since = transfer.refused_since = transfer.refused_since or now
    if now - since > _RATE_LIMIT_PATIENCE:
        record_refusal(payment, transfer, attempt, now)
    elif attempt in transfer.open_attempts:
        transfer.close_attempt(attempt)
        transfer.next_check_at = now + wait
        _give_up_if_unfunded(payment, transfer, now)


def record_lack_of_cover(payment: Payment, transfer: Transfer, attempt: int, now: datetime) -> None:
    """The payout waits for as long as it takes: failing it would only start a refund that is not covered either."""
    if not transfer.is_unconfirmed:
        return
    transfer.close_attempt(attempt)
    transfer.refused_since = None
    transfer.next_check_at = check_times.back_off(transfer.created_at, now)
    summary = (
        f"The {transfer.kind.lower()} of {format_cents(transfer.amount_cents)} waits, because the available balance"
        f" at {transfer.channel} does not cover it. It goes out once the operator has added funds there."
    )
    pending_actions.open_case(payment, transfer, CaseKind.NOT_COVERED, now, summary)
    _give_up_if_unfunded(payment, transfer, now)


def record_bank_out_of_reach(payment: Payment, funding: Transfer, attempt: int, now: datetime) -> None:
    """The attempt was not made, because the vendor's bank does not take the delivery that would follow."""
    record_not_made(payment, funding, attempt, now)
    if funding.is_untaken:
        label = delivered_by(payment.delivery_method).label
        message = f"The vendor's bank takes no {label}s, so nothing was collected."
        why = Report(
            state=State.DECLINED, failure=FailureType.UNDELIVERABLE, code=DELIVERY_UNAVAILABLE, message=message
        )
        _give_up(payment, funding, now, why)


def record_reach_unknown(payment: Payment, funding: Transfer, attempt: int, now: datetime) -> None:
    """The attempt was not made, because no provider could say whether the delivery is possible."""
    record_not_made(payment, funding, attempt, now)
    if not funding.is_untaken:
        return
    funding.next_check_at = check_times.next_attempt(funding, now)
    if funding.first_time("reach unknown"):
        label = delivered_by(payment.delivery_method).label
        payment.note("asked", now, f"Funding waits until the bank can say whether the vendor's bank takes {label}s.")
    _give_up_if_refused_for_long(payment, funding, now)


def record_no_route(payment: Payment, transfer: Transfer, now: datetime, *, paused: str | None) -> None:
    """Note that there was no channel to try. `paused` names one that could carry the transfer once it is resumed."""
    transfer.next_check_at = check_times.next_attempt(transfer, now)
    transfer.attempts += 1
    if transfer.first_time(f"paused {paused}" if paused else "unrouted"):
        payment.note("refused", now, _why_no_route(payment, transfer, paused))
    if paused and _outlasts_a_pause(payment, transfer, now):
        transfer.refused_since = None
    else:
        _give_up_if_refused_for_long(payment, transfer, now)
    flag_if_stuck(payment, transfer, now)


def flag_if_stuck(payment: Payment, transfer: Transfer, now: datetime) -> None:
    if transfer.is_open and check_times.is_stuck(transfer, now):
        standing = "unsent" if transfer.is_untaken else "unconfirmed" if transfer.is_unconfirmed else "pending"
        summary = (
            f"The {transfer.kind.lower()} has been {standing} at {transfer.channel or 'any channel'}"
            f" since {transfer.created_at:%Y-%m-%d %H:%M} UTC."
        )
        pending_actions.open_case(payment, transfer, CaseKind.TRANSFER_STUCK, now, summary)


def _why_no_route(payment: Payment, transfer: Transfer, paused: str | None) -> str:
    if paused:
        return f"The {transfer.kind.lower()} waits for {paused}, which is paused."
    if transfer.kind is Kind.FUNDING:
        return (
            f"No channel can collect money that is to be paid out by {payment.delivery_method}, so none is collected."
        )
    return f"No channel that can pay out this money carries {transfer.rail}."


def _outlasts_a_pause(payment: Payment, transfer: Transfer, now: datetime) -> bool:
    """A first debit or charge does not: its payment fails with no money moved, and can be rescheduled."""
    if transfer.kind is not Kind.FUNDING:
        return True
    return transfer.number > 0 and now - payment.first_funding.created_at < returns.PRESENTMENT_WINDOW


def _give_up_if_refused_for_long(payment: Payment, transfer: Transfer, now: datetime) -> None:
    since = transfer.refused_since = transfer.refused_since or now
    patience = _GIVE_UP_AFTER.get(transfer.kind)
    if transfer.is_untaken and patience and now - since > patience:
        _give_up(payment, transfer, now, Report(state=State.DECLINED, failure=FailureType.NOT_PROCESSED))


def _give_up_if_unfunded(payment: Payment, transfer: Transfer, now: datetime) -> None:
    """The money left another way while this payout was in doubt, and now it is certain that nothing went out."""
    if not transfer.is_untaken or may_send(payment, transfer):
        return
    if transfer.kind is Kind.REIMBURSEMENT:
        collecting.review(payment, now)
    else:
        _give_up(payment, transfer, now, why_unfunded(payment))


def _give_up(payment: Payment, transfer: Transfer, now: datetime, why: Report) -> None:
    consequences.withdraw(payment, transfer, now)
    if payment.collection_of(transfer):
        collecting.apply_outcome(payment, transfer, why, now)
    else:
        consequences.did_not_go_through(payment, transfer, why, now)
    consequences.move_collected_money(payment, now)
    collecting.review(payment, now)
