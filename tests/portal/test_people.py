from django.core import mail

from companies.models import Membership
from core.models import AuditEntry
from tests.console.client import Staff
from tests.portal.client import Person, choose_password, link_mailed_to, text_of
from tests.support.driver import ok, refusal

NEW = {"name": "New clerk", "email": "New@acme.example", "roles": ["submit"]}


def invite(world, company, key=None, **fields):
    return world.operator.post(f"/ops/v1/companies/{company.id}/users", NEW | fields, key=key)


def test_an_invited_person_chooses_a_password_and_is_in(world, manager):
    assert "on its way" in manager.send("invite", **NEW)
    world.drain()
    link = link_mailed_to("new@acme.example")

    home = choose_password(Person(), link)

    assert home.request["PATH_INFO"] == manager.url("home")
    assert "New clerk new@acme.example View, pay Active" in manager.read("people")
    assert Person().get(link).status_code == 410
    assert "already belongs" in manager.send("invite", **NEW)
    assert "Roles: none → submit New clerk new@acme.example Manager" in manager.read("audit_trail")
    trail = AuditEntry.objects.filter(details__name="New clerk").order_by("pk").values_list("actor_name", "action")
    assert list(trail) == [
        ("Manager", "person.invited"),
        ("New clerk", "person.password_set"),
        ("New clerk", "person.joined"),
    ]


def test_an_invitation_is_mailed_once_lapses_and_can_be_renewed_or_withdrawn(world, acme):
    first, repeat = (invite(world, acme, key="k") for _ in range(2))
    world.drain()
    assert (first.status_code, repeat.status_code, len(mail.outbox)) == (201, 200, 1)
    world.advance(days=7, seconds=1)
    assert Person().get(link_mailed_to("new@acme.example")).status_code == 410

    assert ok(invite(world, acme))["id"] == first.json()["id"]
    world.drain()
    assert Person().get(link_mailed_to("new@acme.example")).status_code == 302

    ok(world.operator.delete(f"/ops/v1/companies/{acme.id}/users/{first.json()['id']}"))
    assert Person().get(link_mailed_to("new@acme.example")).status_code == 410
    assert world.operator.all(f"/ops/v1/companies/{acme.id}/users") == []


def test_only_people_can_have_the_role_that_manages(world, acme):
    assert ok(invite(world, acme, roles=["manage", "read"]))["roles"] == ["read", "manage"]
    assert refusal(invite(world, acme, roles=["admin"])) == (400, "INVALID_REQUEST")
    key = world.operator.post(f"/ops/v1/companies/{acme.id}/api-keys", {"name": "Key", "roles": ["manage"]})
    assert refusal(key) == (400, "INVALID_REQUEST")


def test_a_bookkeeper_keeps_one_login_and_loses_only_the_company_that_removes_them(world, clerk, manager):
    globex = world.new_company(name="Globex")
    ok(invite(world, globex, email=clerk.email, name="Outside books"))
    world.drain()
    link = link_mailed_to(clerk.email)

    assert link == f"/portal/companies/{globex.id}/"
    assert "Acme Globex" in text_of(clerk.get("/portal/"))
    assert "Outside books" not in manager.read("people")
    assert "Clerk no longer has access" in manager.send("remove_person", clerk.actor)
    assert (clerk.get(clerk.url("home")).status_code, clerk.get(link).status_code) == (404, 200)


def test_roles_change_at_once_but_not_from_a_stale_page_nor_ones_own(clerk, manager):
    assert "are saved" in manager.send("person", clerk.actor, roles=["manage"], seen=["submit"])
    assert "Manager" in clerk.read("people")

    assert "meanwhile" in manager.send("person", clerk.actor, roles=["submit", "approve"], seen=["submit"])
    assert "Another manager" in manager.send("person", manager.actor, roles=["approve"], seen=["manage"])
    assert "Another manager" in manager.send("remove_person", manager.actor)
    assert [member.roles for member in Membership.objects.current()] == [["manage"], ["manage"]]


def test_staff_invite_the_first_person_and_reset_a_login(world, acme):
    staff = Staff.in_group("administrator", "ada")
    assert "on its way" in staff.do(f"/admin/companies/company/{acme.id}/", "invite_person", **NEW)
    world.drain()
    assert "Needs you" in text_of(choose_password(Person(), link_mailed_to("new@acme.example")))

    staff.do(f"/admin/companies/membership/{Membership.objects.get().pk}/", "reset_login")
    world.drain()

    assert Person().log_in("new@acme.example").status_code == 200
    assert "Needs you" in text_of(choose_password(Person(), link_mailed_to("new@acme.example")))
