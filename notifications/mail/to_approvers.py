"""Requests for approval, and reminders."""

from collections.abc import Sequence
from functools import partial

from django.conf import settings
from django.urls import reverse

from companies import approvers
from core import audit
from core.words import counted, first_few
from notifications.mail import about_batches, listing
from notifications.mail.content import WARNING, Button, Email, LinkedText, Note, NothingToSend
from notifications.mail.context import MailContext
from notifications.mail.listing import Reason
from notifications.mail.records import Notice, Topic
from payments.domain import approving, identity
from payments.domain.bill_numbers import is_damaged
from payments.domain.payment import Payment
from payments.domain.states import AWAITING_APPROVAL, HoldReason
from payments.queries.matches import Match, Matches, overpayment_in_words, read_matches
from payments.queries.presentation import approvals_needed
from payments.queries.wording import HOLDS, gravest_first

_BILL_NOTES = 5


def request(notice: Notice, context: MailContext) -> Email:
    held = about_batches.payments_in(context, AWAITING_APPROVAL)
    if not held:
        raise NothingToSend("Nothing awaited approval any more.")
    held.sort(key=lambda payment: (list(HOLDS).index(_gravest(payment)), -payment.amount_cents))
    listed = listing.by_reason(held, _reason, partial(_details, read_matches(held)))
    headline = "Approval still needed" if notice.topic is Topic.APPROVAL_REMINDER else "Approval needed"
    if all(map(approving.approvals, held)):
        headline = f"Second {headline.lower()}"
    payments = counted(len(held), "payment")
    total = listing.total_of(held)
    return Email(
        to=_approvers(context, held) or [context.company.email],
        subject=f"{headline}: {payments}, {total}",
        title=headline,
        colour=WARNING,
        blocks=[
            f"{about_batches.named(context)} has {payments} on hold, for {total}. "
            "Nothing on hold goes to a vendor until it is approved by someone who neither made nor submitted it.",
            Button("Review and approve", _page_of(context.company.id, context.batch.id)),
            *listed.blocks,
        ],
        footer=about_batches.footer(context),
        csv=listed.csv,
    )


def _approvers(context: MailContext, held: Sequence[Payment]) -> list[str]:
    """Return the addresses of those who have not made, edited or approved every held payment, under any name."""
    addresses = {actor: address.casefold() for actor, address in approvers.addresses(context.company).items()}
    barred = set.intersection(*({addresses.get(actor) for actor in _cannot_approve(payment)} for payment in held))
    able = approvers.addresses_that_approve(context.company)
    return [address for address in able if address.casefold() not in barred]


def _cannot_approve(payment: Payment) -> set[str]:
    return approving.makers(payment) | approving.editors(payment) | approving.approvers(payment)


def _gravest(payment: Payment) -> HoldReason:
    return gravest_first(payment)[0]


def _reason(payment: Payment) -> Reason:
    hold = HOLDS[_gravest(payment)]
    return Reason(hold.title, hold.advice)


def _details(matches: Matches, payment: Payment) -> list[Note]:
    notes: list[Note] = ["Needs two approvers."] if approvals_needed(payment) > 1 else []
    for approval in approving.approvals(payment):
        comment = f": “{approval.comment}”" if approval.comment else "."
        notes.append(f"Needs one more approver. Approved by {audit.name_of(approval.actor or '')}{comment}")
    if HoldReason.BANK_DETAILS_CHANGED in payment.holds and payment.payee.account:
        notes.append(f"The new account ends in {payment.payee.account.last4}.")
    if HoldReason.PAYEE_CHANGED in payment.holds:
        notes += [f"Formerly {payment.payee.former_name}."] if payment.payee.former_name else []
        notes.append(f"The check goes to {payment.payee.address or 'no address'}.")
    if payment.transfers:
        notes.append("Its funding has begun. If you reject it, whatever is collected is refunded.")
    if damaged := [bill.number for bill in payment.bills if is_damaged(bill.number)]:
        notes.append(f"Damaged: {first_few(damaged, listing.BILLS_NAMED)}.")
    about_bills: list[Note] = [_match_note(match) for match in matches.get(payment.id, ())]
    about_bills += [
        f"{payment.bills[excess.index].label}: {overpayment_in_words(excess)}." for excess in payment.overpayments
    ]
    notes += about_bills[:_BILL_NOTES]
    if rest := about_bills[_BILL_NOTES:]:
        notes.append(f"And {len(rest):,} more like these.")
    if HoldReason.OVER_THRESHOLD in payment.holds and len(payment.holds) > 1:
        notes.append("Also over the approval threshold.")
    return notes


def _match_note(match: Match) -> Note:
    before, payment_id, after = match.in_words()
    if not payment_id:
        return f"{match.bill.label}: {before}."
    url = _page_of(match.held.company_id, identity.batch_id_of(payment_id))
    return LinkedText(f"{match.bill.label}: {before}", payment_id, f"{after}.", url)


def _page_of(company_id: str, batch_id: str) -> str:
    return settings.PUBLIC_URL + reverse("portal:batch", args=[company_id, batch_id])
