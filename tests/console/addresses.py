"""Where the console's pages are."""

from bookkeeping.models import Connection

AUDIT = "/admin/core/auditentry/"
CASES = "/admin/core/case/"
CHANNELS = "/admin/rails/channel/"
PAYMENTS = "/admin/console/payments/"
SETTINGS = "/admin/core/runtimesettings/"
STATEMENTS = "/admin/console/statements/"
SWEEPS = "/admin/lifecycle/sweeprun/"
TEMPLATES = "/admin/lifecycle/recurringtemplate/"
USERS = "/admin/auth/user/"


def company_page(company):
    return f"/admin/companies/company/{company.id}/"


def books_page():
    return f"/admin/bookkeeping/connection/{Connection.objects.get().pk}/"
