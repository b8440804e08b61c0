from django.contrib.auth.models import Group, User

from core.models import AuditEntry
from tests.console.addresses import company_page
from tests.console.client import Staff


def test_a_custom_group_grants_just_its_permissions(acme, staff):
    viewing = Group.objects.get(name="viewer").permissions.filter(codename="view_companies_company")
    staff.do("/admin/auth/group/", "add_group", name="support", permissions=[viewing.get().pk])
    support = Staff.in_group("support", "sam")

    assert "Acme" in support.read(company_page(acme))
    assert support.get("/admin/console/payments/").status_code == 403
    assert "do not include the dashboard" in support.read("/admin/")
    assert "Payment to" not in support.read("/admin/search/", q=acme.pay(bills={"B-1": 1_00})["id"])


def test_staff_are_added_with_a_sound_password_and_cannot_change_their_own_access(staff):
    new = {"username": "nia", "groups": [Group.objects.get(name="operator").pk]}
    assert "too short" in staff.do("/admin/auth/user/", "add_user", password="short", **new)
    staff.do("/admin/auth/user/", "add_user", password="a long enough password", **new)

    nia = User.objects.get(username="nia")
    assert nia.is_staff and nia.check_password("a long enough password") and nia.has_perm("console.approve_batch")
    assert "long enough" not in str(list(AuditEntry.objects.values()))
    assert "Another administrator" in staff.do(f"/admin/auth/user/{staff.user.pk}/", "change_user", groups=[])
