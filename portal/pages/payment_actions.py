"""Stopping, recalling, moving, rescheduling and reissuing payments."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponse

from bookkeeping import actions as booking_actions
from companies.models import Company
from companies.tenants import get_company
from company_forms import pickers, replacements
from company_forms.base import ActionForm
from company_forms.blocks import Block, Notice
from core.problems import Conflict
from payments.domain import aborting, replacement
from payments.domain.batch import Batch
from payments.domain.booking import BookingStatus
from payments.domain.payment import Payment
from payments.domain.states import UNSTARTED
from payments.services import abort, pay_date_changes, recall, replacing
from payments.store import idempotency
from payments.store.batches import get_batch
from payments.store.idempotency import UsedIdempotencyKey
from payments.store.payments import get_payment
from portal import paging
from portal.blocks import PaymentList
from portal.form_pages import FormPage, NewBatchPage


class PayDateForm(ActionForm):
    def prepare(self) -> None:
        company = get_company(self.target.company_id)
        self.fields["pay_date"] = pickers.PayDateField(company, required=True, help_text="")


class PaymentAction(FormPage):
    """`applies` says where its button is shown. The service that it calls has the last word."""

    section = tab = "Payments"

    @staticmethod
    def applies(payment: Payment) -> bool:
        raise NotImplementedError

    def find(self, payment_id: str) -> Payment:
        return get_payment(self.company.id, payment_id)

    def blocks_above(self, form: Any) -> Sequence[Block]:
        return [PaymentList("", [self.target])]

    def back_url(self) -> str:
        return self.url("payment", self.target.id)


class Stop(PaymentAction):
    title = "Stop"
    lead = "Stops this payment for good, before any money moves."
    button = "Stop the payment"
    is_dangerous = True

    @staticmethod
    def applies(payment: Payment) -> bool:
        return aborting.decide_for(payment) is aborting.Verdict.ABORT

    def carry_out(self, form: object) -> HttpResponse:
        batch = get_batch(self.company.id, self.target.batch_id)
        if abort.abort_on_request(batch, [self.target.id], actor=self.caller.actor):
            raise Conflict("NOT_ABORTED", "It has already started or ended, so it was not stopped.")
        return self.done("The payment is stopped.")


class Recall(PaymentAction):
    title = "Recall"
    lead = "Stops the payment before it reaches the vendor. You are refunded once the funding hold ends."
    button = "Recall the payment"
    is_dangerous = True
    applies = staticmethod(recall.can_recall)

    def carry_out(self, form: object) -> HttpResponse:
        claim = self.claim()
        idempotency.once(claim, lambda: recall.recall(self.target, claim, actor=self.caller.actor).id, str)
        return self.done("The payment is recalled.")


class MovePayDate(PaymentAction):
    form_class = PayDateForm
    title = "Change the date"
    lead = "The pay date is the day on which the money is collected from you."

    @staticmethod
    def applies(payment: Payment) -> bool:
        return payment.phase in UNSTARTED and not payment.is_imported

    def carry_out(self, form: PayDateForm) -> HttpResponse:
        pay_date_changes.move(self.caller, self.target, form.cleaned_data["pay_date"])
        return self.done("The pay date is changed.")


class BookAgain(PaymentAction):
    title = button = "Book again"
    lead = (
        "Compares QuickBooks with this payment and puts it right. The entry is looked up first, so it is never doubled."
    )

    @staticmethod
    def applies(payment: Payment) -> bool:
        return payment.booking.status is BookingStatus.NEEDS_ATTENTION

    def carry_out(self, form: object) -> HttpResponse:
        booking_actions.book_again(self.target, actor=self.caller.actor)
        return self.done("It will be booked again in a moment.")


class Reschedule(PaymentAction, NewBatchPage):
    form_class: type[ActionForm] = replacements.RescheduleForm
    title = "Reschedule"
    lead = "Pays the same bills again, as a new payment. A payment is replaced at most once."

    @staticmethod
    def applies(payment: Payment) -> bool:
        return replacement.why_not_reschedule(payment) is None

    def blocks_above(self, form: Any) -> Sequence[Block]:
        vendor = self.link(form.vendor.name, "vendor", form.vendor.id)
        return [*super().blocks_above(form), form.destination(vendor), *_card_fee(self.company)]

    def make_batch(self, form: Any, idempotency_key: UsedIdempotencyKey) -> str:
        return replacing.reschedule(self.caller, [self.target], form.overrides(), idempotency_key).batch.id


class Reissue(Reschedule):
    form_class = replacements.ReissueForm
    title = "Reissue"
    lead = (
        "Pays the same bills as a new payment, which is collected afresh. Unless it was stopped, "
        "first correct the vendor's details, or choose another account or method."
    )

    @staticmethod
    def applies(payment: Payment) -> bool:
        return replacement.why_not_reissue(payment) is None

    def make_batch(self, form: Any, idempotency_key: UsedIdempotencyKey) -> str:
        return replacing.reissue(self.caller, self.target, form.overrides(), idempotency_key).batch.id


class RescheduleFailures(NewBatchPage):
    section = "Payments"
    tab = "Batches"
    form_class = replacements.BatchRescheduleForm
    title = "Reschedule failures"
    lead = "Pays these payments again, in one new batch. A payment is replaced at most once."

    def find(self, batch_id: str) -> Batch:
        return get_batch(self.company.id, batch_id)

    def back_url(self) -> str:
        return self.url("batch", self.target.id)

    def blocks_above(self, form: Any) -> Sequence[Block]:
        note = f"The first {paging.PAGE_SIZE} are shown." if form.eligible[paging.PAGE_SIZE :] else ""
        payments = PaymentList(form.total_in_words(), form.eligible[: paging.PAGE_SIZE], form.when_empty, note=note)
        return [payments, *_card_fee(self.company)]

    def make_batch(self, form: Any, idempotency_key: UsedIdempotencyKey) -> str:
        overrides = form.overrides()
        return replacing.reschedule_batch(self.caller, self.target, form.chosen, overrides, idempotency_key).batch.id


def _card_fee(company: Company) -> list[Notice]:
    percent = company.card_fee_basis_points / 100
    return [Notice("", f"Paying from a card adds a fee of {percent:g}%.", "plain")] if percent else []


BY_URL_NAME: dict[str, type[PaymentAction]] = {
    "reschedule": Reschedule,
    "reissue": Reissue,
    "move_pay_date": MovePayDate,
    "book_again": BookAgain,
    "recall": Recall,
    "stop_payment": Stop,
}
