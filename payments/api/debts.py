"""The operator's calls for what a company owes after a late return or a dispute."""

from typing import Annotated

from django.http import HttpResponse
from rest_framework.request import Request

from core.api.idempotency import IDEMPOTENCY_KEY
from core.api.inputs import Id, WithReason, parse_body, text
from core.api.schema import documented
from core.api.views import OPERATOR, OperatorView
from core.problems import NotFound
from payments.api.common import claim_for, create_payment_once
from payments.domain.payment import Payment
from payments.queries.resources import PaymentOut
from payments.services import debts
from payments.store.payments import load_payments

_DONE = {200: PaymentOut, 201: PaymentOut}


class CollectionRequest(WithReason):
    funding_source_id: Id | None = None
    authorization: Annotated[str, text(200)] | None = None


class Collect(OperatorView):
    @documented("Collect what is owed for a payment", _DONE, body=CollectionRequest, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """Debits all of `owedCents`. It needs an `authorization` unless the last debit may be presented again."""
        payment = _get_payment(id)
        asked = parse_body(request, CollectionRequest)
        key = claim_for(request, payment.company_id, asked)
        return create_payment_once(
            payment.company_id,
            key,
            lambda: debts.collect(
                payment,
                key,
                actor=OPERATOR,
                funding_source_id=asked.funding_source_id,
                authorization=asked.authorization,
            ),
        )


class WriteOff(OperatorView):
    @documented("Write off what is owed for a payment", _DONE, body=WithReason, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """All of `owedCents` becomes the operator's loss. Money that comes back later reverses the write-off."""
        payment = _get_payment(id)
        asked = parse_body(request, WithReason)
        key = claim_for(request, payment.company_id, asked)
        return create_payment_once(payment.company_id, key, lambda: debts.write_off(payment, key, actor=OPERATOR))


def _get_payment(payment_id: str) -> Payment:
    """The operator's calls name no company."""
    found = load_payments([payment_id])
    if not found:
        raise NotFound("payment")
    return found[0]
