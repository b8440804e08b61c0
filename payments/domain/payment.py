"""A payment: its instruction, its state and everything that has happened to it."""

from datetime import date, datetime
from itertools import takewhile

import msgspec

from core.records import PendingAuditEntry, Record
from payments.domain import card_fees, identity
from payments.domain.booking import Booking, BookingStatus
from payments.domain.states import (
    AWAITING_APPROVAL,
    DELIVERING,
    FINISHED,
    STARTABLE,
    STATUS_OF,
    AbortReason,
    ApprovalStatus,
    Change,
    DeliveryMethod,
    FundingMethod,
    HoldReason,
    Phase,
    Status,
    next_phase,
)
from payments.domain.transfer import Transfer
from payments.domain.value_objects import (
    Bill,
    Collection,
    Duplicate,
    EncryptedAccount,
    Failure,
    LedgerEntry,
    Overpayment,
    Payee,
    PendingAction,
    Source,
    TimelineEntry,
)
from rails.facts import goes_by_mail
from rails.transfers import Dispute, Kind, Rail, State, TransferKey


class Payment(Record, kw_only=True):
    id: str
    company_id: str
    company_name: str
    trace_id: str
    phase: Phase
    timeline: list[TimelineEntry]

    amount_cents: int
    payee: Payee
    # These four are empty only in an imported record.
    vendor_id: str = ""
    funding_source_id: str = ""
    delivery_method: DeliveryMethod | None = None
    source: Source | None = None
    funding_method: FundingMethod | None = None
    # The company's rate when the payment was accepted; 0 unless a card funds it.
    card_fee_basis_points: int = 0
    bills: list[Bill] = []
    memo: str | None = None
    external_id: str | None = None
    metadata: dict[str, str] | None = None
    is_imported: bool = False
    is_from_bill_run: bool = False
    # A person entered it in a form.
    is_typed_in: bool = False
    template_id: str | None = None

    requested_date: date | None = None
    pay_date: date | None = None
    arrival_date: date | None = None
    # Funding may not start, or start again, before this.
    start_at: datetime | None = None
    # Restarted by submit and by approval; the stale sweep measures from here.
    waiting_since: datetime | None = None

    approval: ApprovalStatus = ApprovalStatus.NOT_REQUIRED
    # The company's threshold for two approvers when this was submitted, if it was over that.
    second_threshold_cents: int | None = None
    # Who made the payments that this one replaces.
    earlier_makers: list[str] = []
    holds: list[HoldReason] = []
    past_holds: list[HoldReason] = []
    duplicates: list[Duplicate] = []
    overpayments: list[Overpayment] = []
    # Its bills are claimed, and were compared with those of other batches.
    is_screened: bool = False

    # Those of its accounts that were blocked while it waited. Read it through `blocks.warnings`.
    blocked_fingerprints: list[str] = []

    transfers: list[Transfer] = []
    hold_days: int = 0
    # Collected money is neither delivered nor refunded before this.
    hold_until: datetime | None = None
    funding_returned: bool = False
    # What the company owed and the operator has given up.
    written_off_cents: int = 0
    collections: list[Collection] = []
    # The digests of the Idempotency-Keys that asked for a collection or a write-off.
    debt_keys: list[str] = []
    ledger_entries: list[LedgerEntry] = []
    failure: Failure | None = None
    abort_reason: AbortReason | None = None
    # The digest of the Idempotency-Key that asked for a recall.
    recall_key: str | None = None
    rescheduled_from: str | None = None
    rescheduled_to: str | None = None

    booking: Booking = msgspec.field(default_factory=Booking)
    pending_actions: list[PendingAction] = []
    audit_entries: list[PendingAuditEntry] = []
    # Events known to be in the company's stream, ledger entries in its balances, and timeline entries in the log.
    published: int = 0
    posted: int = 0
    logged: int = 0
    # When to look at it if its queue has lost it; None when no work is left.
    recover_at: datetime | None = None

    @property
    def batch_id(self) -> str:
        return identity.batch_id_of(self.id)

    @property
    def index(self) -> int:
        return identity.index_of(self.id)

    @property
    def status(self) -> Status:
        return STATUS_OF[self.phase]

    @property
    def created_at(self) -> datetime:
        return self.timeline[0].at

    @property
    def submitted_at(self) -> datetime:
        return next((entry.at for entry in self.timeline if entry.type == Change.SUBMITTED), self.created_at)

    @property
    def finished_at(self) -> datetime | None:
        """When it settled, failed or was aborted, if that is how it stands. An imported record does not say."""
        if self.phase not in FINISHED or self.is_imported:
            return None
        in_this_phase = takewhile(lambda event: event.phase is self.phase, reversed(self.events))
        return min(event.at for event in in_this_phase)

    @property
    def paid_at(self) -> datetime | None:
        return self.finished_at if self.phase is Phase.SETTLED else None

    @property
    def events(self) -> list[TimelineEntry]:
        return [entry for entry in self.timeline if entry.phase is not None]

    @property
    def has_unpublished(self) -> bool:
        return self.published < len(self.events) or self.posted < len(self.ledger_entries)

    @property
    def awaits_approval(self) -> bool:
        return self.phase in AWAITING_APPROVAL

    @property
    def is_card_funded(self) -> bool:
        return self.funding_method is FundingMethod.CREDIT_CARD

    @property
    def fee_cents(self) -> int:
        return card_fees.fee_on(self.amount_cents, self.card_fee_basis_points)

    @property
    def funding_rail(self) -> Rail:
        return Rail.CARD_CHARGE if self.is_card_funded else Rail.ACH_DEBIT

    @property
    def refund_rail(self) -> Rail:
        return Rail.CARD_REFUND if self.is_card_funded else Rail.ACH_CREDIT

    @property
    def first_funding(self) -> Transfer:
        """The card charge, or the first presentment of the debit. Only for a payment whose funding has begun."""
        return self.transfers[0]

    @property
    def funding_cents(self) -> int:
        """What the company pays. The vendor gets `amount_cents` of it."""
        return self.amount_cents + self.fee_cents

    @property
    def is_funded(self) -> bool:
        funding = self.latest(Kind.FUNDING)
        return funding is not None and funding.state is State.SETTLED and not funding.disputed_cents

    @property
    def refundable_cents(self) -> int:
        """What is left of the funding. None of a charge can be refunded while it is in dispute."""
        funding = self.latest(Kind.FUNDING)
        if funding is None or funding.state is not State.SETTLED or funding.has_open_dispute:
            return 0
        return max(funding.amount_cents - funding.disputed_cents, 0)

    @property
    def disputes(self) -> list[Dispute]:
        return self.first_funding.disputes if self.transfers else []

    @property
    def has_untaken_delivery(self) -> bool:
        delivery = self.latest(Kind.DELIVERY) if self.phase is Phase.DELIVERY else None
        return delivery is not None and delivery.is_untaken

    @property
    def card_declined_at(self) -> datetime | None:
        funding = self.latest(Kind.FUNDING) if self.is_card_funded else None
        return funding.ended_at if funding and funding.state is State.DECLINED else None

    @property
    def belongs_in_books(self) -> bool:
        """A card counts when delivery starts; a bank debit, once the vendor is paid or a check mailed."""
        if self.is_imported:
            return False
        if self.phase in DELIVERING:
            return self.is_card_funded or (self.check is not None and self.check.mailed_at is not None)
        return self.phase is Phase.SETTLED

    @property
    def check(self) -> Transfer | None:
        """Its check, once a bank has issued one."""
        delivery = self.latest(Kind.DELIVERY) if goes_by_mail(self.delivery_method) else None
        return delivery if delivery and delivery.reference else None

    @property
    def has_outstanding_check(self) -> bool:
        return self.check is not None and self.check.state is State.PENDING

    @property
    def has_stopped_check(self) -> bool:
        return self.check is not None and self.check.state is State.STOPPED

    @property
    def concerns_books(self) -> bool:
        return self.belongs_in_books or self.booking.status is not BookingStatus.NOT_DUE

    @property
    def cleared_to_start_at(self) -> datetime | None:
        """When funding may start, or start again; None unless the payment is cleared for that."""
        return self.start_at or self.waiting_since if self.phase in STARTABLE else None

    def is_due_to_start(self, now: datetime) -> bool:
        return self.cleared_to_start_at is not None and self.cleared_to_start_at <= now

    @property
    def presentments(self) -> list[Transfer]:
        return [transfer for transfer in self.transfers if transfer.kind is Kind.FUNDING]

    @property
    def open_transfer(self) -> Transfer | None:
        return next((transfer for transfer in reversed(self.transfers) if transfer.is_open), None)

    @property
    def standing_payouts(self) -> list[Transfer]:
        """The deliveries and refunds that have gone through or still may. Only a staff error makes it more than one."""
        payouts = (transfer for transfer in self.transfers if transfer.kind in (Kind.DELIVERY, Kind.REFUND))
        return [payout for payout in payouts if payout.is_standing]

    @property
    def refunded_cents(self) -> int:
        refunds = (payout for payout in self.transfers if payout.kind is Kind.REFUND)
        return sum(refund.amount_cents for refund in refunds if refund.state is State.SETTLED)

    def latest(self, kind: Kind) -> Transfer | None:
        for transfer in reversed(self.transfers):
            if transfer.kind is kind:
                return transfer
        return None

    def settled_at(self, kind: Kind) -> datetime | None:
        for transfer in self.transfers:
            if transfer.kind is kind and transfer.state is State.SETTLED:
                return transfer.ended_at
        return None

    def collection_of(self, transfer: Transfer) -> Collection | None:
        """Return the collection that a transfer makes or gives back."""
        return next(
            (terms for terms in self.collections if transfer.number in (terms.debit, *terms.reimbursements)), None
        )

    def account_of(self, transfer: Transfer) -> EncryptedAccount | None:
        """Return the account or card that a transfer debits or credits."""
        if transfer.kind is Kind.DELIVERY:
            return self.payee.account
        if collection := self.collection_of(transfer):
            return collection.account
        return self.source.account if self.source else None

    def key_of(self, transfer: Transfer) -> TransferKey:
        return TransferKey(self.company_id, self.id, transfer.kind, transfer.number)

    def add_transfer(self, kind: Kind, rail: Rail, now: datetime, *, cents: int, fee_cents: int = 0) -> Transfer:
        transfer = Transfer(
            number=len(self.transfers),
            kind=kind,
            rail=rail,
            amount_cents=cents,
            fee_cents=fee_cents,
            created_at=now,
            next_check_at=now,
        )
        self.transfers.append(transfer)
        return transfer

    def apply(self, change: Change, now: datetime, detail: str = "", *, actor: str | None = None) -> None:
        """Make a transition and record its event. Nothing is stored until the payment is saved."""
        belonged = self.belongs_in_books
        self.phase = next_phase(self.phase, change)
        event = TimelineEntry(at=now, type=change, detail=detail, actor=actor, phase=self.phase)
        event.amount_cents = self.amount_cents
        self.timeline.append(event)
        # One that leaves the books needs voiding only if it was ever to be booked.
        if self.belongs_in_books != belonged and self.concerns_books:
            self.booking.request(now)

    def note(self, type: str, now: datetime, detail: str, *, actor: str | None = None) -> None:
        """Record a decision or an observation, which the timeline shows and the event stream does not."""
        self.timeline.append(TimelineEntry(at=now, type=type, detail=detail, actor=actor))

    def record_mailing(self, check: Transfer, mailed_at: datetime, now: datetime) -> None:
        belonged = self.belongs_in_books
        check.mailed_at = mailed_at
        if check.is_open:
            self.note("mailed", now, f"{check.channel} mailed check {check.trace_number}.")
        if self.belongs_in_books and not belonged:
            self.booking.request(now)

    def end_hold(self, approval: ApprovalStatus) -> None:
        self.approval = approval
        self.past_holds = list(dict.fromkeys([*self.past_holds, *self.holds]))
        self.holds = []

    def fail(self, failure: Failure, now: datetime) -> None:
        if self.awaits_approval:
            self.end_hold(ApprovalStatus.NOT_REQUIRED)
        self.failure = failure
        self.apply(Change.FAILED, now, failure.message or "")

    def abort(self, reason: AbortReason, now: datetime, *, actor: str | None = None) -> None:
        if self.awaits_approval:
            self.end_hold(ApprovalStatus.REJECTED if reason is AbortReason.REJECTED else ApprovalStatus.NOT_REQUIRED)
        self.abort_reason = reason
        self.apply(Change.ABORTED, now, reason.capitalize(), actor=actor)
