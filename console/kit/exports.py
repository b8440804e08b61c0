"""Downloading a list as CSV."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from company_forms.blocks import Link
from company_forms.exports import MAX_EXPORTED, download
from console.kit.links import with_query
from core.spreadsheets import write_csv


def wants_export(request: HttpRequest) -> bool:
    return request.GET.get("export") == "csv"


def export_button(request: HttpRequest) -> Link:
    return Link("Export CSV", with_query(request, export="csv", cursor=None, p=None))


def export(request: HttpRequest, name: str, header: Sequence[str], rows: Sequence[Any] | None) -> HttpResponse:
    """Download the rows, or refuse if there are too many: a file cut short would pass for the whole."""
    if rows is None or len(rows) > MAX_EXPORTED:
        messages.error(request, f"An export covers at most {MAX_EXPORTED:,} rows. Narrow the filters.")
        return redirect(with_query(request, export=None))
    return download(f"{name.lower().replace(' ', '-')}.csv", write_csv(header, rows), "text/csv; charset=utf-8")
