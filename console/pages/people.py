"""The companies' own people, who use the portal."""

from functools import partial

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from companies import people
from companies.models import Membership, PersonRole
from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Facts
from company_forms.fields import choices
from console.kit.actions import Call, Done, Role, action
from console.kit.links import row_link, row_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from notifications.mail import to_people


class InvitationForm(ActionForm):
    name = forms.CharField(max_length=200)
    email = forms.EmailField(max_length=254)
    roles = forms.MultipleChoiceField(
        choices=choices(PersonRole),
        widget=forms.CheckboxSelectMultiple,
        initial=[PersonRole.MANAGE],
        help_text="Whoever can manage invites the others, but cannot change their own roles.",
    )


@action(
    "Invite a person",
    "They get a link to the portal by mail, and can then act for this company.",
    form=InvitationForm,
    role=Role.ADMINISTRATOR,
    atomic=True,
)
def invite_person(call: Call) -> Done:
    invited = people.invite(call.target, actor=call.actor, **call.data)
    transaction.on_commit(partial(to_people.send_invitation, invited))
    return Done(f"An invitation is on its way to {invited.email}.", row_url(Membership, invited.pk))


@action(
    "Reset login",
    "For a lost phone, so be sure who is asking. Their password and authenticator stop working, for every company "
    "that they belong to, and they get a link by mail to start again.",
    applies=lambda member: not member.removed_at,
    role=Role.ADMINISTRATOR,
    tone="danger",
    atomic=True,
)
def reset_login(call: Call) -> Done:
    people.reset_login(call.target.person, actor=call.actor)
    transaction.on_commit(partial(to_people.send_password_reset, call.target.person))
    return Done(f"A link is on its way to {call.target.email}.")


@action(
    "Remove",
    "Their access to this company ends at once.",
    applies=lambda member: not member.removed_at,
    role=Role.ADMINISTRATOR,
    tone="danger",
    atomic=True,
)
def remove_person(call: Call) -> Done:
    people.remove(call.target.company_id, call.target.pk, actor=call.actor)
    return Done(f"{call.target} is removed.")


def _state(member: Membership) -> str:
    if member.removed_at:
        return cells.badge("REMOVED")
    return cells.badge("ACTIVE" if member.joined_at else "INVITED")


class People(ModelSection):
    title = "People"
    icon = "badge"
    list_display = [
        "name",
        column("Email", lambda member: member.email),
        "company",
        column("Roles", lambda member: ", ".join(member.roles)),
        column("State", _state),
    ]
    search_fields = ["=id", "name", "person__email", "company__name"]
    ordering = ["-pk"]
    item_actions = (reset_login, remove_person)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        return Membership.objects.select_related("person", "company")

    def page(self, request: HttpRequest, item: Membership) -> Page:
        facts = {
            "Company": row_link(item.company),
            "Email": item.email,
            "Roles": ", ".join(item.roles),
            "Invited": cells.moment(item.invited_at),
            "Joined": cells.moment(item.joined_at),
            "Removed": cells.moment(item.removed_at),
        }
        return Page(item.name, [Facts("", facts)], _state(item), cells.code(item.id))
