from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView

from core import health
from core.api.views import respond


def alive(_request: HttpRequest) -> HttpResponse:
    return respond({"status": "ok"})


def ready(_request: HttpRequest) -> HttpResponse:
    failures = health.check()
    if settings.ROLE == "query":
        del failures["worker"]
    return respond(
        {name: failure or "ok" for name, failure in failures.items()}, 503 if any(failures.values()) else 200
    )


urlpatterns = [
    path("healthz", alive),
    path("readyz", ready),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerView.as_view(url_name="schema")),
]
