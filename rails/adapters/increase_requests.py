"""What Increase is sent for each kind of transfer."""

import textwrap
from typing import Any

from rails import ach
from rails.config import IncreaseSettings
from rails.facts import RAILS
from rails.payees import street_lines
from rails.text import fit, printable
from rails.transfers import BankAccount, Rail, TransferRequest

# Printable characters that Fedwire lacks, and the nearest that it has.
_FOR_FEDWIRE = str.maketrans("[]{}|*^", "()()/..")
# Stands in for a company whose name has no character that a bank can write.
_UNNAMED_PAYER = "Bill payment"
_PAYER_LINES = 4
_ENTRY_CLASSES = {"CCD": "corporate_credit_or_debit", "PPD": "prearranged_payments_and_deposit"}


def body_for(request: TransferRequest, settings: IncreaseSettings) -> dict[str, Any]:
    if request.rail is Rail.CHECK:
        return _check_body(request, settings)
    if request.account is None:
        raise ValueError(f"{request} has no bank account.")
    account = {"routing_number": request.account.routing_number, "account_number": request.account.account_number}
    if request.rail is Rail.WIRE:
        return account | _wire_body(request, settings)
    if request.rail is Rail.RTP:
        return account | _rtp_body(request, settings)
    return account | _ach_body(request, request.account, settings)


def _rtp_body(request: TransferRequest, settings: IncreaseSettings) -> dict[str, Any]:
    facts = RAILS[request.rail]
    return {
        "source_account_number_id": settings.account_number_id,
        "amount": request.amount_cents,
        "creditor_name": fit(request.counterparty, facts.name_width),
        "ultimate_debtor_name": fit(request.company_name, facts.payer_width) or _UNNAMED_PAYER,
        "unstructured_remittance_information": fit(request.remittance, facts.remittance_width) or "Payment",
    }


def _ach_body(request: TransferRequest, account: BankAccount, settings: IncreaseSettings) -> dict[str, Any]:
    body: dict[str, Any] = {
        "account_id": settings.account_id,
        "amount": -request.amount_cents if request.rail is Rail.ACH_DEBIT else request.amount_cents,
        "funding": account.account_type.lower(),
        "statement_descriptor": ach.entry_description(request),
        "company_entry_description": ach.entry_description(request),
        "individual_name": ach.receiver_name(request),
        "individual_id": ach.identification(request),
        "standard_entry_class_code": _ENTRY_CLASSES[ach.entry_class(request)],
        "destination_account_holder": "individual" if request.is_personal_account else "business",
        # Increase would choose same-day ACH, which is capped and costs more.
        "preferred_effective_date": {"settlement_schedule": "future_dated"},
    }
    if payer := ach.payer_name(request):
        body["company_name"] = payer
    if remittance := ach.remittance(request):
        entries = [{"payment_related_information": remittance}]
        body["addenda"] = {"category": "freeform", "freeform": {"entries": entries}}
    return body


def _wire_body(request: TransferRequest, settings: IncreaseSettings) -> dict[str, Any]:
    facts = RAILS[request.rail]
    creditor = fit(request.counterparty, facts.name_width)
    debtor = fit(request.company_name, facts.payer_width) or _UNNAMED_PAYER
    message = fit(request.remittance, facts.remittance_width) or "Payment"
    return {
        "account_id": settings.account_id,
        "amount": request.amount_cents,
        "creditor": {"name": creditor.translate(_FOR_FEDWIRE)},
        "debtor": {"name": debtor.translate(_FOR_FEDWIRE)},
        "remittance": {"category": "unstructured", "unstructured": {"message": message.translate(_FOR_FEDWIRE)}},
    }


def _check_body(request: TransferRequest, settings: IncreaseSettings) -> dict[str, Any]:
    if request.address is None:
        raise ValueError(f"{request} has no address.")
    facts = RAILS[request.rail]
    payer = textwrap.wrap(printable(request.company_name) or _UNNAMED_PAYER, facts.payer_width, max_lines=_PAYER_LINES)
    street = street_lines(request.address, facts.address_width)
    return {
        **({"valid_until_date": request.valid_until.isoformat()} if request.valid_until else {}),
        "account_id": settings.account_id,
        "source_account_number_id": settings.account_number_id,
        "amount": request.amount_cents,
        "fulfillment_method": "physical_check",
        "physical_check": {
            "recipient_name": printable(request.counterparty),
            "memo": fit(request.remittance, facts.remittance_width) or "Payment",
            "payer": [{"contents": line} for line in payer],
            "mailing_address": {
                **{f"line{number}": line for number, line in enumerate(street, 1)},
                "city": printable(request.address.city),
                "state": request.address.state,
                "postal_code": request.address.postal_code,
            },
        },
    }
