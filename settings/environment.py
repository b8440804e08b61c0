"""The environment variables every settings module reads, all prefixed `BILLPAY_`."""

import environ
from django.core.exceptions import ImproperlyConfigured

env = environ.FileAwareEnv()
env.prefix = "BILLPAY_"

# Live is the default so that a forgotten variable stops the process instead of faking payments.
MODE: str = env.str("MODE", "live")
if MODE not in ("live", "sandbox"):
    raise ImproperlyConfigured("BILLPAY_MODE must be 'live' or 'sandbox'.")
SANDBOX: bool = MODE == "sandbox"
