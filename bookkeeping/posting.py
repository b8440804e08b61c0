"""One pass over a group of payments: look up, void, record the intent, create."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.db.models import F, Q
from more_itertools import chunked

from bookkeeping import planning
from bookkeeping.models import BookBill
from bookkeeping.planning import Plan
from bookkeeping.quickbooks import throttle
from bookkeeping.quickbooks.client import BATCH_SIZE, Client
from bookkeeping.quickbooks.entities import BillPayment, Entry, Fault, ItemAnswer, Purchase
from bookkeeping.quickbooks.errors import Faulted
from bookkeeping.results import Outcome, Results
from bookkeeping.rules import attention, entries, outcomes
from bookkeeping.rules.attention import Attention, Code
from core import clock, work
from core.ids import new_id
from payments.payment import Payment
from rails.transfers import OutcomeUnknown, Refused

_KINDS: tuple[type[Entry], ...] = (BillPayment, Purchase)
# Unreadable, a repeated request id, a stale SyncToken, a number in use: the next look-up tells.
_MAY_PASS = (0, 600, 5010, 6140)
_FIRST_SERVER_FAULT = 10_000
_NOT_FOUND = 610


class Posting:
    """What is learnt goes into `results` at once, so it is kept if a later call fails."""

    def __init__(self, client: Client, results: Results) -> None:
        self._client = client
        self._realm_id = client.connection.realm_id
        self._results = results
        self.changed_bills = False

    def run(self) -> None:
        for payment in self._results.undecided():
            if outcomes.may_have_entry(payment) and payment.booking.realm_id != self._realm_id:
                cause = f"It was booked in QuickBooks company {payment.booking.realm_id}, which is not connected now."
                self._need_attention(payment, Attention(Code.OTHER_COMPANY, cause))
        asked_at = clock.now()
        found = self._look_up(self._results.undecided())
        to_void, to_create, cleared = [], [], []
        for payment in self._results.undecided():
            if found[payment.id] and payment.belongs_in_books:
                self._entered(payment, found[payment.id])
            elif found[payment.id]:
                to_void.append(payment)
            elif (certain_at := _absence_certain_at(payment)) and asked_at < certain_at:
                self._results.decide(payment, partial(outcomes.postpone, until=certain_at))
            elif payment.belongs_in_books:
                to_create.append(payment)
            else:
                cleared.append(payment)
        self._clear([(payment, None) for payment in cleared])
        for group in chunked(to_void, BATCH_SIZE):
            self._void(group, found)
        if to_create:
            self._create(to_create)

    def _look_up(self, payments: Sequence[Payment]) -> dict[str, list[Entry]]:
        """Return the entries that stand for each payment: by reference, or by id if someone has changed that."""
        found: dict[str, list[Entry]] = defaultdict(list)
        references = {entries.reference_of(payment.id): payment.id for payment in payments}
        for kind in _KINDS:
            for entry in self._client.among(kind, "DocNumber", references):
                found[references.get(entry.doc_number.upper(), "")].append(entry)
        known = {it.booking.transaction_id: it.id for it in payments if it.booking.transaction_id and not found[it.id]}
        for kind in _KINDS:
            for entry in self._client.among(kind, "Id", known):
                found[known[entry.id]].append(entry)
        return {payment.id: [entry for entry in found[payment.id] if not entry.is_voided] for payment in payments}

    def _void(self, payments: Sequence[Payment], found: Mapping[str, Sequence[Entry]]) -> None:
        """Voiding twice does no harm, so it needs no intent. Of several entries, each pass takes one."""
        items = {entries.item_id_of(payment.id): entries.undoing(found[payment.id][0]) for payment in payments}
        answers = self._client.batch(new_id("void"), items)
        undone = []
        for payment in payments:
            answer = answers.get(entries.item_id_of(payment.id))
            if answer and answer.entry and len(found[payment.id]) == 1:
                undone.append((payment, found[payment.id][0]))
            elif answer and answer.fault:
                self._client.lapse_on(answer.fault)
                may_pass = _may_pass(answer.fault) or answer.fault.code == _NOT_FOUND
                outcome = outcomes.set_back if may_pass else outcomes.need_attention
                self._results.decide(payment, partial(outcome, why=attention.of_fault(answer.fault)))
        self._clear(undone)

    def _clear(self, undone: Sequence[tuple[Payment, Entry | None]]) -> None:
        """The payments' bills count as open from now on, and the next sync brings their exact balances."""
        if not undone:
            return
        linked = [bill_id for _, entry in undone if entry for bill_id in entry.linked_ids]
        theirs = Q(paid_by__in=[payment.id for payment, _ in undone])
        theirs |= Q(connection=self._client.connection, quickbooks_id__in=linked)
        self.changed_bills |= bool(BookBill.objects.filter(theirs).update(paid_by=None, balance_cents=F("total_cents")))
        for payment, entry in undone:
            self._results.decide(payment, partial(outcomes.cleared, undone=entry))

    def _create(self, payments: Sequence[Payment]) -> None:
        planned = planning.plan(self._client, payments)
        plans = {payment_id: plan for payment_id, plan in planned.items() if isinstance(plan, Plan)}
        for payment in payments:
            if isinstance(why := planned.get(payment.id), Attention):
                self._results.decide(payment, partial(outcomes.refused, why=why))
        requests = _as_requests([payment for payment in payments if payment.id in plans])
        requests = requests[: throttle.usage(self._realm_id).free_batches()]
        # Past the grace, so that the intent queues no second look at payments that this pass is about to finish.
        look_after = max(_time_in_doubt(), work.GRACE + timedelta(seconds=2))
        intents: dict[str, Outcome] = {
            payment_id: partial(outcomes.intend, realm_id=self._realm_id, request_id=request_id, look_after=look_after)
            for request_id, payment_ids in requests
            for payment_id in payment_ids
        }
        if not intents:
            return
        self._mark_bills({payment_id: plans[payment_id] for payment_id in intents})
        deadline = clock.now() + settings.QUICKBOOKS_TIMEOUT
        ours = self._results.record_now(intents)
        groups = {request_id: [ours[it] for it in payment_ids if it in ours] for request_id, payment_ids in requests}
        self._send({request_id: group for request_id, group in groups.items() if group}, plans, deadline)

    def _send(self, requests: dict[str, list[Payment]], plans: Mapping[str, Plan], deadline: datetime) -> None:
        """Past the deadline nothing more is sent, as another worker may soon trust an empty look-up."""
        lost = None
        try:
            for request_id, payments in list(requests.items()):
                if clock.now() >= deadline:
                    break
                items = {entries.item_id_of(payment.id): plans[payment.id].item for payment in payments}
                del requests[request_id]
                try:
                    answers = self._client.batch(request_id, items)
                except Refused:
                    requests[request_id] = payments
                    raise
                except Faulted as error:
                    for payment in payments:
                        self._results.decide(payment, partial(outcomes.set_back, why=attention.of_fault(error.fault)))
                except OutcomeUnknown as error:
                    lost = error
                else:
                    self._take_answers(payments, answers)
        finally:
            for payment in (payment for unsent in requests.values() for payment in unsent):
                self._results.decide(payment, outcomes.not_taken)
        if lost:
            raise lost

    def _take_answers(self, payments: Sequence[Payment], answers: Mapping[str, ItemAnswer]) -> None:
        for payment in payments:
            answer = answers.get(entries.item_id_of(payment.id))
            if answer and answer.entry:
                self._entered(payment, [answer.entry])
                continue
            fault = answer.fault if answer and answer.fault else Fault()
            outcome = outcomes.set_back if _may_pass(fault) else outcomes.refused
            self._results.decide(payment, partial(outcome, why=attention.of_fault(fault)))

    def _mark_bills(self, plans: Mapping[str, Plan]) -> None:
        marked = []
        for payment_id, plan in plans.items():
            for bill in plan.bills:
                bill.paid_by = payment_id
                marked.append(bill)
        unique = list(dict.fromkeys(marked))
        BookBill.objects.bulk_create(unique, update_conflicts=True, unique_fields=["id"], update_fields=["paid_by"])

    def _entered(self, payment: Payment, found: Sequence[Entry]) -> None:
        self.changed_bills |= bool(found[0].linked_ids)
        self._results.learn(payment, partial(outcomes.entered, found=found, realm_id=self._realm_id))

    def _need_attention(self, payment: Payment, why: Attention) -> None:
        self._results.decide(payment, partial(outcomes.need_attention, why=why))


def _time_in_doubt() -> timedelta:
    """The last call of a pass may leave a whole timeout after its intent, and QuickBooks may then work on it."""
    return settings.QUICKBOOKS_TIMEOUT + settings.QUICKBOOKS_GIVES_UP_AFTER


def _absence_certain_at(payment: Payment) -> datetime | None:
    """Until then, an entry that was sent and not answered may still appear."""
    sent_at = payment.booking.sent_at
    return sent_at + _time_in_doubt() if sent_at else None


def _as_requests(payments: Sequence[Payment]) -> list[tuple[str, list[str]]]:
    """Group payments into batch calls. One that was sent before goes again under the same request id."""
    by_request: dict[str | None, list[str]] = defaultdict(list)
    for payment in payments:
        by_request[payment.booking.request_id].append(payment.id)
    fresh = [(new_id("book"), group) for group in chunked(by_request.pop(None, []), BATCH_SIZE)]
    return [*((request_id, group) for request_id, group in by_request.items() if request_id), *fresh]


def _may_pass(fault: Fault) -> bool:
    return fault.code in _MAY_PASS or fault.code >= _FIRST_SERVER_FAULT
