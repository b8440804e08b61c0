"""Django settings. docs/configuration.md describes each variable."""

from urllib.parse import urlsplit

import django_stubs_ext

from settings.bookkeeping import *
from settings.celery import app as celery_app  # noqa: F401 Every Django process sends its tasks through this app.
from settings.console import *
from settings.environment import SANDBOX, env
from settings.logs import configure_logs
from settings.notifications import *
from settings.portal import *
from settings.sandbox import *

django_stubs_ext.monkeypatch()

SECRET_KEY: str = env.str("SECRET_KEY")
OPERATOR_KEY: str = env.str("OPERATOR_KEY")
# Fernet keys, newest first: the first encrypts and any of them decrypts.
ENCRYPTION_KEYS: list[str] = env.list("ENCRYPTION_KEYS")
# Recognises an account without decrypting it. Stored fingerprints depend on it, so it never rotates.
FINGERPRINT_KEY: str = env.str("FINGERPRINT_KEY")

PUBLIC_URL: str = env.str("PUBLIC_URL").rstrip("/")
ALLOWED_HOSTS = env.list("ALLOWED_HOSTS", default=[urlsplit(PUBLIC_URL).hostname, "localhost", "127.0.0.1"])
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
# A `query` process serves only the API's reads.
ROLE: str = env.str("ROLE", "all")

DATABASES = {"default": env.db("DATABASE_URL") | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DYNAMODB_TABLE: str = env.str("DYNAMODB_TABLE", "billpay")
DYNAMODB_REGION: str = env.str("DYNAMODB_REGION", "us-east-1")
DYNAMODB_URL: str | None = env.str("DYNAMODB_URL", None)
REDIS_URL: str = env.str("REDIS_URL")

CELERY_BROKER_URL = REDIS_URL
CELERY_BROKER_TRANSPORT_OPTIONS = {
    # Without timeouts, a Redis that falls silent holds whoever is sending for good.
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "socket_keepalive": True,
    # Celery would keep a copy of each message, to send again an hour after a crash. core.broker does so in seconds.
    "ack_emulation": False,
}
# Left alone, the broker takes any certificate.
CELERY_BROKER_USE_SSL = REDIS_URL.startswith("rediss:") and {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A lost message costs only time, so a request never waits for the broker to come back.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "lifecycle"
CELERY_TASK_QUEUES: dict[str, dict[str, str]] = {
    name: {} for name in ("payments", "lifecycle", "bookkeeping", "notifications")
}
# Left alone, Celery reconnects to SQL for every task. core.tasks drops old and broken connections instead.
CELERY_DB_REUSE_MAX = 10**9
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = env.int("WORKER_THREADS", 32)
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"

INSTALLED_APPS = [
    "console",
    "unfold",
    "unfold.contrib.filters",
    "unfold.contrib.forms",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_otp",
    "django_otp.plugins.otp_totp",
    "axes",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "waffle",
    "core",
    "companies",
    "rails",
    "ledger",
    "payments",
    "lifecycle",
    "bookkeeping",
    "notifications",
    "company_forms",
    "portal",
    "maintenance",
    *(["sandbox"] if SANDBOX else []),
]
# These are called by programs, with a key or none, so they need no session or CSRF check.
API_PATHS = ("/api/v1/", "/ops/v1/", "/sandbox/v1/", "/healthz", "/readyz", "/metrics")
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "core.middleware.traced",
    "core.halting.middleware",
    "core.middleware.api_shortcut",
    "portal.middleware.portal_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_otp.middleware.OTPMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.common.CommonMiddleware",
    "axes.middleware.AxesMiddleware",
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
ROOT_URLCONF = "settings.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "settings.formats"

if not SANDBOX:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    # Probes and scrapers call a process directly, and a client that follows a redirect turns its POST into a GET.
    SECURE_REDIRECT_EXEMPT = [f"^{path.removeprefix('/')}" for path in API_PATHS]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
RATE_LIMIT_PER_MINUTE: int = env.int("RATE_LIMIT_PER_MINUTE", 300_000)
OPERATOR_RATE_LIMIT_PER_MINUTE: int = env.int("OPERATOR_RATE_LIMIT_PER_MINUTE", 300_000)

WAFFLE_FLAG_MODEL = "companies.Flag"
# Every flag is a safeguard.
WAFFLE_FLAG_DEFAULT = True
# Flags and switches are read from the database about once a second, never through this cache.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}}

REST_FRAMEWORK: dict[str, object] = {
    "DEFAULT_SCHEMA_CLASS": "core.api.schema.Schema",
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "EXCEPTION_HANDLER": "core.api.errors.handle_exception",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Billpay",
    "DESCRIPTION": (
        "Collects from a company, pays its vendors and books the result.\n\n"
        "Amounts are whole US cents. Times are UTC, and dates are in the company's time zone. An unknown field or query"
        " parameter is refused. Every error is an RFC 9457 problem whose `subCode` names the cause, and a refused"
        " request moves no money. After a 503 or no answer, send the same request again under the same"
        " `Idempotency-Key`."
    ),
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
    "SCHEMA_PATH_PREFIX": r"/(api|ops|sandbox)/v1",
    "POSTPROCESSING_HOOKS": [
        "notifications.event_schema.add_events",
        "core.api.openapi.describing.describe",
        "core.api.openapi.for_generators.reshape",
    ],
}

OTLP_URL: str | None = env.str("OTLP_URL", None)
LOGGING = configure_logs(level=env.str("LOG_LEVEL", "INFO"))
