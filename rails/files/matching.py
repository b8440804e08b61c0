"""Which transfer a return or a change is about. Trace numbers repeat, so the rest must agree too."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from core.banking_days import fed_date
from rails.files.entries import Answer, Entry
from rails.models import FileEntry
from rails.transfers import Rail, TransferKey, TransferRequest

# Banks fill the date with anything from zeros to the year 2000. One this far from the transfer says nothing.
_MEANINGFUL = timedelta(days=180)
# The bank's day may be behind ours.
_SLACK = timedelta(days=1)
_CLEAR_GAP = timedelta(days=7)


def originals(entry: Entry, answer: Answer, same_trace: Sequence[TransferRequest]) -> list[TransferRequest]:
    """Return the transfers that fit best, out of those with the original's trace number. More than one is ambiguous."""
    fitting = [request for request in same_trace if _agrees(entry, answer, request)]
    if entry.effective_date is None:
        return fitting
    ages = {request.key: _age(request, entry.effective_date) for request in fitting}
    dated = {key: age for key, age in ages.items() if -_SLACK <= age <= _MEANINGFUL}
    if dated:
        # Banks give the original's date or the return's own, so only a clear gap decides between two.
        youngest = min(dated.values())
        nearest = {key for key, age in dated.items() if age - youngest < _CLEAR_GAP}
        return [request for request in fitting if request.key in nearest]
    # A date shortly before the transfer was made belongs to some earlier entry.
    return [request for request in fitting if abs(ages[request.key]) > _MEANINGFUL]


def own_entries(traces: Collection[str]) -> dict[TransferKey, str]:
    """Return the transfers that went out in our own files under these trace numbers, each with its number."""
    entries = FileEntry.objects.filter(pk__in=_entry_ids(traces)).only("key", "trace_prefix")
    return {
        key: entry.trace_number
        for entry in entries
        if entry.trace_number in traces and (key := TransferKey.parse(entry.key))
    }


def with_whole_trace(answer: Answer) -> Answer:
    """Put back the start of a trace number that a reject code was written over, from our entry of that sequence."""
    if answer.original_trace[:8] != answer.reject_code:
        return answer
    ours = FileEntry.objects.filter(pk__in=_entry_ids([answer.original_trace])).only("trace_prefix").last()
    return replace(answer, original_trace=ours.trace_number) if ours else answer


def _entry_ids(traces: Collection[str]) -> list[int]:
    last = FileEntry.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    return [pk for trace in traces if trace[8:].isdecimal() for pk in range(int(trace[8:]), last + 1, 10**7)]


def _agrees(entry: Entry, answer: Answer, request: TransferRequest) -> bool:
    return (
        request.account is not None
        and request.rail is (Rail.ACH_DEBIT if entry.is_debit else Rail.ACH_CREDIT)
        and (answer.is_change or entry.amount_cents == request.amount_cents)
        and _plain(entry.account_number) == _plain(request.account.account_number)
    )


def _age(request: TransferRequest, on: date) -> timedelta:
    return on - fed_date(request.created_at)


def _plain(account_number: str) -> str:
    return account_number.replace("-", "").replace(" ", "").lstrip("0").upper()
