from django.urls import path

from companies import api

urlpatterns = [
    path("ops/v1/companies", api.Companies.as_view()),
    path("ops/v1/companies/<slug:id>", api.OneCompany.as_view()),
    path("ops/v1/companies/<slug:id>/api-keys", api.Keys.as_view()),
    path("ops/v1/companies/<slug:id>/api-keys/<slug:key_id>", api.OneKey.as_view()),
    path("ops/v1/companies/<slug:id>/flags/<slug:name>", api.CompanyFlagChoice.as_view()),
    path("ops/v1/flags/<slug:name>", api.FlagForEveryone.as_view()),
]
