"""Lists of payments and batches, newest first.

The most selective index gives candidates and the stored record decides. Work is bounded: a page can
come back short and still have a cursor.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby, islice, takewhile
from typing import TypeVar

from more_itertools import chunked, constrained_batches, flatten, peekable, unique_justseen

from core.api.paging import Page
from core.ids import first_id_at
from payments.domain import identity
from payments.domain.batch import Batch
from payments.domain.bill_numbers import number_key
from payments.domain.booking import BookingStatus
from payments.domain.payment import Payment
from payments.domain.states import AWAITING_APPROVAL, FINISHED, STATUS_OF, ApprovalStatus, BatchStatus, Phase, Status
from payments.store import chunks, lookups
from payments.store.batches import WAITING, IndexedStatus, list_batch_ids, list_ids_with_chunks, load_batches
from payments.store.lookups import Term
from payments.store.payments import INDEXED_BOOKING_STATUSES, ids_by_booking_status, ids_by_vendor, load_payments

T = TypeVar("T", Payment, Batch)

_MAX_EXAMINED = 5000
_AFTER_ALL = "~"
_OPEN = (BatchStatus.DRAFT, BatchStatus.PENDING_APPROVAL, BatchStatus.PROCESSING)
# Where else a batch can stand that has a payment in each status.
_OTHER_STATUSES: dict[Status, tuple[IndexedStatus, ...]] = {
    Status.SCHEDULED: (WAITING,),
    Status.SETTLED: (BatchStatus.SETTLED, BatchStatus.PARTIALLY_SETTLED),
    Status.FAILED: (BatchStatus.FAILED, BatchStatus.PARTIALLY_SETTLED),
    Status.ABORTED: (BatchStatus.ABORTED, BatchStatus.FAILED, BatchStatus.PARTIALLY_SETTLED),
}
_PHASES_BY_APPROVAL: dict[ApprovalStatus | None, Iterable[Phase]] = {
    ApprovalStatus.PENDING_APPROVAL: AWAITING_APPROVAL,
    ApprovalStatus.REJECTED: [Phase.ABORTED],
}


@dataclass(frozen=True, kw_only=True)
class Filter:
    # None means every company, for the console.
    company_id: str | None
    status: Status | None = None
    approval_status: ApprovalStatus | None = None
    vendor_id: str | None = None
    external_id: str | None = None
    bill_number: str | None = None
    booking_status: BookingStatus | None = None
    created_after: datetime | None = None
    created_before: datetime | None = None
    include_failed_cards: bool = True
    outstanding_checks: bool = False

    def admits(self, payment: Payment) -> bool:
        return (
            self.company_id in (None, payment.company_id)
            and self.status in (None, payment.status)
            and self.approval_status in (None, payment.approval)
            and self.booking_status in (None, payment.booking.status)
            # A record with no funding method is not a card payment, so it stays.
            and (self.include_failed_cards or not (payment.phase is Phase.FAILED and payment.is_card_funded))
            and (not self.outstanding_checks or payment.has_outstanding_check)
            and self.names(payment)
        )

    @property
    def phases(self) -> set[Phase]:
        """The phases that a match can be in."""
        phases = {phase for phase in Phase if self.status in (None, STATUS_OF[phase])}
        return phases.intersection(_PHASES_BY_APPROVAL.get(self.approval_status, phases))

    def names(self, payment: Payment) -> bool:
        """Check the parts of the filter that are fixed when a payment is accepted."""
        numbers = (number_key(bill.number) for bill in payment.bills if bill.number)
        return (
            self.vendor_id in (None, payment.vendor_id)
            and self.external_id in (None, payment.external_id)
            and (self.bill_number is None or number_key(self.bill_number) in numbers)
        )

    def bounds(self, prefix: str, cursor: str | None) -> tuple[str, str]:
        """Return the ids that results lie strictly between."""
        after = first_id_at(prefix, self.created_after + timedelta(milliseconds=1)) if self.created_after else ""
        before = first_id_at(prefix, self.created_before) if self.created_before else f"{prefix}{_AFTER_ALL}"
        return after, min(before, cursor or _AFTER_ALL)


def list_payments(wanted: Filter, *, limit: int, cursor: str | None = None) -> Page[Payment]:
    after, before = wanted.bounds("pay", cursor)
    candidates = takewhile(lambda payment_id: payment_id > after, _candidates(wanted, before))
    return _page(candidates, lambda ids: filter(wanted.admits, load_payments(ids)), limit)


def list_outstanding_checks(wanted: Filter, *, limit: int, cursor: str | None = None) -> Page[Payment]:
    """List the payments whose check is issued, and neither cashed nor stopped."""
    return list_payments(replace(wanted, status=Status.IN_FLIGHT, outstanding_checks=True), limit=limit, cursor=cursor)


def list_batches(wanted: Filter, status: BatchStatus | None, *, limit: int, cursor: str | None = None) -> Page[Batch]:
    """List batches in `status`. Where the filter is about payments, list those that have such a payment."""
    after, before = wanted.bounds("bat", cursor)

    def load(ids: Sequence[str]) -> Iterable[Batch]:
        return (batch for batch in load_batches(ids) if status in (None, batch.status))

    if wanted.vendor_id or wanted.external_id or wanted.bill_number or wanted.booking_status:
        candidates = _candidates(wanted, f"pay{before[3:]}")
        in_period = takewhile(lambda payment_id: identity.batch_id_of(payment_id) > after, candidates)
        return _page_by_payments(wanted, in_period, load, limit)
    found = list_batch_ids(wanted.company_id, _indexed_as(status) if status else None, before=before)
    return _page(takewhile(lambda batch_id: batch_id > after, found), load, limit)


def ids_of_vendor(company_id: str, vendor_id: str) -> Iterator[str]:
    return _candidates(Filter(company_id=company_id, vendor_id=vendor_id), f"pay{_AFTER_ALL}")


def unfinished_ids(company_id: str | None) -> Iterator[str]:
    """Yield the ids of the submitted payments that have yet to end. None stands for every company."""
    batch_ids = list_batch_ids(company_id, [BatchStatus.PENDING_APPROVAL, BatchStatus.PROCESSING, WAITING])
    for group in chunked(batch_ids, 50):
        for batch in load_batches(group):
            yield from batch.payment_ids(set(Phase) - FINISHED)


def _page(candidates: Iterator[str], load: Callable[[Sequence[str]], Iterable[T]], limit: int) -> Page[T]:
    """Fill a page, and look one match further so that the last page has no cursor."""
    remaining = peekable(candidates)
    examined = 0
    found: list[T] = []
    ids: list[str] = []
    while len(found) <= limit and remaining:
        if examined >= _MAX_EXAMINED:
            return Page(found, ids[-1])
        ids = list(islice(remaining, 100 if examined else limit + 1))
        examined += len(ids)
        found += load(ids)
    return Page(found[:limit], found[limit - 1].id if len(found) > limit else None)


def _page_by_payments(
    wanted: Filter, candidates: Iterator[str], load: Callable[[Sequence[str]], Iterable[Batch]], limit: int
) -> Page[Batch]:
    """Fill a page with the batches of the payments that match. It ends between two batches, as its cursor names one."""
    by_batch = (list(ids) for _, ids in groupby(candidates, identity.batch_id_of))
    examined: list[str] = []
    found: list[Batch] = []
    for group in constrained_batches(by_batch, 100, strict=False):
        if len(examined) >= _MAX_EXAMINED:
            return Page(found, identity.batch_id_of(examined[-1]))
        payment_ids = list(flatten(group))
        examined += payment_ids
        payments = flatten(map(load_payments, chunked(payment_ids, 100)))
        found += load(list(unique_justseen(payment.batch_id for payment in payments if wanted.admits(payment))))
        if len(found) > limit:
            return Page(found[:limit], found[limit - 1].id)
    return Page(found, None)


def _candidates(wanted: Filter, before: str) -> Iterator[str]:
    company_id = wanted.company_id
    if wanted.external_id or wanted.bill_number:
        term = (Term.EXTERNAL_ID, wanted.external_id) if wanted.external_id else (Term.BILL_NUMBER, wanted.bill_number)
        indexed = _ids_by_term(term[0], term[1] or "", company_id, before)
    elif wanted.vendor_id:
        indexed = ids_by_vendor(wanted.vendor_id, before=before)
    elif company_id and wanted.booking_status and wanted.booking_status in INDEXED_BOOKING_STATUSES:
        return ids_by_booking_status(company_id, wanted.booking_status, beyond=before)
    else:
        return _ids_by_batch(wanted, before)
    # Payments in chunks are in no index yet. They are read first, so that one that leaves meanwhile is not missed.
    return unique_justseen(heapq.merge(_ids_in_chunks(wanted, before), indexed, reverse=True))


def _ids_by_term(term: Term, value: str, company_id: str | None, before: str) -> Iterator[str]:
    if company_id:
        yield from lookups.payment_ids(term, value, company_id=company_id, before=before)
    else:
        everyones = islice(lookups.payment_ids(term, value), _MAX_EXAMINED)
        yield from sorted((payment_id for payment_id in everyones if payment_id < before), reverse=True)


def _ids_in_chunks(wanted: Filter, before: str) -> list[str]:
    if wanted.company_id is None:
        return []
    batch_ids = list_ids_with_chunks(wanted.company_id, before=_batch_bound(before))
    found = [
        payment.id
        for batch in load_batches(islice(batch_ids, 100))
        for payment in chunks.read_payments(batch, (index for index, count in enumerate(batch.published) if not count))
        if payment.id < before and wanted.names(payment)
    ]
    return sorted(found, reverse=True)


def _ids_by_batch(wanted: Filter, before: str) -> Iterator[str]:
    phases = wanted.phases
    others = {status for phase in phases for status in _OTHER_STATUSES.get(STATUS_OF[phase], ())}
    statuses = None if phases == set(Phase) else [*_OPEN, *sorted(others)]
    batch_ids = list_batch_ids(wanted.company_id, statuses, before=_batch_bound(before))
    for group in chunked(batch_ids, 20):
        for batch in load_batches(group):
            # The header of a small batch under way can be a moment behind, and checking all of it is cheap.
            possible = phases | (set(Phase) - FINISHED) if batch.size <= chunks.CHUNK_SIZE else phases
            indexes = (index for index in reversed(range(batch.size)) if batch.phases[index] in possible)
            # A batch with no match still offers one candidate, so that walking past it counts as work.
            for index in indexes if possible.intersection(batch.phases) else [0]:
                if (payment_id := identity.payment_id_of(batch.id, index)) < before:
                    yield payment_id


def _indexed_as(status: BatchStatus) -> list[IndexedStatus]:
    return [status, WAITING] if status is BatchStatus.PROCESSING else [status]


def _batch_bound(payment_bound: str) -> str:
    """Return a bound on batch ids that lets in every batch with a payment before `payment_bound`."""
    return f"bat{payment_bound[3:]}"
