import base64
import re
import time

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django_otp.oath import TOTP

from console.models import Authenticator
from tests.console.staff.client import text_of

LOGIN, PASSWORD = "/admin/login/", "a long enough password"


@pytest.fixture
def user(world):
    return User.objects.create_superuser("root", password=PASSWORD)


@pytest.fixture
def live(settings):
    settings.CONSOLE_REQUIRES_TOTP = settings.AXES_ENABLED = True
    settings.OTP_TOTP_THROTTLE_FACTOR = 0


def log_in(code="", password=PASSWORD):
    client = Client()
    return client, client.post(LOGIN, {"username": "root", "password": password, "code": code}, follow=True)


def is_in(client):
    return client.get("/admin/console/payments/").status_code == 200


def code_of(key, ahead=0):
    totp = TOTP(key)
    totp.time = time.time() + ahead
    return f"{totp.token():06}"


def test_the_sandbox_takes_a_password_alone(user):
    assert is_in(log_in()[0])


def test_live_mode_shows_nothing_until_an_authenticator_is_set_up_and_then_needs_its_code(user, live):
    client, enrolment = log_in()
    other_session, other_enrolment = log_in()
    key, other_key = (
        base64.b32decode(re.search(r'id="totp-key">(\w+)', page.content.decode())[1])
        for page in (enrolment, other_enrolment)
    )
    assert not is_in(client)
    assert "not the code" in text_of(client.post(LOGIN, {"code": "abc"}))

    client.post(LOGIN, {"code": code_of(key)})
    other_session.post(LOGIN, {"code": code_of(other_key)})

    assert is_in(client)
    assert key.hex() not in str(list(Authenticator.objects.values()))
    assert not is_in(other_session)
    assert not is_in(log_in()[0])
    fresh = code_of(key, ahead=30)
    assert is_in(log_in(f"{fresh[:3]} {fresh[3:]}")[0])
    assert not is_in(log_in(fresh)[0])


@pytest.mark.parametrize("wrong", [{"password": "wrong"}, {"code": "wrong"}])
def test_repeated_failures_lock_a_user_out_until_an_administrator_unlocks(user, live, settings, staff, wrong):
    key = Authenticator.objects.create(user=user).bin_key
    for _ in range(settings.AXES_FAILURE_LIMIT):
        log_in(**wrong)

    client, refusal = log_in(code_of(key))
    assert (refusal.status_code, is_in(client)) == (429, False)

    settings.CONSOLE_REQUIRES_TOTP = False
    staff.do(f"/admin/auth/user/{user.pk}/", "unlock_user")
    settings.CONSOLE_REQUIRES_TOTP = True
    assert is_in(log_in(code_of(key))[0])
