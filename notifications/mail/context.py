"""The facts that one record's emails are written from, each read once and after the record was claimed."""

from collections.abc import Sequence
from functools import cached_property

from companies.models import Company
from core import store
from notifications.mail.content import Block, Email
from notifications.mail.records import TO_VENDORS, MailRecord, MailRecordItem, Notice, Topic
from payments.domain.batch import Batch
from payments.domain.payment import Payment
from payments.models import Vendor
from payments.store.batches import get_batch
from payments.store.payments import load_payments


class MailContext:
    def __init__(self, record: MailRecord, due: Sequence[Notice]) -> None:
        self._record = record
        self._due = due

    @cached_property
    def company(self) -> Company:
        return Company.objects.get(pk=self._record.company_id)

    @cached_property
    def batch(self) -> Batch:
        return get_batch(self._record.company_id, self._record.batch_id or "")

    @cached_property
    def vendors_payments(self) -> dict[str, Payment]:
        wanted = [payment_id for notice in self._due if notice.topic in TO_VENDORS for payment_id in notice.payment_ids]
        return {payment.id: payment for payment in load_payments(wanted)}

    @cached_property
    def vendor_addresses(self) -> dict[str, str]:
        vendor_ids = {payment.vendor_id for payment in self.vendors_payments.values()}
        return dict(Vendor.objects.filter(pk__in=vendor_ids).values_list("id", "email"))

    @cached_property
    def remittances(self) -> dict[str, Notice]:
        """The remittance notices of the whole batch, by payment id."""
        return {
            notice.payment_ids[0]: notice
            for record in store.partition(MailRecordItem, self._record.pk, page_size=200)
            for notice in record.messages
            if notice.topic is Topic.REMITTANCE
        }

    def email_to_company(self, title: str, summary: str, colour: str, blocks: Sequence[Block]) -> Email:
        footer = f"Sent by Billpay to {self.company.name}."
        return Email([self.company.email], f"{title}: {summary}", title, colour, blocks, footer)
