"""The addresses of the console's pages, and links to them."""

from collections.abc import Iterable
from urllib.parse import urlencode

from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse

from companies.models import Company
from company_forms.cells import code, link


def list_url(model: type[Model], **query: object) -> str:
    url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
    return f"{url}?{urlencode(query)}" if query else url


def row_url(model: type[Model], pk: object) -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_change", args=[pk])


def row_link(row: Model) -> str:
    return link(row_url(type(row), row.pk), row)


def payments_url(**query: object) -> str:
    return f"{reverse('admin:console_payment_changelist')}?{urlencode(query)}"


def batches_url(**query: object) -> str:
    return f"{reverse('admin:console_batch_changelist')}?{urlencode(query)}"


def payment_url(payment_id: str) -> str:
    return reverse("admin:console_payment_change", args=[payment_id])


def batch_url(batch_id: str) -> str:
    return reverse("admin:console_batch_change", args=[batch_id])


def payment_link(payment_id: str | None) -> str:
    return link(payment_url(payment_id), code(payment_id)) if payment_id else ""


def batch_link(batch_id: str) -> str:
    return link(batch_url(batch_id), code(batch_id))


def with_query(request: HttpRequest, **changes: str | None) -> str:
    query = request.GET.copy()
    for name, value in changes.items():
        query.setlist(name, [] if value is None else [value])
    return f"{request.path}?{query.urlencode()}"


def company_link(company_id: str, name: str) -> str:
    return link(row_url(Company, company_id), name)


def company_names(company_ids: Iterable[str]) -> dict[str, str]:
    return dict(Company.objects.filter(pk__in=set(company_ids)).values_list("pk", "name"))
