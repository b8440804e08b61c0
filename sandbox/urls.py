from django.urls import include, path

from sandbox.api import clock, emails, quickbooks, transfers

urlpatterns = [path("sandbox/v1/", include(module.urlpatterns)) for module in (clock, emails, quickbooks, transfers)]
