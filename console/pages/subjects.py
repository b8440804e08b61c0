"""From what a case or an audit entry is about, to its page."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from company_forms import cells
from console.kit.sections import Section
from rails.models import AchFile, Channel, ReceivedFile

_SECTION_BY_PREFIX = {
    "pay": "console_payment",
    "bat": "console_batch",
    "co": "companies_company",
    "key": "companies_apikey",
    "ven": "payments_vendor",
    "fs": "payments_fundingsource",
    "rec": "lifecycle_recurringtemplate",
    "whe": "notifications_webhookendpoint",
}


def section(key: str) -> Section:
    site: Any = admin.site
    found: Section = site.sections()[key]
    return found


def link(subject: str) -> str:
    if key := _key_of(subject):
        return cells.link(reverse(f"admin:{key}_change", args=[subject]), cells.code(subject))
    return cells.code(subject)


def find(request: HttpRequest, subject: str) -> tuple[Section, Any] | None:
    """Return the subject and its section, if it has one that this user may view."""
    if key := _key_of(subject):
        item = section(key).find(request, subject)
    elif item := AchFile.objects.defer("content").filter(name=subject).first():
        key = "rails_achfile"
    elif item := Channel.objects.filter(name=subject).first():
        key = "rails_channel"
    else:
        key = "rails_receivedfile"
        item = ReceivedFile.objects.defer("content").filter(name=subject).last()
    return (section(key), item) if item is not None and section(key).may_view(request) else None


def find_by_id(request: HttpRequest, text: str) -> tuple[Section, Any] | None:
    return find(request, text) if _key_of(text) else None


def is_payment(subject: str) -> bool:
    return _key_of(subject) == _SECTION_BY_PREFIX["pay"]


def _key_of(subject: str) -> str | None:
    prefix, _, rest = subject.partition("_")
    return _SECTION_BY_PREFIX.get(prefix) if len(rest) >= 25 and rest.replace("_", "").isalnum() else None
