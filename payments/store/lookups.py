"""Finding payments by what people and providers know them by. A hit is a candidate: check the payment.

A search term has pk `<term>#<value>` and sk `<company id>#<payment id>`; lists, search and return files read it.
A bill's has its number's digits in the pk, and a digest of the number first in the sk, so that one item serves both
the exact look-up and the loose one.
A provider's reference has pk `reference#<reference>`; providers' webhooks and search read it.

A large bill run has more terms than a request can wait for. They are queued, many to an item with pk
`queued-terms#<company id>`, until a worker has stored each. A company's searches read its queue too, and so miss none.
"""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from itertools import islice, takewhile

from more_itertools import chunked, flatten, map_reduce, unique_justseen
from pynamodb.attributes import UnicodeAttribute

from core import clock, store, work
from core.ids import new_token
from core.queues import Due, Queue
from core.records import Record
from core.table import Item, Key
from payments.domain.bill_numbers import digits_key, is_found_by, number_key
from payments.domain.payment import Payment
from payments.models import ImportedVendor

TERMS_JOB = "store_search_terms"
_MOST_TERMS_AT_ONCE = 1000
_QUEUED_TERMS_PER_ITEM = 500
_MOST_WITH_SAME_DIGITS = 1000


class Term(StrEnum):
    BILL_NUMBER = "bill"
    EXTERNAL_ID = "external"
    TRACE_NUMBER = "trace"
    # Only of imported payments, which have no vendor's id.
    VENDOR_NAME = "vendor"


class SearchTerm(Record, kw_only=True):
    term: Term
    value: str
    company_id: str
    payment_id: str


class SearchTermItem(Item[SearchTerm], discriminator="search_term"):
    company_id = UnicodeAttribute()
    payment_id = UnicodeAttribute()

    @classmethod
    def key_of(cls, record: SearchTerm) -> Key:
        start = _start_of(record.term, record.value)
        return Key(start.pk, f"{start.sk}{record.company_id}#{record.payment_id}")


class QueuedTerms(Record, kw_only=True):
    id: str
    company_id: str
    queued_at: datetime
    terms: list[SearchTerm]

    @property
    def due(self) -> Due:
        return Due(Queue(TERMS_JOB, self.company_id), self.id, self.queued_at)


class QueuedTermsItem(Item[QueuedTerms], discriminator="queued_terms"):
    company_id = UnicodeAttribute()

    @classmethod
    def key_of(cls, record: QueuedTerms) -> Key:
        return Key(_queue_of(record.company_id), record.id)

    def derive(self, record: QueuedTerms) -> None:
        self.set_due(record.due._replace(at=record.queued_at + work.GRACE))


class ProviderReference(Record, kw_only=True):
    """From a provider's id to its payment. Unlike a term it is unique, so many can be read in one call."""

    reference: str
    payment_id: str


class ProviderReferenceItem(Item[ProviderReference], discriminator="provider_reference"):
    reference = UnicodeAttribute()
    payment_id = UnicodeAttribute()

    @classmethod
    def key_of(cls, record: ProviderReference) -> Key:
        return _reference_key(record.reference)


def add_missing(payments: Sequence[Payment]) -> None:
    """Store the look-ups that these payments lack. Call before saving them, so that a crash loses none."""
    new = [payment for payment in payments if payment.revision is None]
    terms = [term for payment in new for term in _terms_as_accepted(payment)]
    of_transfers = [lookup for payment in payments for lookup in _take_missing_of_transfers(payment)]
    if len(terms) > _MOST_TERMS_AT_ONCE:
        _enqueue(terms)
        terms = []
    store.put([*terms, *of_transfers])
    add_imported_vendors(new)


def store_queued_terms(queue: Queue, queued_ids: Sequence[str]) -> None:
    keys = [Key(_queue_of(queue.company_id), queued_id) for queued_id in queued_ids]
    found = store.get_many(QueuedTermsItem, keys)
    store.put(term for queued in found.values() for term in queued.terms)
    store.delete(found)


def add_imported_vendors(payments: Sequence[Payment]) -> None:
    """Make those of the payments that were imported searchable by their vendors' names."""
    if imported := [payment for payment in payments if payment.is_imported]:
        store.put(_term_of(payment, Term.VENDOR_NAME, payment.payee.name) for payment in imported)
        names = sorted({payment.payee.name for payment in imported})
        ImportedVendor.objects.bulk_create(map(ImportedVendor, names), ignore_conflicts=True)


def payment_ids(term: Term, value: str, *, company_id: str | None = None, before: str = "~") -> Iterator[str]:
    """Yield one company's matches, newest first from `before`, or every company's, one company after another."""
    value = _normalised(term, value)
    # The queue is read first, so that a term that leaves it meanwhile is not missed.
    queued = _queued_ids(term, value, company_id, before) if company_id else []
    start = _start_of(term, value)
    below = f"{start.sk}{company_id}#{before}" if company_id else f"{start.sk}~"
    found = store.partition_backwards(SearchTermItem, start.pk, before=below, page_size=100)
    matches = takewhile(lambda match: match.value == value and company_id in (None, match.company_id), found)
    return unique_justseen(heapq.merge(queued, (match.payment_id for match in matches), reverse=True))


def payment_ids_with_bill_like(query: str) -> Iterator[str]:
    """Yield every company's payments of a bill that the query finds, those of that very number first."""
    yield from payment_ids(Term.BILL_NUMBER, query)
    value = number_key(query)
    found = store.partition_backwards(SearchTermItem, _start_of(Term.BILL_NUMBER, value).pk, page_size=200)
    for match in islice(found, _MOST_WITH_SAME_DIGITS):
        if match.value != value and is_found_by(match.value, query):
            yield match.payment_id


def payment_ids_by_reference(references: Iterable[str]) -> list[str]:
    found = store.get_many(ProviderReferenceItem, map(_reference_key, references))
    return list(dict.fromkeys(reference.payment_id for reference in found.values()))


def _enqueue(terms: Sequence[SearchTerm]) -> None:
    queued = [
        QueuedTerms(id=new_token(), company_id=company_id, queued_at=clock.now(), terms=part)
        for company_id, of_company in map_reduce(terms, lambda term: term.company_id).items()
        for part in chunked(of_company, _QUEUED_TERMS_PER_ITEM)
    ]
    store.put(queued)
    work.enqueue(part.due for part in queued)


def _queued_ids(term: Term, value: str, company_id: str, before: str) -> list[str]:
    waiting = flatten(queued.terms for queued in store.partition(QueuedTermsItem, _queue_of(company_id)))
    found = (match.payment_id for match in waiting if match.value == value and match.term is term)
    return sorted((payment_id for payment_id in found if payment_id < before), reverse=True)


def _terms_as_accepted(payment: Payment) -> Iterator[SearchTerm]:
    yield from (_term_of(payment, Term.BILL_NUMBER, bill.number) for bill in payment.bills if bill.number)
    if payment.external_id:
        yield _term_of(payment, Term.EXTERNAL_ID, payment.external_id)


def _take_missing_of_transfers(payment: Payment) -> Iterator[Record]:
    for transfer in payment.transfers:
        if transfer.reference and transfer.first_time("searchable by reference"):
            yield ProviderReference(reference=transfer.reference, payment_id=payment.id)
        if transfer.trace_number and transfer.first_time("searchable by trace"):
            yield _term_of(payment, Term.TRACE_NUMBER, transfer.trace_number)


def _term_of(payment: Payment, term: Term, value: str) -> SearchTerm:
    return SearchTerm(term=term, value=_normalised(term, value), company_id=payment.company_id, payment_id=payment.id)


def _start_of(term: Term, value: str) -> Key:
    """Return the partition of a normalised value's items, and what their sort keys start with."""
    if term is Term.BILL_NUMBER:
        return Key(f"{term}#{digits_key(value)}", f"{hashlib.sha256(value.encode()).hexdigest()[:12]}#")
    return Key(f"{term}#{value}", "")


def _normalised(term: Term, value: str) -> str:
    return number_key(value) if term is Term.BILL_NUMBER else value


def _queue_of(company_id: str) -> str:
    return f"queued-terms#{company_id}"


def _reference_key(reference: str) -> Key:
    return Key(f"reference#{reference}")
