"""ACH through any bank that takes NACHA files. Sending only stores an entry; rails/files does the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import msgspec
from django.db import InterfaceError, OperationalError
from django.db.models import F, QuerySet
from more_itertools import chunked

from core import encryption
from rails import ach, return_codes, routing_numbers
from rails.adapters.base import Adapter, ListedTransfer
from rails.files.entries import MAX_ENTRY_CENTS, Entry
from rails.models import AchFile, Channel, FileEntry
from rails.text import fit
from rails.transfers import (
    BankAccount,
    Correction,
    Counterparty,
    FailureType,
    OutcomeUnknown,
    Rail,
    Report,
    State,
    TransferKey,
    TransferRequest,
)


class NachaAdapter(Adapter):
    def __init__(self, channel: Channel) -> None:
        self._channel_id = channel.pk
        self._trace_prefix = channel.parsed_settings().bank_routing_number[:8]

    def send(self, request: TransferRequest) -> Report:
        account = request.account
        if account is None or not _is_writable(account):
            return _declined(FailureType.ACCOUNT_UNUSABLE, "This routing or account number cannot take ACH.")
        if not 0 < request.amount_cents <= MAX_ENTRY_CENTS:
            return _declined(FailureType.NOT_PROCESSED, "The amount does not fit an ACH entry.")
        with _database():
            FileEntry.objects.bulk_create([self._row_for(request, account)], ignore_conflicts=True)
        return self.check([request])[request.key]

    def store_again(self, request: TransferRequest) -> None:
        """Store an entry that a restore has lost under its old id, and so with its old trace number."""
        if request.account and request.reference:
            row = self._row_for(request, request.account)
            row.pk = FileEntry.id_in(request.reference)
            FileEntry.objects.bulk_create([row], ignore_conflicts=True)

    def check(self, requests: Sequence[TransferRequest]) -> dict[TransferKey, Report]:
        keys = {str(request.key): request.key for request in requests}
        with _database():
            return {
                keys[entry.key]: _report_of(entry)
                for group in chunked(keys, 500)
                for entry in self._entries().filter(key__in=group)
            }

    def records(self, *, since: datetime, until: datetime) -> Iterator[ListedTransfer]:
        with _database():
            for entry in self._entries().filter(created_at__range=(since, until)).iterator():
                yield TransferKey.parse(entry.key), _report_of(entry)

    def ping(self) -> None:
        with _database():
            self._entries().exists()

    def _row_for(self, request: TransferRequest, account: BankAccount) -> FileEntry:
        return FileEntry(
            channel_id=self._channel_id,
            key=str(request.key),
            trace_prefix=self._trace_prefix,
            amount_cents=request.amount_cents,
            details=encryption.encrypt(msgspec.json.encode(_entry_for(request, account)).decode()),
        )

    def _entries(self) -> QuerySet[FileEntry]:
        return FileEntry.objects.filter(channel_id=self._channel_id).annotate(state=F("file__state"))


@contextmanager
def _database() -> Iterator[None]:
    try:
        yield
    except (InterfaceError, OperationalError):
        raise OutcomeUnknown("The database did not answer.") from None


def _is_writable(account: BankAccount) -> bool:
    number = account.account_number
    return routing_numbers.is_valid(account.routing_number) and bool(number) and fit(number, 17) == number


def _declined(failure: FailureType, message: str | None = None) -> Report:
    return Report(state=State.DECLINED, failure=failure, message=message)


def _entry_for(request: TransferRequest, account: BankAccount) -> Entry:
    account_digit = "3" if account.account_type == "SAVINGS" else "2"
    return Entry(
        transaction_code=account_digit + ("7" if request.rail is Rail.ACH_DEBIT else "2"),
        routing_number=account.routing_number,
        account_number=account.account_number,
        amount_cents=request.amount_cents,
        identification=ach.identification(request),
        name=ach.receiver_name(request),
        trace_number="",
        company_name=ach.payer_name(request),
        entry_class=ach.entry_class(request),
        description=ach.entry_description(request),
        remittance=ach.remittance(request),
    )


def _counterparty_of(row: FileEntry) -> Counterparty | None:
    """An entry that was withdrawn before it was stored has no details."""
    if not (details := encryption.decrypt(row.details)):
        return None
    entry = msgspec.json.decode(details, type=Entry)
    account_type = "SAVINGS" if entry.transaction_code[0] == "3" else "CHECKING"
    return Counterparty(
        rail=Rail.ACH_DEBIT if entry.is_debit else Rail.ACH_CREDIT,
        name=entry.name,
        account=BankAccount(entry.routing_number, entry.account_number, account_type),
        is_personal_account=entry.entry_class == "PPD",
    )


def _report_of(entry: FileEntry) -> Report:
    known: dict[str, object] = {"amount_cents": entry.amount_cents, "reference": entry.reference}
    known["counterparty"] = _counterparty_of(entry)
    if entry.is_cancelled:
        code = return_codes.WITHDRAWN if entry.is_withdrawn else None
        return msgspec.structs.replace(_declined(FailureType.NOT_PROCESSED), code=code, **known)
    if entry.return_code:
        report = return_codes.report_of(entry.return_code)
    else:
        is_settled = entry.state == AchFile.State.SETTLED  # type: ignore[attr-defined]
        waiting = None if entry.file_id else "Billpay holds the entry for the bank's next file."
        report = Report(state=State.SETTLED) if is_settled else Report(state=State.PENDING, message=waiting)
    if entry.correction:
        known["correction"] = msgspec.json.decode(encryption.decrypt(entry.correction), type=Correction)
    return msgspec.structs.replace(report, trace_number=entry.trace_number, **known)
