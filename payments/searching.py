"""Lists of payments and batches, newest first.

The most selective index gives candidates and the stored record decides. Work is bounded: a page can
come back short and still have a cursor.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import TypeVar

from more_itertools import chunked, peekable, unique_justseen

from core import store
from core.api.paging import Page
from core.ids import first_id_at
from core.records import Key
from payments import batch as batches
from payments import identity
from payments.batch import WAITING, Batch, Shelf
from payments.booking import BookingStatus
from payments.payment import LISTED_BOOKING_STATUSES, Payment, in_booking_status, of_vendor
from payments.rules.holds import number_key
from payments.states import FINISHED, STATUS_OF, BatchStatus, Phase, Status
from payments.storage import lookups, packs, reading
from payments.storage.lookups import Term

T = TypeVar("T", Payment, Batch)

_MAX_EXAMINED = 5000
_AFTER_ALL = "~"
_OPEN = (BatchStatus.DRAFT, BatchStatus.PENDING_APPROVAL, BatchStatus.PROCESSING)
# Where else a batch can stand that has a payment in each status.
_OTHER_SHELVES: dict[Status, tuple[Shelf, ...]] = {
    Status.SCHEDULED: (WAITING,),
    Status.SETTLED: (BatchStatus.SETTLED, BatchStatus.PARTIALLY_SETTLED),
    Status.FAILED: (BatchStatus.FAILED, BatchStatus.PARTIALLY_SETTLED),
    Status.ABORTED: (BatchStatus.ABORTED, BatchStatus.FAILED, BatchStatus.PARTIALLY_SETTLED),
}


@dataclass(frozen=True, kw_only=True)
class Filter:
    # None means every company, for the console.
    company_id: str | None
    status: Status | None = None
    vendor_id: str | None = None
    external_id: str | None = None
    bill_number: str | None = None
    booking_status: BookingStatus | None = None
    created_after: datetime | None = None
    created_before: datetime | None = None
    include_failed_cards: bool = True

    def admits(self, payment: Payment) -> bool:
        return (
            self.company_id in (None, payment.company_id)
            and self.status in (None, payment.status)
            and self.booking_status in (None, payment.booking.status)
            # A record with no funding method is not a card payment, so it stays.
            and (self.include_failed_cards or not (payment.phase is Phase.FAILED and payment.is_card_funded))
            and self.names(payment)
        )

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
    return _page(candidates, lambda ids: filter(wanted.admits, reading.load(ids)), limit)


def list_batches(wanted: Filter, status: BatchStatus | None, *, limit: int, cursor: str | None = None) -> Page[Batch]:
    """List batches in `status`. Where the filter is about payments, list those that have such a payment."""
    after, before = wanted.bounds("bat", cursor)
    if wanted.vendor_id or wanted.external_id or wanted.bill_number or wanted.booking_status:
        groups = chunked(islice(_candidates(wanted, f"pay{before[3:]}"), _MAX_EXAMINED * 4), 100)
        found: Iterator[str] = unique_justseen(
            payment.batch_id for ids in groups for payment in reading.load(ids) if wanted.admits(payment)
        )
    else:
        found = _batch_ids(wanted.company_id, batches.shelves_of(status) if status else None, before)

    def load(ids: Sequence[str]) -> Iterable[Batch]:
        return (batch for batch in store.get_many(Batch, map(Key, ids)).values() if status in (None, batch.status))

    return _page(takewhile(lambda batch_id: batch_id > after, found), load, limit)


def ids_of_vendor(company_id: str, vendor_id: str) -> Iterator[str]:
    return _candidates(Filter(company_id=company_id, vendor_id=vendor_id), f"pay{_AFTER_ALL}")


def _page(candidates: Iterator[str], load: Callable[[Sequence[str]], Iterable[T]], limit: int) -> Page[T]:
    """Fill a page, and look one match further so that the last page has no cursor."""
    remaining, examined = peekable(candidates), 0
    found: list[T] = []
    ids: list[str] = []
    while len(found) <= limit and remaining:
        if examined >= _MAX_EXAMINED:
            return Page(found, ids[-1])
        ids = list(islice(remaining, 100 if examined else limit + 1))
        examined += len(ids)
        found += load(ids)
    return Page(found[:limit], found[limit - 1].id if len(found) > limit else None)


def _candidates(wanted: Filter, before: str) -> Iterator[str]:
    company_id = wanted.company_id
    if wanted.external_id or wanted.bill_number:
        term = (Term.EXTERNAL_ID, wanted.external_id) if wanted.external_id else (Term.BILL_NUMBER, wanted.bill_number)
        indexed = _ids_by_term(term[0], term[1] or "", company_id, before)
    elif wanted.vendor_id:
        indexed = (position for position, _ in store.listed(of_vendor(wanted.vendor_id), beyond=before))
    elif company_id and wanted.booking_status and wanted.booking_status in LISTED_BOOKING_STATUSES:
        listing = in_booking_status(company_id, wanted.booking_status)
        return (position for position, _ in store.listed(listing, beyond=before))
    else:
        return _ids_by_batch(wanted, before)
    # Packed payments are in no index yet. They are read first, so that one unpacked meanwhile is not missed.
    return unique_justseen(heapq.merge(_packed_ids(wanted, before), indexed, reverse=True))


def _ids_by_term(term: Term, value: str, company_id: str | None, before: str) -> Iterator[str]:
    if company_id:
        yield from lookups.payment_ids(term, value, company_id=company_id, before=before)
    else:
        everyones = islice(lookups.payment_ids(term, value), _MAX_EXAMINED)
        yield from sorted((payment_id for payment_id in everyones if payment_id < before), reverse=True)


def _packed_ids(wanted: Filter, before: str) -> list[str]:
    if wanted.company_id is None:
        return []
    listed = store.listed(batches.still_packed(wanted.company_id), beyond=_batch_bound(before))
    found = [
        payment.id
        for batch in store.get_many(Batch, [key for _, key in islice(listed, 100)]).values()
        for number in {index // packs.PACK_SIZE for index, count in enumerate(batch.published) if not count}
        for payment in packs.read_pack(batch.id, number)
        if payment.id < before and wanted.names(payment)
    ]
    return sorted(found, reverse=True)


def _ids_by_batch(wanted: Filter, before: str) -> Iterator[str]:
    shelves = [*_OPEN, *_OTHER_SHELVES.get(wanted.status, ())] if wanted.status else None
    phases = {phase for phase in Phase if wanted.status in (None, STATUS_OF[phase])}
    batch_ids = _batch_ids(wanted.company_id, shelves, _batch_bound(before))
    for group in chunked(batch_ids, 20):
        for batch in store.get_many(Batch, map(Key, group)).values():
            # The header of a small batch under way can be a moment behind, and checking all of it is cheap.
            possible = phases | (set(Phase) - FINISHED) if batch.size <= packs.PACK_SIZE else phases
            indexes = (index for index in reversed(range(batch.size)) if batch.phases[index] in possible)
            # A batch with no match still offers one candidate, so that walking past it counts as work.
            for index in indexes if possible.intersection(batch.phases) else [0]:
                if (payment_id := identity.payment_id_of(batch.id, index)) < before:
                    yield payment_id


def _batch_ids(company_id: str | None, shelves: Sequence[Shelf] | None, before: str) -> Iterator[str]:
    if company_id and shelves is None:
        listings = [batches.of_company(company_id)]
    else:
        shelves = shelves or [*BatchStatus, WAITING]
        listings = [listing for shelf in shelves for listing in batches.on_shelf(company_id, shelf)]
    size = max(10, 100 // len(listings))
    streams = [(position for position, _ in store.listed(one, beyond=before, page_size=size)) for one in listings]
    return unique_justseen(heapq.merge(*streams, reverse=True))


def _batch_bound(payment_bound: str) -> str:
    """Return a bound on batch ids that lets in every batch with a payment before `payment_bound`."""
    return f"bat{payment_bound[3:]}"
