from django.urls import path

from notifications import api

urlpatterns = [
    path("api/v1/webhook-endpoints", api.Endpoints.as_view()),
    path("api/v1/webhook-endpoints/<slug:id>", api.OneEndpoint.as_view()),
    path("api/v1/webhook-endpoints/<slug:id>/rotate-secret", api.RotateSecret.as_view()),
    path("api/v1/webhook-endpoints/<slug:id>/enable", api.Enable.as_view()),
    path("api/v1/webhook-endpoints/<slug:id>/replay", api.ReplayUndelivered.as_view()),
    path("api/v1/webhook-endpoints/<slug:id>/deliveries", api.Deliveries.as_view()),
    path("api/v1/webhook-endpoints/<slug:id>/deliveries/<slug:delivery_id>/replay", api.ReplayOne.as_view()),
]
