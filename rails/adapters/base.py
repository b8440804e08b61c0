"""What a provider's adapter does. tests/rails/adapters/test_adapter_contract.py holds every adapter to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from rails.payouts import BalanceTransaction, PayoutReport
from rails.transfers import OutcomeUnknown, Rail, Refused, Report, TransferKey, TransferRequest

ListedTransfer = tuple[TransferKey | None, Report]


class BadWebhook(Exception):
    """The signature does not hold, or the body is no event."""


@contextmanager
def refusal_as_unknown() -> Iterator[None]:
    """Wrap a look-up. One that is refused says nothing of the transfer that it asked about."""
    try:
        yield
    except Refused as error:
        raise OutcomeUnknown(str(error)) from None


class Adapter(ABC):
    """Built from its Channel and shared by threads. Only `send` and `stop` may move money.

    A call that fails raises Refused if the provider certainly did not act, and OutcomeUnknown otherwise.
    Neither quotes the provider, whose words can hold an account number. An adapter never retries.
    """

    @abstractmethod
    def send(self, request: TransferRequest) -> Report:
        """Make the transfer. However often this is called with one key, money moves once."""

    @abstractmethod
    def check(self, requests: Sequence[TransferRequest]) -> dict[TransferKey, Report]:
        """Report on each request without writing, leaving out only those that the provider does not have."""

    @abstractmethod
    def records(self, *, since: datetime, until: datetime) -> Iterator[ListedTransfer]:
        """Yield every transfer made from `since` to `until`; one that is not ours has no key."""

    @abstractmethod
    def ping(self) -> None:
        """Make the cheapest read that shows the provider to be answering."""

    def reaches(self, rail: Rail, routing_number: str) -> bool:
        """Return whether that bank takes the rail. Only an adapter with a rail that some banks lack is asked."""
        raise NotImplementedError

    def stop(self, request: TransferRequest) -> Report | None:
        """Stop the transfer if it can be stopped, and report on it; None if the provider does not have it."""
        return self.check([request]).get(request.key)

    def changes(self, *, since: datetime, until: datetime) -> Iterator[str]:
        """Yield the references of transfers that the provider changed in this time."""
        return iter(())

    def balance(self) -> int | None:
        """Return the account's cents, with what is held or pending; None if the provider cannot be asked for it."""
        return None

    def balance_transactions(self, *, since: datetime, until: datetime) -> Iterator[BalanceTransaction]:
        """Yield each change of the balance in this time."""
        return iter(())

    def payout(self, reference: str) -> PayoutReport:
        """Report on a payout that `balance_transactions` named."""
        raise NotImplementedError

    def payout_contents(self, reference: str) -> Iterator[BalanceTransaction]:
        """Yield the transactions that a payout sums up."""
        raise NotImplementedError

    def inbound_credits(self, *, since: datetime) -> Iterator[BalanceTransaction]:
        """A bank that can be asked yields the ACH credits that others have sent to the account."""
        return iter(())

    def read_webhook(self, headers: Mapping[str, str], body: bytes) -> list[str]:
        """Return the references that a webhook says have changed, or raise BadWebhook."""
        raise BadWebhook
