from django.conf import settings
from django.utils.crypto import salted_hmac
from django_otp.plugins.otp_totp.models import TOTPDevice


class Authenticator(TOTPDevice):
    """A TOTP app. Its secret needs the fingerprint key too, so a copy of the database cannot make codes."""

    class Meta:
        proxy = True
        default_permissions = ()

    @property
    def bin_key(self) -> bytes:
        return salted_hmac("authenticator", self.key, settings.FINGERPRINT_KEY).digest()
