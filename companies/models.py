import hashlib
from datetime import date
from enum import StrEnum
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator
from django.db import models
from django.http import HttpRequest
from waffle.models import AbstractUserFlag

from core import clock
from core.ids import new_id

MAX_HOLD_DAYS = 10
MAX_CARD_FEE_BASIS_POINTS = 1000


class Role(StrEnum):
    READ = "read"
    SUBMIT = "submit"
    APPROVE = "approve"


class PersonRole(StrEnum):
    """The roles of keys, and one that only a person can have."""

    READ = "read"
    SUBMIT = "submit"
    APPROVE = "approve"
    MANAGE = "manage"


def validate_time_zone(name: str) -> None:
    if name not in available_timezones():
        raise ValidationError("Use an IANA time zone name, such as America/Chicago.")


def default_hold_days() -> int:
    # A business account's debit can come back for two banking days.
    return 0 if settings.SANDBOX else 2


class Company(models.Model):
    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "co"), editable=False)
    # The operator's own id and notes, which the company does not see.
    external_id = models.CharField(max_length=100, null=True, blank=True, unique=True)
    metadata = models.JSONField(default=dict, blank=True)
    name = models.CharField(max_length=200)
    email = models.EmailField(help_text="Where notices about its payments go.")
    time_zone = models.CharField(max_length=64, default="America/New_York", validators=[validate_time_zone])
    approval_threshold_cents = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="A larger payment awaits approval."
    )
    second_approval_threshold_cents = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="A larger payment awaits two different approvers."
    )
    payment_limit_cents = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="The risk check declines a larger payment."
    )
    daily_limit_cents = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="The risk check declines what would take a day's funding past this."
    )
    funding_hold_days = models.PositiveSmallIntegerField(
        default=default_hold_days,
        validators=[MaxValueValidator(MAX_HOLD_DAYS)],
        help_text="Banking days to wait, after a bank debit settles, before paying the vendor.",
    )
    card_fee_basis_points = models.PositiveSmallIntegerField(
        default=0,
        validators=[MaxValueValidator(MAX_CARD_FEE_BASIS_POINTS)],
        help_text="Charged on top of each card payment accepted from now on. 290 is 2.9%.",
    )
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        verbose_name_plural = "companies"

    def __str__(self) -> str:
        return self.name

    @property
    def lowest_threshold_cents(self) -> int | None:
        """A larger payment awaits approval, whichever of the two thresholds is set."""
        thresholds = (self.approval_threshold_cents, self.second_approval_threshold_cents)
        return min((threshold for threshold in thresholds if threshold is not None), default=None)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def today(self) -> date:
        return clock.now().astimezone(self.zone).date()


class ApiKey(models.Model):
    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "key"), editable=False)
    company = models.ForeignKey(Company, on_delete=models.PROTECT, related_name="api_keys")
    name = models.CharField(max_length=200)
    email = models.EmailField(blank=True, help_text="Where approval requests go, if this key can approve.")
    roles = models.JSONField()
    # Set if one of the company's people issued it, and not the operator.
    issuer = models.ForeignKey(
        "Membership", null=True, on_delete=models.PROTECT, related_name="api_keys", editable=False
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name


class MembershipQuerySet(models.QuerySet["Membership"]):
    def current(self) -> "MembershipQuerySet":
        return self.filter(removed_at=None).select_related("person", "company")


class Membership(models.Model):
    """A person's place in one company. Its id is their actor, so it outlives a removal and serves if they return."""

    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "usr"), editable=False)
    company = models.ForeignKey(Company, on_delete=models.PROTECT, related_name="memberships", db_index=False)
    person = models.ForeignKey(User, on_delete=models.PROTECT, related_name="memberships")
    # Each company names its own people, so that none can rename another's.
    name = models.CharField(max_length=200)
    roles = models.JSONField()
    invited_at = models.DateTimeField(default=clock.now)
    joined_at = models.DateTimeField(null=True)
    removed_at = models.DateTimeField(null=True)

    objects = MembershipQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "person"], name="one_membership_per_person")]

    def __str__(self) -> str:
        return self.name

    @property
    def email(self) -> str:
        return self.person.email

    def has_role(self, role: PersonRole) -> bool:
        """As with keys, any role can read."""
        return role is PersonRole.READ or role in self.roles


class Flag(AbstractUserFlag):
    """A waffle flag whose users are companies. Ask it through `companies.flags`."""

    def is_active(self, request: HttpRequest, read_only: bool = False) -> bool | None:
        """The company's own choice wins, even over `everyone`."""
        choices = CompanyFlag.objects.filter(flag_id=self.pk, company_id=request.user.pk)
        for enabled in choices.values_list("enabled", flat=True):
            return enabled
        return super().is_active(request, read_only)

    def is_active_for_user(self, user: Any) -> bool:
        """Give `percent` a stable share of companies, so that raising it only adds some. Waffle's own is random."""
        digest = hashlib.sha256(f"{self.name}:{user.pk}".encode()).digest()
        place = int.from_bytes(digest[:8]) % 1000 / 10
        return bool(place < (self.percent or 0))


class CompanyFlag(models.Model):
    """One company's own choice, which wins over the flag's default."""

    flag = models.ForeignKey(Flag, on_delete=models.CASCADE, related_name="choices")
    company = models.ForeignKey(Company, on_delete=models.CASCADE, related_name="flag_choices")
    enabled = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["flag", "company"], name="one_choice_per_company")]

    def __str__(self) -> str:
        return f"{self.flag.name} for {self.company}"
