"""A batch's header: a running summary of its payments, kept by folding in their events."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import msgspec

from core.problems import Fault, Problem
from core.records import Record
from payments.domain import card_fees, identity
from payments.domain.payment import Payment
from payments.domain.states import AWAITING_APPROVAL, FINISHED, STATUS_OF, BatchStatus, Phase, Status
from payments.domain.value_objects import LedgerEntry, TimelineEntry


class Commitment(StrEnum):
    """A batch too large for one transaction is staged first; committing and abandoning compete on its header."""

    STAGING = "STAGING"
    COMMITTED = "COMMITTED"
    ABANDONED = "ABANDONED"


class Skipped(msgspec.Struct, rename="camel"):
    """A vendor of a bill run with nothing to pay."""

    vendor: str
    net_cents: int
    reason: str


def batch_status(phases: Collection[Phase]) -> BatchStatus:
    """The one place where a batch's status is derived, from the phases that its payments are in."""
    if Phase.DRAFT in phases:
        return BatchStatus.DRAFT
    if not AWAITING_APPROVAL.isdisjoint(phases):
        return BatchStatus.PENDING_APPROVAL
    if not FINISHED.issuperset(phases):
        return BatchStatus.PROCESSING
    if Phase.SETTLED in phases:
        return BatchStatus.SETTLED if len(set(phases)) == 1 else BatchStatus.PARTIALLY_SETTLED
    return BatchStatus.FAILED if Phase.FAILED in phases else BatchStatus.ABORTED


class Outcome(msgspec.Struct, rename="camel"):
    """Where a batch stands. The API, events, mail and console all report this."""

    status: BatchStatus
    payment_count: int
    total_cents: int
    counts: dict[Status, int]
    cents: dict[Status, int]


class Batch(Record, kw_only=True):
    id: str
    company_id: str
    created_at: datetime
    created_by: str
    # Why it was made, for the audit trail.
    reason: str = ""
    metadata: dict[str, str] | None = None
    # By index: each payment's phase, and how many of its events are published (none while it is only in its chunk).
    phases: list[Phase]
    published: list[int]
    cents: dict[Phase, int]
    # By index: how many of each payment's ledger entries are in the balances. Empty until one is.
    posted: list[int] = []
    commitment: Commitment = Commitment.COMMITTED
    # The index of the first payment of each chunk.
    chunk_starts: list[int] = []
    has_skipped: bool = False
    is_imported: bool = False

    card_indexes: list[int] = []
    card_fee_basis_points: int = 0
    fee_cents: int = 0
    card_declined_at: datetime | None = None
    # Indexes that were rescheduled or reissued. Written with the new batch, so that it happens once.
    replaced: set[int] = set()

    event_count: int = 0
    announced_counts: dict[Status, int] | None = None
    digest_at: datetime | None = None
    approval_request_at: datetime | None = None
    approval_reminder_at: datetime | None = None
    # Events that a batch has at most once.
    milestones_announced: set[str] = set()
    # While it has chunks or is staging: when to suspect that work on it has stalled.
    stalled_at: datetime | None = None

    @classmethod
    def of(cls, payments: Sequence[Payment], *, created_by: str, metadata: dict[str, str] | None = None) -> "Batch":
        first = payments[0]
        cents = Counter[Phase]()
        for payment in payments:
            cents[payment.phase] += payment.amount_cents
        return cls(
            id=first.batch_id,
            company_id=first.company_id,
            created_at=first.created_at,
            created_by=created_by,
            metadata=metadata,
            phases=[payment.phase for payment in payments],
            published=[0] * len(payments),
            cents=dict(cents),
            is_imported=first.is_imported,
            card_indexes=[payment.index for payment in payments if payment.is_card_funded],
            card_fee_basis_points=max(payment.card_fee_basis_points for payment in payments),
            fee_cents=sum(payment.fee_cents for payment in payments),
        )

    @property
    def next_check_at(self) -> datetime | None:
        times = (self.stalled_at, self.digest_at, self.approval_request_at, self.approval_reminder_at)
        return min(filter(None, times), default=None)

    @property
    def total_cents(self) -> int:
        return sum(self.cents.values())

    @property
    def size(self) -> int:
        return len(self.phases)

    @property
    def has_chunks(self) -> bool:
        return 0 in self.published

    @property
    def status(self) -> BatchStatus:
        return batch_status(set(self.phases))

    @property
    def awaits_approval(self) -> bool:
        return not AWAITING_APPROVAL.isdisjoint(self.phases)

    @property
    def is_finished(self) -> bool:
        return self.status not in (BatchStatus.DRAFT, BatchStatus.PENDING_APPROVAL, BatchStatus.PROCESSING)

    def payment_ids(self, phases: Collection[Phase] = tuple(Phase)) -> list[str]:
        return [identity.payment_id_of(self.id, index) for index, phase in enumerate(self.phases) if phase in phases]

    def outcome(self) -> Outcome:
        counts = Counter[Status]()
        cents = Counter[Status]()
        in_phase = Counter(self.phases)
        for phase in filter(in_phase.get, Phase):
            counts[STATUS_OF[phase]] += in_phase[phase]
            cents[STATUS_OF[phase]] += self.cents.get(phase, 0)
        return Outcome(self.status, self.size, self.total_cents, dict(counts), dict(cents))

    def review_digest(self) -> str:
        """Summarise what awaits approval. It changes whenever any of that does, and not when other payments move."""
        if not self.awaits_approval:
            return "0"
        indexes = (index for index, phase in enumerate(self.phases) if phase in AWAITING_APPROVAL)
        held = [(index, self.reviewed_events(index)) for index in indexes]
        return hashlib.sha256(repr(held).encode()).hexdigest()[:16]

    def reviewed_events(self, index: int) -> int:
        """Return how many events a held payment has; one still in its chunk has two, its creation and its hold."""
        return self.published[index] or 2

    def fold(self, histories: Mapping[int, Sequence[TimelineEntry]]) -> None:
        """Take in, by index, each payment's events so far. Those already folded change nothing."""
        for index, events in histories.items():
            if len(events) <= self.published[index]:
                continue
            # Until a payment's first events are folded, the header has it as it was accepted.
            was = self.phases[index]
            was_cents = events[max(1, self.published[index]) - 1].amount_cents
            self.cents[was] -= was_cents
            phase = events[-1].phase or was
            self.cents[phase] = self.cents.get(phase, 0) + events[-1].amount_cents
            if was_cents != events[-1].amount_cents and index in self.card_indexes:
                self.fee_cents -= card_fees.fee_on(was_cents, self.card_fee_basis_points)
                self.fee_cents += card_fees.fee_on(events[-1].amount_cents, self.card_fee_basis_points)
            self.phases[index] = phase
            self.published[index] = len(events)

    def take_unposted(self, index: int, entries: Sequence[LedgerEntry]) -> Sequence[LedgerEntry]:
        """Return those of a payment's entries that are not in the balances yet, and count them as if they were."""
        if not entries:
            return ()
        self.posted = self.posted or [0] * self.size
        unposted = entries[self.posted[index] :]
        self.posted[index] += len(unposted)
        return unposted


class Accepted(NamedTuple):
    """A new batch, with its payments in hand."""

    batch: Batch
    payments: list[Payment]
    skipped: Sequence[Skipped] = ()


def chosen_from(batch: Batch, payment_ids: list[str]) -> list[str]:
    """Return the ids in the batch's order, or refuse those that are not of this batch."""
    faults = [
        Fault("UNKNOWN_REFERENCE", "This batch has no such payment.", f"/paymentIds/{position}")
        for position, payment_id in enumerate(payment_ids)
        if not identity.is_payment_id(payment_id)
        or identity.batch_id_of(payment_id) != batch.id
        or identity.index_of(payment_id) >= batch.size
    ]
    if faults:
        raise Problem.of(faults)
    return sorted(set(payment_ids))
