"""The one validator for every way in. Its checks run in order, and the first that fails reports all its faults."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from core.money import format_cents
from payments.domain import card_fees
from payments.domain.states import DeliveryMethod, FundingMethod
from payments.domain.value_objects import Payee, Source
from payments.domain.verification import ACCOUNT_UNVERIFIED, WHY_UNVERIFIED
from rails.facts import RAILS, delivered_by, goes_by_mail
from rails.payees import why_unfit
from rails.transfers import Rail

CC_RTP_UNSUPPORTED = "CC_RTP_UNSUPPORTED"
DELIVERY_UNAVAILABLE = "DELIVERY_UNAVAILABLE"


class Terms(Protocol):
    """An instruction, or the payment made from one."""

    @property
    def vendor_id(self) -> str: ...
    @property
    def funding_source_id(self) -> str: ...
    @property
    def delivery_method(self) -> DeliveryMethod | None: ...
    @property
    def amount_cents(self) -> int: ...


@dataclass(frozen=True)
class Parties:
    """What is known right now of the company's vendors and funding sources that some terms name."""

    payees: Mapping[str, Payee]
    sources: Mapping[str, Source]
    # Reasons, by fingerprint.
    blocked: Mapping[str, str]

    def why_source_unusable(self, terms: Terms) -> str | None:
        source = self.sources[terms.funding_source_id]
        if source.is_disabled:
            return "The funding source is disabled."
        if source.account.fingerprint in self.blocked:
            return f"The funding source is blocked: {self.blocked[source.account.fingerprint]}"
        return None

    def why_vendor_blocked(self, terms: Terms) -> str | None:
        payee = self.payees[terms.vendor_id]
        if goes_by_mail(terms.delivery_method) or payee.account is None:
            return None
        reason = self.blocked.get(payee.account.fingerprint)
        return f"The account of {payee.name} is blocked until it is corrected: {reason}" if reason is not None else None


class Violation(NamedTuple):
    position: int
    field: str
    sub_code: str
    detail: str


def find_violations(
    batch: Sequence[Terms], parties: Parties, *, reject_cc_rtp: bool, card_fee_basis_points: int
) -> list[Violation]:
    if violations := list(_unknown_references(batch, parties)):
        return violations
    if violations := list(_mixed_funding(batch, parties)):
        return violations
    if reject_cc_rtp and (violations := list(_card_with_rtp(batch, parties))):
        return violations
    return list(_undeliverable(batch, parties, card_fee_basis_points=card_fee_basis_points))


def _unknown_references(batch: Sequence[Terms], parties: Parties) -> Iterator[Violation]:
    for position, terms in enumerate(batch):
        if terms.vendor_id not in parties.payees:
            yield Violation(position, "vendorId", "UNKNOWN_REFERENCE", "This company has no such vendor.")
        if terms.funding_source_id not in parties.sources:
            yield Violation(
                position, "fundingSourceId", "UNKNOWN_REFERENCE", "This company has no such funding source."
            )


def _card_funded(batch: Sequence[Terms], parties: Parties) -> list[tuple[int, Terms]]:
    cards = {source_id for source_id, source in parties.sources.items() if source.method is FundingMethod.CREDIT_CARD}
    return [(position, terms) for position, terms in enumerate(batch) if terms.funding_source_id in cards]


def _mixed_funding(batch: Sequence[Terms], parties: Parties) -> Iterator[Violation]:
    on_cards = _card_funded(batch, parties)
    for position, terms in on_cards:
        if terms.funding_source_id != on_cards[0][1].funding_source_id:
            detail = "A batch can use any bank accounts but only one card. Put this card in a batch of its own."
            yield Violation(position, "fundingSourceId", "MIXED_FUNDING_UNSUPPORTED", detail)


def _card_with_rtp(batch: Sequence[Terms], parties: Parties) -> Iterator[Violation]:
    for position, terms in _card_funded(batch, parties):
        facts = delivered_by(terms.delivery_method)
        if facts.is_irrevocable:
            detail = (
                f"A card cannot fund a {facts.label}: the charge can be disputed, and a {facts.label} cannot be"
                " recalled. Use ACH or a check."
            )
            yield Violation(position, "deliveryMethod", CC_RTP_UNSUPPORTED, detail)


def why_payee_unfit(payee: Payee, method: DeliveryMethod | None) -> str | None:
    facts = delivered_by(method)
    fault = why_unfit(facts, payee.name, payee.address)
    return fault and f"{payee.name} cannot be paid by {facts.label}. Its {fault}."


def unpayable_vendor(position: int, terms: Terms, parties: Parties) -> Iterator[Violation]:
    payee = parties.payees.get(terms.vendor_id)
    if payee is None:
        yield Violation(position, "vendorId", "UNKNOWN_REFERENCE", "Its vendor was lost in a restore. Reject it.")
        return
    method = terms.delivery_method
    if not (payee.address if goes_by_mail(method) else payee.account):
        detail = f"{payee.name} has no {delivered_by(method).destination}, which {method} needs."
        yield Violation(position, "deliveryMethod", DELIVERY_UNAVAILABLE, detail)
    elif unfit := why_payee_unfit(payee, method):
        yield Violation(position, "deliveryMethod", DELIVERY_UNAVAILABLE, unfit)
    if blocked := parties.why_vendor_blocked(terms):
        yield Violation(position, "vendorId", "ACCOUNT_BLOCKED", blocked)


def _undeliverable(batch: Sequence[Terms], parties: Parties, *, card_fee_basis_points: int) -> Iterator[Violation]:
    for position, terms in enumerate(batch):
        if unusable := parties.why_source_unusable(terms):
            yield Violation(position, "fundingSourceId", "ACCOUNT_BLOCKED", unusable)
        elif parties.sources[terms.funding_source_id].is_unverified:
            yield Violation(position, "fundingSourceId", ACCOUNT_UNVERIFIED, WHY_UNVERIFIED)
        yield from unpayable_vendor(position, terms, parties)
        method = terms.delivery_method
        is_card = parties.sources[terms.funding_source_id].method is FundingMethod.CREDIT_CARD
        card = RAILS[Rail.CARD_CHARGE]
        max_cents = delivered_by(method).max_cents
        fee_cents = card_fees.fee_on(terms.amount_cents, card_fee_basis_points)
        if is_card and not card.min_cents <= terms.amount_cents + fee_cents <= card.max_cents:
            detail = f"A card pays from {format_cents(card.min_cents)} to {format_cents(card.max_cents)}."
            if fee_cents:
                detail += f" That includes the card fee, here {format_cents(fee_cents)}."
            yield Violation(position, "amountCents", "LIMIT_EXCEEDED", detail)
        elif terms.amount_cents > max_cents:
            detail = f"{method} pays at most {format_cents(max_cents)}."
            yield Violation(position, "amountCents", "LIMIT_EXCEEDED", detail)
