import json
from collections.abc import Iterator, Mapping
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from core import clock, encryption
from core.api.inputs import faults_of
from core.fields import EncryptedField
from core.problems import Fault
from rails import config
from rails.transfers import Rail


class Channel(models.Model):
    """One account at one provider."""

    class Adapter(models.TextChoices):
        INCREASE = "increase", "Increase"
        STRIPE = "stripe", "Stripe"
        NACHA = "nacha", "NACHA files"

    name = models.SlugField(max_length=40, unique=True, help_text="Payments record it, so it never changes.")
    adapter = models.CharField(max_length=20, choices=Adapter)
    priority = models.PositiveSmallIntegerField(default=10, help_text="The lowest is tried first.")
    rails = models.JSONField(default=list, help_text=f"What it carries, out of {', '.join(Rail)}.")
    paused = models.BooleanField(default=False, help_text="Sends nothing. Transfers already sent are still followed.")
    pinned = models.BooleanField(default=False, help_text="Is tried first, whatever its priority and health.")
    concurrency = models.PositiveSmallIntegerField(
        default=200,
        validators=[MinValueValidator(1), MaxValueValidator(400)],
        help_text="Calls to the provider at one time, over all workers. A 429 lowers it for a while.",
    )
    timeout_seconds = models.FloatField(default=20, validators=[MinValueValidator(0.1), MaxValueValidator(120)])
    settings = models.JSONField(default=dict, blank=True)
    secrets = EncryptedField(blank=True, editable=False)

    class Meta:
        ordering = ["priority", "name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_bank(self) -> bool:
        return self.adapter != self.Adapter.STRIPE

    @property
    def takes_files(self) -> bool:
        return self.adapter == self.Adapter.NACHA

    def set_secrets(self, values: Mapping[str, str]) -> None:
        self.secrets = encryption.encrypt(json.dumps(dict(values))) if values else ""

    def secret_values(self) -> dict[str, str]:
        return json.loads(encryption.decrypt(self.secrets)) if self.secrets else {}

    def parsed_settings(self) -> Any:
        return config.SETTINGS_TYPES[self.adapter].model_validate(self.settings)

    def parsed_secrets(self) -> Any:
        return config.SETTINGS_TYPES[self.adapter].secrets_type.model_validate(self.secret_values())

    def clean(self) -> None:
        if self.adapter not in config.SETTINGS_TYPES:
            return  # The field's own check says so.
        stored = Channel.objects.filter(pk=self.pk).values_list("name", "adapter").first()
        if stored and stored != (self.name, self.adapter):
            raise ValidationError("Payments refer to this channel, so its name and adapter stay. Add a new channel.")
        if faults := self.faults():
            raise ValidationError([f"Settings: {fault.detail}" for fault in faults])

    def faults(self) -> list[Fault]:
        """Return what is wrong with its rails, settings and secrets. Each points at the one at fault."""
        faults = []
        can_serve = sorted(config.SETTINGS_TYPES[self.adapter].can_serve)
        if not isinstance(self.rails, list) or any(rail not in can_serve for rail in self.rails):
            faults.append(_fault("rails", f"This adapter carries only {', '.join(can_serve)}."))
        for parse in (self.parsed_settings, self.parsed_secrets):
            try:
                parse()
            except pydantic.ValidationError as error:
                faults += faults_of(error)
        return faults or list(self._omissions())

    def _omissions(self) -> Iterator[Fault]:
        if {Rail.RTP, Rail.CHECK} & set(self.rails) and not self.settings.get("account_number_id"):
            yield _fault("account_number_id", "RTP and checks need this.")
        secrets = self.secret_values()
        if self.settings.get("sftp") and not (secrets.get("password") or secrets.get("private_key")):
            yield _fault("password", "SFTP needs a password or a private key.")
        is_balanced = self.takes_files and self.parsed_settings().balanced
        if is_balanced and not secrets.get("offset_account_number"):
            yield _fault("offset_account_number", "Balanced files need this.")


def _fault(field: str, detail: str) -> Fault:
    return Fault("INVALID_REQUEST", f"{field}: {detail}", f"/{field}")


class EventCursor(models.Model):
    """How far a provider's events have been read."""

    channel = models.OneToOneField(Channel, models.CASCADE, primary_key=True)
    read_until = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return f"{self.channel_id} until {self.read_until}"


class AchFile(models.Model):
    """A NACHA file for a bank. Its state only moves by conditional updates, so that it is sent once."""

    class State(models.TextChoices):
        READY = "READY", "Ready to send"
        STAGED = "STAGED", "Uploaded under a temporary name"
        DOWNLOADED = "DOWNLOADED", "Downloaded by staff"
        UNCERTAIN = "UNCERTAIN", "May have been sent"
        SENT = "SENT", "Sent"
        SETTLED = "SETTLED", "Settled"
        REJECTED = "REJECTED", "Rejected by the bank"
        CANCELLED = "CANCELLED", "Not sent, because all its entries were taken out"

    channel = models.ForeignKey(Channel, models.PROTECT, related_name="files")
    name = models.CharField(max_length=80, unique=True)
    state = models.CharField(max_length=20, choices=State, default=State.READY)
    # Blank from when an entry is taken out until the file is handed over.
    content = EncryptedField(editable=False, blank=True)
    # These three leave out offsetting entries.
    entry_count = models.PositiveIntegerField()
    debit_cents = models.PositiveBigIntegerField()
    credit_cents = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(default=clock.now)
    effective_date = models.DateField()
    staged_path = models.CharField(max_length=700, blank=True, editable=False)
    sent_at = models.DateTimeField(null=True, blank=True)
    acknowledged_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "ACH file"
        indexes = [models.Index(fields=["channel", "state"]), models.Index(fields=["channel", "created_at"])]

    def __str__(self) -> str:
        return self.name


class FileEntry(models.Model):
    """A transfer that a file channel has taken. Its id is the sequence in its trace number."""

    channel = models.ForeignKey(Channel, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    trace_prefix = models.CharField(max_length=8)
    amount_cents = models.PositiveBigIntegerField()
    details = EncryptedField()
    created_at = models.DateTimeField(default=clock.now)
    file = models.ForeignKey(AchFile, models.PROTECT, null=True, related_name="entries")
    return_code = models.CharField(max_length=3, blank=True)
    correction = EncryptedField(blank=True)
    # It was taken back before it was sent, or staff recorded that it did not go through.
    is_cancelled = models.BooleanField(default=False)
    # Cancelled so that its payment can decide afresh, which is no failure.
    is_withdrawn = models.BooleanField(default=False)
    # Rejected, and its payment may not know. A payment that has settled asks no more.
    rejection_unannounced = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "file entries"
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="one_entry_per_key")]
        indexes = [
            models.Index(fields=["channel", "created_at"]),
            models.Index(fields=["channel", "id"], condition=models.Q(file=None), name="entries_without_file"),
            models.Index(fields=["id"], condition=models.Q(rejection_unannounced=True), name="unannounced_rejections"),
        ]

    def __str__(self) -> str:
        return self.reference

    @property
    def reference(self) -> str:
        return f"entry_{self.channel_id}_{self.pk}"

    @staticmethod
    def id_in(reference: str) -> int:
        return int(reference.rpartition("_")[2])

    @property
    def trace_number(self) -> str:
        return f"{self.trace_prefix}{self.pk % 10**7:07}"


class ReceivedFile(models.Model):
    """A file from a bank that has been dealt with."""

    name = models.CharField(max_length=400)
    # Tells a file that is still on the bank's server, or is uploaded again, from a new one.
    identity = models.CharField(max_length=40, unique=True, editable=False)
    content = EncryptedField(editable=False)
    received_at = models.DateTimeField(default=clock.now)
    received_by = models.CharField(max_length=200)
    return_count = models.PositiveIntegerField(default=0)
    change_count = models.PositiveIntegerField(default=0)
    unmatched_count = models.PositiveIntegerField(default=0)
    fault = models.TextField(blank=True, help_text="Why it could not be read, or may be incomplete.")
    # Only for a message or a document: what it was taken to mean.
    finding = models.CharField(max_length=300, blank=True)
    # For each return or change: its code, original trace number, cents, and the payment that it matched or null.
    lines = models.JSONField(default=list, editable=False)

    def __str__(self) -> str:
        return self.name
