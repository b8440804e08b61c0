"""The list of batches, a batch's page, and what staff can do to a whole batch."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from itertools import islice

from django import forms
from django.http import HttpRequest, HttpResponse

from companies.keys import describe_actor
from companies.models import Company
from company_forms import cells, exports, replacements
from company_forms.base import ActionForm
from company_forms.blocks import Block, Link, Table, Tile, Tiles
from company_forms.fields import choices
from console.kit import paging
from console.kit.actions import Call, Done, action
from console.kit.exports import export, export_button, wants_export
from console.kit.links import batch_link, batch_url, company_link, company_names, list_url, with_query
from console.kit.pages import Page, render_page
from console.kit.sections import Section
from console.pages import reviewing
from console.pages.filters import Filters
from console.pages.payment_tables import payment_table
from console.pages.reviewing import MOST_SHOWN, BatchApprovalForm, BatchReviewForm, still_held_in_words
from console.pages.uploads import upload_bill_run
from core.money import format_cents, to_dollars
from core.words import counted
from payments.domain import aborting, identity, replacement
from payments.domain.aborting import Verdict
from payments.domain.batch import Batch
from payments.domain.states import STATUS_OF, BatchStatus, Phase, Status
from payments.queries import searching
from payments.services import abort, approvals, drafts, replacing
from payments.store import chunks
from payments.store.batches import find_batch
from payments.store.payments import load_payments

_COLUMNS = ["Batch", "Created", "Company", "Created by", "Status", "Payments", "Amount", *map(cells.words, Status)]
_LEADS = {
    BatchStatus.DRAFT: "This is a draft; nothing moves until it is submitted.",
    BatchStatus.PENDING_APPROVAL: "Some payments are held until someone other than {maker} approves or rejects them.",
    BatchStatus.PROCESSING: "Payments are scheduled or under way.",
    BatchStatus.SETTLED: "Every vendor has been paid.",
    BatchStatus.PARTIALLY_SETTLED: "Some vendors were not paid by this batch; each payment's page says why.",
    BatchStatus.FAILED: "No vendor was paid by this batch; each payment's page says why.",
    BatchStatus.ABORTED: "Every payment was aborted.",
}


class BatchActionForm(ActionForm):
    def review(self) -> Sequence[Block]:
        return [_tiles(self.target)]


class BatchRescheduleForm(replacements.BatchRescheduleForm):
    def review(self) -> Sequence[Block]:
        return [payment_table(self.total_in_words(), self.eligible[:MOST_SHOWN], empty=self.when_empty)]


class AbortedRescheduleForm(BatchRescheduleForm):
    phase = Phase.ABORTED


def _has_aborted_replacements(batch: Batch) -> bool:
    """A batch's payments are all replacements, or none is."""
    left = (key for key in batch.payment_ids([Phase.ABORTED]) if identity.index_of(key) not in batch.replaced)
    return any(map(replacement.is_aborted_replacement, load_payments(islice(left, 1))))


@action(
    "Approve",
    "Releases every held payment of this batch, or counts as the first approval of one that needs two. "
    "If any of them changes before you confirm, nothing is approved.",
    form=BatchApprovalForm,
    applies=lambda batch: batch.status is BatchStatus.PENDING_APPROVAL,
    why_not=reviewing.why_not_approve_batch,
    tone="primary",
)
def approve_batch(call: Call) -> Done:
    left_out = call.data.get("leave_out", [])
    decided = approvals.approve(
        call.caller(call.target.company_id),
        call.target,
        exclude_bills=left_out,
        comment=call.data["comment"],
        seen_digests=[call.data["seen_digest"]],
    )
    outcome = still_held_in_words(decided) or "The held payments are approved."
    if left_out:
        outcome += f" {counted(len(left_out), 'bill')} {'was' if len(left_out) == 1 else 'were'} left out."
    return Done(outcome)


@action(
    "Reject",
    "Aborts every held payment of this batch for good, and refunds what was collected. Its other payments go on.",
    form=BatchReviewForm,
    applies=lambda batch: batch.status is BatchStatus.PENDING_APPROVAL,
    why_not=reviewing.why_not_decide,
    tone="danger",
)
def reject_batch(call: Call) -> Done:
    approvals.reject(
        call.caller(call.target.company_id),
        call.target,
        comment=call.data["comment"],
        seen_digests=[call.data["seen_digest"]],
    )
    return Done("The held payments are rejected.")


@action(
    "Submit",
    "Checks the draft again and sets its payments going.",
    form=BatchActionForm,
    applies=lambda batch: batch.status is BatchStatus.DRAFT,
    tone="primary",
)
def submit_batch(call: Call) -> Done:
    drafts.submit(call.caller(call.target.company_id), call.target)
    return Done("The batch is submitted.")


@action(
    "Abort",
    "Stops, for good, every payment of this batch that has not gone to a provider.",
    form=BatchActionForm,
    applies=aborting.has_stoppable_payments,
    tone="danger",
)
def abort_batch(call: Call) -> Done:
    verdicts = Counter(abort.try_to_abort(call.target, None, actor=call.actor).values())
    message = f"{verdicts.pop(Verdict.ABORT, 0):,} of {counted(call.target.size, 'payment')} aborted."
    rest = ", ".join(f"{count:,} {cells.words(verdict).lower()}" for verdict, count in sorted(verdicts.items()))
    return Done(f"{message} The rest were left: {rest}." if rest else message)


@action(
    "Reschedule failures",
    "Pays these payments again, in one new batch. A payment is replaced at most once.",
    form=BatchRescheduleForm,
    applies=replacement.has_failures_to_replace,
)
def reschedule_batch(call: Call) -> Done:
    return _reschedule(call)


@action(
    "Reschedule aborted",
    "These replaced failed payments and were aborted, so their bills are unpaid. Pays them again, in one new batch.",
    form=AbortedRescheduleForm,
    applies=_has_aborted_replacements,
)
def reschedule_aborted(call: Call) -> Done:
    return _reschedule(call)


def _reschedule(call: Call) -> Done:
    batch = call.target
    form = call.form
    reschedule = partial(
        replacing.reschedule_batch, call.caller(batch.company_id), batch, form.chosen, form.overrides()
    )
    new_id = call.once(batch.company_id, lambda idempotency_key: reschedule(idempotency_key).batch.id)
    return Done("This is the new batch.", batch_url(new_id))


class BatchFilters(Filters):
    status = forms.TypedChoiceField(
        choices=choices(BatchStatus, "Any"), coerce=BatchStatus, empty_value=None, required=False
    )


class Batches(Section):
    key = "console_batch"
    title = "Batches"
    icon = "stacks"
    item_actions = (approve_batch, submit_batch, reschedule_batch, reschedule_aborted, reject_batch, abort_batch)

    def list_view(self, request: HttpRequest) -> HttpResponse:
        filters = BatchFilters(request.GET)
        page = Page(self.title, [], buttons=[export_button(request)])
        if upload_bill_run.is_allowed(request):
            page.buttons = [Link(upload_bill_run.label, list_url(Company), "primary"), *page.buttons]
        if filters.is_valid():
            read = partial(searching.list_batches, filters.wanted(), filters.cleaned_data["status"])
            if wants_export(request):
                name_of = cache(lambda company_id: company_names([company_id])[company_id])
                rows = exports.read_all(read, lambda batch: _row(batch, name_of(batch.company_id)))
                return export(request, self.title, _COLUMNS, rows)
            page.blocks = [filters.read_page(request, read, _batch_table)]
        return render_page(request, page, filters=filters)

    def find(self, request: HttpRequest, item_id: str) -> Batch | None:
        return find_batch(item_id)

    def name_of(self, item: Batch) -> str:
        return f"Batch of {counted(item.size, 'payment')}, {format_cents(item.outcome().total_cents)}"

    def export_item(self, request: HttpRequest, item: Batch) -> HttpResponse:
        rows = [exports.payment_row(payment) for payment in load_payments(_chosen_ids(request, item))]
        return export(request, item.id, exports.PAYMENT_COLUMNS, rows)

    def page(self, request: HttpRequest, item: Batch) -> Page:
        cursor = request.GET.get("cursor", "")
        remaining = [payment_id for payment_id in _chosen_ids(request, item) if payment_id >= cursor]
        following = next(iter(remaining[paging.PAGE_SIZE :]), None)
        table = payment_table("Payments", load_payments(remaining[: paging.PAGE_SIZE]))
        table.links = paging.page_links(request, following, first="First", more="Next")
        blocks: list[Block] = [_tiles(item, request), table]
        if skipped := chunks.read_skipped(item):
            rows = [(skip.vendor, cells.money(skip.net_cents), skip.reason) for skip in skipped[:MOST_SHOWN]]
            blocks.append(Table(f"{counted(len(skipped), 'vendor')} skipped", ["Vendor", "Net>", "Why"], rows))
        company = company_link(item.company_id, company_names([item.company_id])[item.company_id])
        maker = describe_actor(item.created_by)
        made = f"made by {maker} on {item.created_at:%Y-%m-%d at %H:%M}"
        return Page(
            self.name_of(item),
            blocks,
            badge=cells.badge(item.status),
            subtitle=cells.several([company, cells.code(item.id), made]),
            lead=_LEADS[item.status].format(maker=maker),
            tone=cells.tone_of(item.status),
            buttons=[export_button(request)],
        )


def _batch_table(batches: Sequence[Batch]) -> Table:
    names = company_names(batch.company_id for batch in batches)
    rows = []
    for batch in batches:
        outcome = batch.outcome()
        counts = ", ".join(f"{count:,} {cells.words(status).lower()}" for status, count in outcome.counts.items())
        status = cells.noted(cells.badge(outcome.status), counts)
        totals = cells.number(batch.size), cells.money(outcome.total_cents)
        rows.append((batch_link(batch.id), names[batch.company_id], *totals, status, cells.moment(batch.created_at)))
    return Table("", ["Batch", "Company", "Payments>", "Amount>", "Status", "Created"], rows)


def _chosen_ids(request: HttpRequest, batch: Batch) -> list[str]:
    status = request.GET.get("status")
    return batch.payment_ids({phase for phase in Phase if status in (None, STATUS_OF[phase])})


def _tiles(batch: Batch, request: HttpRequest | None = None) -> Tiles:
    def url(status: str | None) -> str:
        return with_query(request, status=status, cursor=None) if request else ""

    outcome = batch.outcome()
    tiles = [
        Tile(cells.words(status), f"{count:,}", format_cents(outcome.cents[status]), url(status), cells.tone_of(status))
        for status, count in outcome.counts.items()
    ]
    return Tiles("", [Tile("All", f"{batch.size:,}", format_cents(outcome.total_cents), url(None)), *tiles])


def _row(batch: Batch, company_name: str) -> Sequence[object]:
    outcome = batch.outcome()
    return (
        *(batch.id, batch.created_at, company_name, batch.created_by, outcome.status, batch.size),
        to_dollars(outcome.total_cents),
        *(outcome.counts.get(status, 0) for status in Status),
    )


batches = Batches()
