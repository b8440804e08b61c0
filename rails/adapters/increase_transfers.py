"""Increase's kinds of transfer, and reading one as a report."""

from datetime import datetime

import msgspec

from rails import return_codes
from rails.transfers import BankAccount, Correction, Counterparty, FailureType, Rail, Report, State

PATHS = {
    Rail.ACH_DEBIT: "/ach_transfers",
    Rail.ACH_CREDIT: "/ach_transfers",
    Rail.RTP: "/real_time_payments_transfers",
    Rail.CHECK: "/check_transfers",
    Rail.WIRE: "/wire_transfers",
}
_RAILS_BY_TYPE = {path[1:-1]: rail for rail, path in PATHS.items() if rail is not Rail.ACH_DEBIT}
_CHANGE_CODES = {
    "incorrect_account_number": "C01",
    "incorrect_routing_number": "C02",
    "incorrect_routing_number_and_account_number": "C03",
    "incorrect_transaction_code": "C05",
    "incorrect_account_number_and_transaction_code": "C06",
    "incorrect_routing_number_account_number_and_transaction_code": "C07",
    "incorrect_receiving_depository_financial_institution_identification": "C08",
    "incorrect_individual_identification_number": "C09",
    "addenda_format_error": "C13",
    "incorrect_standard_entry_class_code_for_outbound_international_payment": "C14",
}
_RTP_BAD_DESTINATION = {
    "account_closed",
    "account_blocked",
    "end_customer_deceased",
    "invalid_creditor_account_number",
    "unknown_end_customer",
}
# These say nothing against paying the same account by ACH.
_RTP_OUT_OF_REACH = {
    "amount_exceeds_bank_limits",
    "invalid_creditor_account_type",
    "invalid_creditor_financial_institution_identifier",
    "transaction_forbidden",
    "transaction_type_not_supported",
    "unsupported_message_for_recipient",
}
_RTP_PASSING_FAULTS = {
    "instructed_agent_signed_off",
    "processing_error",
    "real_time_payments_suspended",
    "recipient_connection_not_available",
    "timeout",
}
# ISO 20022's codes for an account that is wrong, closed or blocked.
_WIRE_BAD_DESTINATION = {"AC01", "AC03", "AC04", "AC06"}
# The reason that we give, and so the one that leaves open who asked.
STOP_REASON = "unknown"
_BANKS_STOPS = {
    "valid_until_date_passed": "The check expired without being cashed.",
    "mail_delivery_failed": "The check could not be delivered to the vendor's address, so the bank stopped it.",
    "not_authorized": "The check was stopped as not authorized.",
}
_STATES = {
    "complete": State.SETTLED,
    "deposited": State.SETTLED,
    "returned": State.RETURNED,
    "reversed": State.RETURNED,
    "rejected": State.DECLINED,
    "canceled": State.DECLINED,
    "stopped": State.STOPPED,
}
_ACCOUNT_TYPES: dict[str | None, str] = {"checking": "CHECKING", "savings": "SAVINGS"}


class _Submission(msgspec.Struct):
    trace_number: str | None = None
    transaction_identification: str | None = None
    input_message_accountability_data: str | None = None

    @property
    def network_id(self) -> str | None:
        return self.trace_number or self.transaction_identification or self.input_message_accountability_data


class _Reversal(msgspec.Struct):
    return_reason_code: str | None = None


class _Return(msgspec.Struct):
    raw_return_reason_code: str


class _Rejection(msgspec.Struct):
    reject_reason_code: str


class _Settlement(msgspec.Struct):
    settled_at: str | None = None


class _FundsHold(msgspec.Struct):
    status: str
    automatically_releases_at: datetime


class _Mailing(msgspec.Struct):
    mailed_at: datetime


class _Stop(msgspec.Struct):
    reason: str


class _Change(msgspec.Struct):
    change_code: str
    created_at: datetime
    corrected_account_number: str | None = None
    corrected_routing_number: str | None = None
    corrected_account_funding: str | None = None


class _Named(msgspec.Struct):
    name: str | None = None
    recipient_name: str | None = None


class Transfer(msgspec.Struct):
    """The few fields that we read. The SDK's models would cost more to build than the call itself."""

    id: str
    amount: int
    status: str
    created_at: datetime
    idempotency_key: str | None = None
    check_number: str | None = None
    submission: _Submission | None = None
    settlement: _Settlement | None = None
    inbound_funds_hold: _FundsHold | None = None
    mailing: _Mailing | None = None
    stop_payment_request: _Stop | None = None
    reversal: _Reversal | None = None
    rejection: _Rejection | None = None
    returned: _Return | None = msgspec.field(default=None, name="return")
    notifications_of_change: list[_Change] = []
    type: str = ""
    routing_number: str | None = None
    account_number: str | None = None
    funding: str | None = None
    destination_account_holder: str | None = None
    individual_name: str | None = None
    creditor_name: str | None = None
    creditor: _Named | None = None
    physical_check: _Named | None = None


def report_of(transfer: Transfer) -> Report:
    state = _STATES.get(transfer.status, State.PENDING)
    if state is State.PENDING and transfer.settlement and transfer.settlement.settled_at:
        state = State.SETTLED
    code, failure, message = (None,) * 3 if state in (State.PENDING, State.SETTLED) else _why_it_failed(transfer)
    submission = transfer.submission or _Submission()
    hold = transfer.inbound_funds_hold
    return Report(
        state=state,
        amount_cents=abs(transfer.amount),
        reference=transfer.id,
        trace_number=submission.network_id or transfer.check_number,
        code=code,
        failure=failure,
        message=message,
        correction=_correction_of(transfer.notifications_of_change),
        mailed_at=transfer.mailing.mailed_at if transfer.mailing else None,
        held_until=hold.automatically_releases_at if hold and hold.status == "held" else None,
        counterparty=_counterparty_of(transfer),
    )


def _counterparty_of(transfer: Transfer) -> Counterparty | None:
    rail = Rail.ACH_DEBIT if transfer.amount < 0 else _RAILS_BY_TYPE.get(transfer.type)
    if rail is None:
        return None
    named = transfer.creditor or transfer.physical_check or _Named()
    account = None
    # A check shows the account that it is drawn on.
    if rail is not Rail.CHECK and transfer.routing_number and transfer.account_number:
        account_type = _ACCOUNT_TYPES.get(transfer.funding, "CHECKING")
        account = BankAccount(transfer.routing_number, transfer.account_number, account_type)
    return Counterparty(
        rail=rail,
        name=transfer.individual_name or transfer.creditor_name or named.name or named.recipient_name or "",
        account=account,
        is_personal_account=transfer.destination_account_holder == "individual",
    )


def _why_it_failed(transfer: Transfer) -> tuple[str | None, FailureType | None, str | None]:
    if transfer.status == "stopped":
        reason = transfer.stop_payment_request.reason if transfer.stop_payment_request else STOP_REASON
        if reason == STOP_REASON:
            return None, None, None
        return reason, FailureType.CHECK_STOPPED, _BANKS_STOPS.get(reason, "The bank stopped the check.")
    if transfer.status == "reversed":
        code = transfer.reversal.return_reason_code if transfer.reversal else None
        if code in _WIRE_BAD_DESTINATION:
            return code, FailureType.ACCOUNT_UNUSABLE, "The receiving bank cannot credit this account."
        return code, FailureType.UNKNOWN, "The receiving bank sent the wire back."
    if transfer.returned:
        known = return_codes.lookup(transfer.returned.raw_return_reason_code)
        return known.code, known.failure, known.meaning
    if transfer.status == "returned":
        return None, FailureType.UNKNOWN, "The bank returned it without a reason."
    if transfer.rejection is None:
        return transfer.status, FailureType.UNKNOWN, f"The bank {transfer.status} the transfer."
    reason = transfer.rejection.reject_reason_code
    if reason in _RTP_BAD_DESTINATION:
        return reason, FailureType.ACCOUNT_UNUSABLE, "The receiving bank cannot credit this account."
    if reason in _RTP_OUT_OF_REACH:
        return reason, FailureType.UNDELIVERABLE, "The receiving bank does not take this as a real-time payment."
    if reason in _RTP_PASSING_FAULTS:
        return reason, FailureType.NOT_PROCESSED, "The receiving bank could not be reached in time."
    return reason, FailureType.UNKNOWN, "The receiving bank rejected the payment."


def _correction_of(changes: list[_Change]) -> Correction | None:
    """Fold a transfer's notifications into one, later ones winning."""
    merged = None
    for change in sorted(changes, key=lambda change: change.created_at):
        earlier = merged or Correction(code="")
        merged = Correction(
            code=_CHANGE_CODES.get(change.change_code, change.change_code),
            routing_number=change.corrected_routing_number or earlier.routing_number,
            account_number=change.corrected_account_number or earlier.account_number,
            account_type=_ACCOUNT_TYPES.get(change.corrected_account_funding, earlier.account_type),
        )
    return merged
