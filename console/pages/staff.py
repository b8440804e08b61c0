"""Staff accounts and their groups."""

from typing import Any

import django_otp
from axes.utils import reset as lift_lock_out
from django import forms
from django.conf import settings
from django.contrib.auth import password_validation
from django.contrib.auth.models import Group, Permission, User
from django.db.models import QuerySet
from django.http import HttpRequest

from companies import people
from company_forms import cells
from company_forms.base import ActionForm
from company_forms.blocks import Facts, Table
from company_forms.fields import SecretField
from console import enrolment, login
from console.kit.actions import Call, Done, Role, action
from console.kit.forms import EditForm
from console.kit.links import row_link, row_url
from console.kit.model_sections import ModelSection, column
from console.kit.pages import Page
from core.models import Authenticator
from core.problems import Forbidden

_BUILT_IN = {role.name.lower() for role in Role}
_ADMINISTERING: dict[str, Any] = {"role": Role.ADMINISTRATOR, "atomic": True}


def _check_password(form: Any, user: User) -> None:
    """Only with the user at hand can the validators refuse a password that is like its name."""
    try:
        if password := form.cleaned_data.get("password"):
            password_validation.validate_password(password, user)
    except forms.ValidationError as error:
        form.add_error("password", error)


class UserForm(EditForm):
    """The username stays, since the audit trail and the rule against self-approval know people by it."""

    class Meta:
        model = User
        fields = ["email", "groups", "is_active"]
        widgets = {"groups": forms.CheckboxSelectMultiple}
        help_texts = {"groups": "", "is_active": "Untick it when someone leaves. They are logged out for good."}


class NewUserForm(UserForm):
    password = SecretField(strip=False, help_text="At least 12 characters.")

    class Meta(UserForm.Meta):
        fields = ["username", "email", "groups"]

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=username).exists():
            raise forms.ValidationError("Someone has this username already. Capitals make no difference.")
        return username

    def clean(self) -> None:
        super().clean()
        _check_password(self, User(**{name: self.cleaned_data.get(name, "") for name in ("username", "email")}))


class SetPasswordForm(ActionForm):
    password = SecretField(strip=False, help_text="At least 12 characters.")

    def clean(self) -> None:
        _check_password(self, self.target)


class _PermissionsField(forms.ModelMultipleChoiceField[Permission]):
    def label_from_instance(self, obj: Permission) -> str:
        return obj.name


class GroupForm(EditForm):
    permissions = _PermissionsField(
        Permission.objects.filter(content_type__app_label="console").order_by("name"),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    class Meta:
        model = Group
        fields = ["name", "permissions"]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Group.objects.filter(name__iexact=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("A group has this name already. Capitals make no difference.")
        return name


def _subject(user: User) -> str:
    return f"staff:{user.username}"


def _issue_link(user: User) -> Page:
    facts = Facts("", {"User": row_link(user), "Link": cells.code(enrolment.issue_link(user))})
    lead = (
        f"Copy the link now, and give it to {user.username} by another way than the password. "
        f"It works once, for {enrolment.LINK_HOURS} hours, and cannot be shown again."
    )
    return Page("Enrolment link", [facts], lead=lead, tone="warn")


def _can_enrol(user: User) -> bool:
    return bool(settings.CONSOLE_REQUIRES_TOTP and user.is_active)


@action(
    "Add a user",
    "In live mode you are shown a link to give them, with which they set up an authenticator.",
    audited_as="user.added",
    form=NewUserForm,
    **_ADMINISTERING,
)
def add_user(call: Call) -> Done:
    call.form.instance.is_staff = True
    call.form.instance.set_password(call.data["password"])
    user = call.form.save()
    link_page = _issue_link(user) if settings.CONSOLE_REQUIRES_TOTP else None
    return Done("The user is added.", row_url(User, user.pk), _subject(user), call.form.changes(), link_page)


@action("Edit", "The change applies from their next page.", audited_as="user.changed", form=UserForm, **_ADMINISTERING)
def change_user(call: Call) -> Done:
    if call.target.pk == call.request.user.pk and {"groups", "is_active"} & set(call.form.changed_data):
        raise Forbidden("OWN_ACCESS", "Another administrator must change your own access.")
    call.form.save()
    if "is_active" in call.form.changed_data:
        # On re-activation too, so that a login which raced the removal does not come back.
        login.end_sessions(call.target)
        enrolment.withdraw_link(call.target)
    return Done("The user is changed.", details=call.form.changes())


@action(
    "Set a password",
    "They are logged out everywhere.",
    audited_as="user.password_set",
    form=SetPasswordForm,
    **_ADMINISTERING,
)
def set_password(call: Call) -> Done:
    call.target.set_password(call.data["password"])
    call.target.save(update_fields=["password"])
    return Done("The password is set.")


@action(
    "Issue an enrolment link",
    "With it and their password they set up an authenticator. Any earlier link stops working.",
    audited_as="user.enrolment_link_issued",
    applies=lambda user: _can_enrol(user) and not django_otp.user_has_device(user),
    tone="primary",
    **_ADMINISTERING,
)
def issue_enrolment_link(call: Call) -> Done:
    return Done("The link is issued.", result=_issue_link(call.target))


@action(
    "Reset authenticator",
    "For a lost phone. They are logged out, and you are shown a link to set up a new one, so be sure who is asking.",
    audited_as="user.totp_reset",
    applies=lambda user: _can_enrol(user) and django_otp.user_has_device(user),
    tone="danger",
    **_ADMINISTERING,
)
def reset_authenticator(call: Call) -> Done:
    return Done("The authenticator is removed.", result=_issue_link(call.target))


@action(
    "Unlock",
    "Forgets their failed logins, so that they can try again now.",
    audited_as="user.unlocked",
    **_ADMINISTERING,
)
def unlock_user(call: Call) -> Done:
    lift_lock_out(username=call.target.username)
    Authenticator.objects.filter(user=call.target).update(throttling_failure_count=0, throttling_failure_timestamp=None)
    return Done("They can log in again.")


@action(
    "Add a group",
    "For a mix of permissions that the three built-in groups lack.",
    audited_as="group.added",
    form=GroupForm,
    **_ADMINISTERING,
)
def add_group(call: Call) -> Done:
    group = call.form.save()
    return Done("The group is added.", row_url(Group, group.pk), f"group {group.pk}", call.form.changes())


@action(
    "Edit",
    "The change applies to all its members.",
    audited_as="group.changed",
    form=GroupForm,
    applies=lambda group: group.name not in _BUILT_IN,
    **_ADMINISTERING,
)
def change_group(call: Call) -> Done:
    call.form.save()
    return Done("The group is changed.", details=call.form.changes())


def _groups(user: User) -> str:
    return "Superuser" if user.is_superuser else ", ".join(group.name for group in user.groups.all())


def _state(user: User) -> str:
    return cells.badge("ACTIVE" if user.is_active else "DISABLED")


class Users(ModelSection):
    title = "Staff"
    icon = "person"
    view_role = Role.ADMINISTRATOR
    list_display = [
        "username",
        "email",
        column("Groups", _groups),
        column("State", _state),
        column("Last login", lambda user: cells.moment(user.last_login)),
    ]
    search_fields = ["username", "email"]
    ordering = ["username"]
    list_actions = (add_user,)
    item_actions = (change_user, set_password, unlock_user, issue_enrolment_link, reset_authenticator)

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        """The companies' own people have logins too, and must never be given a group."""
        return people.staff()

    def subject_of(self, item: User) -> str:
        return _subject(item)

    def page(self, request: HttpRequest, item: User) -> Page:
        facts = {
            "Email": item.email,
            "Groups": _groups(item) or "None",
            "Authenticator": "Set up" if django_otp.user_has_device(item) else "Not set up",
            "Last login": cells.moment(item.last_login),
        }
        return Page(item.username, [Facts("", facts)], _state(item))


class Groups(ModelSection):
    title = "Groups"
    icon = "group"
    view_role = Role.ADMINISTRATOR
    list_display = [
        "name",
        column("Members", lambda group: group.user_set.count()),
        column("Permissions", lambda group: group.permissions.count()),
    ]
    ordering = ["pk"]
    list_actions = (add_group,)
    item_actions = (change_group,)

    def page(self, request: HttpRequest, item: Group) -> Page:
        permissions = [
            (permission.name, cells.code(permission.codename)) for permission in item.permissions.order_by("name")
        ]
        members = [(row_link(user), _state(user)) for user in item.user_set.order_by("username")[:200]]
        blocks = [Table("Members", ["User", "State"], members), Table("Permissions", ["May", "Name"], permissions)]
        return Page(item.name, blocks, subtitle="Built in" if item.name in _BUILT_IN else "")
