"""Reads the vendors, funding sources and blocks that instructions name, and validates against them."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from core import sql
from payments.domain.states import FundingMethod
from payments.domain.validation import Parties, Terms
from payments.domain.value_objects import EncryptedAccount, Payee, Source
from payments.domain.verification import MAY_BE_DEBITED, HolderType
from payments.models import BlockedAccount, FundingSource, Vendor
from rails.transfers import Address

_PAYEE_COLUMNS = (
    *("id", "name", "address", "encrypted_account", "fingerprint", "last4"),
    *("account_version", "approved_version", "account_changed_by"),
    *("payee_version", "approved_payee_version", "payee_changed_by", "former_name"),
)
_SOURCE_COLUMNS = (
    *("id", "method", "disabled_at", "encrypted_account", "fingerprint", "last4"),
    *("verification", "authorized_name", "holder_type"),
)
_decode_address = msgspec.json.Decoder(Address | None).decode


def read(company_id: str, batch: Sequence[Terms]) -> Parties:
    payees = read_payees(company_id, {terms.vendor_id for terms in batch})
    source_ids = {terms.funding_source_id for terms in batch}
    rows = sql.select(FundingSource, _SOURCE_COLUMNS, company_id=[company_id], id=source_ids)
    sources = {row.id: _source_of(row) for row in rows}
    accounts = [*(payee.account for payee in payees.values()), *(source.account for source in sources.values())]
    fingerprints = {account.fingerprint for account in accounts if account}
    blocked = sql.select(BlockedAccount, ("fingerprint", "reason"), company_id=[company_id], fingerprint=fingerprints)
    return Parties(payees, sources, dict(blocked))


def read_payees(company_id: str, vendor_ids: Collection[str]) -> dict[str, Payee]:
    rows = sql.select(Vendor, _PAYEE_COLUMNS, company_id=[company_id], id=vendor_ids)
    return {row.id: _payee_of(row) for row in rows}


def _source_of(row: Any) -> Source:
    return Source(
        method=FundingMethod(row.method),
        account=EncryptedAccount(row.encrypted_account, row.fingerprint, row.last4),
        is_disabled=bool(row.disabled_at),
        is_unverified=row.method == FundingMethod.BANK_ACCOUNT and row.verification not in MAY_BE_DEBITED,
        holder_name=row.authorized_name,
        is_personal=row.holder_type == HolderType.INDIVIDUAL,
    )


def _payee_of(row: Any) -> Payee:
    payee = Payee(
        name=row.name,
        address=_decode_address(row.address) if row.address else None,
        account=EncryptedAccount(row.encrypted_account, row.fingerprint, row.last4) if row.encrypted_account else None,
        account_version=row.account_version,
        payee_version=row.payee_version,
    )
    if row.approved_version < row.account_version:
        payee.unapproved_edit_by = row.account_changed_by
    if row.approved_payee_version < row.payee_version:
        payee.unapproved_payee_edits_by = msgspec.json.decode(row.payee_changed_by)
        payee.former_name = row.former_name if row.former_name != row.name else ""
    return payee
