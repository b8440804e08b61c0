"""A batch's page, which follows its payments as they move, and is where its held ones are reviewed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from companies.models import PersonRole
from core.problems import NotFound, Problem
from core.words import counted
from payments.domain import identity, replacement
from payments.domain.aborting import Verdict
from payments.domain.batch import Batch
from payments.domain.states import UNSENT, Phase
from payments.services import abort, drafts
from payments.services.approvers import may_decide
from payments.store import chunks
from payments.store.batches import find_batch, get_batch
from payments.store.payments import load_payments
from portal import paging, reviewing
from portal.progress import GROUPS, groups_of
from portal.views import CompanyPage, PersonPage

_MOST_FAULTS = 5
_MOST_SKIPPED = 20


class BatchPage(CompanyPage):
    section = "Payments"
    tab = "Batches"

    def get(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        batch = get_batch(self.company.id, batch_id)
        shown = self._group_to_show(batch)
        phases = GROUPS[shown].phases if shown in GROUPS else set(Phase)
        page = paging.page_of(request, [index for index, phase in enumerate(batch.phases) if phase in phases])
        payments = load_payments([identity.payment_id_of(batch.id, index) for index in page])
        # What was just read may be newer than the header, and an approval must name exactly what is shown.
        batch.fold({payment.index: payment.events for payment in payments})
        held = [payment for payment in payments if payment.awaits_approval] if shown == "held" else []
        skipped = chunks.read_skipped(batch)
        return self.render(
            "portal/batch.html",
            batch=batch,
            groups=groups_of([batch]),
            shown=shown,
            page=page,
            payments=payments,
            reviews=reviewing.reviews_of(self.caller, {batch.id: batch}, held) if held else [],
            reviewed_batches=[batch],
            # On a phone they would push the review out of sight.
            hides_tabs=bool(held),
            can_be_stopped=not {*UNSENT, Phase.DRAFT}.isdisjoint(batch.phases),
            has_failures=replacement.has_failures_to_replace(batch),
            skipped=skipped[:_MOST_SKIPPED],
            skipped_count=len(skipped),
        )

    def _group_to_show(self, batch: Batch) -> str:
        if asked := self.request.GET.get("show"):
            return asked if asked in GROUPS else "all"
        is_approver = self.membership.has_role(PersonRole.APPROVE) and may_decide(self.caller, batch)
        return "held" if is_approver and batch.awaits_approval else "all"


class BatchLink(PersonPage):
    """The link that `billpay pay` prints. Its key does not tell it the company's id."""

    def get(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        batch = find_batch(batch_id)
        if batch is None or not any(own.company_id == batch.company_id for own in self.memberships):
            raise NotFound("batch")
        return redirect("portal:batch", batch.company_id, batch.id)


class SubmitDraft(CompanyPage):
    def post(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        batch = get_batch(self.company.id, batch_id)
        try:
            drafts.submit(self.caller, batch)
        except Problem as problem:
            for fault in problem.faults[:_MOST_FAULTS]:
                messages.error(request, fault.detail)
        else:
            messages.success(request, "The batch is submitted.")
        return self.redirect("batch", batch.id)


class Stop(CompanyPage):
    def post(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        batch = get_batch(self.company.id, batch_id)
        verdicts = list(abort.try_to_abort(batch, None, actor=self.caller.actor).values())
        stopped = verdicts.count(Verdict.ABORT)
        if stopped:
            messages.success(request, f"Stopped: {counted(stopped, 'payment')}.")
        if others := len(verdicts) - stopped - verdicts.count(Verdict.ALREADY_ABORTED):
            messages.warning(request, f"Not stopped, having already started or ended: {counted(others, 'payment')}.")
        return self.redirect("batch", batch.id)
