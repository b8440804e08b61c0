from django.urls import path

from lifecycle.api import operations, templates

urlpatterns = [
    path("api/v1/recurring-templates", templates.Templates.as_view()),
    path("api/v1/recurring-templates/<slug:id>", templates.OneTemplate.as_view()),
    path("api/v1/recurring-templates/<slug:id>/pause", templates.Pause.as_view()),
    path("api/v1/recurring-templates/<slug:id>/resume", templates.Resume.as_view()),
    path("api/v1/recurring-templates/<slug:id>/cancel", templates.Cancel.as_view()),
    path("ops/v1/settings", operations.Settings.as_view()),
    path("ops/v1/sweeps", operations.Sweeps.as_view()),
]
