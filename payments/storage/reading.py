"""Loading payments and batches. Every read here is consistent."""

from collections.abc import Iterable
from itertools import groupby

from core import store
from core.problems import Fault, NotFound, Problem
from core.records import Key
from payments import identity
from payments.batch import Batch, Commitment
from payments.payment import Payment
from payments.storage import packs


def find_batch(batch_id: str) -> Batch | None:
    batch = store.get(Batch, Key(batch_id)) if identity.is_batch_id(batch_id) else None
    return batch if batch and batch.commitment is Commitment.COMMITTED else None


def get_batch(company_id: str, batch_id: str) -> Batch:
    batch = find_batch(batch_id)
    if batch is None or batch.company_id != company_id:
        raise NotFound("batch")
    return batch


def load(payment_ids: Iterable[str]) -> list[Payment]:
    """Return the payments that exist, in the order asked for."""
    wanted = [payment_id for payment_id in dict.fromkeys(payment_ids) if identity.is_payment_id(payment_id)]
    found = {payment.id: payment for payment in store.get_many(Payment, map(Key, wanted)).values()}
    missing = sorted(payment_id for payment_id in wanted if payment_id not in found)
    for batch_id, of_batch in groupby(missing, identity.batch_id_of):
        # Packs are written before their batch commits, and count only once it has.
        if find_batch(batch_id):
            found.update(as_accepted(batch_id, of_batch))
    return [found[payment_id] for payment_id in wanted if payment_id in found]


def as_accepted(batch_id: str, payment_ids: Iterable[str]) -> dict[str, Payment]:
    """Return some of a batch's payments from its packs, without what has happened to them since."""
    wanted = set(payment_ids)
    numbers = sorted({identity.index_of(payment_id) // packs.PACK_SIZE for payment_id in wanted})
    return {
        payment.id: payment
        for number in numbers
        for payment in packs.read_pack(batch_id, number)
        if payment.id in wanted
    }


def get_payment(company_id: str, payment_id: str) -> Payment:
    for payment in load([payment_id]):
        if payment.company_id == company_id:
            return payment
    raise NotFound("payment")


def chosen_from(batch: Batch, payment_ids: list[str]) -> list[str]:
    """Return the ids in the batch's order, or refuse those that are not of this batch."""
    faults = [
        Fault("UNKNOWN_REFERENCE", "This batch has no such payment.", f"/paymentIds/{position}")
        for position, payment_id in enumerate(payment_ids)
        if not identity.is_payment_id(payment_id)
        or identity.batch_id_of(payment_id) != batch.id
        or identity.index_of(payment_id) >= batch.size
    ]
    if faults:
        raise Problem.of(faults)
    return sorted(set(payment_ids))
