import re

from companies import keys
from companies.models import Company
from core.models import AuditEntry
from tests.console.addresses import company_page


def test_limits_are_typed_in_dollars_and_audited_with_old_and_new(acme, staff):
    staff.do(company_page(acme), "change_company", approval_threshold_cents="1250.50")
    staff.do(company_page(acme), "change_company", name="Acme Ltd")

    assert Company.objects.get(pk=acme.id).approval_threshold_cents == 1250_50
    assert [entry.details for entry in AuditEntry.objects.filter(action="company.changed").order_by("pk")] == [
        {"approval_threshold_cents": {"was": None, "now": 1250_50}},
        {"name": {"was": "Acme", "now": "Acme Ltd"}},
    ]


def test_a_key_is_shown_once_and_can_be_revoked(acme, staff):
    secret = re.search(r"bp_\S+", staff.do(company_page(acme), "issue_key", name="ERP"))[0]
    key = keys.find_valid(secret)
    assert secret not in staff.read(company_page(acme)) + str(dict(staff.session))

    staff.do(f"/admin/companies/apikey/{key.id}/", "revoke_key")
    assert keys.find_valid(secret) is None


def test_a_key_that_has_already_expired_is_not_issued(world, acme, staff):
    company = f"/admin/companies/company/{acme.id}/"

    assert "Give a day after today" in staff.do(company, "issue_key", name="Old", roles=["read"], expires="2027-03-10")
    assert "bp_" in staff.do(company, "issue_key", name="New", roles=["read"], expires="2027-03-11")
