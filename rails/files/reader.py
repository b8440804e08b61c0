"""Reads NACHA files as banks really send them: any line ends or none, blanks trimmed, envelopes left out."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

import charset_normalizer
from msgspec.structs import replace

from core.problems import Fault, Problem
from rails.files.entries import RECORD_LENGTH, Answer, Entry, Totals
from rails.return_codes import REJECTED

MAX_BYTES = 10 * 2**20
# A file control with its blanks trimmed.
_SHORTEST_RECORD = 55
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Old systems end a file with Ctrl-Z, or fill its last block with NULs.
_PADDING = " \t\x00\x1a\ufeff"
_ENTRY = re.compile(r"6(\d\d)(\d{9})(.{17})(\d{10})(.{15})(.*)..[01]((?:\d{8}|REJ\d{5})\d{7})", re.ASCII)
# A bank writes this over columns 80 to 87 of an entry, batch header or file header that it rejects.
_REJECT = re.compile(r"REJ\d{5}", re.ASCII)
_ANSWER = re.compile(r"7(?:99(R\d\d)|98(C\d\d))(\d{15}).{14}(.{29})", re.ASCII | re.IGNORECASE)
# A record's first character is its type.
_FILE_HEADER = "1"
_BATCH_HEADER = "5"
_ENTRY_DETAIL = "6"
_ADDENDA = "7"
_BATCH_CONTROL = "8"
_FILE_CONTROL = "9"
# How each type of record begins. An entry is checked as it is read.
_RECORD_START = re.compile(r"1[\d ]{2}|5\d{3}|6|7\d\d|8\d{3}|9\d{6}", re.ASCII)


class Unreadable(Problem):
    """Its message names the record at fault, and never quotes it."""


class Contents(NamedTuple):
    entries: list[Entry]
    # Control records that disagree with the entries, so that some may be missing.
    warnings: list[str]


def read(content: bytes) -> Contents:
    """Return the file's entries in order, or raise Unreadable."""
    entries: list[Entry] = []
    warnings = []
    batch: dict[str, Any] = {}
    # By type of control record, the index of the first entry that it sums up.
    starts = {_BATCH_CONTROL: 0, _FILE_CONTROL: 0}
    # The number of a return's or a change's record, until its addenda has been read.
    unanswered = 0
    number = 0
    last_kind = ""
    rejects: dict[str, str | None] = {}
    for number, record in _records(content):
        kind = record[0]
        if not _RECORD_START.match(record):
            raise _damaged(number, "is not a NACHA record")
        if unanswered and kind != _ADDENDA:
            break
        if kind == _FILE_HEADER:
            rejects = {"file": _reject_code(record)}
        elif kind == _BATCH_HEADER:
            rejects["batch"] = _reject_code(record)
            batch = _batch_of(record)
            starts[_BATCH_CONTROL] = len(entries)
        elif kind == _ENTRY_DETAIL:
            entry = _entry_of(number, record, batch)
            # These transaction codes are only for returns and notifications of change.
            unanswered = number if record[2] in "16" else 0
            reject_code = _reject_code(entry.trace_number, at=0) or rejects.get("batch") or rejects.get("file")
            if reject_code and not unanswered:
                answer = Answer(code=REJECTED, original_trace=entry.trace_number, reject_code=reject_code)
                entry = replace(entry, answer=answer)
            entries.append(entry)
        elif kind == _ADDENDA:
            if last_kind not in (_ENTRY_DETAIL, _ADDENDA):
                raise _damaged(number, "is an addenda with no entry before it")
            entries[-1] = _with_addenda(number, record, entries[-1])
            unanswered = 0 if entries[-1].answer else unanswered
        elif kind in starts and record.strip("9 "):
            stated = record[10:44] if kind == _BATCH_CONTROL else record[21:55]
            if stated != Totals.of(entries[starts[kind] :]).as_columns():
                warnings.append(f"The control totals in record {number} do not match the entries before it.")
            batch = {}
            starts[kind] = len(entries)
            starts[_BATCH_CONTROL] = len(entries)
        last_kind = kind
    if unanswered:
        raise _damaged(unanswered, "is a return or change without its addenda, so the file is cut short or damaged")
    if not number:
        raise Unreadable("INVALID_FILE", "The file is empty. Send the NACHA file itself as the body.")
    if not entries and any(rejects.values()):
        warnings.append("The bank rejects a file or a batch without listing its entries. Ask it which.")
    return Contents(entries, warnings)


def text_of(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise Unreadable("INVALID_FILE", f"The file is larger than {MAX_BYTES // 2**20} MB.")
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None:
        raise Unreadable("INVALID_FILE", "This is not a text file. If it is zipped or encrypted, unpack it first.")
    return unicodedata.normalize("NFC", str(decoded)).strip(_PADDING)


def _records(content: bytes) -> Iterator[tuple[int, str]]:
    lines = (line.strip(_PADDING) for line in re.split(r"[\r\n]+", text_of(content)))
    number = 0
    for line in lines:
        if RECORD_LENGTH < len(line) < RECORD_LENGTH + _SHORTEST_RECORD:
            raise _damaged(number + 1, f"has {len(line)} characters, not {RECORD_LENGTH}")
        for start in range(0, len(line), RECORD_LENGTH):
            number += 1
            yield number, line[start : start + RECORD_LENGTH].ljust(RECORD_LENGTH)


def _reject_code(text: str, at: int = 79) -> str | None:
    found = _REJECT.match(text, at)
    return found[0] if found else None


def _batch_of(record: str) -> dict[str, Any]:
    try:
        effective_date = date.fromisoformat(f"20{record[69:75]}")
    except ValueError:
        effective_date = None
    return {
        "company_name": record[4:20].strip(),
        "entry_class": record[50:53],
        "description": record[53:63].strip(),
        "effective_date": effective_date,
    }


def _entry_of(number: int, record: str, batch: dict[str, Any]) -> Entry:
    record = record.rstrip()
    found = _ENTRY.fullmatch(record)
    # A system that counts bytes leaves a record with an accented name short of characters.
    if not found or RECORD_LENGTH not in (len(record), len(record.encode())):
        raise _damaged(number, "is an entry whose columns are cut short, shifted or not numbers")
    code, routing_number, account_number, cents, identification, name, trace_number = found.groups()
    return Entry(
        transaction_code=code,
        routing_number=routing_number,
        account_number=account_number.strip(),
        amount_cents=int(cents),
        identification=identification.strip(),
        name=name.strip(),
        trace_number=trace_number,
        **batch,
    )


def _with_addenda(number: int, record: str, entry: Entry) -> Entry:
    if record[1:3] not in ("98", "99"):
        return replace(entry, remittance=record[3:83].strip()) if record[1:3] == "05" else entry
    found = _ANSWER.match(record)
    # A change cut short inside its corrected data would otherwise read as a shorter account number.
    if not found or (found[2] and not record[79:].isdigit()):
        raise _damaged(number, "is a return or change whose columns are cut short, shifted or not numbers")
    if entry.answer:
        raise _damaged(number, "is a second return or change for one entry, so an entry is missing")
    return_code, change_code, original_trace, data = found.groups()
    answer = Answer(
        code=(return_code or change_code).upper(),
        original_trace=original_trace,
        corrected_data=data.strip() if change_code else None,
    )
    return replace(entry, answer=answer)


def _damaged(number: int, what: str) -> Problem:
    return Unreadable.of(
        [Fault("INVALID_FILE", f"Record {number} {what}. Send the file as the bank made it.", row=number)]
    )
