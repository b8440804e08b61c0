"""What a company is told of disputes, and of debits for what it owes."""

from collections.abc import Callable

from core.money import format_cents
from core.words import counted
from notifications.mail import reasons
from notifications.mail.content import BAD, NEUTRAL, WARNING, Email, NothingToSend, Row, Table
from notifications.mail.context import MailContext
from notifications.mail.records import Notice
from payments.domain import debts
from payments.domain.payment import Payment
from payments.domain.states import UNPAID
from payments.store.payments import load_payments
from rails import return_codes
from rails.transfers import DisputeState, State

_LISTED = 200
# What is told of one payment: an amount, and a sentence or two.
Item = tuple[int, str]


def disputed(notice: Notice, context: MailContext) -> Email:
    def describe(payment: Payment) -> Item | None:
        dispute = payment.disputes[-1]
        return (dispute.amount_cents, _standing(payment)) if dispute.state is DisputeState.OPEN else None

    opening = (
        "The holder of your card has disputed the charge below, and the card's issuer has taken the money back. "
        "If that was a mistake, ask the issuer to withdraw the dispute."
    )
    return _email(notice, context, "Card charge disputed", BAD, opening, describe)


def dispute_decided(notice: Notice, context: MailContext) -> Email:
    def describe(payment: Payment) -> Item:
        dispute = payment.disputes[-1]
        outcome = "The charge stands." if dispute.state is DisputeState.WON else "The charge was reversed for good."
        return dispute.amount_cents, f"{outcome} {_standing(payment)}"

    opening = "The card's issuer has decided the dispute of the charge below."
    return _email(notice, context, "Dispute decided", NEUTRAL, opening, describe)


def collection_started(notice: Notice, context: MailContext) -> Email:
    def describe(payment: Payment) -> Item | None:
        collection = payment.collections[-1]
        debit = payment.transfers[collection.debit]
        return (
            (debit.amount_cents, f"From the account ending {collection.account.last4}.") if debit.is_standing else None
        )

    opening = (
        "Billpay's operator is debiting what you owe, after a returned debit or a disputed charge. "
        "Make sure that the account can cover it. This does not pay the vendor again."
    )
    return _email(notice, context, "Debit of what you owe", WARNING, opening, describe)


def collection_failed(notice: Notice, context: MailContext) -> Email:
    def describe(payment: Payment) -> Item | None:
        debit = payment.transfers[payment.collections[-1].debit]
        if debit.state is not State.RETURNED or not debts.owed_cents(payment):
            return None
        code = return_codes.lookup(debit.code)
        return debts.owed_cents(payment), f"{reasons.return_in_words(code)}."

    opening = "Your bank returned the debit, so you still owe the amount below. Billpay's operator will be in touch."
    return _email(notice, context, "Debit of what you owe returned", BAD, opening, describe)


def _standing(payment: Payment) -> str:
    if payment.phase in UNPAID:
        sentences = ["The vendor was not paid."]
        if payment.refundable_cents:
            sentences.append("The charge is refunded to your card.")
    else:
        sentences = ["The vendor's payment has gone out, so do not pay its bills again."]
    owed = debts.owed_cents(payment)
    sentences.append(f"You owe {format_cents(owed)}." if owed else "You owe nothing.")
    if payment.is_funded and any(payment.transfers[terms.debit].is_standing for terms in payment.collections):
        sentences.append("What was debited from your bank account for it goes back there.")
    return " ".join(sentences)


def _email(
    notice: Notice,
    context: MailContext,
    title: str,
    colour: str,
    opening: str,
    describe: Callable[[Payment], Item | None],
) -> Email:
    payments = load_payments(sorted(set(notice.payment_ids)))
    items = [(payment, *item) for payment in payments if (item := describe(payment))]
    if not items:
        raise NothingToSend("Things had moved on by then.")
    rows = [
        Row(payment.payee.name, format_cents(cents), [note, payment.id]) for payment, cents, note in items[:_LISTED]
    ]
    if more := items[_LISTED:]:
        rows.append(Row("Further payments, which your events list", f"{len(more):,}"))
    summary = f"{counted(len(items), 'payment')}, {format_cents(sum(cents for _, cents, _ in items))}"
    return context.email_to_company(title, summary, colour, [opening, Table(rows)])
