"""A simulated bank transfer as Increase shows it. Its progress follows from its age, so nothing has to run."""

from typing import Any

from rails.adapters.increase_transfers import CHANGE_CODES
from sandbox.providers.ledger import SECOND, Entry, moment

ACH, RTP, CHECK = "ach_transfer", "real_time_payments_transfer", "check_transfer"
ACCOUNT_ID = "account_simulator"
ACCOUNT_NUMBER_ID = "account_number_simulator"
SUBMITTED_AFTER = SECOND // 5
DONE_AFTER = {ACH: SECOND, RTP: SECOND, CHECK: 2 * SECOND}
CORRECTED_ROUTING_NUMBER = "021000021"

_CHANGE_NAMES = {code: name for name, code in CHANGE_CODES.items()}
_RETURN_NAMES = {
    "R01": "insufficient_fund",
    "R02": "account_closed",
    "R03": "no_account",
    "R04": "invalid_account_number_structure",
    "R08": "payment_stopped",
    "R09": "uncollected_funds",
    "R29": "corporate_customer_advised_not_authorized",
}
_RTP_REJECTIONS = {
    "R02": "account_closed",
    "R03": "invalid_creditor_account_number",
    "R04": "invalid_creditor_account_number",
    "R13": "invalid_creditor_financial_institution_identifier",
    "R15": "end_customer_deceased",
    "R16": "account_blocked",
    "R20": "invalid_creditor_account_type",
}


def fate_of(kind: str, account_number: str) -> dict[str, str]:
    """Account 9000000NN is returned with RNN; an ACH entry for 9100000NN settles with the notification CNN."""
    prefix, digits = account_number[:-2], account_number[-2:]
    if prefix == "9000000" and digits.isdigit():
        return {"return_code": f"R{digits}"}
    if prefix == "9100000" and kind == ACH and f"C{digits}" in _CHANGE_NAMES:
        return {"change_code": f"C{digits}"}
    return {}


def is_returned(entry: Entry, now: int) -> bool:
    return "return_code" in entry.data and now >= _returned_at(entry)


def has_settled(entry: Entry, now: int) -> bool:
    """Return whether it settled, even if it was returned afterwards."""
    ended_at = _returned_at(entry) if "return_code" in entry.data else entry.data.get("stopped_at")
    return now >= _done_at(entry) and (ended_at is None or ended_at > _done_at(entry))


def trace_number(entry: Entry, routing_number: str) -> str:
    return f"{routing_number[:8]}{entry.number % 10**7:07}"


def show(entry: Entry, now: int, routing_number: str) -> dict[str, Any]:
    shown = {
        "id": entry.id,
        "type": entry.kind,
        "account_id": ACCOUNT_ID,
        "created_at": moment(entry.created),
        "currency": "USD",
        "idempotency_key": entry.key,
        "status": "pending_submission",
        "submission": None,
        **entry.data["request"],
    }
    is_submitted = now >= entry.created + SUBMITTED_AFTER or is_returned(entry, now)
    _PROGRESS[entry.kind](shown, entry, now, is_submitted, routing_number)
    return shown


def _show_ach(shown: dict[str, Any], entry: Entry, now: int, is_submitted: bool, routing_number: str) -> None:
    schedule = shown["preferred_effective_date"] or {"settlement_schedule": "same_day"}
    shown |= {"network": "ach", "company_id": "1234567890", "preferred_effective_date": schedule}
    shown |= {"notifications_of_change": [], "settlement": None, "return": None}
    if not is_submitted:
        return
    done_at, trace = moment(_done_at(entry)), trace_number(entry, routing_number)
    # There is no settled status: only `settlement` shows it.
    shown["status"] = "submitted"
    shown["submission"] = {
        "trace_number": trace,
        "submitted_at": shown["created_at"],
        "effective_date": done_at.date(),
        "expected_funds_settlement_at": done_at,
        "expected_settlement_schedule": schedule["settlement_schedule"],
        "administrative_returns_expected_by": done_at,
    }
    if has_settled(entry, now):
        shown["settlement"] = {"settled_at": done_at}
        if code := entry.data.get("change_code"):
            shown["notifications_of_change"] = [{**_change(code), "created_at": done_at}]
    if is_returned(entry, now):
        code = entry.data["return_code"]
        shown["status"] = "returned"
        shown["return"] = {
            "created_at": moment(_returned_at(entry)),
            "raw_return_reason_code": code,
            "return_reason_code": _RETURN_NAMES.get(code, "file_record_edit_criteria"),
            "trace_number": trace,
            "transaction_id": f"transaction_{entry.id[-20:]}",
            "transfer_id": entry.id,
        }


def _show_rtp(shown: dict[str, Any], entry: Entry, now: int, is_submitted: bool, routing_number: str) -> None:
    shown["rejection"] = None
    if is_submitted:
        shown["status"] = "complete" if has_settled(entry, now) else "submitted"
        shown["submission"] = {"transaction_identification": trace_number(entry, routing_number)}
    if is_returned(entry, now):
        shown["status"] = "rejected"
        shown["rejection"] = {"reject_reason_code": _RTP_REJECTIONS.get(entry.data["return_code"], "other")}


def _show_check(shown: dict[str, Any], entry: Entry, now: int, is_submitted: bool, routing_number: str) -> None:
    printing = {"shipping_method": "usps_first_class", "signature": {}, "tracking_updates": []}
    shown["physical_check"] = shown["physical_check"] | printing
    shown |= {"routing_number": routing_number, "account_number": "1000000", "check_number": str(entry.number)}
    if is_returned(entry, now):
        shown["status"] = "returned"
    elif "stopped_at" in entry.data:
        shown["status"] = "stopped"
    elif is_submitted:
        shown["status"] = "deposited" if has_settled(entry, now) else "mailed"


_PROGRESS = {ACH: _show_ach, RTP: _show_rtp, CHECK: _show_check}


def _change(code: str) -> dict[str, str | None]:
    return {
        "change_code": _CHANGE_NAMES[code],
        "corrected_account_number": f"9200000{code[1:]}" if code in ("C01", "C03", "C06", "C07") else None,
        "corrected_routing_number": CORRECTED_ROUTING_NUMBER if code in ("C02", "C03", "C07") else None,
        "corrected_account_funding": "savings" if code in ("C05", "C06", "C07") else None,
    }


def _done_at(entry: Entry) -> int:
    return entry.created + DONE_AFTER[entry.kind]


def _returned_at(entry: Entry) -> int:
    return int(entry.data.get("returned_at", _done_at(entry)))
