"""Settings: API keys."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from companies import keys, people
from companies.models import ApiKey, PersonRole, Role
from company_forms import cells
from company_forms.blocks import Facts, Link, Table
from company_forms.keys import ApiKeyForm, key_badge
from portal import paging
from portal.blocks import BlockPage, when
from portal.form_pages import FormPage, Made

_ROLE_NAMES = {Role.READ.value: "View", Role.SUBMIT.value: "Pay", Role.APPROVE.value: "Approve"}


class IssueKeyForm(ApiKeyForm):
    """Its target is the membership of whoever issues it."""

    def prepare(self) -> None:
        del self.fields["email"]
        field: Any = self.fields["roles"]
        field.choices = {role: name for role, name in _ROLE_NAMES.items() if self.target.has_role(PersonRole(role))}
        field.label = "What it can do"
        field.help_text = "A key can have only roles that you have."


class _KeysPage(BlockPage):
    section = "Settings"
    tab = "API keys"
    read_role = write_role = PersonRole.MANAGE

    def back_url(self) -> str:
        return self.url("keys")


class Keys(_KeysPage):
    def get(self, request: HttpRequest) -> HttpResponse:
        page = paging.page_of(request, self.company.api_keys.select_related("issuer").order_by("-pk"))
        rows = [
            (
                key.name,
                _roles(key),
                cells.noted(key.issuer or "The operator", when(key.created_at)),
                cells.noted(key_badge(key), key.expires_at and keys.is_valid(key) and f"until {when(key.expires_at)}"),
                self.link("Revoke", "revoke_key", key.id) if keys.is_valid(key) else "",
            )
            for key in page
        ]
        table = Table("", ["Key", "Can", "Issued by", "Status", ""], rows, empty="No key has been issued.")
        buttons = [Link("Issue a key", self.url("issue_key"), "primary")]
        return self.show("API keys", [table], lead="For programs that act for the company.", buttons=buttons, page=page)


class Issue(_KeysPage, FormPage):
    form_class = IssueKeyForm
    title = button = "Issue a key"
    lead = (
        "The key counts as you: it cannot approve what you made, nor you what it made. "
        "It is revoked if you are removed, stop being a manager, or lose one of its roles."
    )

    def find(self) -> object:
        return self.membership

    def carry_out(self, form: IssueKeyForm) -> HttpResponse:
        data = form.cleaned_data

        def issue() -> Made:
            key, secret = people.issue_key(
                self.company,
                actor=self.caller.actor,
                name=data["name"],
                roles=data["roles"],
                expires_at=form.expires_at,
            )
            return Made(key.id, secret)

        return self.show_secret("The key is issued", "Key", self.once_in_sql(issue, shows_secret=True).secret)


class Revoke(_KeysPage, FormPage):
    title = button = "Revoke the key"
    lead = "It stops working within 2 seconds, for good."
    is_dangerous = True

    def find(self, key_id: str) -> ApiKey:
        return keys.get(self.company.id, key_id)

    def blocks_above(self, form: object) -> list[Facts]:
        return [Facts("", {"Key": self.target.name, "Can": _roles(self.target), "Status": key_badge(self.target)})]

    def carry_out(self, form: object) -> HttpResponse:
        keys.revoke(self.target, actor=self.caller.actor)
        return self.done(f"The key “{self.target}” is revoked.")


def _roles(key: ApiKey) -> str:
    return ", ".join(name for role, name in _ROLE_NAMES.items() if role in (Role.READ, *key.roles)).capitalize()
