"""Money is whole US cents everywhere; these functions write it for people."""

from decimal import Decimal


def to_dollars(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def format_cents(cents: int) -> str:
    return f"{'-' if cents < 0 else ''}${to_dollars(abs(cents)):,}"
