from django.urls import path

from bookkeeping.api import connection, payables
from bookkeeping.quickbooks.oauth import CALLBACK_PATH

urlpatterns = [
    path("api/v1/bills", payables.Bills.as_view()),
    path("api/v1/payments/<slug:id>/booking/retry", payables.BookingRetry.as_view()),
    path("api/v1/quickbooks", connection.QuickBooks.as_view()),
    path("api/v1/quickbooks/connect", connection.Connect.as_view()),
    path(CALLBACK_PATH, connection.Callback.as_view()),
    path("api/v1/quickbooks/sync", connection.Sync.as_view()),
    path("api/v1/quickbooks/accounts", connection.Accounts.as_view()),
    path("api/v1/quickbooks/mapping", connection.AccountMapping.as_view()),
    path("api/v1/quickbooks/vendors", payables.Vendors.as_view()),
    path("api/v1/quickbooks/vendors/import", payables.VendorImport.as_view()),
    path("api/v1/quickbooks/vendors/<slug:id>", payables.VendorLink.as_view()),
]
