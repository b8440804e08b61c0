"""The preview of a file, its faults, and the closing report."""

from collections.abc import Sequence

from core.money import format_cents
from core.words import counted
from terminal.answers import Fault, FundingSource, Payment, Preview, VendorImport
from terminal.outcomes import Outcome, outcome_of
from terminal.screen import say, say_list

_COLORS = {Outcome.PAID: "green", Outcome.HELD: "yellow", Outcome.STOPPED: "red", Outcome.FAILED: "red"}
_ALWAYS_COUNTED = (Outcome.PAID, Outcome.SCHEDULED, Outcome.HELD, Outcome.FAILED)


def describe_source(source: FundingSource) -> str:
    kind = f"the bank account ending {source.bank_account.last4}" if source.bank_account else "the card"
    return f"{kind} ({source.name})" if source.name else kind


def describe_fault(fault: Fault) -> str:
    places = [f"row {fault.row}"] if fault.row else []
    if fault.column:
        places.append(f'column "{fault.column}"')
    return f"{', '.join(places)}: {fault.detail}" if places else fault.detail


def show_vendor_list(name: str, vendors: VendorImport, most: int | None) -> None:
    say(f"{name}: {counted(vendors.created, 'new vendor')}, {vendors.updated:,} known and to be updated")
    _show_reading(vendors, most)


def show_preview(name: str, preview: Preview, most: int | None) -> None:
    say(f"{name}: {_total(preview.payments)}")
    _show_reading(preview, most)
    say_list([f"Not paid: {skipped.vendor}. {skipped.reason}" for skipped in preview.skipped], most)
    say()
    held = [payment for payment in preview.payments if payment.hold_reasons]
    free = [payment for payment in preview.payments if not payment.hold_reasons]
    say_list([_line(payment, f"on {payment.pay_date}" if payment.pay_date else "") for payment in free], most)
    if held:
        say(f"Will be held for approval: {_total(held)}", color="yellow")
        say_list([_line(payment, _in_words(payment.hold_reasons)) for payment in held], most)
    say()


def show_outcomes(payments: Sequence[Payment], batch_url: str, most: int | None) -> None:
    groups = {outcome: [payment for payment in payments if outcome_of(payment) is outcome] for outcome in Outcome}
    say()
    for outcome, group in groups.items():
        if group:
            say(f"{outcome.value}: {_total(group)}", color=_COLORS.get(outcome))
        elif outcome in _ALWAYS_COUNTED:
            say(f"{outcome.value}: none")
        if outcome is not Outcome.PAID or most is None:
            say_list([_line(payment, _explain(payment)) for payment in group], most)
    if groups[Outcome.HELD] or groups[Outcome.FAILED]:
        say(f"To approve what is held, or see what to do about a failure: {batch_url}")
    if groups[Outcome.ON_ITS_WAY] or groups[Outcome.TO_BE_RETRIED]:
        say("Billpay carries on by itself. Run this command again to see how far it has got.")


def _show_reading(answer: Preview | VendorImport, most: int | None) -> None:
    read = [f"{column.header} as {column.read_as}" for column in answer.columns if column.read_as]
    say(f"  Read: {', '.join(read)}")
    if ignored := [column.header for column in answer.columns if not column.read_as]:
        say(f"  Ignored: {', '.join(ignored)}")
    say_list([f"Row {left.row} is left out. {left.reason}" for left in answer.rows_left_out], most)


def _total(payments: Sequence[Payment]) -> str:
    return f"{counted(len(payments), 'payment')}, {format_cents(sum(payment.amount_cents for payment in payments))}"


def _line(payment: Payment, note: str) -> str:
    account = f"..{payment.account_last4}" if payment.account_last4 else ""
    line = f"{format_cents(payment.amount_cents):>14}  {payment.delivery_method:<5} {account:<6}  {payment.vendor_name}"
    return f"{line}: {note}" if note else line


def _explain(payment: Payment) -> str:
    if payment.rescheduled_to:
        return f"replaced by {payment.rescheduled_to}"
    if payment.failure_details:
        return payment.failure_details.message
    if payment.abort_reason:
        return _in_words([payment.abort_reason])
    if outcome_of(payment) is Outcome.HELD:
        return _in_words(payment.hold_reasons)
    if payment.status == "SCHEDULED":
        return f"on {payment.pay_date}"
    if payment.status != "SETTLED" and payment.estimated_arrival_date:
        return f"expected by {payment.estimated_arrival_date}"
    return ""


def _in_words(codes: Sequence[str]) -> str:
    return ", ".join(code.lower().replace("_", " ") for code in codes)
