"""Settings for in-process tests. Nothing listens at these addresses: tests/support answers for them."""

import os

os.environ.update(
    BILLPAY_MODE="sandbox",
    BILLPAY_LOG_LEVEL="WARNING",
    BILLPAY_SECRET_KEY="test-secret-key",
    BILLPAY_OPERATOR_KEY="test-operator-key",
    BILLPAY_ENCRYPTION_KEYS="dGVzdC10ZXN0LXRlc3QtdGVzdC10ZXN0LXRlc3QtMDE=",
    BILLPAY_FINGERPRINT_KEY="test-fingerprint-key",
    BILLPAY_PUBLIC_URL="http://testserver",
    BILLPAY_DATABASE_URL=os.environ.get("TEST_DATABASE_URL", "sqlite://:memory:"),
    BILLPAY_DYNAMODB_URL="http://127.0.0.1:1",
    BILLPAY_REDIS_URL="redis://127.0.0.1:1",
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_EC2_METADATA_DISABLED="true",
)

from settings.base import *

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
