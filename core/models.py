import math
from datetime import timedelta
from typing import Any, NoReturn

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.crypto import salted_hmac
from django_otp.plugins.otp_totp.models import TOTPDevice

from core import clock
from core.fields import EncryptedField

MAX_TTL_MINUTES = 10 * 365 * 24 * 60
MAX_SWEEP_SHARDS = 256


def validate_ttl(minutes: float) -> None:
    if not math.isfinite(minutes) or not 0 < minutes <= MAX_TTL_MINUTES:
        raise ValidationError("The TTL must be more than zero minutes and at most ten years.")


class RuntimeSettings(models.Model):
    """The one row of settings that staff change while the service runs."""

    instruction_ttl_minutes = models.FloatField(
        "instruction TTL in minutes",
        default=72 * 60,
        validators=[validate_ttl],
        help_text="A payment that stays pending for longer is expired by the sweep. Fractions are allowed.",
    )
    sweep_shard_count = models.PositiveSmallIntegerField(
        default=8,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_SWEEP_SHARDS)],
        help_text="Index partitions that new pending payments are spread over. Safe to raise or lower.",
    )
    sweep_shards_ever_used = models.PositiveSmallIntegerField(default=8, editable=False)
    sweep_max_candidates = models.PositiveIntegerField(
        default=10_000,
        validators=[MinValueValidator(1), MaxValueValidator(100_000)],
        help_text="Index entries that one sweep examines at most.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "runtime settings"

    def __str__(self) -> str:
        return "Runtime settings"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.pk = 1
        stored = RuntimeSettings.objects.values_list("sweep_shards_ever_used", flat=True).first() or 0
        self.sweep_shards_ever_used = max(stored, self.sweep_shards_ever_used, self.sweep_shard_count)
        super().save(*args, **kwargs)

    @property
    def instruction_ttl(self) -> timedelta:
        return timedelta(minutes=self.instruction_ttl_minutes)


class Case(models.Model):
    """Something that needs a person."""

    kind = models.CharField(max_length=40)
    subject = models.CharField(max_length=200, db_index=True, help_text="The payment, file or other thing concerned.")
    occasion = models.CharField(max_length=200, blank=True, help_text="Tells apart cases of one kind and subject.")
    company_id = models.CharField(max_length=40, blank=True)
    summary = models.TextField()
    opened_at = models.DateTimeField(default=clock.now)
    closed_at = models.DateTimeField(null=True, blank=True)
    closed_by = models.CharField(max_length=200, blank=True)
    resolution = models.TextField(blank=True)
    # Set while it is closed by hand and Billpay has not seen its cause end.
    reopens_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # Staff have accepted its cause, so it does not come back.
    is_dismissed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "subject", "occasion"], name="one_case_per_occasion")]
        indexes = [models.Index(fields=["closed_at", "opened_at"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


class AuditEntry(models.Model):
    """Who did what, and why. Never changed or deleted."""

    at = models.DateTimeField(default=clock.now, db_index=True)
    actor = models.CharField(max_length=200)
    actor_name = models.CharField("who", max_length=220, blank=True)
    action = models.CharField(max_length=80)
    subject = models.CharField(max_length=200, db_index=True)
    reason = models.TextField(blank=True)
    details = models.JSONField(default=dict, blank=True)
    # The company that can read it. Empty in what concerns staff alone.
    company_id = models.CharField(max_length=40, blank=True)
    # Keeps an entry that is copied out of DynamoDB twice from standing twice.
    unique_id = models.CharField(max_length=40, null=True, unique=True, editable=False)

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = [models.Index(fields=["company_id", "id"]), models.Index(fields=["actor", "id"])]

    def __str__(self) -> str:
        return f"{self.action} {self.subject}"

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Audit entries are kept for good.")


class IdempotencyKey(models.Model):
    """A key under which something was created in SQL. Kept for good."""

    fingerprint = models.CharField(primary_key=True, max_length=40)
    request_fingerprint = models.CharField(max_length=40)
    created_at = models.DateTimeField(default=clock.now)
    resource_id = models.CharField(max_length=40, blank=True)
    # The first answer, where it cannot be read again from what was created.
    encrypted_answer = EncryptedField(blank=True)
    answer_expires_at = models.DateTimeField(null=True, blank=True, db_index=True)

    def __str__(self) -> str:
        return self.fingerprint


class HourlyCount(models.Model):
    name = models.CharField(max_length=80)
    hour = models.DateTimeField()
    labels = models.CharField(max_length=300, blank=True)
    value = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "hour", "labels"], name="one_count_per_hour")]

    def __str__(self) -> str:
        return f"{self.name}?{self.labels}"


class RestoreMark(models.Model):
    """The one row by which `core.restores` tells that a store has gone back in time."""

    at = models.DateTimeField()
    # The latest mark that the table is known to have had.
    confirmed_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Mark at {self.at}"


class Authenticator(TOTPDevice):
    """A TOTP app. Its secret needs the fingerprint key too, so a copy of the database cannot make codes."""

    class Meta:
        proxy = True
        default_permissions = ()

    @property
    def bin_key(self) -> bytes:
        return salted_hmac("authenticator", self.key, settings.FINGERPRINT_KEY).digest()
