"""Reads the vendors, funding sources and blocks that instructions name, and validates against them."""

from collections.abc import Callable, Collection, Sequence

import msgspec
import structlog

from companies import flags
from core import metrics
from core.problems import Fault, Problem
from payments.accounts import SealedAccount
from payments.models import BlockedAccount, FundingSource, Vendor
from payments.payment import Payment
from payments.payment_parts import Payee, Source
from payments.rules.validation import CC_RTP_UNSUPPORTED, Parties, Terms, Violation, find_violations
from payments.states import FundingMethod
from rails.transfers import Address

logger = structlog.get_logger()

# Says where in the caller's input a violation lies.
Locate = Callable[[Violation], Fault]


def in_payments_list(violation: Violation) -> Fault:
    return Fault(violation.sub_code, violation.detail, f"/payments/{violation.position}/{violation.field}")


def in_single_instruction(violation: Violation) -> Fault:
    return Fault(violation.sub_code, violation.detail, f"/{violation.field}")


def in_batch(payments: Sequence[Payment]) -> Locate:
    """Locate violations of some stored payments by their places in their batch."""
    return lambda violation: in_payments_list(violation._replace(position=payments[violation.position].index))


def validate(company_id: str, batch: Sequence[Terms], locate: Locate = in_payments_list) -> Parties:
    """Raise a Problem unless the terms can be paid as things stand. Return the parties that they name."""
    parties = read(company_id, batch)
    violations = find_violations(batch, parties, reject_cc_rtp=flags.is_enabled(flags.REJECT_CC_RTP, company_id))
    if not violations:
        return parties
    metrics.count("validation_refusals", code=violations[0].sub_code)
    if violations[0].sub_code == CC_RTP_UNSUPPORTED:
        logger.warning("validation.cc_rtp_refused", company_id=company_id, payments=len(violations))
    raise Problem.of(list(dict.fromkeys(map(locate, violations))))


def read(company_id: str, batch: Sequence[Terms]) -> Parties:
    payees = read_payees(company_id, {terms.vendor_id for terms in batch})
    rows = FundingSource.objects.filter(company_id=company_id, pk__in={terms.funding_source_id for terms in batch})
    sources = {
        source_id: Source(method=FundingMethod(method), account=SealedAccount(*account), is_disabled=bool(disabled_at))
        for source_id, method, disabled_at, *account in rows.values_list(
            "id", "method", "disabled_at", "sealed_account", "fingerprint", "last4"
        )
    }
    accounts = [*(payee.account for payee in payees.values()), *(source.account for source in sources.values())]
    fingerprints = {account.fingerprint for account in accounts if account}
    blocked = BlockedAccount.objects.filter(company_id=company_id, fingerprint__in=fingerprints)
    return Parties(payees, sources, dict(blocked.values_list("fingerprint", "reason")))


def read_payees(company_id: str, vendor_ids: Collection[str]) -> dict[str, Payee]:
    rows = Vendor.objects.filter(company_id=company_id, pk__in=vendor_ids).values_list(
        "id",
        "name",
        "address",
        "account_version",
        "approved_version",
        "account_changed_by",
        "sealed_account",
        "fingerprint",
        "last4",
    )
    return {
        vendor_id: Payee(
            name=name,
            address=msgspec.convert(address, Address) if address else None,
            account=SealedAccount(*account) if account[0] else None,
            account_version=version,
            unapproved_edit_by=changed_by if approved_version < version else None,
        )
        for vendor_id, name, address, version, approved_version, changed_by, *account in rows
    }
