"""What the providers have done since the stores' last mark."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from core import clock
from maintenance.recovery.loss import CLOCK_SLACK
from payments.accounts import encrypt_bank_account
from payments.domain.adoption import FoundTransfer
from rails import channels, gateway
from rails.transfers import Kind, OutcomeUnknown, Report, State, TransferKey


class Listed(NamedTuple):
    key: TransferKey
    channel: str
    report: Report

    def as_found(self) -> FoundTransfer:
        account = self.report.counterparty and self.report.counterparty.account
        encrypted = encrypt_bank_account(account) if account else None
        return FoundTransfer(self.key.number, self.key.kind, self.channel, self.report, encrypted)


class Listing(NamedTuple):
    # By payment id, then by the transfer's number.
    by_payment: dict[str, dict[int, Listed]]
    micro_entries: list[Listed]


class Unanswered(Exception):
    def __init__(self, channel: str, cause: object) -> None:
        super().__init__(f"{channel} could not be asked. {cause}")


def list_transfers(since: datetime, *, without: Collection[str]) -> Listing:
    listing = Listing(defaultdict(dict), [])
    for channel in channels.all_channels():
        if channel.name in without:
            continue
        try:
            for key, report in gateway.records(channel.name, since=since, until=clock.now() + CLOCK_SLACK):
                # A card charge that was only prepared moves no money.
                if key and report.state is not State.PREPARED:
                    _add(listing, Listed(key, channel.name, report))
        except OutcomeUnknown as error:
            raise Unanswered(channel.name, error) from None
    return listing


def _add(listing: Listing, listed: Listed) -> None:
    if listed.key.kind is Kind.VERIFICATION:
        listing.micro_entries.append(listed)
        return
    of_payment = listing.by_payment[listed.key.payment_id]
    if listed.key.number not in of_payment or listed.report.state is not State.DECLINED:
        of_payment[listed.key.number] = listed
