"""A console page as data, and rendering one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse

from company_forms.blocks import Block, Link


@dataclass
class Page:
    title: str
    blocks: Sequence[Block]
    badge: str = ""
    subtitle: str = ""
    # The sentence that says how things stand.
    lead: str = ""
    tone: str = "plain"
    buttons: Sequence[Link] = ()


def render(request: HttpRequest, template: str, *, status: int = 200, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, template, admin.site.each_context(request) | context, status=status)


def render_page(request: HttpRequest, page: Page, **context: Any) -> TemplateResponse:
    return render(request, "console/page.html", page=page, title=page.title, **context)
