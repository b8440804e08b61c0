"""What staff can do to one payment."""

from collections.abc import Callable, Sequence
from typing import Any

from django import forms

from bookkeeping import actions as booking_actions
from company_forms import cells, replacements
from company_forms.base import ActionForm
from company_forms.blocks import Block
from console.kit.actions import Call, Done, action
from console.kit.links import payment_url, row_link
from console.pages import reviewing
from console.pages.payment_tables import payment_table
from console.pages.reviewing import PaymentApprovalForm, PaymentReviewForm, still_held_in_words
from core.problems import Conflict, PreconditionFailed
from notifications import message_log
from payments.domain import aborting, consequences, identity, replacement
from payments.domain.aborting import Verdict
from payments.domain.batch import Accepted
from payments.jobs import status_sync
from payments.services import abort, approvals, recall, replacing, staff_resolutions
from payments.store.batches import get_batch
from payments.store.idempotency import UsedIdempotencyKey


class PaymentActionForm(ActionForm):
    def review(self) -> Sequence[Block]:
        return [payment_table("", [self.target])]


class RescheduleForm(replacements.RescheduleForm):
    def review(self) -> Sequence[Block]:
        return [payment_table("", [self.target]), self.destination(row_link(self.vendor))]


class ReissueForm(RescheduleForm, replacements.ReissueForm):
    pass


class TransferOutcomeForm(PaymentActionForm):
    transfer = forms.IntegerField(widget=forms.HiddenInput)
    went_through = forms.ChoiceField(widget=forms.RadioSelect)

    def prepare(self) -> None:
        transfer = self.target.open_transfer or self.target.transfers[-1]
        self.initial["transfer"] = transfer.number
        field: Any = self.fields["went_through"]
        field.label = f"What does {transfer.channel or 'the provider'} say of the {transfer.kind.lower()}?"
        field.choices = [("yes", "It went through"), ("no", "It did not go through, and never will")]


class ReplayMessageForm(ActionForm):
    message = forms.ChoiceField(widget=forms.RadioSelect)

    def prepare(self) -> None:
        field: Any = self.fields["message"]
        field.choices = {
            log.reference: f"{log.channel.capitalize()} {log.about} to {log.recipient or '…'}: {log.outcome.lower()}"
            for log in message_log.of_payment(self.target)
        }
        field.help_text = "" if field.choices else "Nothing has been sent about this payment."


@action(
    "Approve",
    "Releases this payment, to be paid as shown here. If it needs two approvers, the second releases it.",
    form=PaymentApprovalForm,
    applies=lambda payment: payment.awaits_approval,
    why_not=reviewing.why_not_approve_payment,
    tone="primary",
)
def approve_payment(call: Call) -> Done:
    payment = call.target
    decided = approvals.approve(
        call.caller(payment.company_id),
        call.form.batch,
        payment_ids=[payment.id],
        exclude_bills=call.data.get("leave_out", []),
        comment=call.data["comment"],
        seen_digests=[call.data["seen_digest"]],
    )
    return Done(still_held_in_words(decided) or "Your decision has been recorded.")


@action(
    "Reject",
    "Aborts this payment for good. The vendor is not paid, and whatever was collected is refunded.",
    form=PaymentReviewForm,
    applies=lambda payment: payment.awaits_approval,
    why_not=reviewing.why_not_reject_payment,
    tone="danger",
)
def reject_payment(call: Call) -> Done:
    caller = call.caller(call.target.company_id)
    approvals.reject(
        caller,
        call.form.batch,
        payment_ids=[call.target.id],
        comment=call.data["comment"],
        seen_digests=[call.data["seen_digest"]],
    )
    return Done("The payment is rejected.")


@action(
    "Abort",
    "Stops this payment for good, before any money moves.",
    form=PaymentActionForm,
    applies=lambda payment: aborting.decide_for(payment) is Verdict.ABORT,
    tone="danger",
)
def abort_payment(call: Call) -> Done:
    batch = get_batch(call.target.company_id, call.target.batch_id)
    if left := abort.abort_on_request(batch, [call.target.id], actor=call.actor):
        raise Conflict("NOT_ABORTED", f"It was not aborted: {cells.words(left[call.target.id]).lower()}.")
    return Done("The payment is aborted.")


def _replace(call: Call, create: Callable[[UsedIdempotencyKey], Accepted]) -> Done:
    batch_id = call.once(call.target.company_id, lambda idempotency_key: create(idempotency_key).batch.id)
    successor = identity.payment_id_of(batch_id, 0)
    return Done("This is the new payment.", payment_url(successor))


@action(
    "Reschedule",
    "Pays the same bills again, as a new payment. A payment is replaced at most once.",
    form=RescheduleForm,
    applies=lambda payment: replacement.why_not_reschedule(payment) is None,
    tone="primary",
)
def reschedule_payment(call: Call) -> Done:
    caller = call.caller(call.target.company_id)
    return _replace(
        call,
        lambda idempotency_key: replacing.reschedule(caller, [call.target], call.form.overrides(), idempotency_key),
    )


@action(
    "Reissue",
    "Pays the same bills as a new payment, which is collected afresh. Unless it was aborted or its check stopped, "
    "first correct the vendor's details, or choose another source or method.",
    form=ReissueForm,
    applies=lambda payment: replacement.why_not_reissue(payment) is None,
    tone="primary",
)
def reissue_payment(call: Call) -> Done:
    caller = call.caller(call.target.company_id)
    return _replace(
        call, lambda idempotency_key: replacing.reissue(caller, call.target, call.form.overrides(), idempotency_key)
    )


@action(
    "Recall",
    "Stops the payment before it reaches the vendor. The company is refunded once the funding hold ends.",
    form=PaymentActionForm,
    applies=recall.can_recall,
    tone="danger",
)
def recall_payment(call: Call) -> Done:
    call.once(
        call.target.company_id, lambda idempotency_key: recall.recall(call.target, idempotency_key, actor=call.actor).id
    )
    return Done("The payment is recalled.")


@action(
    "Ask the provider again",
    "Asks about each of the payment's transfers now, and acts on the answer.",
    audited_as="payment.asked_again",
    form=PaymentActionForm,
    applies=lambda payment: any(map(status_sync.can_still_change, payment.transfers)),
)
def ask_again(call: Call) -> Done:
    entries = len(call.target.timeline)
    has_news = len(status_sync.ask_again(call.target).timeline) > entries
    return Done("The provider's answer is in the timeline." if has_news else "The provider has nothing new to say.")


@action(
    "Record the outcome",
    "Only for a transfer that the provider cannot report on. Your word is acted on until the provider says otherwise: "
    "if it is wrong, money can be paid twice, or paid out without having been collected. An entry that has not been "
    "sent is cancelled. The company can read your reason.",
    form=TransferOutcomeForm,
    applies=lambda payment: payment.open_transfer is not None,
    tone="danger",
)
def resolve_transfer(call: Call) -> Done:
    # A settled funding starts the delivery, which a repeat must not settle in turn.
    transfer = call.target.open_transfer
    if transfer is None or call.data["transfer"] != transfer.number:
        raise PreconditionFailed("PRECONDITION_FAILED", "The payment has moved on.")
    went_through = call.data["went_through"] == "yes"
    staff_resolutions.resolve_transfer(call.target, went_through=went_through, actor=call.actor, reason=call.reason)
    return Done("The outcome is recorded.")


@action(
    "Refund again",
    "Sends the company's refund anew, to the account or card that paid. The company can read your reason.",
    form=PaymentActionForm,
    applies=consequences.has_failed_refund,
    tone="primary",
)
def refund_again(call: Call) -> Done:
    staff_resolutions.refund_again(call.target, actor=call.actor, reason=call.reason)
    return Done("The refund is on its way.")


@action(
    "Book again",
    "Compares QuickBooks with this payment and puts it right. The entry is looked up first, so it is never doubled.",
    form=PaymentActionForm,
    applies=lambda payment: payment.concerns_books,
)
def book_again(call: Call) -> Done:
    booking_actions.book_again(call.target, actor=call.actor)
    return Done("The booking is queued.")


@action(
    "Replay a message",
    "Sends a webhook or mail about this payment again. A mail that is no longer true is skipped.",
    form=ReplayMessageForm,
    applies=lambda payment: not payment.is_imported,
)
def replay_message(call: Call) -> Done:
    message_log.replay(call.data["message"], actor=call.actor)
    return Done("It is queued to be sent again.")


ACTIONS = (
    *(approve_payment, reschedule_payment, reissue_payment, refund_again, ask_again, book_again, replay_message),
    *(reject_payment, abort_payment, recall_payment, resolve_transfer),
)
