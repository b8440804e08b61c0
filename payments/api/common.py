"""What the payment views share."""

from collections.abc import Callable

from django.http import HttpResponse
from pydantic import BaseModel
from rest_framework.request import Request

from core import runtime
from core.api.inputs import Id, Moment
from core.api.paging import PageQuery
from core.api.views import respond
from core.problems import invalid
from payments import identity, polling, presentation
from payments.accepting import Accepted
from payments.booking import BookingStatus
from payments.payment import Payment
from payments.searching import Filter
from payments.storage import idempotency
from payments.storage.idempotency import UsedKey

IDEMPOTENCY_KEY = "Idempotency-Key"
_MAX_KEY_LENGTH = 255


class ListQuery(PageQuery):
    vendor_id: Id | None = None
    external_id: Id | None = None
    bill_number: Id | None = None
    booking_status: BookingStatus | None = None
    created_after: Moment | None = None
    created_before: Moment | None = None

    def as_filter(self, company_id: str, *, leave_out: tuple[str, ...] = ()) -> Filter:
        return Filter(company_id=company_id, **self.model_dump(exclude={"limit", "cursor", *leave_out}))


def claim_for(request: Request, company_id: str, *asked: BaseModel | bytes, key: str | None = None) -> UsedKey:
    """Return the claim on the request's Idempotency-Key. Parsed input is compared, so spacing does not matter."""
    key = request.headers.get(IDEMPOTENCY_KEY, "").strip() or key
    if not key or len(key) > _MAX_KEY_LENGTH:
        raise invalid(f"This call needs an Idempotency-Key header of 1 to {_MAX_KEY_LENGTH} characters.")
    # Defaults are left out, so that a later release with a new field still knows a repeat.
    parts = [
        part if isinstance(part, bytes) else part.model_dump_json(exclude_defaults=True).encode() for part in asked
    ]
    return idempotency.claim_for(company_id, key, b"\n".join([request.path.encode(), *parts]))


def respond_batch(rendered: polling.Rendered, status: int = 200) -> HttpResponse:
    response = respond(rendered.body, status)
    response["ETag"] = rendered.etag
    return response


def respond_payment(payment: Payment, status: int) -> HttpResponse:
    return respond(presentation.show_payment(payment, runtime.current().instruction_ttl), status)


def create_batch_once(
    company_id: str, claim: UsedKey, create: Callable[[], Accepted], limit: int = 100
) -> HttpResponse:
    return idempotency.once(
        claim,
        lambda: respond_batch(polling.render_accepted(create(), limit=limit), 201),
        lambda batch_id: respond_batch(polling.read_batch(company_id, batch_id, limit=limit)),
    )


def create_payment_once(company_id: str, claim: UsedKey, create: Callable[[], Payment]) -> HttpResponse:
    def replay(resource_id: str) -> HttpResponse:
        payment_id = identity.payment_id_of(resource_id, 0) if identity.is_batch_id(resource_id) else resource_id
        return respond(polling.read_payment(company_id, payment_id))

    return idempotency.once(claim, lambda: respond_payment(create(), 201), replay)
