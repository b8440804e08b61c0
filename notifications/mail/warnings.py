"""What a company is told apart from its batches' outcomes."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import msgspec

from companies.keys import describe_actor
from core.words import counted
from notifications.mail import listing, reasons
from notifications.mail.content import BAD, WARNING, Email, NothingToSend, Row, Table, long_date
from notifications.mail.context import MailContext
from notifications.mail.listing import Reason
from notifications.mail.records import Notice
from payments.domain import blocks as account_blocks
from payments.domain import debts
from payments.domain.booking import BookingStatus
from payments.domain.payment import Payment
from payments.domain.states import RETRYING
from payments.store.payments import load_payments
from rails import return_codes
from rails.transfers import Address, Kind

_EDITS_LISTED = 200
# The data of a `vendor.*` event.
Edit = dict[str, Any]


def account_edited(notice: Notice, context: MailContext) -> Email:
    def row(edit: Edit, by_whom: str) -> Row:
        return Row(edit["vendorName"], f"now ends in {edit['last4']}", [by_whom])

    opening = (
        "Payments to a changed account are held until someone other than its editor approves one. Those that had not "
        "yet gone to the vendor each need approval, even if you have been debited for them. First confirm the change "
        "by calling the vendor on a number that you already had: a false request to change bank details is a common "
        "fraud."
    )
    return _about_edits(context, "Vendor bank account changed", opening, notice.facts, row)


def payee_edited(notice: Notice, context: MailContext) -> Email:
    def row(edit: Edit, by_whom: str) -> Row:
        address = edit["address"] and msgspec.convert(edit["address"], Address)
        notes = [f"Formerly {edit['formerName']}"] if edit["formerName"] != edit["vendorName"] else []
        notes.append(f"Address: {address or 'none'}")
        return Row(edit["vendorName"], "", [*notes, by_whom])

    opening = (
        "Checks to a changed name or address are held until someone other than its editor approves one. Those that "
        "had not yet gone to the vendor each need approval, even if you have been debited for them. First confirm the "
        "change by calling the vendor on a number that you already had: a false request to redirect checks is a "
        "common fraud."
    )
    return _about_edits(context, "Vendor name or address changed", opening, notice.facts, row)


def occurrence_refused(notice: Notice, context: MailContext) -> Email:
    [refusal] = notice.facts
    day = long_date(msgspec.convert(refusal["nominalDate"], date))
    blocks = [
        f"The recurring payment for {day} was refused, so nothing was collected or paid.",
        f"Why: {refusal['detail']}",
        "Mend the cause before the next date, and submit this date's payments as a batch if they are still owed.",
        f"Template: {refusal['templateId']}",
    ]
    return context.email_to_company("Recurring payment not made", day, BAD, blocks)


def debit_retried(notice: Notice, context: MailContext) -> Email:
    opening = (
        "Your bank returned the debit for lack of funds, so these vendors are not paid yet. It will be presented "
        "again 24 hours after it came back, three times in all. Fund the account, or abort the payments."
    )
    waiting = [payment for payment in _payments(notice) if payment.phase in RETRYING]
    return _about_payments(context, "Debit will be tried again", opening, waiting, _why_debit_came_back, WARNING)


def funding_returned(notice: Notice, context: MailContext) -> Email:
    opening = (
        "Your bank returned the debit after the money had been paid out, so you owe the amount below. "
        "Billpay's operator will arrange repayment with you. Do not pay these bills again on account of this."
    )
    owing = [payment for payment in _payments(notice) if payment.funding_returned and debts.owed_cents(payment)]
    return _about_payments(context, "Debit returned after payout", opening, owing, _why_debit_came_back)


def refund_failed(notice: Notice, context: MailContext) -> Email:
    def why(payment: Payment) -> Reason:
        refund = payment.latest(Kind.REFUND)
        code = return_codes.lookup(refund.code if refund else None)
        return Reason(reasons.return_in_words(code) if code.is_known else "The refund was declined")

    opening = (
        "A refund to you did not go through. The money is still yours, and Billpay's operator has been told. "
        "Let them know when your account can take it."
    )
    owed = [payment for payment in _payments(notice) if payment.is_funded and not payment.settled_at(Kind.REFUND)]
    return _about_payments(context, "Refund failed", opening, owed, why)


def account_blocked(notice: Notice, context: MailContext) -> Email:
    opening = (
        "Your bank returned the debit for a payment that had already been stopped. You owe nothing for it, "
        "but the account cannot fund payments now. Use another, or ask Billpay's operator to lift the block."
    )
    blocking = [payment for payment in _payments(notice) if reasons.blocks(payment)]
    return _about_payments(context, "Funding account blocked", opening, blocking, _why_debit_came_back)


def payments_blocked(notice: Notice, context: MailContext) -> Email:
    [block] = notice.facts
    if "vendorId" in block:
        warning = account_blocks.BlockWarning.VENDOR_ACCOUNT_BLOCKED
        account = f"The account of {block['vendorName']}, ending {block['last4']},"
        next_step = "Correct the vendor's account, or ask Billpay's operator to lift the block."
    else:
        warning = account_blocks.BlockWarning.FUNDING_SOURCE_BLOCKED
        account = f"Your account ending {block['last4']}" if block["last4"] else "Your card"
        next_step = "Abort them and pay from another funding source, or ask Billpay's operator to lift the block."
    opening = f"{account} is blocked, so these payments will fail when their time comes."
    if unnamed := block["flaggedPaymentCount"] - len(block["flaggedPaymentIds"]):
        opening += f" So will {unnamed:,} more."
    flagged = [
        payment for payment in load_payments(block["flaggedPaymentIds"]) if warning in account_blocks.warnings(payment)
    ]
    reason = Reason(block["reason"], next_step)
    return _about_payments(context, "Payments will fail", opening, flagged, lambda _: reason, WARNING)


def booking_needs_attention(notice: Notice, context: MailContext) -> Email:
    def why(payment: Payment) -> Reason:
        return Reason(payment.booking.cause or "QuickBooks refused it", payment.booking.remedy or "")

    opening = "QuickBooks could not be brought up to date. The payments themselves are not affected."
    stuck = [payment for payment in _payments(notice) if payment.booking.status is BookingStatus.NEEDS_ATTENTION]
    return _about_payments(context, "QuickBooks needs attention", opening, stuck, why, colour=WARNING)


def _payments(notice: Notice) -> list[Payment]:
    return load_payments(sorted(notice.payment_ids))


def _why_debit_came_back(payment: Payment) -> Reason:
    funding = payment.latest(Kind.FUNDING)
    code = return_codes.lookup(funding.code if funding else None)
    return Reason(reasons.return_in_words(code))


def _about_edits(
    context: MailContext, title: str, opening: str, edits: Sequence[Edit], row: Callable[[Edit, str], Row]
) -> Email:
    rows = [row(edit, f"By {describe_actor(edit['changedBy'])}") for edit in edits[:_EDITS_LISTED]]
    if more := edits[_EDITS_LISTED:]:
        rows.append(Row("Further changes, which your events list", f"{len(more):,}"))
    vendor_count = len({edit["vendorId"] for edit in edits})
    whose = edits[0]["vendorName"] if vendor_count == 1 else counted(vendor_count, "vendor")
    return context.email_to_company(title, whose, WARNING, [opening, Table(rows)])


def _about_payments(
    context: MailContext,
    title: str,
    opening: str,
    payments: Sequence[Payment],
    why: Callable[[Payment], Reason],
    colour: str = BAD,
) -> Email:
    if not payments:
        raise NothingToSend("Nothing needed the company's attention by then.")
    listed = listing.by_reason(payments, why, reasons.blocks)
    summary = f"{counted(len(payments), 'payment')}, {listing.total_of(payments)}"
    return context.email_to_company(title, summary, colour, [opening, *listed.blocks])._replace(csv=listed.csv)
