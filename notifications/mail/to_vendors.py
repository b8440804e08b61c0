"""The remittance advice, its correction, and the notice that a vendor's details were changed."""

from core.money import format_cents
from notifications import remittance_links
from notifications.mail.content import (
    BAD,
    GOOD,
    WARNING,
    Block,
    Button,
    Email,
    Heading,
    NothingToSend,
    NotYet,
    Row,
    Table,
    long_date,
)
from notifications.mail.context import MailContext
from notifications.mail.records import Notice
from notifications.outbox import State
from payments.domain.payment import Payment
from payments.domain.states import Change, Phase
from rails.facts import delivered_by, goes_by_mail
from rails.transfers import Kind

_DETAILS = {"bankAccount": "bank account", "address": "postal address", "email": "mail address"}


def remittance(notice: Notice, context: MailContext) -> Email:
    payment = context.vendors_payments[notice.payment_ids[0]]
    company = context.company
    if payment.phase is not Phase.SETTLED:
        raise NothingToSend("The payment had come back by then.")
    amount = format_cents(payment.amount_cents)
    opening = f"{company.name} has paid {amount} to {payment.payee.name}, {_route(payment, context)}."
    return Email(
        to=_address(payment, context),
        subject=f"Remittance advice: {company.name} paid you {amount}",
        title="Remittance advice",
        colour=GOOD,
        blocks=[
            opening,
            *_details(payment, "Total paid"),
            Button("View this payment", remittance_links.url_for(payment.id)),
        ],
        footer=_footer(payment, context),
        reply_to=[company.email],
    )


def correction(notice: Notice, context: MailContext) -> Email:
    payment = context.vendors_payments[notice.payment_ids[0]]
    company = context.company
    if payment.phase is not Phase.FAILED:
        raise NothingToSend("The delivery had gone out after all.")
    had_settled = any(entry.type == Change.SETTLED for entry in payment.events)
    # An advice that is not stored yet will find the payment failed, and so is never sent.
    advice = context.remittances.get(payment.id) if had_settled else None
    if advice and advice.state is State.PENDING:
        raise NotYet
    if not advice or not advice.may_have_gone:
        raise NothingToSend("The vendor was never told that it was paid.")
    amount = format_cents(payment.amount_cents)
    return Email(
        to=advice.sent_to or _address(payment, context),
        subject=f"Correction: the {amount} payment from {company.name} was returned",
        title="Correction: this payment was returned",
        colour=BAD,
        blocks=[
            f"The {amount} that {company.name} sent to {payment.payee.name} {_route(payment, context)} has been "
            "returned by the bank. Please disregard its remittance advice and treat what it covered as still open.",
            f"{company.name} can tell you when it will be sent again.",
            *_details(payment, "Total returned"),
        ],
        footer=_footer(payment, context),
        reply_to=[company.email],
    )


def details_changed(notice: Notice, context: MailContext) -> Email:
    """It names no new address: whoever now reads the old one may have no business knowing it."""
    [edit] = notice.facts
    company = context.company
    if not edit["previousEmail"]:
        raise NothingToSend("The vendor had no mail address.")
    *others, last = (_DETAILS[field] for field in edit["changed"])
    details = f"{', '.join(others)} and {last}" if others else last
    blocks = [f"{company.name} has changed the {details} that it has on file for {edit['vendorName']}."]
    if "bankAccount" in edit["changed"]:
        blocks.append(f"The account now ends in {edit['last4']}, at the routing number {edit['routingNumber']}.")
    if "email" in edit["changed"]:
        blocks.append("Its remittance advices will no longer come to this address.")
    blocks.append(
        f"If you asked for this, there is nothing to do. If not, call {company.name} now on a number that you already "
        "had: someone may be trying to divert your payments."
    )
    return Email(
        to=[edit["previousEmail"]],
        subject=f"{company.name} changed your {details}",
        title="Your payment details were changed",
        colour=WARNING,
        blocks=blocks,
        footer=f"Sent by Billpay for {company.name}, who will get your reply.",
        reply_to=[company.email],
    )


def _address(payment: Payment, context: MailContext) -> list[str]:
    if not (address := context.vendor_addresses.get(payment.vendor_id)):
        raise NothingToSend("The vendor has no mail address.")
    return [address]


def _route(payment: Payment, context: MailContext) -> str:
    method = payment.delivery_method
    account = payment.payee.account
    settled_at = next(entry.at for entry in payment.events if entry.type == Change.SETTLED)
    destination = f" to the account ending {account.last4}" if account and not goes_by_mail(method) else ""
    return f"by {delivered_by(method).label}{destination} on {long_date(settled_at.astimezone(context.company.zone))}"


def _details(payment: Payment, total: str) -> list[Block]:
    bills = [
        Row(f"{'Credit' if bill.amount_cents < 0 else 'Bill'} {bill.number}".strip(), format_cents(bill.amount_cents))
        for bill in payment.bills
    ]
    blocks: list[Block] = [Heading("Bills")] if bills else []
    blocks.append(Table([*bills, Row(total, format_cents(payment.amount_cents), is_total=True)]))
    if payment.memo:
        blocks.append(f"Memo: {payment.memo}")
    delivery = payment.latest(Kind.DELIVERY)
    if delivery and delivery.trace_number:
        blocks.append(f"{'Check' if payment.check else 'Trace'} number: {delivery.trace_number}")
    return blocks


def _footer(payment: Payment, context: MailContext) -> str:
    return f"Sent by Billpay for {context.company.name}, who will get your reply. Payment {payment.id}."
