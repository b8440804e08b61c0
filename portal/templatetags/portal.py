"""Single values, as every page of the portal writes them."""

from collections.abc import Sequence
from datetime import date

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html

from company_forms.terms import bill_numbers
from core import audit
from core.money import format_cents
from core.words import counted
from payments.domain.batch import Batch
from payments.domain.payment import Payment
from payments.domain.states import UNPAID, Phase
from payments.queries import wording
from portal import progress
from portal.reviewing import Review, is_routine
from rails.facts import delivered_by, goes_by_mail
from rails.transfers import Kind

register = template.Library()
register.filter("money", format_cents)
register.filter("bill_numbers", bill_numbers)
register.filter("counted", counted)
register.filter("actor_name", audit.name_of)


@register.filter
def badge(subject: Payment | Batch) -> str:
    state = wording.state_of_batch(subject) if isinstance(subject, Batch) else wording.state_of_payment(subject)
    return format_html('<span class="badge {}">{}</span>', state.tone, state.label)


@register.filter
def route(payment: Payment) -> str:
    """Say how the vendor is paid, such as "ACH to account ending 1234"."""
    label = delivered_by(payment.delivery_method).label
    label = label[0].upper() + label[1:]
    if goes_by_mail(payment.delivery_method):
        return f"{label} to {payment.payee.address}" if payment.payee.address else label
    return f"{label} to account ending {payment.payee.account.last4}" if payment.payee.account else label


@register.filter
def arrival(payment: Payment) -> date | None:
    """Return the day on which the vendor was paid, or else is expected to be."""
    if payment.phase is Phase.SETTLED:
        paid_at = payment.settled_at(Kind.DELIVERY)
        return timezone.localdate(paid_at) if paid_at else None
    return None if payment.phase in UNPAID or payment.awaits_approval else payment.arrival_date


@register.filter
def groups(batch: Batch) -> dict[str, progress.Total]:
    return progress.groups_of([batch])


@register.filter
def any_to_decide(reviews: Sequence[Review]) -> bool:
    return any(review.may_decide for review in reviews)


@register.filter
def all_routine(reviews: Sequence[Review]) -> bool:
    return all(is_routine(review.payment) for review in reviews)


@register.simple_tag
def is_sandbox() -> bool:
    return bool(settings.SANDBOX)
