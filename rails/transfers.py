"""What payments asks of a channel, and what a channel answers."""

from datetime import date, datetime, timedelta
from enum import StrEnum

import msgspec


class Kind(StrEnum):
    FUNDING = "FUNDING"
    DELIVERY = "DELIVERY"
    REFUND = "REFUND"
    # A micro-entry, whose key names a funding source in place of a payment.
    VERIFICATION = "VERIFICATION"
    # A debit of what a company owes after a late return or a dispute, and its way back if that is owed no more.
    COLLECTION = "COLLECTION"
    REIMBURSEMENT = "REIMBURSEMENT"

    @property
    def takes_from_company(self) -> bool:
        return self in (Kind.FUNDING, Kind.COLLECTION)


class Rail(StrEnum):
    ACH_DEBIT = "ACH_DEBIT"
    ACH_CREDIT = "ACH_CREDIT"
    RTP = "RTP"
    CHECK = "CHECK"
    WIRE = "WIRE"
    CARD_CHARGE = "CARD_CHARGE"
    CARD_REFUND = "CARD_REFUND"


class State(StrEnum):
    # Exists at the provider but moves no money until it is sent again with its reference.
    PREPARED = "PREPARED"
    PENDING = "PENDING"
    SETTLED = "SETTLED"
    # Was sent, and came back; this can follow SETTLED.
    RETURNED = "RETURNED"
    # The provider or the other side said no, and no money moved.
    DECLINED = "DECLINED"
    # A check whose payment was stopped.
    STOPPED = "STOPPED"


class FailureType(StrEnum):
    ISSUER_DECLINED = "ISSUER_DECLINED"
    CARD_UNUSABLE = "CARD_UNUSABLE"
    SKIPPED_AFTER_PRIOR_DECLINE = "SKIPPED_AFTER_PRIOR_DECLINE"
    RISK_DECLINED = "RISK_DECLINED"
    NOT_PROCESSED = "NOT_PROCESSED"
    INSUFFICIENT_FUNDS = "INSUFFICIENT_FUNDS"
    ACCOUNT_UNUSABLE = "ACCOUNT_UNUSABLE"
    UNAUTHORIZED = "UNAUTHORIZED"
    UNDELIVERABLE = "UNDELIVERABLE"
    CHECK_STOPPED = "CHECK_STOPPED"
    UNKNOWN = "UNKNOWN"


class BankAccount(msgspec.Struct, frozen=True):
    routing_number: str
    account_number: str
    account_type: str = "CHECKING"  # or SAVINGS

    def __repr__(self) -> str:
        return f"BankAccount(…{self.account_number[-4:]})"


class Address(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    line1: str
    line2: str | None = None
    city: str
    state: str
    postal_code: str

    def __post_init__(self) -> None:
        # A blank second line and none at all are the same address.
        msgspec.structs.force_setattr(self, "line2", self.line2 or None)

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.line1, self.line2, self.city, f"{self.state} {self.postal_code}")))


class TransferKey(msgspec.Struct, frozen=True):
    """Names one transfer for good. As text it is the provider's idempotency key."""

    company_id: str
    payment_id: str
    kind: Kind
    # The transfer's place among its payment's transfers.
    number: int

    def __str__(self) -> str:
        return f"{self.company_id}:{self.payment_id}:{self.kind}:{self.number}"

    @classmethod
    def parse(cls, text: str | None) -> "TransferKey | None":
        """Return None for a key that is not ours."""
        try:
            company_id, payment_id, kind, number = (text or "").split(":")
            return cls(company_id, payment_id, Kind(kind), int(number))
        except ValueError:
            return None


class TransferRequest(msgspec.Struct, frozen=True, kw_only=True):
    """One transfer to make. Apart from `reference`, every attempt under its key carries the same values."""

    key: TransferKey
    rail: Rail
    amount_cents: int
    created_at: datetime
    trace_id: str
    company_name: str
    # Whose account is debited or credited, or who the check is made out to.
    counterparty: str
    # The bills paid, or the memo, as users typed them.
    remittance: str = ""
    account: BankAccount | None = None
    # Nacha gives a consumer's account another entry class than a business's.
    is_personal_account: bool = False
    address: Address | None = None
    card_token: str | None = None
    # The last day on which a check can be cashed.
    valid_until: date | None = None
    # A debit presented again after R01 or R09, which Nacha wants labelled.
    is_retry: bool = False
    # For a card refund, the reference of the charge.
    refund_of: str | None = None
    # The provider's id, once it is known.
    reference: str | None = None

    def __repr__(self) -> str:
        return f"TransferRequest({self.key})"


class Correction(msgspec.Struct, frozen=True, kw_only=True):
    """A notification of change: the payment went through, but use these details from now on."""

    code: str
    routing_number: str | None = None
    account_number: str | None = None
    account_type: str | None = None

    def __repr__(self) -> str:
        return f"Correction({self.code})"

    def applied_to(self, account: BankAccount) -> BankAccount:
        return BankAccount(
            self.routing_number or account.routing_number,
            self.account_number or account.account_number,
            self.account_type or account.account_type,
        )

    def advice(self, last4: str) -> str:
        return f"The bank sent {self.code}: use the corrected account, ending {last4}, from now on."


class DisputeState(StrEnum):
    OPEN = "OPEN"
    # For us: the processor has given the money back.
    WON = "WON"
    LOST = "LOST"


class Dispute(msgspec.Struct, frozen=True, kw_only=True):
    """A cardholder's dispute of a charge, once the processor has taken its amount from our balance."""

    reference: str
    state: DisputeState
    amount_cents: int
    reason: str
    respond_by: datetime | None = None


class Counterparty(msgspec.Struct, frozen=True, kw_only=True):
    """Whom a bank says that a transfer pays or debits. After a restore, nothing else may know."""

    rail: Rail
    name: str = ""
    account: BankAccount | None = None
    is_personal_account: bool = False


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """What a provider says of a transfer."""

    state: State
    # Never negative. None only where the provider refused the request and so has no record of it.
    amount_cents: int | None = None
    reference: str | None = None
    trace_number: str | None = None
    # Unless it went through: the code (`R01`, `insufficient_funds`), its meaning, and words safe to show the payer.
    code: str | None = None
    failure: FailureType | None = None
    message: str | None = None
    correction: Correction | None = None
    # While the provider holds back a debit's funds: when it means to release them.
    held_until: datetime | None = None
    mailed_at: datetime | None = None
    # Of a card charge, or of the charge that a refund was refused for.
    disputes: tuple[Dispute, ...] = ()
    counterparty: Counterparty | None = None


class Refused(Exception):
    """The provider certainly did not take this attempt: it was never reached, or said so."""


class NotCovered(Refused):
    """The provider is up, but the account's available balance is too low for this transfer."""


class RateLimited(Refused):
    """The provider is up, but wants fewer calls."""

    def __init__(self, retry_after: timedelta) -> None:
        super().__init__("The provider answered HTTP 429.")
        self.retry_after = retry_after


class OutcomeUnknown(Exception):
    """The provider may have taken this attempt, or could not be asked."""
