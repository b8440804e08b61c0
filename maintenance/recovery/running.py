"""`billpay recover` from start to end. Every step can be repeated, and only the last lets the service work again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from more_itertools import chunked, map_reduce

from companies.models import Company
from console import reconciliation
from console.reconciliation.results import Reconciliation
from console.reconciliation.sources import active_payment_ids
from core import audit, clock, memo, overdue, redis, restores
from core.restores import Recovery
from lifecycle import pending_index
from maintenance.recovery import bank_files, lost_batches, lost_edits, operator_money
from maintenance.recovery.catching_up import catch_up
from maintenance.recovery.listing import Unanswered, list_transfers
from maintenance.recovery.loss import Loss, file_channels
from maintenance.recovery.report import Report
from payments.domain.payment import Payment
from payments.jobs import funding
from payments.queries import searching
from payments.store.payments import load_payments
from rails import channels, gateway, inbound
from rails.transfers import OutcomeUnknown, State

_GROUP_SIZE = 50
_UNDONE = (State.RETURNED, State.DECLINED)
# A debit can come back for 60 days.
_RETURNABLE_FOR = timedelta(days=65)


class Outcome(NamedTuple):
    report: list[str]
    reconciled: Reconciliation


def recover(*, without: Collection[str] = ()) -> Outcome | None:
    """Return None if no restore has been noticed. Raise Unanswered if a channel is silent that is not in `without`."""
    memo.forget()
    restores.why_halted()
    marks = restores.read()
    if marks.table.restore is None:
        return None
    loss = Loss.of(marks.table.restore, marks)
    concerned = {*searching.unfinished_ids(None), *active_payment_ids(None, loss.ask_since)}
    report = Report(loss, without)

    # First, so that nothing below takes back an entry that the bank may have.
    if not loss.is_database_whole:
        entry_ids = [bank_files.restore_entries(payments) for payments in _in_groups(concerned)]
        bank_files.skip_used_trace_numbers(loss, max(entry_ids, default=0))
        bank_files.doubt_unsent_files(loss)
        pending_index.recount_shards()
        for company_id, events in lost_edits.find(loss).items():
            lost_edits.distrust_vendors(events)
            report.add_lost_edits(company_id, events)

    listing = list_transfers(loss.ask_since, without=without)
    concerned.update(listing.by_payment)
    for batch in lost_batches.rebuild(listing.by_payment):
        concerned.update(batch.payment_ids() if batch.created_by == lost_batches.ACTOR else ())
    caught_up: dict[str, list[str]] = defaultdict(list)
    for payments in _in_groups(concerned):
        report.add(catch_up(loss, payments, listing.by_payment, without))
        caught_up[payments[0].company_id] += [payment.id for payment in payments]
    for company in Company.objects.filter(pk__in=caught_up):
        funding.recount_today(company, caught_up[company.id], clock.now())
    _take_news_of_older_transfers(loss, without)

    operator_money.adopt_micro_deposits(loss, listing.micro_entries)
    operator_money.follow_payouts_again(loss)
    operator_money.record_reserve_again(loss)

    outcome = Outcome(report.file(), reconciliation.run(days=(clock.now() - loss.ask_since).days + 1))
    audit.record(actor=lost_batches.ACTOR, action="restore.recovered", subject="restore", since=loss.since)
    restores.resume(Recovery(finished_at=clock.now(), lost_bank_files=loss.lost_bank_files))
    with redis.best_effort():
        overdue.start_over()
    return outcome


def _in_groups(payment_ids: Iterable[str]) -> Iterator[list[Payment]]:
    """Each group is of one company."""
    for group in chunked(sorted(payment_ids), _GROUP_SIZE):
        yield from map_reduce(load_payments(group), lambda payment: payment.company_id).values()


def _take_news_of_older_transfers(loss: Loss, without: Collection[str]) -> None:
    """A return or a dispute of a finished payment may have been taken in once, and then lost."""
    for channel in channels.all_channels():
        if channel.name in without:
            continue
        changed = gateway.changes(channel.name, since=loss.ask_since, until=clock.now())
        if channel in file_channels():
            entries = gateway.records(channel.name, since=loss.since - _RETURNABLE_FOR, until=clock.now())
            changed = (report.reference or "" for _, report in entries if report.state in _UNDONE)
        try:
            for references in chunked(list(dict.fromkeys(changed)), _GROUP_SIZE):
                inbound.notify(channel.name, references)
        except OutcomeUnknown as error:
            raise Unanswered(channel.name, error) from None
