"""Single values as HTML. Everything passed in is escaped."""

from collections.abc import Iterable
from datetime import datetime

from django.utils.html import format_html, format_html_join

from core.money import format_cents

_TONES = {
    "good": (
        "VERIFIED",
        "SETTLED",
        "BOOKED",
        "ACTIVE",
        "HEALTHY",
        "ON",
        "APPROVED",
        "DELIVERED",
        "CONNECTED",
        "CLOSED",
    ),
    "bad": ("FAILED", "RETURNED", "DECLINED", "NEEDS_ATTENTION", "BREAKER_OPEN", "UNCERTAIN", "BLOCKED", "REJECTED"),
    "warn": (
        "NEVER_VERIFIED",
        "PENDING",
        "PENDING_APPROVAL",
        "PARTIALLY_SETTLED",
        "RETRY_SCHEDULED",
        "PAUSED",
        "OFF",
        "OPEN",
        "READY",
    ),
    "busy": ("IN_FLIGHT", "PROCESSING", "SCHEDULED", "PINNED", "SENT", "STAGED", "DOWNLOADED"),
}
_TONE_OF = {name: tone for tone, names in _TONES.items() for name in names}
_SPELLINGS = {"ach": "ACH", "rtp": "RTP", "quickbooks": "QuickBooks", "api": "API", "cc": "card"}


def words(name: object) -> str:
    """Write a constant such as `ACH_DEBIT` for people."""
    text = " ".join(_SPELLINGS.get(word, word) for word in str(name or "").lower().replace(".", "_").split("_"))
    return text[:1].upper() + text[1:]


def tone_of(name: str) -> str:
    return _TONE_OF.get(name.upper(), "plain")


def badge(name: str, tone: str = "") -> str:
    return format_html('<span class="bp-badge {}">{}</span>', tone or tone_of(name), words(name))


def link(url: str, text: object) -> str:
    return format_html('<a class="bp-link" href="{}">{}</a>', url, text)


def code(text: object) -> str:
    return format_html('<code class="bp-code">{}</code>', text) if text else ""


def number(text: object) -> str:
    return format_html('<span class="bp-number">{}</span>', f"{text:,}" if isinstance(text, int) else text)


def money(cents: int | None) -> str:
    return "" if cents is None else number(format_cents(cents))


def moment(at: datetime | None) -> str:
    return format_html('<time datetime="{}">{}</time>', at.isoformat(), f"{at:%Y-%m-%d %H:%M:%S}") if at else ""


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1000:.0f} ms"


def noted(value: object, note: object) -> str:
    return format_html('{}<small class="bp-note">{}</small>', value, note or "")


def several(values: Iterable[object]) -> str:
    joined = format_html_join("", "{}", ((value,) for value in values))
    return format_html('<span class="bp-several">{}</span>', joined) if joined else ""


def wrapped(text: object) -> str:
    """Prose in a table, which gives way to the other columns."""
    return format_html('<span class="bp-prose">{}</span>', text) if text else ""


def lines(values: Iterable[object]) -> str:
    return format_html_join("", "<div>{}</div>", ((value,) for value in values))


def meter(share: float, tone: str = "busy") -> str:
    width = f"{100 * min(share, 1):.1f}"
    return format_html('<span class="bp-meter"><i class="{}" style="width:{}%"></i></span>', tone, width)


def yes_or_no(value: bool) -> str:
    return "Yes" if value else "No"
