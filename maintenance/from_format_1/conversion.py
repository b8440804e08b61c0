"""What each item of format 1 is as a record of today."""

from typing import Any

import msgspec

from console.monitoring.incidents import Incidents
from console.monitoring.once_a_day import DailyRun
from core.records import Record
from core.table import Key
from notifications.mail.records import MailRecord
from notifications.webhooks.deliveries import WebhookRecord
from payments.domain import postings
from payments.domain.batch import Batch
from payments.domain.payment import Payment
from payments.domain.value_objects import Progress
from payments.store.daily_totals import DailyTotal
from payments.store.event_log import EventPage, PublishedEvent
from payments.store.idempotency import UsedIdempotencyKey
from payments.store.lookups import ProviderReference, SearchTerm, Term

Fields = dict[str, Any]

# By the number that stood for each.
_PHASES = "DRAFT HELD READY SCHEDULED FUNDING DELIVERY RETRY_SCHEDULED SETTLED FAILED ABORTED".split()  # noqa: SIM905
# By the start of the partition key: the kinds whose fields have not changed.
_UNCHANGED: dict[str, type[Record]] = {
    "daily": DailyTotal,
    "daily-run": DailyRun,
    "events": EventPage,
    "idempotency": UsedIdempotencyKey,
    "incidents": Incidents,
    "reference": ProviderReference,
    "told": PublishedEvent,
}
# Leases and the sweep's bookmarks belong to processes that have stopped. Claims are made anew.
_DROPPED = ("claim", "lease", "sweep")


def record_of(key: Key, fields: Fields) -> Record | None:
    """Convert any item but a batch's header and its packs. Return None for one that is not carried over."""
    prefix, _, rest = key.pk.partition("#")
    if prefix in _DROPPED:
        return None
    if prefix in _UNCHANGED:
        return msgspec.convert(fields, _UNCHANGED[prefix])
    if prefix.startswith("pay_"):
        return payment_of(fields)
    if prefix.startswith(("mail-", "hook-")):
        for message in fields["messages"]:
            message["attempts"] = [
                _named(attempt, "at", "outcome", "detail") for attempt in message.get("attempts", ())
            ]
        outbox: type[Record] = MailRecord if prefix.startswith("mail-") else WebhookRecord
        return msgspec.convert(fields, outbox)
    company_id, _, payment_id = key.sk.partition("#")
    return SearchTerm(term=Term(prefix), value=rest, company_id=company_id, payment_id=payment_id)


def batch_of(fields: Fields) -> Batch:
    fields["phases"] = [_PHASES[number] for number in fields["phases"]]
    fields["cents"] = {_PHASES[number]: cents for number, cents in fields["cents"].items()}
    fields["card_indexes"] = [index for index, is_card in enumerate(fields.pop("card_funded", b"")) if is_card]
    _rename(fields, told="milestones_announced")
    return msgspec.convert(fields, Batch)


def payment_of(fields: Fields) -> Payment:
    _rename(fields, chores="pending_actions", due_at="recover_at")
    fields.pop("sweep_shard", None)
    fields["phase"] = _PHASES[fields["phase"]]
    _rename(fields.get("booking", {}), look_at="next_check_at")
    _name_account(fields["payee"], "account")
    _name_account(fields.get("source", {}), "account")
    for action in fields.get("pending_actions", ()):
        _name_account(action, "corrected")
    for entry in fields["timeline"]:
        if "phase" in entry:
            entry["phase"] = _PHASES[entry["phase"]]
    moves = [entry.pop("moves", ()) for entry in fields["timeline"]]
    for transfer in fields.get("transfers", ()):
        _rename(transfer, look_at="next_check_at")
        transfer["amount_cents"] = fields["amount_cents"]
        searchable = [f"searchable by {term}" for term in transfer.pop("indexed", ())]
        transfer["noted"] = [*transfer.get("noted", ()), *searchable]
    payment = msgspec.convert(fields, Payment)
    _derive_ledger_entries(payment, moves)
    return payment


def _derive_ledger_entries(payment: Payment, moves_by_entry: list[Any]) -> None:
    """Format 1 noted on its timeline when a transfer went through or came back, and not that one was under way."""
    for entry, moves in zip(payment.timeline, moves_by_entry, strict=True):
        for move in (_named(values, "transfer", "is_return") for values in moves):
            step = Progress.RETURNED if move.get("is_return") else Progress.SETTLED
            postings.post_step(payment, move["transfer"], step, entry.at)
    postings.post(payment, payment.timeline[-1].at)


def _rename(fields: Fields, **new_names: str) -> None:
    for old_name in new_names.keys() & fields.keys():
        fields[new_names[old_name]] = fields.pop(old_name)


def _name_account(fields: Fields, name: str) -> None:
    if name in fields:
        fields[name] = _named(fields[name], "encrypted", "fingerprint", "last4")


def _named(values: list[Any], *names: str) -> Fields:
    """Format 1 stored its smallest structures as arrays."""
    return dict(zip(names, values, strict=False))
