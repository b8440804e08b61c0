"""Finding payments by what people and providers know them by. A hit is a candidate: check the payment."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import takewhile

from core import store
from core.records import Key, Record
from payments.payment import Payment
from payments.rules.holds import number_key


class Term(StrEnum):
    BILL_NUMBER = "bill"
    EXTERNAL_ID = "external"
    TRACE_NUMBER = "trace"


class Pointer(Record, kw_only=True):
    """From a provider's id to its payment. Unlike a term it is unique, so many can be read in one call."""

    reference: str
    payment_id: str = ""

    def key(self) -> Key:
        return Key(f"reference#{self.reference}")


def write_new(payments: Sequence[Payment]) -> None:
    """Store the look-ups that these payments lack. Call before saving them, so that a crash loses none."""
    marks: list[Key] = []
    pointers = []
    for payment in payments:
        terms = []
        if payment.revision is None:
            terms += [(Term.BILL_NUMBER, bill.number) for bill in payment.bills if bill.number]
            terms += [(Term.EXTERNAL_ID, payment.external_id)] if payment.external_id else []
        for transfer in payment.transfers:
            if transfer.reference and "reference" not in transfer.indexed:
                pointers.append(Pointer(reference=transfer.reference, payment_id=payment.id))
                transfer.indexed.append("reference")
            if transfer.trace_number and "trace" not in transfer.indexed:
                terms.append((Term.TRACE_NUMBER, transfer.trace_number))
                transfer.indexed.append("trace")
        marks += [Key(_partition(term, value), f"{payment.company_id}#{payment.id}") for term, value in terms]
    store.put(pointers, bare_keys=marks)


def payment_ids(term: Term, value: str, *, company_id: str | None = None, before: str = "~") -> Iterator[str]:
    """Yield one company's matches, newest first from `before`, or every company's, one company after another."""
    keys = store.sort_keys(_partition(term, value), before=f"{company_id}#{before}" if company_id else None)
    return (key.partition("#")[2] for key in takewhile(lambda key: key.startswith(company_id or ""), keys))


def payment_ids_by_reference(references: Iterable[str]) -> list[str]:
    found = store.get_many(Pointer, [Pointer(reference=reference).key() for reference in references])
    return list(dict.fromkeys(pointer.payment_id for pointer in found.values()))


def _partition(term: Term, value: str) -> str:
    return f"{term}#{number_key(value) if term is Term.BILL_NUMBER else value}"
