"""Brings payments up to what the providers did, and stops those whose next step may rest on a lost decision."""

import copy
from collections.abc import Collection, Mapping, Sequence

from core import cases, clock
from core.models import AuditEntry
from lifecycle.models import RecurringTemplate
from maintenance.recovery.listing import Listed, Unanswered
from maintenance.recovery.loss import Loss
from payments.domain import adoption, holds, last_check, reports
from payments.domain.adoption import DoesNotFit, FoundTransfer
from payments.domain.payment import Payment
from payments.domain.states import UNPAID, HoldReason, TransitionNotAllowed
from payments.domain.transfer import Transfer
from payments.jobs import status_sync, updating, withdrawals
from payments.jobs.incoming_reports import prepare_for_report
from payments.jobs.restore_witness import NOT_ADOPTED
from payments.store import bill_claims, paid_amounts, parties
from rails.transfers import OutcomeUnknown, Report, State


def catch_up(
    loss: Loss, payments: Sequence[Payment], listed: Mapping[str, Mapping[int, Listed]], without: Collection[str]
) -> list[Payment]:
    """Take a group of one company's payments. Return them as they now stand."""
    found = _find_transfers(payments, listed, without)
    known = parties.read(payments[0].company_id, payments)
    audited = AuditEntry.objects.filter(subject__in=[payment.id for payment in payments], at__gte=loss.since)
    acted_on = set(audited.values_list("subject", flat=True))
    bill_claims.list_as_claimants([payment for payment in payments if found[payment.id] and not payment.is_screened])

    def bring_up_to_date(payment: Payment) -> None:
        fits = _adopt(payment, found[payment.id])
        if payment.vendor_id not in known.payees or payment.funding_source_id not in known.sources:
            _give_up(loss, payment)
        elif not fits or payment.id in acted_on or _may_have_lost_a_decision(loss, payment):
            _hold(payment, HoldReason.RESTORED)

    caught_up = updating.update(payments, bring_up_to_date)
    paid_amounts.remember(_open_to_repeats(caught_up), clock.now())
    return caught_up


def _find_transfers(
    payments: Sequence[Payment], listed: Mapping[str, Mapping[int, Listed]], without: Collection[str]
) -> dict[str, list[FoundTransfer]]:
    """A transfer that is older than the lists may have moved on too."""
    found = {payment.id: dict(listed.get(payment.id, {})) for payment in payments}
    questions = [
        (payment, transfer)
        for payment in payments
        for transfer in payment.transfers
        if transfer.number not in found[payment.id]
        and transfer.channel not in without
        and status_sync.can_still_change(transfer)
    ]
    try:
        answers = status_sync.ask(questions)
    except OutcomeUnknown as error:
        raise Unanswered("A provider", error) from None
    for payment, transfer in questions:
        key = payment.key_of(transfer)
        if key not in answers.reports:
            raise Unanswered(transfer.channel or "", f"Its look-up of {payment.id} failed.")
        if (report := answers.reports[key]) and report.state is not State.PREPARED:
            found[payment.id][transfer.number] = Listed(key, transfer.channel or "", report)
    return {payment_id: [theirs.as_found() for theirs in by_number.values()] for payment_id, by_number in found.items()}


def _adopt(payment: Payment, found: Sequence[FoundTransfer]) -> bool:
    """Return False, having opened a case and stopped the payment's unsent transfers, if they do not fit."""
    try:
        adoption.adopt(copy.deepcopy(payment), found, _take_report, clock.now())
    except (DoesNotFit, TransitionNotAllowed) as error:
        transfers = ", ".join(
            f"{theirs.kind.lower()} {theirs.report.reference} at {theirs.channel}" for theirs in found
        )
        summary = f"After a restore, these could not be fitted into the payment: {transfers}. {error}"
        cases.open_case(kind=NOT_ADOPTED, subject=payment.id, company_id=payment.company_id, summary=summary)
        for transfer in payment.transfers:
            if transfer.is_unconfirmed:
                transfer.next_check_at = None
        return False
    adoption.adopt(payment, found, _take_report, clock.now())
    return True


def _take_report(payment: Payment, transfer: Transfer, report: Report) -> None:
    prepare_for_report(payment, transfer, report)
    reports.apply_report(payment, transfer, report, clock.now())


def _may_have_lost_a_decision(loss: Loss, payment: Payment) -> bool:
    if not loss.is_database_whole:
        return True
    # The audit trail has every decision of a person. But one that was due may have failed, and been paid another way.
    return payment.is_due_to_start(clock.now()) or _has_unsent_funding(payment)


def _has_unsent_funding(payment: Payment) -> bool:
    return any(funding.is_unconfirmed for funding in payment.presentments)


def _hold(payment: Payment, reason: HoldReason) -> None:
    if reason in payment.holds:
        return
    withdrawals.withdraw_delivery(payment)
    holds.hold_after_restore(payment, reason, clock.now())


def _give_up(loss: Loss, payment: Payment) -> None:
    if loss.lost_bank_files and payment.is_funded:
        # A lost file may have paid the vendor, so the money goes back only on a person's word.
        _hold(payment, HoldReason.POSSIBLY_PAID)
        return
    withdrawals.withdraw_delivery(payment)
    if holds.can_be_held(payment):
        last_check.abort_as_lost(payment, clock.now())


def _open_to_repeats(payments: Sequence[Payment]) -> list[Payment]:
    """Return those that are or will be paid, and whose request is lost: a batch's, or a recurring template's."""
    standing = [payment for payment in payments if payment.phase not in UNPAID and not payment.is_imported]
    templates = RecurringTemplate.objects.filter(pk__in={payment.template_id for payment in standing})
    remembered = {None, *templates.values_list("pk", flat=True)}
    return [payment for payment in standing if not payment.vendor_id or payment.template_id not in remembered]
