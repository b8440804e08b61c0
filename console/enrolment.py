"""Setting up an authenticator, which takes the user's password and a link that works once."""

from datetime import timedelta
from typing import Any

import django_otp
from axes.utils import reset as lift_lock_out
from django import forms
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from django_otp.plugins.otp_totp.models import default_key
from unfold.forms import AuthenticationForm

from console.kit.actions import actor_of
from console.kit.pages import render
from console.login import CodeField
from core import audit, authenticators
from core.models import Authenticator

LINK_HOURS = 24
_SALT = "console.enrolment"


@transaction.atomic
def issue_link(user: User) -> str:
    """Replace the user's authenticator, or earlier link, with an unconfirmed one, and return the link that names it."""
    Authenticator.objects.filter(user=user).delete()
    device = Authenticator.objects.create(user=user, name="Authenticator", confirmed=False)
    lift_lock_out(username=user.username)
    # In the query, since the path of a failed login is logged.
    return f"{settings.PUBLIC_URL}{reverse('admin:enrol')}?token={signing.dumps(device.pk, salt=_SALT)}"


def withdraw_link(user: User) -> None:
    Authenticator.objects.filter(user=user, confirmed=False).delete()


class _PasswordForm(AuthenticationForm):
    def __init__(self, request: HttpRequest, user: User, data: Any) -> None:
        super().__init__(request, data, initial={"username": user.username})
        self.fields["username"].disabled = True

    def get_invalid_login_error(self) -> Any:
        return forms.ValidationError("The password is wrong.", code="invalid_login")


class _CodeForm(forms.Form):
    code = CodeField(max_length=10)


@never_cache
@csrf_protect
def view(request: HttpRequest) -> HttpResponse:
    device = _find_unconfirmed(request.GET.get("token", ""))
    if device is None:
        return _refuse_link(request)
    # A new password takes an enrolment that is under way back to its start.
    session_key = f"enrolling {device.pk} {device.user.get_session_auth_hash()}"
    if session_key in request.session:
        device.key = request.session[session_key]
        return _ask_for_code(request, device, session_key)
    form = _PasswordForm(request, device.user, request.POST or None)
    if not form.is_valid():
        return _show(request, form=form)
    request.session.cycle_key()
    # The key stays in this session until it is proved, so that no one else who opens the link can learn it.
    request.session[session_key] = default_key()
    return redirect(request.get_full_path())


def _find_unconfirmed(token: str) -> Authenticator | None:
    try:
        device_id = signing.loads(token, salt=_SALT, max_age=timedelta(hours=LINK_HOURS))
    except signing.BadSignature:
        return None
    device: Authenticator | None = Authenticator.objects.filter(
        pk=device_id, confirmed=False, user__is_active=True, user__is_staff=True
    ).first()
    return device


def _ask_for_code(request: HttpRequest, device: Authenticator, session_key: str) -> HttpResponse:
    form = _CodeForm(request.POST or None)
    if form.is_valid():
        if (step := authenticators.step_proved(device, form.cleaned_data["code"])) is not None:
            del request.session[session_key]
            return _confirm(request, device, step)
        form.add_error("code", "That is not the code which the app shows now.")
    return _show(request, form=form, **authenticators.set_up_details(device))


@transaction.atomic
def _confirm(request: HttpRequest, device: Authenticator, step: int) -> HttpResponse:
    unconfirmed = Authenticator.objects.filter(pk=device.pk, confirmed=False)
    if not unconfirmed.update(confirmed=True, key=device.key, last_t=step):
        return _refuse_link(request)
    auth.login(request, device.user, "django.contrib.auth.backends.ModelBackend")
    django_otp.login(request, device)
    audit.record(actor=actor_of(request), action="user.totp_enrolled", subject=actor_of(request))
    return redirect("admin:index")


def _refuse_link(request: HttpRequest) -> HttpResponse:
    return _show(request, status=410)


def _show(request: HttpRequest, **context: Any) -> HttpResponse:
    return render(request, "console/enrol.html", title="Set up your authenticator", **context)
