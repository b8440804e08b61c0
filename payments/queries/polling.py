"""The reads that clients repeat, served from the cache: a page of a batch is put together from cached payments."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from core import cache, runtime
from core.api.paging import DEFAULT_LIMIT
from core.problems import NotFound
from payments.domain import identity
from payments.domain.aborting import Verdict
from payments.domain.batch import Accepted, Batch
from payments.domain.payment import Payment
from payments.domain.states import STATUS_OF, Phase
from payments.domain.value_objects import TimelineEntry
from payments.queries import presentation
from payments.queries.resources import BatchOut, NotAborted, PaymentOut, PaymentStatusOut
from payments.store import chunks, event_counts
from payments.store.batches import get_batch
from payments.store.payments import load_payments

View = Literal["full", "status"]


class Rendered(NamedTuple):
    # Two parts: what awaits approval, for `If-Match`, and the whole body, for `If-None-Match`.
    etag: str
    body: bytes
    # It shows the status of a payment that one of its own was matched with.
    shows_match: bool = False


class _Cached(msgspec.Struct, array_like=True):
    """A rendered payment, and its events' phases and amounts, by which a lagging header is brought up to date."""

    json: bytes
    events: list[tuple[Phase, int]]
    shows_match: bool = False


_decode_cached = msgspec.msgpack.Decoder(_Cached).decode
_decode_batch = msgspec.msgpack.Decoder(Batch).decode


def read_payment(company_id: str, payment_id: str) -> bytes:
    found = _cached_payments(company_id, [payment_id]) if identity.is_payment_id(payment_id) else None
    if not found:
        raise NotFound("payment")
    return found[payment_id].json


def read_batch(
    company_id: str, batch_id: str, *, start: int = 0, limit: int = DEFAULT_LIMIT, view: View = "full"
) -> Rendered:
    def load(_subjects: Sequence[str]) -> dict[str, bytes]:
        render = _render_statuses if view == "status" else render_batch
        page = render(_header(company_id, batch_id), start=start, limit=limit)
        return {batch_id: _as_entry(b"%b %b" % (page.etag.encode(), page.body), page.shows_match)}

    stored = cache.read_through([batch_id], f"{_variant(company_id)}:{view}:{start}:{limit}", load)[batch_id]
    etag, _, body = stored.partition(b" ")
    return Rendered(etag.decode(), body, isinstance(stored, cache.Uncached))


def read_etag(company_id: str, batch_id: str, *, start: int, limit: int, view: View) -> str:
    """Return the ETag of `read_batch`. It is cached apart, so that a 304 does not fetch the body from Redis."""

    def load(_subjects: Sequence[str]) -> dict[str, bytes]:
        page = read_batch(company_id, batch_id, start=start, limit=limit, view=view)
        return {batch_id: _as_entry(page.etag.encode(), page.shows_match)}

    variant = f"{_variant(company_id)}:{view}:{start}:{limit}:etag"
    return cache.read_through([batch_id], variant, load)[batch_id].decode()


def render_batch(
    batch: Batch, *, start: int = 0, limit: int = DEFAULT_LIMIT, not_aborted: Mapping[str, Verdict] | None = None
) -> Rendered:
    """Render a page of a batch whose header was just read. Its counts agree with the payments shown."""
    indexes = range(start, min(start + limit, batch.size))
    ids = [identity.payment_id_of(batch.id, index) for index in indexes]
    cached = _cached_payments(batch.company_id, ids)
    page = [cached[payment_id] for payment_id in ids]
    batch.fold(
        {
            index: [
                TimelineEntry(at=batch.created_at, type="", phase=phase, amount_cents=cents)
                for phase, cents in cached_payment.events
            ]
            for index, cached_payment in zip(indexes, page, strict=True)
            if len(cached_payment.events) > batch.published[index]
        }
    )
    shown = presentation.show_batch(
        batch,
        [msgspec.Raw(payment.json) for payment in page],
        _cursor_after(batch, indexes.stop),
        chunks.read_skipped(batch),
    )
    if not_aborted is not None:
        shown.not_aborted = [
            NotAborted(id=payment_id, payment_id=payment_id, reason=reason)
            for payment_id, reason in not_aborted.items()
        ]
    return _rendered(batch, shown)._replace(shows_match=any(payment.shows_match for payment in page))


def render_accepted(accepted: Accepted, *, limit: int = DEFAULT_LIMIT) -> Rendered:
    """Render the first page of a batch that is in hand."""
    batch, payments, skipped = accepted
    page = presentation.show_payments(payments[:limit])
    return _rendered(batch, presentation.show_batch(batch, page, _cursor_after(batch, len(page)), skipped))


def review_digest_in(etag: str) -> str:
    return etag.removeprefix("W/").strip('"').partition("-")[0]


def _render_statuses(batch: Batch, *, start: int, limit: int) -> Rendered:
    """The header has every status, so only the payments that it lags behind are read."""
    indexes = range(start, min(start + limit, batch.size))
    ahead = event_counts.indexes_ahead(batch.id, indexes, batch.published)
    payments = load_payments(identity.payment_id_of(batch.id, index) for index in ahead)
    batch.fold({payment.index: payment.events for payment in payments if payment.revision})
    page = [
        PaymentStatusOut(identity.payment_id_of(batch.id, index), STATUS_OF[batch.phases[index]]) for index in indexes
    ]
    shown = presentation.show_batch(batch, page, _cursor_after(batch, indexes.stop), chunks.read_skipped(batch))
    return _rendered(batch, shown)


def _header(company_id: str, batch_id: str) -> Batch:
    """Only publishing changes what a header shows, and it leaves a copy for the poll that follows."""
    written = cache.last_written(batch_id)
    batch = _decode_batch(written) if written else None
    return batch if batch and batch.company_id == company_id else get_batch(company_id, batch_id)


def _rendered(batch: Batch, shown: BatchOut) -> Rendered:
    body = msgspec.json.encode(shown)
    return Rendered(f'"{batch.review_digest()}-{zlib.crc32(body):08x}{len(body):x}"', body)


def _cursor_after(batch: Batch, stop: int) -> str | None:
    return str(stop) if stop < batch.size else None


def _variant(company_id: str) -> str:
    # `expiresAt` follows the TTL.
    return f"{company_id}:{runtime.current().instruction_ttl_minutes}"


def _cached_payments(company_id: str, payment_ids: Sequence[str]) -> dict[str, _Cached]:
    def load(missing: Sequence[str]) -> dict[str, bytes]:
        payments = [payment for payment in load_payments(missing) if payment.company_id == company_id]
        shown = presentation.show_payments(payments)
        return {payment.id: _for_cache(payment, out) for payment, out in zip(payments, shown, strict=True)}

    found = cache.read_through(payment_ids, _variant(company_id), load) if payment_ids else {}
    return {payment_id: _decode_cached(stored) for payment_id, stored in found.items()}


def _for_cache(payment: Payment, shown: PaymentOut) -> bytes:
    events = [(Phase(event.phase or ""), event.amount_cents) for event in payment.events]
    shows_match = any(duplicate.match_payment_id not in (None, payment.id) for duplicate in shown.duplicates)
    return _as_entry(msgspec.msgpack.encode(_Cached(msgspec.json.encode(shown), events, shows_match)), shows_match)


def _as_entry(value: bytes, shows_match: bool) -> bytes:
    return cache.Uncached(value) if shows_match else value
