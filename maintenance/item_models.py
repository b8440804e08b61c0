"""Every kind of item in the table. PynamoDB must have them all loaded before it declares or reads the table."""

from typing import Any

from console.monitoring.incidents import IncidentsItem
from console.monitoring.once_a_day import DailyRunItem
from console.reconciliation.latest import LatestReconciliationItem
from core.audit_queue import QueuedAuditEntryItem
from core.leases import LeaseItem
from core.restores import MarkItem
from core.table import Item
from core.table_format import TableFormatItem
from ledger.balances import BalancesItem
from ledger.journal import JournalEntryItem
from ledger.reserve import ReserveItem
from lifecycle.pending_index import BookmarksItem
from maintenance.table_probes import ProbeItem
from notifications.mail.records import MailRecordItem
from notifications.webhooks.deliveries import WebhookRecordItem
from payments.store.batches import BatchItem
from payments.store.bill_claims import BillClaimItem
from payments.store.chunks import BatchChunkItem, SkippedVendorsItem
from payments.store.daily_totals import DailyTotalItem
from payments.store.event_log import EventPageItem, PublishedEventItem
from payments.store.idempotency import UsedIdempotencyKeyItem
from payments.store.lookups import ProviderReferenceItem, QueuedTermsItem, SearchTermItem
from payments.store.paid_amounts import PaidAmountItem
from payments.store.payments import PaymentItem

MODELS: tuple[type[Item[Any]], ...] = (
    BalancesItem,
    BatchChunkItem,
    BatchItem,
    BillClaimItem,
    BookmarksItem,
    DailyRunItem,
    DailyTotalItem,
    EventPageItem,
    UsedIdempotencyKeyItem,
    IncidentsItem,
    JournalEntryItem,
    LatestReconciliationItem,
    LeaseItem,
    MailRecordItem,
    MarkItem,
    PaidAmountItem,
    PaymentItem,
    ProbeItem,
    ProviderReferenceItem,
    PublishedEventItem,
    QueuedAuditEntryItem,
    QueuedTermsItem,
    ReserveItem,
    SearchTermItem,
    WebhookRecordItem,
    SkippedVendorsItem,
    TableFormatItem,
)
