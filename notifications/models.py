from functools import partial

from django.db import models

from companies.models import Company
from core import clock
from core.fields import EncryptedField
from core.ids import new_id

MAX_URL_LENGTH = 2000


class WebhookEndpoint(models.Model):
    id = models.CharField(primary_key=True, max_length=40, default=partial(new_id, "whe"), editable=False)
    # None for the operator's own, which gets every company's events.
    company = models.ForeignKey(Company, null=True, on_delete=models.PROTECT, related_name="webhook_endpoints")
    url = models.CharField("URL", max_length=MAX_URL_LENGTH)
    event_types = models.JSONField(null=True, blank=True, help_text="Empty means every type.")
    encrypted_secret = EncryptedField(editable=False)
    # After a rotation, deliveries are signed with this as well, until its time is up.
    encrypted_old_secret = EncryptedField(blank=True, editable=False)
    old_secret_expires_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    disabled_at = models.DateTimeField(null=True, blank=True, editable=False)
    # Since when every attempt has failed.
    failing_since = models.DateTimeField(null=True, blank=True, editable=False, db_index=True)

    def __str__(self) -> str:
        return self.id

    @classmethod
    def serving(cls, company_id: str) -> models.QuerySet["WebhookEndpoint"]:
        """Return the endpoints that get a company's events: its own and the operator's."""
        return cls.objects.filter(models.Q(company_id=company_id) | models.Q(company=None))

    def wants(self, event_type: str) -> bool:
        family = f"{event_type.partition('.')[0]}.*"
        return not self.event_types or event_type in self.event_types or family in self.event_types
