"""Deciding on work outside the payment; `jobs.carrying_out` carries it out."""

from datetime import datetime
from enum import StrEnum

from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from payments.domain.value_objects import ActionKind, EncryptedAccount, PendingAction


class CaseKind(StrEnum):
    TRANSFER_STUCK = "transfer_stuck"
    NOT_COVERED = "not_covered"
    CONFLICTING_REPORT = "conflicting_report"
    LOOK_UP_FAILS = "look_up_fails"
    PAID_OUT_TWICE = "paid_out_twice"
    REPLACED_IN_ERROR = "replaced_in_error"
    UNKNOWN_RETURN_CODE = "unknown_return_code"
    FUNDING_RETURNED = "funding_returned"
    CHARGE_DISPUTED = "charge_disputed"
    MONEY_OWED = "money_owed"
    REIMBURSEMENT_FAILED = "reimbursement_failed"
    REFUND_FAILED = "refund_failed"
    DECISION_NOT_CARRIED_OUT = "decision_not_carried_out"


# These are about a transfer that has yet to end.
_ENDED_WITH_THEIR_TRANSFER = (
    CaseKind.TRANSFER_STUCK,
    CaseKind.NOT_COVERED,
    CaseKind.LOOK_UP_FAILS,
    CaseKind.DECISION_NOT_CARRIED_OUT,
)


def add(
    payment: Payment,
    transfer: Transfer,
    kind: ActionKind,
    now: datetime,
    detail: str,
    *,
    case_kind: str = "",
    corrected: EncryptedAccount | None = None,
    actor: str | None = None,
) -> None:
    """Decide on an action, at most once for each transfer."""
    if transfer.first_time(f"{kind}{case_kind}"):
        payment.pending_actions.append(
            PendingAction(
                kind=kind,
                decided_at=now,
                transfer=transfer.number,
                detail=detail,
                case_kind=case_kind,
                corrected=corrected,
                actor=actor,
            )
        )
        payment.note(kind, now, detail)


def open_case(payment: Payment, transfer: Transfer, kind: CaseKind, now: datetime, summary: str) -> None:
    add(payment, transfer, ActionKind.OPEN_CASE, now, summary, case_kind=kind)


def has_open_case(transfer: Transfer, kind: CaseKind) -> bool:
    return f"{ActionKind.OPEN_CASE}{kind}" in transfer.noted and f"{ActionKind.CLOSE_CASE}{kind}" not in transfer.noted


def has_any_open_case(payment: Payment, *kinds: CaseKind) -> bool:
    return any(has_open_case(transfer, kind) for transfer in payment.transfers for kind in kinds)


def open_another_case(payment: Payment, kind: CaseKind, now: datetime, summary: str) -> None:
    """A transfer has each kind of case once, so one about the whole payment goes to the last that had none."""
    unused = (
        transfer for transfer in reversed(payment.transfers) if f"{ActionKind.OPEN_CASE}{kind}" not in transfer.noted
    )
    if not has_any_open_case(payment, kind) and (transfer := next(unused, None)):
        open_case(payment, transfer, kind, now, summary)


def close_case(
    payment: Payment, transfer: Transfer, kind: CaseKind, now: datetime, resolution: str, *, actor: str | None = None
) -> None:
    if has_open_case(transfer, kind):
        add(payment, transfer, ActionKind.CLOSE_CASE, now, resolution, case_kind=kind, actor=actor)


def close_cases(payment: Payment, kind: CaseKind, now: datetime, resolution: str, *, actor: str | None = None) -> None:
    for transfer in payment.transfers:
        close_case(payment, transfer, kind, now, resolution, actor=actor)


def close_cases_of_ended(payment: Payment, transfer: Transfer, now: datetime, resolution: str) -> None:
    for kind in _ENDED_WITH_THEIR_TRANSFER:
        close_case(payment, transfer, kind, now, resolution)
