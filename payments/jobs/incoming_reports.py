"""What a provider's report calls for that the pure rules cannot do: withdrawing an entry, and encrypting an account."""

from core import clock
from payments.accounts import decrypt_bank_account, encrypt_bank_account
from payments.domain import pending_actions, reports
from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from payments.domain.value_objects import ActionKind
from payments.jobs import withdrawals
from rails.transfers import Report


def prepare_for_report(payment: Payment, transfer: Transfer, report: Report | None) -> None:
    """Call this with every report of a provider, before the report is applied."""
    if report is not None and reports.is_believed(transfer, report):
        withdrawals.withdraw_on_report(payment, transfer, report)
        _note_correction(payment, transfer, report)


def _note_correction(payment: Payment, transfer: Transfer, report: Report) -> None:
    correction = report.correction
    stored = payment.account_of(transfer) if correction else None
    if correction is None or stored is None:
        return
    used = decrypt_bank_account(stored)
    if correction.applied_to(used) != used:
        corrected = encrypt_bank_account(correction.applied_to(used))
        detail = correction.advice(corrected.last4)
        pending_actions.add(payment, transfer, ActionKind.CORRECT_ACCOUNT, clock.now(), detail, corrected=corrected)
