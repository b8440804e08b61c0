"""What is true of each rail, whichever provider carries it."""

from collections.abc import Mapping
from datetime import timedelta
from enum import StrEnum
from functools import cache
from typing import Final, NamedTuple

from rails.transfers import Rail


class Destination(StrEnum):
    """What a rail needs of the other party."""

    BANK_ACCOUNT = "bank account"
    ADDRESS = "address"
    CARD = "card"


class RailFacts(NamedTuple):
    # As in "paid by ...".
    label: str
    destination: Destination
    max_cents: int
    # A transfer that is pending for longer than this gets a case.
    patience: timedelta
    min_cents: int = 1
    # The `deliveryMethod` that pays vendors by this rail, and the banking days that it takes to reach them.
    delivery_method: str | None = None
    banking_days: int = 0
    runs_every_day: bool = False
    # The provider's balance moves as it takes the transfer, and not only when that settles.
    moves_cash_at_once: bool = True
    # While it is pending at the provider.
    can_be_stopped: bool = False
    # The provider stops one that has not been cashed by then.
    valid_for: timedelta | None = None
    # Nothing takes the money back once it is sent.
    is_irrevocable: bool = False
    # If not, the provider is asked about the vendor's before the company is debited.
    reaches_every_bank: bool = True
    # The payee goes by its name, and not by an account number alone.
    needs_name: bool = False
    # In characters: the other party's name, the company's name, and what is paid for.
    name_width: int = 0
    payer_width: int = 0
    remittance_width: int = 0
    address_width: int = 0


_ACH = RailFacts(
    label="ACH",
    destination=Destination.BANK_ACCOUNT,
    max_cents=99_999_999_99,
    # By file, over a long weekend, ACH is known to have settled only after a week.
    patience=timedelta(days=10),
    banking_days=1,
    name_width=22,
    payer_width=16,
    remittance_width=80,
)
_CARD = RailFacts(
    label="card", destination=Destination.CARD, min_cents=50, max_cents=999_999_99, patience=timedelta(hours=1)
)

RAILS: Final[Mapping[Rail, RailFacts]] = {
    Rail.ACH_DEBIT: _ACH,
    Rail.ACH_CREDIT: _ACH._replace(delivery_method="ACH"),
    Rail.RTP: RailFacts(
        label="real-time payment",
        destination=Destination.BANK_ACCOUNT,
        max_cents=10_000_000_00,
        patience=timedelta(hours=1),
        delivery_method="RTP",
        runs_every_day=True,
        moves_cash_at_once=False,
        is_irrevocable=True,
        reaches_every_bank=False,
        needs_name=True,
        name_width=140,
        payer_width=140,
        remittance_width=140,
    ),
    Rail.CHECK: RailFacts(
        label="check",
        destination=Destination.ADDRESS,
        max_cents=99_999_999_99,
        patience=timedelta(days=92),
        valid_for=timedelta(days=90),
        delivery_method="CHECK",
        banking_days=5,
        moves_cash_at_once=False,
        can_be_stopped=True,
        needs_name=True,
        name_width=35,
        payer_width=35,
        remittance_width=100,
        address_width=35,
    ),
    Rail.WIRE: RailFacts(
        label="wire",
        destination=Destination.BANK_ACCOUNT,
        # Fedwire takes more, but the debit that funds it does not.
        max_cents=_ACH.max_cents,
        # Fedwire is closed over a long weekend.
        patience=timedelta(days=4),
        delivery_method="WIRE",
        is_irrevocable=True,
        reaches_every_bank=False,
        needs_name=True,
        name_width=140,
        payer_width=140,
        remittance_width=140,
    ),
    Rail.CARD_CHARGE: _CARD._replace(moves_cash_at_once=False),
    Rail.CARD_REFUND: _CARD._replace(patience=timedelta(days=10)),
}
ACH_RAILS: Final = frozenset({Rail.ACH_DEBIT, Rail.ACH_CREDIT})
DELIVERY_RAILS: Final[Mapping[str | None, Rail]] = {
    facts.delivery_method: rail for rail, facts in RAILS.items() if facts.delivery_method
}


def delivered_by(method: str | None) -> RailFacts:
    """An imported record may name no method, and is shown like ACH."""
    return RAILS[DELIVERY_RAILS[method or "ACH"]]


@cache
def goes_by_mail(method: str | None) -> bool:
    return delivered_by(method).destination is Destination.ADDRESS
