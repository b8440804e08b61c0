from django.urls import path

from console.monitoring.exposition import Metrics
from console.reconciliation.api import Reconciliations

urlpatterns = [
    path("metrics", Metrics.as_view()),
    path("ops/v1/reconciliations", Reconciliations.as_view()),
]
