"""One movement of money for a payment."""

from datetime import date, datetime

from core.records import ValueObject
from rails.transfers import Dispute, DisputeState, Kind, Rail, State


class ArrivedPayout(ValueObject):
    """A card charge's money has reached the bank of this channel, less the processor's fee."""

    channel: str
    net_cents: int


class Transfer(ValueObject, kw_only=True):
    """One movement of money, under one idempotency key."""

    number: int
    kind: Kind
    rail: Rail
    amount_cents: int
    # The part of a charge, or of its refund, that is the operator's fee on top of the payment.
    fee_cents: int = 0
    created_at: datetime
    channel: str | None = None
    # None until a provider has said anything.
    state: State | None = None
    reference: str | None = None
    trace_number: str | None = None
    code: str | None = None
    ended_at: datetime | None = None
    # For a check.
    mailed_at: datetime | None = None
    valid_until: date | None = None
    # For a card charge: its disputes, of which there is seldom more than one, and where the money went.
    disputes: list[Dispute] = []
    payout: ArrivedPayout | None = None
    # Since when the reserve has been too short for it.
    awaits_reserve_since: datetime | None = None
    # When to send it or ask about it; None once it is at rest.
    next_check_at: datetime | None = None
    attempts: int = 0
    attempted_at: datetime | None = None
    # Since when every attempt has been refused, not counting a wait for a paused channel.
    refused_since: datetime | None = None
    # Since when its look-ups fail while its provider is up.
    unanswered_since: datetime | None = None
    # When staff recorded its outcome, until the provider has reported one itself.
    recorded_at: datetime | None = None
    # When to ask about it although it has ended: the outcome is staff's word, or a look-up failed.
    recheck_at: datetime | None = None
    # Attempts that were not definitely refused. While there is one, the provider may have the transfer.
    open_attempts: list[int] = []
    refused_by: list[str] = []
    # Given up before any provider took it.
    withdrawn: bool = False
    # Things that are said or done once only, such as opening a case.
    noted: list[str] = []

    @property
    def principal_cents(self) -> int:
        return self.amount_cents - self.fee_cents

    @property
    def disputed_cents(self) -> int:
        """What the processor has taken back, for now or for good."""
        return sum(dispute.amount_cents for dispute in self.disputes if dispute.state is not DisputeState.WON)

    @property
    def has_open_dispute(self) -> bool:
        return any(dispute.state is DisputeState.OPEN for dispute in self.disputes)

    @property
    def is_standing(self) -> bool:
        """Whether it has gone through or still may."""
        return self.is_open or self.state is State.SETTLED

    @property
    def is_unconfirmed(self) -> bool:
        return not self.withdrawn and self.state in (None, State.PREPARED)

    @property
    def is_untaken(self) -> bool:
        """Whether it is certain that no provider is moving this money."""
        return self.is_unconfirmed and not self.open_attempts

    @property
    def awaits_reserve(self) -> bool:
        return self.awaits_reserve_since is not None and self.is_untaken

    @property
    def is_open(self) -> bool:
        return self.is_unconfirmed or self.state is State.PENDING

    def is_due(self, now: datetime) -> bool:
        return self.next_check_at is not None and self.next_check_at <= now

    def close_attempt(self, attempt: int) -> None:
        self.open_attempts = [number for number in self.open_attempts if number != attempt]

    def withdraw(self) -> None:
        self.withdrawn = True
        self.next_check_at = None

    def first_time(self, what: str) -> bool:
        """Note that something is being said or done. Return False if it was before."""
        if what in self.noted:
            return False
        self.noted.append(what)
        return True
