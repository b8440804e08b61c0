from django.urls import path

from rails import api

urlpatterns = [
    path("api/v1/return-codes", api.ReturnCodes.as_view()),
    path("ops/v1/return-files", api.ReturnFiles.as_view()),
    path("webhooks/<slug:name>", api.ProviderWebhook.as_view()),
]
