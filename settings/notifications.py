"""Settings of the notifications app."""

from urllib.parse import urlsplit

from settings.environment import SANDBOX, env
from settings.sandbox import SANDBOX_DATA_DIR

# The right-hand side of each Message-ID, and of the default sender.
MAIL_DOMAIN: str = "billpay.example" if SANDBOX else urlsplit(env.str("PUBLIC_URL")).hostname or ""
DEFAULT_FROM_EMAIL: str = env.str("MAIL_FROM", f"Billpay <billpay@{MAIL_DOMAIN}>")
# Who gets alerts and the daily report.
OPERATIONS_EMAILS: list[str] = env.list("OPERATIONS_EMAILS", default=["operations@billpay.example"] if SANDBOX else [])

if not SANDBOX:
    globals().update(env.email_url("SMTP_URL"))
    EMAIL_TIMEOUT = 20
elif SANDBOX_DATA_DIR:
    EMAIL_BACKEND = "sandbox.mailbox.Mailbox"
else:
    EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
