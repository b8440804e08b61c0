from functools import partial
from typing import Annotated, Any

from django.http import HttpResponse
from django.utils.http import parse_etags
from pydantic import Field
from rest_framework.request import Request

from companies.access import Caller, CompanyView
from companies.models import Role
from companies.tenants import get_company
from core.api.idempotency import IDEMPOTENCY_KEY
from core.api.inputs import Day, Id, Input, Metadata, Reason, WithReason, parse_body, refuse_parameters, text
from core.api.paging import DEFAULT_LIMIT, Page, PageQuery, offset_of
from core.api.schema import documented
from core.api.views import OPERATOR, OperatorView, has_file_body, respond
from core.ids import new_id
from core.problems import invalid
from core.spreadsheets import fields_by_header
from payments.api.common import ListQuery, claim_for, create_batch_once, respond_batch
from payments.api.files import FileQuery, MetadataPairs, NewBatchOut, metadata_of, with_report
from payments.domain.batch import Accepted
from payments.domain.exclusions import BillPosition
from payments.domain.identity import MAX_BATCH_SIZE
from payments.domain.states import BatchStatus, DeliveryMethod
from payments.queries import polling, searching
from payments.queries.presentation import summarise_batch
from payments.queries.resources import BatchOut, BatchStatusesOut, BatchSummary
from payments.services import abort, accepting, approvals, bill_runs, drafts, history, replacing
from payments.services.instructions import Instructions
from payments.store.batches import find_batch_made_with, get_batch

PaymentIds = Annotated[list[Id], Field(min_length=1, max_length=MAX_BATCH_SIZE)]


class NewBatch(Input):
    payments: Instructions
    submit: bool = True
    metadata: Metadata | None = None


class NewBatchQuery(FileQuery):
    submit: bool = True
    # For a bill run.
    funding_source_id: Id | None = None
    delivery_method: DeliveryMethod = DeliveryMethod.ACH
    metadata: MetadataPairs = []
    # How many payments the answer shows. A dry run has no pages to turn, so it shows them all.
    limit: Annotated[int, Field(ge=1, le=1000)] | None = None


class BatchListQuery(ListQuery):
    status: BatchStatus | None = None
    idempotency_key: Annotated[str, text(255)] | None = None


class PollQuery(PageQuery):
    view: polling.View = Field("full", description="With `status`, each payment is only its `id` and `status`.")


class Selection(Input):
    payment_ids: PaymentIds | None = None


class AbortRequest(Selection, WithReason):
    pass


class ExcludedBill(Input):
    payment_id: Id
    index: Annotated[int, Field(ge=0)]


class Decision(Selection):
    comment: Reason | None = None


class Approval(Decision):
    exclude_bills: Annotated[list[ExcludedBill], Field(max_length=100_000)] = []


class BatchReschedule(Selection, WithReason):
    funding_source_id: Id | None = None
    pay_date: Day | None = None


class History(Input):
    payments: Annotated[list[history.PastPayment], Field(min_length=1, max_length=MAX_BATCH_SIZE)]


class Batches(CompanyView):
    @documented("List batches", {200: Page[BatchSummary]}, query=BatchListQuery)
    def get(self, request: Request, query: BatchListQuery) -> HttpResponse:
        """Newest first. A filter about payments lists the batches that have such a payment."""
        if query.idempotency_key:
            others = [field for field in BatchListQuery.model_fields if field not in ("idempotency_key", "limit")]
            refuse_parameters(query, others, "This query parameter cannot go with idempotencyKey.")
            made = find_batch_made_with(self.company.id, query.idempotency_key)
            return respond(Page([summarise_batch(made)] if made else [], None))
        wanted = query.as_filter(self.company.id, leave_out=("status", "idempotency_key"))
        page = searching.list_batches(wanted, query.status, limit=query.limit, cursor=query.cursor)
        return respond(Page([summarise_batch(batch) for batch in page.data], page.next_cursor))

    @documented(
        "Create a batch",
        {200: NewBatchOut, 201: NewBatchOut},
        body=NewBatch,
        query=NewBatchQuery,
        headers=[IDEMPOTENCY_KEY],
        takes_file=True,
    )
    def post(self, request: Request, query: NewBatchQuery) -> HttpResponse:
        """From JSON instructions or a bill run's file, all or nothing. A repeat or a dry run answers 200."""
        if has_file_body(request):
            return self._post_bill_run(request, query)
        body = parse_body(request, NewBatch)
        reason = "This query parameter is for a bill-run file. In JSON, each payment has its own."
        refuse_parameters(query, ["funding_source_id", "delivery_method", "columns"], reason)
        refuse_parameters(query, ["metadata"], "This query parameter is for a bill-run file. In JSON, use the body.")
        if "submit" in query.model_fields_set & body.model_fields_set and query.submit != body.submit:
            raise invalid("submit: The query and the body disagree.", "/submit")
        prepare = partial(
            accepting.prepare, self.caller, body.payments, submit=body.submit and query.submit, metadata=body.metadata
        )
        if query.dry_run:
            return _respond_preview(accepting.dry_run(prepare()), query)
        idempotency_key = claim_for(request, self.company.id, query, body)
        limit = query.limit or DEFAULT_LIMIT
        return create_batch_once(
            self.company.id, idempotency_key, lambda: accepting.commit(prepare(), idempotency_key), limit
        )

    def _post_bill_run(self, request: Request, query: NewBatchQuery) -> HttpResponse:
        if query.funding_source_id is None:
            raise invalid("fundingSourceId: A bill run needs this query parameter.", "/fundingSourceId")
        columns = fields_by_header(query.columns)
        prepare = partial(
            bill_runs.prepare,
            self.caller,
            request.body,
            funding_source_id=query.funding_source_id,
            delivery_method=query.delivery_method,
            columns=columns,
            submit=query.submit,
            metadata=metadata_of(query.metadata),
        )
        if query.dry_run:
            preview = bill_runs.dry_run(prepare())
            return with_report(_respond_preview(preview.accepted, query), preview.report)
        idempotency_key = claim_for(request, self.company.id, query, request.body)
        report = None

        def create() -> Accepted:
            nonlocal report
            prepared = prepare()
            report = prepared.report
            return bill_runs.commit(prepared, idempotency_key)

        response = create_batch_once(self.company.id, idempotency_key, create, query.limit or DEFAULT_LIMIT)
        report = report or bill_runs.report_on(self.company.id, request.body, query.delivery_method, columns)
        return with_report(response, report)


def _respond_preview(preview: Accepted, query: NewBatchQuery) -> HttpResponse:
    return respond_batch(polling.render_accepted(preview, limit=query.limit or MAX_BATCH_SIZE))


class OneBatch(CompanyView):
    @documented(
        "Poll a batch", {200: BatchOut | BatchStatusesOut, 304: None}, query=PollQuery, headers=["If-None-Match"]
    )
    def get(self, request: Request, id: str, query: PollQuery) -> HttpResponse:
        """Its status and counts, and a page of its payments in submitted order."""
        page: dict[str, Any] = {"start": offset_of(query), "limit": query.limit, "view": query.view}
        seen = request.META.get("HTTP_IF_NONE_MATCH")
        if seen and (etag := polling.read_etag(self.company.id, id, **page)) in seen:
            return HttpResponse(status=304, headers={"ETag": etag})
        return respond_batch(polling.read_batch(self.company.id, id, **page))


class Submit(CompanyView):
    @documented("Submit a draft", {200: BatchOut})
    def post(self, request: Request, id: str) -> HttpResponse:
        drafts.submit(self.caller, get_batch(self.company.id, id))
        return respond_batch(polling.read_batch(self.company.id, id))


class Approve(CompanyView):
    write_role = Role.APPROVE

    @documented("Approve held payments", {200: BatchOut}, body=Approval, headers=["If-Match"])
    def post(self, request: Request, id: str) -> HttpResponse:
        """Send the batch's ETag as `If-Match`: 412 means that what awaits approval has changed since."""
        batch = get_batch(self.company.id, id)
        approval = parse_body(request, Approval)
        approvals.approve(
            self.caller,
            batch,
            payment_ids=approval.payment_ids,
            comment=approval.comment,
            exclude_bills=[BillPosition(bill.payment_id, bill.index) for bill in approval.exclude_bills],
            seen_digests=_seen_digests(request),
        )
        return respond_batch(polling.read_batch(self.company.id, id))


class Reject(CompanyView):
    write_role = Role.APPROVE

    @documented("Reject held payments", {200: BatchOut}, body=Decision, headers=["If-Match"])
    def post(self, request: Request, id: str) -> HttpResponse:
        batch = get_batch(self.company.id, id)
        decision = parse_body(request, Decision)
        approvals.reject(
            self.caller,
            batch,
            payment_ids=decision.payment_ids,
            comment=decision.comment,
            seen_digests=_seen_digests(request),
        )
        return respond_batch(polling.read_batch(self.company.id, id))


class Abort(CompanyView):
    @documented("Abort unsent payments", {200: BatchOut}, body=AbortRequest)
    def post(self, request: Request, id: str) -> HttpResponse:
        """`notAborted` lists those left as they are, with the reason."""
        batch = get_batch(self.company.id, id)
        chosen = parse_body(request, AbortRequest)
        left = abort.abort_on_request(batch, chosen.payment_ids, actor=self.caller.actor)
        return respond_batch(polling.render_batch(get_batch(self.company.id, id), not_aborted=left))


class Reschedule(CompanyView):
    @documented(
        "Reschedule a batch's failures", {200: BatchOut, 201: BatchOut}, body=BatchReschedule, headers=[IDEMPOTENCY_KEY]
    )
    def post(self, request: Request, id: str) -> HttpResponse:
        """Makes one new batch, in order, of the payments named or of all that can be rescheduled."""
        batch = get_batch(self.company.id, id)
        asked = parse_body(request, BatchReschedule)
        idempotency_key = claim_for(request, self.company.id, asked)
        overrides = replacing.Overrides(asked.funding_source_id, asked.pay_date)
        return create_batch_once(
            self.company.id,
            idempotency_key,
            lambda: replacing.reschedule_batch(self.caller, batch, asked.payment_ids, overrides, idempotency_key),
        )


class ImportHistory(OperatorView):
    @documented("Import past payments", {200: BatchOut, 201: BatchOut}, body=History, headers=[IDEMPOTENCY_KEY])
    def post(self, request: Request, id: str) -> HttpResponse:
        """Finished payments from an earlier system. They move no money, so the Idempotency-Key is optional."""
        caller = Caller(get_company(id), OPERATOR)
        past = parse_body(request, History)
        idempotency_key = claim_for(request, id, past, key=new_id("history"))
        return create_batch_once(
            id, idempotency_key, lambda: accepting.commit(history.prepare(caller, past.payments), idempotency_key)
        )


def _seen_digests(request: Request) -> list[str] | None:
    header = request.headers.get("If-Match", "*").strip()
    return None if header == "*" else [polling.review_digest_in(etag) for etag in parse_etags(header) or [header]]
