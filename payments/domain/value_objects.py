"""The small values that a payment is made of."""

from datetime import datetime
from enum import StrEnum

import msgspec

from core.money import format_cents
from core.records import ValueObject
from ledger.accounts import Posting
from payments.domain.states import FundingMethod, Phase, Stage
from rails.transfers import Address


class Bill(ValueObject, kw_only=True):
    number: str
    amount_cents: int
    quickbooks_id: str | None = None
    # The whole bill, of which this pays a part. In a bill run, this pays what was still open.
    total_cents: int | None = None

    @property
    def label(self) -> str:
        return self.number or f"{format_cents(self.amount_cents)} with no number"


class EncryptedAccount(msgspec.Struct, frozen=True):
    """A bank account or card token. `payments.accounts` encrypts and decrypts it."""

    encrypted: str
    fingerprint: str
    last4: str


class Payee(ValueObject, kw_only=True):
    """The vendor as the payment was accepted or approved with it."""

    name: str
    account: EncryptedAccount | None = None
    account_version: int = 0
    # Who edited the account, while no payment to it has been approved.
    unapproved_edit_by: str | None = None
    address: Address | None = None
    # The same for the name and address, which a check goes by.
    payee_version: int = 0
    unapproved_payee_edits_by: list[str] = []
    # Its name before those edits, if that was another.
    former_name: str = ""


class Source(ValueObject, kw_only=True):
    method: FundingMethod
    account: EncryptedAccount
    is_disabled: bool = False
    is_unverified: bool = False
    # The name in which debits were authorized, if one was given.
    holder_name: str = ""
    is_personal: bool = False


class Duplicate(ValueObject, kw_only=True):
    """The bill at `index` is also in another place. With no payment named, QuickBooks shows it as paid."""

    index: int
    match_payment_id: str | None = None
    # Only of a match in the same batch.
    match_index: int | None = None
    # Further payments of the bill, for when the first fails or is aborted.
    other_match_ids: list[str] = []

    @property
    def match_ids(self) -> list[str]:
        return [self.match_payment_id, *self.other_match_ids] if self.match_payment_id else []


class Overpayment(ValueObject, kw_only=True):
    """The lines of the bill at `index` come to `amount_cents`, which with `paid_cents` passes its total."""

    index: int
    amount_cents: int
    total_cents: int
    paid_cents: int


class Failure(ValueObject, kw_only=True):
    # Plain text, because imported records can carry anything. Read it through `domain.failures`.
    type: str | None = None
    legacy_status: str | None = None
    message: str | None = None
    stage: Stage | None = None
    code: str | None = None


class Collection(ValueObject, kw_only=True):
    """The terms of a debit for what the company owes."""

    # Transfers, by their numbers.
    debit: int
    reimbursements: list[int] = []
    funding_source_id: str
    account: EncryptedAccount
    holder_name: str = ""
    is_personal: bool = False
    hold_days: int
    # The company's new consent, as staff named it. With none, this presents a returned debit again.
    authorization: str | None = None


class Progress(StrEnum):
    """How far a transfer's money has moved."""

    NOT_MOVED = "NOT_MOVED"
    UNDER_WAY = "UNDER_WAY"
    SETTLED = "SETTLED"
    RETURNED = "RETURNED"


class LedgerEntry(ValueObject, kw_only=True):
    """Postings that balance. Only `domain.postings` makes these."""

    at: datetime
    postings: list[Posting]
    # The transfer's number and the step that it took, unless the entry is for something else.
    transfer: int = 0
    progress: Progress | None = None
    # It was added to the reserve by the write that stored it, so publishing must not add it again.
    is_in_reserve: bool = False


class TimelineEntry(ValueObject, kw_only=True):
    """A line of the timeline. With a phase it is an event, otherwise a decision or an observation."""

    at: datetime
    type: str
    detail: str = ""
    actor: str | None = None
    # An approver's.
    comment: str | None = None
    phase: Phase | None = None
    amount_cents: int = 0


class ActionKind(StrEnum):
    OPEN_CASE = "open_case"
    CLOSE_CASE = "close_case"
    BLOCK_ACCOUNT = "block_account"
    CORRECT_ACCOUNT = "correct_account"


class PendingAction(ValueObject, kw_only=True):
    """Something decided that lies outside the payment. It is stored with the decision, and removed once done."""

    kind: ActionKind
    decided_at: datetime
    # Its transfer's number. A booking's case has no transfer, and uses this to tell one occasion from the next.
    transfer: int
    detail: str
    case_kind: str = ""
    corrected: EncryptedAccount | None = None
    # Whose doing it is, if a person's.
    actor: str | None = None
