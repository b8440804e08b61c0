"""A reconciliation from start to end.

The three sides cannot be read at one instant, so a payment that is moving can look wrong. Whatever looks wrong is
therefore read again, from every side, and counts only if it is wrong in the same way both times.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

import msgspec
import structlog
from django.conf import settings

from companies.models import Company
from console.reconciliation import balances, latest, sources
from console.reconciliation.comparison import BOOKS, Discrepancy, ExternalRecord, Mismatch, compare, strays
from console.reconciliation.results import NotChecked, Obstacle, Reconciliation
from console.reconciliation.sources import Source
from console.reconciliation.worksheet import Worksheet, subject_of
from core import audit, cases, clock, metrics
from core.problems import NotFound
from payments.domain.payment import Payment
from payments.store.payments import load_payments
from rails import channels

logger = structlog.get_logger()

CASE_KIND = "reconciliation"
# A debit can be disputed for 60 days. The sandbox's clock can jump by years.
DEFAULT_DAYS = 3650 if settings.SANDBOX else 65
MAX_DAYS = 3650
_RETRY_PAUSE_SECONDS = 2
_NOT_CONNECTED = "is not connected to QuickBooks, so its books were not compared."
_BOOKED_ELSEWHERE = "has entries in a QuickBooks company that is no longer connected, and those were not compared."


def run(company_id: str | None = None, *, days: int = DEFAULT_DAYS) -> Reconciliation:
    """Reconcile what happened in the last `days`, for one company or all, and open a case for each new finding."""
    if company_id is not None and not Company.objects.filter(pk=company_id).exists():
        raise NotFound("company")
    with closing(Worksheet()) as sheet:
        result = _Run(sheet, company_id, clock.now() - timedelta(days=days)).finish()
    if company_id is None:
        latest.keep(result)
    metrics.count("reconciliations", outcome=_outcome_of(result))
    logger.info("reconciliation.ended", company_id=company_id, checked=result.checked, found=result.difference_count)
    return result


def run_on_request(company_id: str | None, *, days: int, actor: str) -> Reconciliation:
    result = run(company_id, days=days)
    details: dict[str, Any] = {
        "company": company_id,
        "checked": result.checked,
        "found": result.difference_count,
        "not_checked": result.not_checked_count,
    }
    audit.record(actor=actor, action="reconciliation.run", subject="reconciliation", **details)
    return result


def _outcome_of(result: Reconciliation) -> str:
    if result.difference_count:
        return "unclean"
    return "incomplete" if result.is_worth_repeating else "clean"


class _Run:
    def __init__(self, sheet: Worksheet, company_id: str | None, since: datetime) -> None:
        self._sheet = sheet
        self._company_id = company_id
        self._since = since
        self._realms = sources.connected_realms(company_id)
        # The sources whose whole lists are on the sheet.
        self._listed: set[Source] = set()
        self._silent: set[Source] = set()
        self._paying_company_ids: set[str] = set()
        self._booked_elsewhere: set[str] = set()
        self._reported: set[tuple[str, str]] = set()
        self._result = Reconciliation(since)

    def finish(self) -> Reconciliation:
        if doubted := self._find_suspects():
            self._confirm_suspects(sorted(doubted, key=str))
        self._compare_balances()
        unconnected = sources.books_skipped(self._paying_company_ids - self._realms.keys(), _NOT_CONNECTED)
        moved = sources.books_skipped(self._booked_elsewhere & self._realms.keys(), _BOOKED_ELSEWHERE)
        for skipped in (*moved, *unconnected):
            self._result.add_not_checked(skipped)
        return self._result

    def _compare_balances(self) -> None:
        answering = [channel.name for channel in channels.all_channels() if Source(channel.name) not in self._silent]
        if self._company_id:
            for name in answering:
                detail = (
                    f"{name}'s balance holds every company's money, so it is compared only when all are reconciled."
                )
                self._result.add_not_checked(NotChecked(reason=Obstacle.ONE_COMPANY, source=name, detail=detail))
            return
        reported_as_transfers = set(self._reported)
        for found in balances.compare(self._result, answering):
            if reported_as_transfers.isdisjoint(_what_differs(found)):
                self._report(found)

    def _find_suspects(self) -> set[Source]:
        """Compare everything, and return the sources that seem to differ from us."""
        self._list(sources.all_sources(self._realms))
        self._sheet.add_payments(sources.active_payment_ids(self._company_id, self._since))
        doubted: set[Source] = set()
        for group in self._sheet.all_groups():
            checked, found = self._compare(group)
            self._result.checked += checked
            self._sheet.add_suspects(found)
            doubted.update(map(Source.of, found))
        return doubted

    def _confirm_suspects(self, doubted: Sequence[Source]) -> None:
        for source in doubted:
            # A return that the provider has only just announced is news on its way, and no discrepancy.
            if source.company_id is None:
                sources.take_unread_news(source.name, self._since, self._sheet.has_suspect_with_reference)
        self._list(doubted)
        for group in self._sheet.suspect_groups():
            for found in filter(self._sheet.is_suspect, self._compare(group)[1]):
                self._report(found)

    def _list(self, wanted: Sequence[Source]) -> None:
        self._sheet.clear_records()
        self._listed.clear()
        if failed := dict(self._try_listing(wanted)):
            time.sleep(_RETRY_PAUSE_SECONDS)
            for source, error in self._try_listing(list(failed)):
                self._silent.add(source)
                detail = f"{source.name} could not be asked, so nothing was compared with it. {error}"
                self._result.add_outage(source.name, source.company_id, detail)

    def _try_listing(self, wanted: Sequence[Source]) -> Iterator[tuple[Source, str]]:
        """Put each source's records on the sheet, and yield those that failed, with the reason."""
        for source in wanted:
            try:
                self._sheet.add_records(sources.records(source, self._company_id, self._since))
            except sources.UNANSWERED as error:
                yield source, str(error)
            else:
                self._listed.add(source)

    def _compare(self, group: Mapping[str, Sequence[ExternalRecord]]) -> tuple[int, list[Discrepancy]]:
        payments = {payment.id: payment for payment in load_payments(group)}
        self._paying_company_ids.update(payment.company_id for payment in payments.values())
        found = [
            discrepancy
            for subject, records in group.items()
            for discrepancy in (
                self._differences(payments[subject], records) if subject in payments else strays(records)
            )
            if Source.of(discrepancy) in self._listed
        ]
        return len(payments), found

    def _differences(self, payment: Payment, records: Sequence[ExternalRecord]) -> list[Discrepancy]:
        # An accountant may have edited the payment's id out of its entry.
        edited = self._sheet.unlabelled(BOOKS, payment.company_id, payment.booking.transaction_id)
        records = [*records, *(msgspec.structs.replace(record, payment_id=payment.id) for record in edited)]
        realm_id = self._realms.get(payment.company_id)
        if payment.booking.realm_id not in (None, realm_id):
            self._booked_elsewhere.add(payment.company_id)
        return compare(payment, records, since=self._since, realm_id=realm_id)

    def _report(self, found: Discrepancy) -> None:
        self._reported.update(_what_differs(found))
        self._result.add_difference(found)
        # A balance that is wrong by another amount is news.
        occasion = (
            found.detail if found.kind is Mismatch.WRONG_BALANCE else f"{found.kind} {found.source} {found.reference}"
        )
        cases.open_case(
            kind=CASE_KIND,
            subject=subject_of(found)[:200],
            occasion=occasion[:200],
            company_id=(found.company_id or "")[:40],
            summary=found.detail,
            found_afresh=True,
        )


def _what_differs(found: Discrepancy) -> set[tuple[str, str]]:
    return {(found.source, name) for name in (found.payment_id, found.reference) if name}
