"""Logging in with a password and a time-based code, and enrolling whoever has no authenticator yet."""

from base64 import b32encode
from typing import Any

import django_otp
import segno
from django import forms
from django.conf import settings
from django.contrib.auth.signals import user_login_failed
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.csrf import csrf_protect
from django_otp.oath import TOTP
from django_otp.plugins.otp_totp.models import default_key
from unfold.forms import AuthenticationForm
from unfold.widgets import UnfoldAdminTextInputWidget

from console.kit.actions import actor_of
from console.kit.confirming import render
from console.models import Authenticator
from core import audit

_PENDING_KEY = "pending_totp_key"


class CodeField(forms.CharField):
    widget = UnfoldAdminTextInputWidget(attrs={"autocomplete": "one-time-code", "inputmode": "numeric"})

    def to_python(self, value: Any) -> str:
        # Authenticators show the digits in two groups.
        return "".join((super().to_python(value) or "").split())


class LoginForm(AuthenticationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if settings.CONSOLE_REQUIRES_TOTP:
            help_text = "From your authenticator app. Leave it empty the first time."
            self.fields["code"] = CodeField(required=False, max_length=10, help_text=help_text)

    def confirm_login_allowed(self, user: Any) -> None:
        super().confirm_login_allowed(user)
        if not settings.CONSOLE_REQUIRES_TOTP:
            return
        with transaction.atomic():
            device = Authenticator.objects.select_for_update().filter(user=user, confirmed=True).first()
            if device is None or device.verify_token(self.cleaned_data.get("code", "")):
                user.otp_device = device
                return
        # A wrong code counts towards the lock-out, and is answered like a wrong password.
        user_login_failed.send(__name__, credentials={"username": user.get_username()}, request=self.request)
        raise self.get_invalid_login_error()

    def get_invalid_login_error(self) -> Any:
        if settings.CONSOLE_REQUIRES_TOTP:
            return forms.ValidationError("The username, password or code is wrong.", code="invalid_login")
        return super().get_invalid_login_error()


class _EnrolmentForm(forms.Form):
    code = CodeField(max_length=10)


def must_enrol(request: Any) -> bool:
    return bool(
        settings.CONSOLE_REQUIRES_TOTP and request.user.is_staff and not django_otp.user_has_device(request.user)
    )


@csrf_protect
def enrol(request: Any) -> HttpResponse:
    # The key stays in this session until it is proved, so that no other login can learn it.
    device = Authenticator(
        user=request.user, name="Authenticator", key=request.session.setdefault(_PENDING_KEY, default_key())
    )
    form = _EnrolmentForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        totp, code = TOTP(device.bin_key), form.cleaned_data["code"]
        if code.isdecimal() and totp.verify(int(code), device.tolerance):
            device.last_t = totp.t()
            device.save()
            del request.session[_PENDING_KEY]
            django_otp.login(request, device)
            audit.record(actor=actor_of(request), action="user.totp_enrolled", subject=actor_of(request))
            return redirect("admin:index")
        form.add_error("code", "That is not the code which the app shows now.")
    qr_code = segno.make(device.config_url).svg_data_uri(scale=4, light="white")
    key = b32encode(device.bin_key).decode()
    return render(request, "console/enrol.html", title="Set up your authenticator", form=form, qr_code=qr_code, key=key)
