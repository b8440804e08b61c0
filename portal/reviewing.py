"""What an approver is shown of held payments: each hold with its evidence, and whether they may approve."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from companies.access import Caller
from payments.domain import approving, blocks
from payments.domain.batch import Batch
from payments.domain.bill_numbers import is_damaged
from payments.domain.payment import Payment
from payments.domain.states import AWAITING_APPROVAL, HoldReason
from payments.domain.value_objects import Bill, TimelineEntry
from payments.queries import edit_history, wording
from payments.queries.edit_history import Edits
from payments.queries.matches import Match, overpayment_in_words, read_matches
from payments.queries.presentation import approvals_needed
from payments.services.approvers import Approver, may_decide
from payments.store.payments import load_payments

# Of one payment's findings, and of its other bills.
_MOST_FINDINGS = 10
_MOST_BILLS = 100


class Evidence(NamedTuple):
    reason: HoldReason
    hold: wording.Hold
    edits: Edits | None
    matches: Sequence[Match]
    notes: Sequence[str]
    unshown_count: int


class BillChoice(NamedTuple):
    place: int
    bill: Bill
    is_in_question: bool


class Review(NamedTuple):
    payment: Payment
    batch: Batch
    evidence: list[Evidence]
    # Those that can be left out.
    bills: list[BillChoice]
    approvals: list[TimelineEntry]
    approvals_needed: int
    may_decide: bool
    # Why the caller cannot approve it, if they cannot.
    obstacle: str

    @property
    def has_bills_in_question(self) -> bool:
        return any(choice.is_in_question for choice in self.bills)

    @property
    def is_ticked(self) -> bool:
        """Whether it starts out chosen."""
        return self.may_decide and not self.obstacle


def is_routine(payment: Payment) -> bool:
    """Only its size holds it, so there is no evidence to look at."""
    return payment.holds == [HoldReason.OVER_THRESHOLD]


def reviews_of(caller: Caller, batches: Mapping[str, Batch], payments: Sequence[Payment]) -> list[Review]:
    """`batches` has the batch of each of the held `payments`, by its id."""
    approver = Approver(caller)
    matches = read_matches(payments)
    return [
        Review(
            payment=payment,
            batch=batches[payment.batch_id],
            evidence=[
                _evidence(payment, reason, matches.get(payment.id, ())) for reason in wording.gravest_first(payment)
            ],
            bills=_bill_choices(payment),
            approvals=approving.approvals(payment),
            approvals_needed=approvals_needed(payment),
            may_decide=may_decide(caller, batches[payment.batch_id]),
            obstacle=_obstacle(approver, payment),
        )
        for payment in payments
    ]


def routine_ids(caller: Caller, batch: Batch, *, besides: Sequence[str]) -> list[str]:
    """Return the held payments that may be approved unseen. Any with evidence needs a page that shows it."""
    approver = Approver(caller)
    others = load_payments(sorted(set(batch.payment_ids(AWAITING_APPROVAL)).difference(besides)))
    return [held.id for held in others if is_routine(held) and not _obstacle(approver, held)]


def _obstacle(approver: Approver, payment: Payment) -> str:
    if refusal := approver.why_not(payment):
        return refusal.detail.replace(payment.id, "this payment")
    return "An account that it needs is blocked, so it cannot be approved." if blocks.warnings(payment) else ""


def _evidence(payment: Payment, reason: HoldReason, matches: Sequence[Match]) -> Evidence:
    notes = []
    if reason is HoldReason.OVERPAYMENT:
        notes = [f"{payment.bills[over.index].label}: {overpayment_in_words(over)}." for over in payment.overpayments]
    elif reason is HoldReason.DAMAGED_BILL_NUMBER:
        notes = [f"It reads {bill.number}." for bill in payment.bills if is_damaged(bill.number)]
    matches = matches if reason is HoldReason.POSSIBLE_DUPLICATE else ()
    return Evidence(
        reason=reason,
        hold=wording.HOLDS[reason],
        edits=edit_history.behind_hold(payment, reason),
        matches=matches[:_MOST_FINDINGS],
        notes=notes[:_MOST_FINDINGS],
        unshown_count=len(matches[_MOST_FINDINGS:]) + len(notes[_MOST_FINDINGS:]),
    )


def _bill_choices(payment: Payment) -> list[BillChoice]:
    if len(payment.bills) < 2 or payment.transfers:
        return []
    in_question = {finding.index for finding in payment.duplicates} | {over.index for over in payment.overpayments}
    choices = [
        BillChoice(place, bill, place in in_question or is_damaged(bill.number))
        for place, bill in enumerate(payment.bills)
    ]
    return sorted(choices, key=lambda choice: not choice.is_in_question)[:_MOST_BILLS]
