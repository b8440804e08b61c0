"""Applies the returns and changes in a bank's file to transfers of any channel."""

from collections import defaultdict
from collections.abc import Sequence

from more_itertools import chunked
from msgspec.structs import replace

from core import cases, clock
from core.money import format_cents
from payments.domain.payment import Payment
from payments.domain.reports import apply_report
from payments.jobs import micro_deposits, updating
from payments.jobs.incoming_reports import prepare_for_report
from payments.jobs.transfer_requests import request_for
from payments.store import lookups
from payments.store.payments import load_payments
from rails import inbound, return_codes
from rails.files import matching
from rails.files.entries import Answer, Entry
from rails.transfers import Correction, Kind, Report, State, TransferKey, TransferRequest

UNMATCHED = "unmatched_return"
DISHONOR = "dishonored_return"
UNUSABLE_CHANGE = "unusable_change"
# Noted on a transfer, because its provider's list of transfers may not show the return.
RETURNED_BY_FILE = "returned by file"
_GROUP_SIZE = 50


def apply(answered: Sequence[tuple[Entry, Answer]]) -> list[inbound.Match | None]:
    """Safe to repeat: a report that a transfer already has changes nothing, and each case opens once."""
    return [match for group in chunked(answered, _GROUP_SIZE) for match in _apply_group(group)]


def _apply_group(answered: Sequence[tuple[Entry, Answer]]) -> list[inbound.Match | None]:
    traces = {answer.original_trace for _, answer in answered}
    _learn_traces(traces)
    found = load_payments(
        payment_id for trace in traces for payment_id in lookups.payment_ids(lookups.Term.TRACE_NUMBER, trace)
    )
    same_trace: dict[str | None, list[TransferRequest]] = defaultdict(list)
    channel_of = {}
    for payment in found:
        for transfer in payment.transfers:
            if transfer.channel and transfer.trace_number in traces:
                same_trace[transfer.trace_number].append(request_for(payment, transfer))
                channel_of[payment.key_of(transfer)] = transfer.channel
    for micro_entry in micro_deposits.with_traces(traces):
        request = micro_deposits.request_for(micro_entry)
        same_trace[micro_entry.trace_number].append(request)
        channel_of[request.key] = micro_entry.deposits.channel

    matches: list[inbound.Match | None] = []
    reports: dict[str, list[tuple[int, Report]]] = defaultdict(list)
    for entry, answer in answered:
        originals = matching.originals(entry, answer, same_trace[answer.original_trace])
        if len(originals) != 1:
            _open_unmatched(entry, answer, originals, same_trace[answer.original_trace])
            matches.append(None)
            continue
        key = originals[0].key
        matches.append(inbound.Match(channel_of[key], key))
        report = _report_or_case(entry, answer, key)
        if report and key.kind is Kind.VERIFICATION:
            micro_deposits.take_report(key, report)
        elif report:
            reports[key.payment_id].append((key.number, report))

    def take_reports(payment: Payment) -> None:
        for number, report in reports[payment.id]:
            transfer = payment.transfers[number]
            prepare_for_report(payment, transfer, report)
            apply_report(payment, transfer, report, clock.now())
            if report.state is transfer.state is State.RETURNED:
                transfer.first_time(RETURNED_BY_FILE)

    updating.update([payment for payment in found if payment.id in reports], take_reports)
    return matches


def _learn_traces(traces: set[str]) -> None:
    """A worker that died after storing a file's entry left its payment without the trace that a return names."""
    own = matching.own_entries(traces)

    def learn(payment: Payment) -> None:
        for transfer in payment.transfers:
            transfer.trace_number = transfer.trace_number or own.get(payment.key_of(transfer))

    updating.update(load_payments(key.payment_id for key in own), learn)


def _report_or_case(entry: Entry, answer: Answer, key: TransferKey) -> Report | None:
    """Return what the entry says of its transfer, or hand it to a person if it cannot be acted on."""
    if answer.is_change:
        correction = answer.correction()
        if correction != Correction(code=answer.code):
            # A change says that the entry arrived, not that it has settled.
            return Report(state=State.PENDING, correction=correction)
        kind = UNUSABLE_CHANGE
        advice = "It holds no bank details that can be applied. Ask the bank what to change."
    else:
        code = return_codes.lookup(answer.code)
        if not code.is_dishonor:
            message = f"{code.meaning} Its code is {answer.reject_code}." if answer.reject_code else code.meaning
            return replace(return_codes.report_of(code.code), message=message)
        kind = DISHONOR
        advice = f"{code.meaning} {code.next_step}"
    summary = f"The bank sent {answer.code} for the {key.kind.lower()} with trace {answer.original_trace}. {advice}"
    occasion = _occasion(entry, answer)
    cases.open_case(kind=kind, subject=key.payment_id, occasion=occasion, company_id=key.company_id, summary=summary)
    return None


def _open_unmatched(
    entry: Entry, answer: Answer, originals: Sequence[TransferRequest], same_trace: Sequence[TransferRequest]
) -> None:
    payments = ", ".join(request.key.payment_id for request in (originals or same_trace)[:10])
    if originals:
        finding = f"It fits several transfers equally, of {payments}."
    elif same_trace:
        finding = f"A transfer of {payments} has that trace, but another amount, account, direction or date."
    else:
        finding = "No transfer has that trace."
    code = f"the reject {answer.reject_code}" if answer.reject_code else answer.code
    what = f"{code} for a {'debit' if entry.is_debit else 'credit'}"
    what += "" if answer.is_change else f" of {format_cents(entry.amount_cents)}"
    summary = (
        f"The bank sent {what} with trace {answer.original_trace}, on the account ending "
        f"{entry.account_number[-4:]}. {finding} Nothing was changed."
    )
    subject = f"trace {answer.original_trace}"
    cases.open_case(kind=UNMATCHED, subject=subject, occasion=_occasion(entry, answer), summary=summary)


def _occasion(entry: Entry, answer: Answer) -> str:
    return f"{answer.code} {entry.amount_cents} {entry.trace_number} {entry.effective_date}"
