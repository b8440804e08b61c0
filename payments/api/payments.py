from typing import Annotated, Literal

from django.http import HttpResponse
from pydantic import Field, RootModel
from rest_framework.request import Request

from companies.access import Caller, CompanyView
from core import audit
from core.api.idempotency import IDEMPOTENCY_KEY
from core.api.inputs import Day, DryRunQuery, Id, Input, WithReason, parse_body
from core.api.paging import Page, PageQuery, offset_of
from core.api.schema import documented
from core.api.views import respond
from core.problems import invalid
from payments.api.common import ListQuery, claim_for, create_payment_once, respond_payment
from payments.domain.batch import Accepted
from payments.domain.payment import Payment
from payments.domain.states import ApprovalStatus, DeliveryMethod, Status
from payments.queries import polling, searching
from payments.queries.presentation import show_payments, show_timeline
from payments.queries.resources import PaymentOut, TimelineEntryOut
from payments.services import accepting, pay_date_changes, recall, replacing
from payments.services.instructions import Instruction, InstructionTerms
from payments.services.validating import in_single_instruction
from payments.store.idempotency import UsedIdempotencyKey
from payments.store.payments import get_payment

_CREATED = {200: PaymentOut, 201: PaymentOut}


class PaymentListQuery(ListQuery):
    status: Status | None = None
    approval_status: ApprovalStatus | None = None
    include_failed_cards: bool = False


class PaymentChange(WithReason):
    pay_date: Day


class RescheduleRequest(WithReason):
    funding_source_id: Id | None = None
    pay_date: Day | None = None


class ReissueRequest(RescheduleRequest):
    delivery_method: DeliveryMethod | None = None


class PayOrder(InstructionTerms):
    service_id: Literal["pay.ach", "pay.rtp", "pay.wire", "pay.check"]


class RefundOrder(WithReason):
    service_id: Literal["refund"]
    payment_id: Id


class Order(RootModel[Annotated[PayOrder | RefundOrder, Field(discriminator="service_id")]]):
    pass


class _Service(Input, extra="ignore"):
    service_id: Literal["pay.ach", "pay.rtp", "pay.wire", "pay.check", "refund"]


class Payments(CompanyView):
    @documented("List payments", {200: Page[PaymentOut]}, query=PaymentListQuery)
    def get(self, request: Request, query: PaymentListQuery) -> HttpResponse:
        """Newest first. Failed card payments are left out unless `includeFailedCards` is true."""
        page = searching.list_payments(query.as_filter(self.company.id), limit=query.limit, cursor=query.cursor)
        return respond(Page(show_payments(page.data), page.next_cursor))


class OutstandingChecks(CompanyView):
    @documented("List outstanding checks", {200: Page[PaymentOut]}, query=ListQuery)
    def get(self, request: Request, query: ListQuery) -> HttpResponse:
        """The payments whose check is issued, and neither cashed nor stopped, newest first."""
        wanted = query.as_filter(self.company.id)
        page = searching.list_outstanding_checks(wanted, limit=query.limit, cursor=query.cursor)
        return respond(Page(show_payments(page.data), page.next_cursor))


class OnePayment(CompanyView):
    @documented("Read a payment", {200: PaymentOut})
    def get(self, request: Request, id: str) -> HttpResponse:
        return respond(polling.read_payment(self.company.id, id))

    @documented("Move a payment's pay date", {200: PaymentOut}, body=PaymentChange)
    def patch(self, request: Request, id: str) -> HttpResponse:
        """For a payment that is `PENDING` or `SCHEDULED`. A draft stays a draft, and holds and approvals stay."""
        payment = get_payment(self.company.id, id)
        pay_date = parse_body(request, PaymentChange).pay_date
        return respond_payment(pay_date_changes.move(self.caller, payment, pay_date), 200)


class Timeline(CompanyView):
    @documented("Read a payment's events and decisions", {200: Page[TimelineEntryOut]}, query=PageQuery)
    def get(self, request: Request, id: str, query: PageQuery) -> HttpResponse:
        entries = show_timeline(get_payment(self.company.id, id))
        start = offset_of(query)
        stop = start + query.limit
        return respond(Page(entries[start:stop], str(stop) if stop < len(entries) else None))


class Reschedule(CompanyView):
    @documented("Reschedule a failed payment", _CREATED, body=RescheduleRequest, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """Makes a new payment, in a batch of one. Answers 409 unless `canReschedule` is true."""
        payment = get_payment(self.company.id, id)
        asked = parse_body(request, RescheduleRequest)
        idempotency_key = claim_for(request, self.company.id, asked)
        overrides = replacing.Overrides(**asked.model_dump(exclude={"reason"}))
        return create_payment_once(
            self.company.id,
            idempotency_key,
            lambda: replacing.reschedule(self.caller, [payment], overrides, idempotency_key).payments[0],
        )


class Reissue(CompanyView):
    @documented("Reissue a failed payment or a stopped check", _CREATED, body=ReissueRequest, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """For a stopped or expired check, or a failure that is not retryable once its cause is corrected."""
        payment = get_payment(self.company.id, id)
        asked = parse_body(request, ReissueRequest)
        idempotency_key = claim_for(request, self.company.id, asked)
        overrides = replacing.Overrides(**asked.model_dump(exclude={"reason"}))
        return create_payment_once(
            self.company.id,
            idempotency_key,
            lambda: replacing.reissue(self.caller, payment, overrides, idempotency_key).payments[0],
        )


class Refunds(CompanyView):
    @documented("Recall a payment", _CREATED, body=WithReason, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """Stops a payment that is funded and not yet delivered. The refund goes out once the funding hold ends."""
        payment = get_payment(self.company.id, id)
        return _recall(self.caller, payment, claim_for(request, self.company.id, Input()))


class Orders(CompanyView):
    @documented("Order a payment or a refund", _CREATED, body=Order, query=DryRunQuery, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, query: DryRunQuery) -> HttpResponse:
        """A dry run of a payment answers 200 with what would be created. A refund has no dry run."""
        if parse_body(request, _Service).service_id == "refund":
            if query.dry_run:
                raise invalid("dryRun: A refund has no dry run, as only the bank can say if a check stops.", "/dryRun")
            refund = parse_body(request, RefundOrder)
            audit.current().reason = refund.reason or ""
            payment = get_payment(self.company.id, refund.payment_id)
            return _recall(self.caller, payment, claim_for(request, self.company.id, refund))
        order = parse_body(request, PayOrder)
        method = DeliveryMethod(order.service_id.removeprefix("pay.").upper())
        instruction = Instruction.model_construct(**dict(order), delivery_method=method)

        def prepare() -> Accepted:
            return accepting.prepare(self.caller, [instruction], locate=in_single_instruction)

        if query.dry_run:
            return respond_payment(accepting.dry_run(prepare()).payments[0], 200)
        idempotency_key = claim_for(request, self.company.id, order)
        return create_payment_once(
            self.company.id, idempotency_key, lambda: accepting.commit(prepare(), idempotency_key).payments[0]
        )


def _recall(caller: Caller, payment: Payment, idempotency_key: UsedIdempotencyKey) -> HttpResponse:
    return create_payment_once(
        caller.company.id, idempotency_key, lambda: recall.recall(payment, idempotency_key, actor=caller.actor)
    )
