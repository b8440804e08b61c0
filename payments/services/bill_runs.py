"""Turning a bill run's rows into a batch: one payment for each vendor, date and method, with credits netted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from companies.access import Caller
from core import clock
from core.money import format_cents
from core.problems import Fault, Problem
from core.spreadsheets import FileRefused, Report, RowLeftOut
from payments.domain.batch import Accepted, Skipped
from payments.domain.identity import MAX_BATCH_SIZE
from payments.domain.states import DeliveryMethod
from payments.domain.validation import Violation
from payments.imports.bill_runs import BillRow, BillRun, read_bill_run
from payments.imports.netting import group_by_terms, net_of
from payments.models import ColumnChoices
from payments.services import accepting, column_choices
from payments.services.instructions import MAX_BILLS, BillInput, Instruction
from payments.services.vendor_matching import match_vendors
from payments.store.idempotency import UsedIdempotencyKey

_MEMO_LENGTH = 200
_KIND = ColumnChoices.Kind.BILL_RUN
_Group = tuple[str, date | None, DeliveryMethod]


class Prepared(NamedTuple):
    accepted: Accepted
    report: Report


class _Netted(NamedTuple):
    payable: dict[_Group, list[BillRow]]
    skipped: list[Skipped]
    report: Report


def prepare(
    caller: Caller,
    content: bytes,
    *,
    funding_source_id: str,
    delivery_method: DeliveryMethod,
    columns: Mapping[str, str] = {},
    submit: bool = True,
    metadata: dict[str, str] | None = None,
) -> Prepared:
    """Read and validate a bill run, without storing anything. `columns` says, by header, what some columns are.

    The faults of its cells, its vendors and its payments are all raised together.
    """
    today = clock.now().astimezone(caller.company.zone).date()
    run, (payable, skipped, report) = _read(caller.company.id, content, delivery_method, columns, today)
    faults = run.faults
    if not payable and not faults:
        detail = "There is nothing to pay: no vendor's bills add up to more than its credits."
        if all(bill.amount_cents < 0 for bill in run.bills):
            detail += f" If this file shows bills as negative, say columns={run.amount_column}:negatedAmount."
        faults.append(Fault("INVALID_REQUEST", detail))
    if max(len(payable), len(skipped)) > MAX_BATCH_SIZE:
        faults.append(Fault("INVALID_REQUEST", f"The file makes more than {MAX_BATCH_SIZE:,} payments. Split it."))
    if not 0 < len(payable) <= MAX_BATCH_SIZE:
        raise FileRefused(faults, report)
    faults += _overlong(run, payable)
    first_rows = [bills[0] for bills in payable.values()]

    def locate(violation: Violation) -> Fault:
        if violation.field == "fundingSourceId":
            return Fault(violation.sub_code, violation.detail, "/fundingSourceId")
        column = run.amount_column if violation.field == "amountCents" else run.vendor_column
        return Fault(violation.sub_code, violation.detail, row=first_rows[violation.position].row, column=column)

    instructions = [_instruction(group, bills, funding_source_id) for group, bills in payable.items()]
    try:
        accepted = accepting.prepare(
            caller, instructions, submit=submit, metadata=metadata, skipped=skipped, locate=locate
        )
    except Problem as problem:
        faults += problem.faults
    if faults:
        raise FileRefused(faults, report)
    for payment in accepted.payments:
        payment.is_from_bill_run = True
    return Prepared(accepted, report)


def dry_run(prepared: Prepared) -> Prepared:
    return prepared._replace(accepted=accepting.dry_run(prepared.accepted))


def commit(prepared: Prepared, idempotency_key: UsedIdempotencyKey) -> Accepted:
    accepted = accepting.commit(prepared.accepted, idempotency_key)
    column_choices.remember(accepted.batch.company_id, _KIND, prepared.report)
    return accepted


def report_on(company_id: str, content: bytes, delivery_method: DeliveryMethod, columns: Mapping[str, str]) -> Report:
    """Return how a file reads now, whether or not it could be paid: for the answer to a repeated request."""
    try:
        return _read(company_id, content, delivery_method, columns)[1].report
    except Problem as problem:
        return problem.report if isinstance(problem, FileRefused) else Report()


def _read(
    company_id: str, content: bytes, method: DeliveryMethod, columns: Mapping[str, str], today: date = date.min
) -> tuple[BillRun, _Netted]:
    run = read_bill_run(content, column_choices.recall(company_id, _KIND, columns), today=today)
    vendor_ids, unmatched = match_vendors(company_id, run)
    run.faults.extend(unmatched)
    return run, _net(run, vendor_ids, method)


def _net(run: BillRun, vendor_ids: Mapping[str, str], default_method: DeliveryMethod) -> _Netted:
    by_vendor: dict[str, list[BillRow]] = defaultdict(list)
    for row in run.bills:
        if row.vendor in vendor_ids:
            by_vendor[vendor_ids[row.vendor]].append(row)
    payable: list[tuple[_Group, list[BillRow]]] = []
    skipped = []
    left_out = list(run.report.rows_left_out)
    for vendor_id, rows in by_vendor.items():
        groups = group_by_terms(rows, default_method)
        unpaid = [terms for terms, bills in groups.items() if net_of(bills) <= 0]
        if len(unpaid) == len(groups):
            skipped.append(_skipped(rows))
            continue
        for terms in unpaid:
            left_out += _left_unpaid(groups.pop(terms))
        payable += [((vendor_id, day, DeliveryMethod(method)), bills) for (day, method), bills in groups.items()]
    payable.sort(key=lambda entry: entry[1][0].row)
    left_out.sort(key=lambda left: left.row)
    return _Netted(dict(payable), skipped, run.report._replace(rows_left_out=left_out))


def _skipped(bills: Sequence[BillRow]) -> Skipped:
    net = net_of(bills)
    if not net:
        reason = "Its bills and credits add up to nothing."
    elif any(bill.amount_cents > 0 for bill in bills):
        reason = "Its credits are more than its bills."
    else:
        reason = "Its credit could not be applied: it has no bill in this file."
    return Skipped(bills[0].vendor, net, reason)


def _left_unpaid(bills: Sequence[BillRow]) -> Iterator[RowLeftOut]:
    """Account for rows that come to nothing on their own date and method, of a vendor who is paid on others."""
    unapplied = -net_of(bills)
    for bill in bills:
        if bill.amount_cents >= 0:
            reason = "Credits cover this bill." if bill.amount_cents else "It has nothing to pay."
        elif unapplied:
            reason = (
                f"{format_cents(unapplied)} of credit could not be applied: the vendor's payments have another "
                "pay date or method. Leave those two empty to take it off any of them."
            )
        else:
            reason = "This credit, or part of it, cancels bills that are left out with it."
        yield RowLeftOut(bill.row, reason)


def _overlong(run: BillRun, payable: Mapping[_Group, Sequence[BillRow]]) -> list[Fault]:
    detail = f"One payment covers at most {MAX_BILLS} bills. Put this vendor's further bills in another file."
    overflow = [bills[MAX_BILLS] for bills in payable.values() if len(bills) > MAX_BILLS]
    return [Fault("INVALID_REQUEST", detail, row=row.row, column=run.vendor_column) for row in overflow]


def _instruction(group: _Group, bills: Sequence[BillRow], funding_source_id: str) -> Instruction:
    vendor_id, pay_date, method = group
    memo = "; ".join(dict.fromkeys(bill.memo for bill in bills if bill.memo))
    # The reader has checked every value.
    return Instruction.model_construct(
        vendor_id=vendor_id,
        funding_source_id=funding_source_id,
        delivery_method=method,
        amount_cents=net_of(bills),
        pay_date=pay_date,
        memo=(memo if len(memo) <= _MEMO_LENGTH else memo[: _MEMO_LENGTH - 1] + "…") or None,
        external_id=None,
        bills=[
            BillInput.model_construct(
                number=bill.number, amount_cents=bill.amount_cents, quickbooks_id=None, total_cents=bill.total_cents
            )
            for bill in bills
        ],
    )
