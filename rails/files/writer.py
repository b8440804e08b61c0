"""Writes CCD files."""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

from rails.config import NachaSettings
from rails.files.entries import RECORD_LENGTH, Entry, Totals

_BLOCK = 10


def write(
    entries: Sequence[Entry], settings: NachaSettings, *, created_at: datetime, modifier: str, effective_date: date
) -> str:
    """Return the file, with a batch for each direction, company name and description, such as RETRY PYMT.

    Text must already fit its columns. `modifier` tells apart the files of one day.
    """
    records = [
        f"101 {settings.bank_routing_number}{settings.origin or settings.company_id:>10}{created_at:%y%m%d%H%M}"
        f"{modifier}094101{settings.bank_name:<23}{settings.company_name:<23}{'':8}"
    ]
    in_order = sorted(entries, key=lambda entry: (_batch_key(entry), entry.trace_number))
    batches = [list(batch) for _, batch in groupby(in_order, _batch_key)]
    for number, batch in enumerate(batches, start=1):
        records += _batch(batch, number, settings, effective_date)
    blocks = len(records) // _BLOCK + 1
    count = len(records) - 1 - 2 * len(batches)
    records.append(f"9{len(batches):06}{blocks:06}{count:08}{Totals.of(entries).as_columns()}{'':39}")
    records += ["9" * RECORD_LENGTH] * (-len(records) % _BLOCK)
    if any(len(record) != RECORD_LENGTH or not (record.isascii() and record.isprintable()) for record in records):
        raise ValueError("A value does not fit its columns.")
    return "".join(f"{record}\n" for record in records)


def _batch_key(entry: Entry) -> tuple[bool, str, str]:
    return entry.is_debit, entry.company_name, entry.description


def _batch(entries: Sequence[Entry], number: int, settings: NachaSettings, effective_date: date) -> list[str]:
    is_debit, company_name, description = _batch_key(entries[0])
    service_class = "225" if is_debit else "220"
    ending = f"{settings.bank_routing_number[:8]}{number:07}"
    body = [record for entry in entries for record in _entry(entry)]
    return [
        f"5{service_class}{company_name or settings.company_name:<16}{'':20}{settings.company_id:<10}CCD"
        f"{description:<10}{'':6}{effective_date:%y%m%d}{'':3}1{ending}",
        *body,
        f"8{service_class}{len(body):06}{Totals.of(entries).as_columns()}{settings.company_id:<10}{'':25}{ending}",
    ]


def _entry(entry: Entry) -> list[str]:
    detail = (
        f"6{entry.transaction_code}{entry.routing_number}{entry.account_number:<17}{entry.amount_cents:010}"
        f"{entry.identification:<15}{entry.name:<22}{'':2}{int(bool(entry.remittance))}{entry.trace_number}"
    )
    return [detail, f"705{entry.remittance:<80}0001{entry.trace_number[-7:]}"] if entry.remittance else [detail]
