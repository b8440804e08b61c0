"""The steps of `billpay pay`: load the vendors, preview, ask, submit, follow and report."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from core.money import format_cents
from core.words import counted
from terminal import reports
from terminal.answers import BatchSummary, FundingSource
from terminal.client import Client, NoAnswer, Refused
from terminal.connection import Connection
from terminal.following import follow
from terminal.outcomes import ExitCode, exit_code_of
from terminal.screen import Stop, confirm, say

_MAX_FILE_MEGABYTES = 10
_LISTED_BY_DEFAULT = 20
_NOTHING_PAID = "Nothing was paid."


@dataclass(frozen=True, kw_only=True)
class Options:
    file: Path
    vendors: Path | None
    source: str | None
    method: str
    columns: Sequence[str]
    vendor_columns: Sequence[str]
    dry_run: bool
    yes: bool
    wait: int
    list_all: bool

    @property
    def most_listed(self) -> int | None:
        return None if self.list_all else _LISTED_BY_DEFAULT


def pay(connection: Connection, options: Options) -> ExitCode:
    content = _read(options.file)
    # Of the file alone, so that no change of options pays it again.
    idempotency_key = f"bill-run-{hashlib.sha256(content).hexdigest()}"
    with connection.open() as http:
        client = Client(http)
        batch = client.batch_made_with(idempotency_key)
        say(f"Billpay at {connection.url}")
        if batch:
            _say_submitted_before(options.file, batch)
            if options.vendors:
                # By now it could undo later edits.
                say(f"{options.vendors.name} is not loaded either.")
        else:
            if options.vendors:
                _load_vendors(client, options.vendors, options)
            terms = _preview(client, content, options)
            if options.dry_run:
                say(f"This was a dry run. {_NOTHING_PAID}")
                return ExitCode.DONE
            try:
                batch = _submit(client, content, terms, idempotency_key, options.file)
            except (NoAnswer, KeyboardInterrupt) as error:
                return _leave(error, "It is not known whether the file was accepted.")
        try:
            payments = follow(client, batch, 0 if options.dry_run else options.wait)
        except (Stop, KeyboardInterrupt) as error:
            return _leave(error, "The payments go on.")
    reports.show_outcomes(payments, f"{connection.url}/portal/batches/{batch.id}/", options.most_listed)
    return exit_code_of(payments)


def _read(path: Path) -> bytes:
    limit = _MAX_FILE_MEGABYTES * 2**20
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise Stop(f"{path} is larger than {_MAX_FILE_MEGABYTES} MB. Split it.")
    return content


def _load_vendors(client: Client, path: Path, options: Options) -> None:
    content = _read(path)
    with _listing_faults(path, "--vendor-column"):
        vendors = client.import_vendors(content, options.vendor_columns, dry_run=True)
        reports.show_vendor_list(path.name, vendors, options.most_listed)
        if options.dry_run:
            say("  A dry run saves no vendors, so the bills are matched with those that Billpay has now.")
            return
        if not options.yes:
            confirm("Save these vendors?", f"No vendor was saved. {_NOTHING_PAID}")
        client.import_vendors(content, options.vendor_columns, dry_run=False)


def _preview(client: Client, content: bytes, options: Options) -> dict[str, object]:
    """Show what would be paid and ask. Return the query that pays it."""
    source = _choose_source(client.funding_sources(), options.source)
    terms: dict[str, object] = {
        "fundingSourceId": source.id,
        "deliveryMethod": options.method,
        "columns": options.columns,
    }
    with _listing_faults(options.file, "--column"):
        preview = client.preview(content, terms)
    reports.show_preview(options.file.name, preview, options.most_listed)
    fees = f" and {format_cents(preview.fee_cents)} in card fees" if preview.fee_cents else ""
    offer = f"{format_cents(preview.total_cents)}{fees} from {reports.describe_source(source)}"
    if options.yes or options.dry_run:
        say(f"To pay: {offer}.")
    else:
        confirm(f"Pay {offer}?", _NOTHING_PAID)
    return terms


def _choose_source(sources: Sequence[FundingSource], wanted: str | None) -> FundingSource:
    """A card can cost a fee, so it is never chosen unasked."""
    enabled = [source for source in sources if not source.disabled]
    if not enabled:
        raise Stop("This company has nothing to pay from. Add a bank account or a card first.")
    if wanted is None:
        matches = [source for source in enabled if source.bank_account]
    else:
        matches = [source for source in enabled if wanted in _names_of(source)]
    if len(matches) == 1:
        return matches[0]
    choices = [f"  --from {source.id}  {reports.describe_source(source)}" for source in enabled]
    raise Stop("Say what to pay from, with one of these:", *choices)


def _names_of(source: FundingSource) -> list[str | None]:
    return [source.id, source.name, source.bank_account.last4 if source.bank_account else None]


def _submit(client: Client, content: bytes, terms: dict[str, object], idempotency_key: str, path: Path) -> BatchSummary:
    with _listing_faults(path, "--column"):
        batch, is_new = client.submit(content, terms, idempotency_key)
    if is_new:
        say(f"Submitted {counted(batch.payment_count, 'payment')} as {batch.id}. Ctrl-C stops only the watching.")
    else:
        _say_submitted_before(path, batch)
    return batch


def _say_submitted_before(path: Path, batch: BatchSummary) -> None:
    when = batch.created_at[:16].replace("T", " ")
    say(f"{path.name} was already submitted, at {when} UTC, as {batch.id}. Nothing is paid twice.", color="yellow")


def _leave(cause: BaseException, state: str) -> ExitCode:
    say()
    if isinstance(cause, Stop):
        cause.show()
    say(f"{state} Run this command again to see how things stand: it pays nothing twice.", color="yellow")
    return ExitCode.UNFINISHED


@contextmanager
def _listing_faults(path: Path, column_option: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.sub_code == "IDEMPOTENCY_MISMATCH":
            raise Stop(f"{path.name} was submitted meanwhile, with other options. Nothing is paid twice.") from None
        faults = [reports.describe_fault(fault) for fault in refusal.faults]
        lines = [f"  {fault.replace('columns=', f'{column_option}=')}" for fault in faults]
        if refusal.sub_code == "UNKNOWN_REFERENCE":
            lines.append("Vendors are loaded with --vendors FILE, though not in a dry run.")
        raise Stop(f"{path.name} was refused. {_NOTHING_PAID}", *lines) from None
