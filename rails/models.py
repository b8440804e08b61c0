import json
from collections.abc import Mapping
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from core import clock, sealing
from core.api.inputs import faults_of
from core.fields import SealedField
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
        default=4,
        validators=[MinValueValidator(1), MaxValueValidator(64)],
        help_text="Calls to the provider at one time, over all workers.",
    )
    timeout_seconds = models.FloatField(default=20, validators=[MinValueValidator(0.1), MaxValueValidator(120)])
    settings = models.JSONField(default=dict, blank=True)
    secrets = SealedField(blank=True, editable=False)

    class Meta:
        ordering = ["priority", "name"]

    def __str__(self) -> str:
        return self.name

    def set_secrets(self, values: Mapping[str, str]) -> None:
        self.secrets = sealing.seal(json.dumps(dict(values))) if values else ""

    def secret_values(self) -> dict[str, str]:
        return json.loads(sealing.unseal(self.secrets)) if self.secrets else {}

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
        can_serve = sorted(config.SETTINGS_TYPES[self.adapter].can_serve)
        if not isinstance(self.rails, list) or any(rail not in can_serve for rail in self.rails):
            raise ValidationError(f"Rails: give a list out of {', '.join(can_serve)}.")
        faults = []
        for label, parse in (("Settings", self.parsed_settings), ("Secrets", self.parsed_secrets)):
            try:
                parse()
            except pydantic.ValidationError as error:
                faults += [f"{label}: {fault.detail}" for fault in faults_of(error)]
        if faults:
            raise ValidationError(faults)
        if {Rail.RTP, Rail.CHECK} & set(self.rails) and not self.settings.get("account_number_id"):
            raise ValidationError("Settings: RTP and checks need account_number_id.")
        if self.settings.get("sftp") and not any(self.secret_values().values()):
            raise ValidationError("Secrets: SFTP needs a password or a private_key.")


class EventCursor(models.Model):
    """How far a provider's events have been read."""

    channel = models.OneToOneField(Channel, models.CASCADE, primary_key=True)
    read_until = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return f"{self.channel_id} until {self.read_until}"
