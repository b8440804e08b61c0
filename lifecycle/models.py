from datetime import date
from functools import partial
from itertools import islice

from django.db import models

from companies.models import Company
from core import clock
from core.ids import new_id
from lifecycle.schedule import Frequency, Schedule
from payments.domain import pay_dates
from payments.domain.states import FundingMethod


class SweepRun(models.Model):
    """One run of the stale sweep. In a dry run, `dispatched` is what would have been."""

    class Outcome(models.TextChoices):
        COMPLETE = "COMPLETE", "Complete"
        LIMIT_REACHED = "LIMIT_REACHED", "Stopped at the work limit"
        LEASE_LOST = "LEASE_LOST", "Another run took over"
        SWITCHED_OFF = "SWITCHED_OFF", "Switched off"

    started_at = models.DateTimeField(default=clock.now, db_index=True)
    seconds = models.FloatField(default=0)
    actor = models.CharField(max_length=200)
    dry_run = models.BooleanField(default=False)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.COMPLETE)
    ttl_minutes = models.FloatField("TTL in minutes")
    examined = models.PositiveIntegerField(default=0)
    dispatched = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0, help_text="Candidates not dispatched, and shards not read.")
    skip_reasons = models.JSONField(default=dict, blank=True)
    # Those that it found to be stale.
    payment_ids = models.JSONField(default=list, editable=False)
    # A scheduled run with nothing to do. Only the latest is kept.
    is_idle = models.BooleanField(default=False, db_index=True, editable=False)

    def __str__(self) -> str:
        return f"Sweep of {self.started_at:%Y-%m-%d %H:%M:%S} UTC"


class RecurringTemplate(models.Model):
    """Change one through `lifecycle.recurring`."""

    class Status(models.TextChoices):
        ACTIVE = "ACTIVE"
        PAUSED = "PAUSED"
        CANCELLED = "CANCELLED"

    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "rec"), editable=False)
    company = models.ForeignKey(Company, on_delete=models.PROTECT, related_name="recurring_templates", db_index=False)
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=clock.now)
    status = models.CharField(max_length=20, choices=Status, default=Status.ACTIVE)
    payments = models.JSONField()
    payment_count = models.PositiveIntegerField()
    total_cents = models.PositiveBigIntegerField()
    is_card_only = models.BooleanField()

    frequency = models.CharField(
        max_length=20, choices=[(choice.value, choice.value.capitalize()) for choice in Frequency]
    )
    start_date = models.DateField()
    end_date = models.DateField(null=True, blank=True)
    count = models.PositiveIntegerField(null=True, blank=True)
    # The first date of the schedule that has not come up, and when it does. No time unless active with dates left.
    next_number = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["company", "id"])]

    def __str__(self) -> str:
        return f"{self.get_frequency_display()} from {self.start_date}"

    @property
    def schedule(self) -> Schedule:
        return Schedule(Frequency(self.frequency), self.start_date, self.end_date, self.count)

    @property
    def is_completed(self) -> bool:
        """Whether its last date has been dealt with. The stored status stays as it was."""
        if self.status != self.Status.ACTIVE or self.due_at:
            return False
        return all(occurrence.outcome != Occurrence.Outcome.DUE for occurrence in self.occurrences.all())

    @property
    def shown_status(self) -> str:
        return "COMPLETED" if self.is_completed else self.status

    def upcoming_dates(self, limit: int) -> list[date]:
        """Return the next nominal dates. A template that is not active has none."""
        return [nominal for _, nominal in islice(self.schedule.dates(self.next_number), limit)] if self.due_at else []

    def pay_date_for(self, nominal: date) -> date:
        """Return the day on which the first payments of an occurrence start."""
        method = FundingMethod.CREDIT_CARD if self.is_card_only else FundingMethod.BANK_ACCOUNT
        return pay_dates.pay_date_for(nominal, method)

    def wait_for(self, first: int, *, not_before: date = date.min, not_paid_before: date = date.min) -> None:
        """Make the next date the earliest from number `first` whose nominal date and pay date are both late enough."""
        self.next_number = first
        self.due_at = None
        for number, nominal in self.schedule.dates(first):
            if nominal >= not_before and (pay_date := self.pay_date_for(nominal)) >= not_paid_before:
                self.next_number = number
                self.due_at = pay_dates.start_of(pay_date, self.company.zone)
                return
            self.next_number = number + 1


class Occurrence(models.Model):
    """A date of a template that has come up."""

    class Outcome(models.TextChoices):
        DUE = "DUE"
        MADE = "MADE"
        REFUSED = "REFUSED"
        SKIPPED = "SKIPPED"

    template = models.ForeignKey(
        RecurringTemplate, on_delete=models.PROTECT, related_name="occurrences", db_index=False
    )
    number = models.PositiveIntegerField()
    nominal_date = models.DateField()
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.DUE)
    batch_id = models.CharField(max_length=40, blank=True)
    detail = models.TextField(blank=True, help_text="Why the validator refused it.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["template", "number"], name="one_occurrence_per_date")]
        indexes = [models.Index(fields=["id"], condition=models.Q(outcome="DUE"), name="occurrence_due")]

    def __str__(self) -> str:
        return f"{self.template_id} on {self.nominal_date}"
