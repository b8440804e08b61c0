"""ACH, RTP, checks and wires through Increase."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

import httpx
import increase
import msgspec
from standardwebhooks import Webhook, WebhookVerificationError

from rails import pacing
from rails.adapters import http, increase_transactions
from rails.adapters.base import Adapter, BadWebhook, ListedTransfer, refusal_as_unknown
from rails.adapters.increase_requests import body_for
from rails.adapters.increase_transactions import INBOUND_ACH, Balance, Transaction
from rails.adapters.increase_transfers import PATHS, STOP_REASON, Transfer, report_of
from rails.config import ApiSecrets, IncreaseSettings
from rails.facts import RAILS
from rails.models import Channel
from rails.payouts import BalanceTransaction
from rails.transfers import (
    FailureType,
    NotCovered,
    OutcomeUnknown,
    Rail,
    Refused,
    Report,
    State,
    TransferKey,
    TransferRequest,
)

T = TypeVar("T")

_CATEGORIES = sorted({f"{path.removeprefix('/').removesuffix('s')}.updated" for path in PATHS.values()})
# Fewer transfers than this are cheaper to fetch one by one than by a page of a hundred.
_WORTH_LISTING = 3
_MAX_FRUITLESS_PAGES = 3
# Calls made side by side arrive this far out of order.
_DISORDER = timedelta(milliseconds=200)


class _Page(msgspec.Struct, Generic[T]):
    data: list[T]
    next_cursor: str | None = None


class _Event(msgspec.Struct):
    category: str
    associated_object_id: str


class _Rejected(Refused):
    """Increase understood the request and said no."""

    def __init__(self, error: increase.APIStatusError) -> None:
        super().__init__(f"The provider answered HTTP {error.status_code}.")
        self.status = error.status_code
        self.body: dict[str, Any] = error.body if isinstance(error.body, dict) else {}

    @property
    def is_for_lack_of_cover(self) -> bool:
        """It has no error type of its own, so only its words tell it from other invalid operations."""
        words = f"{self.body.get('title')} {self.body.get('detail')}".lower()
        return self.body.get("type") == "invalid_operation_error" and "insufficient" in words


class IncreaseAdapter(Adapter):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel.name
        self._settings: IncreaseSettings = channel.parsed_settings()
        secrets: ApiSecrets = channel.parsed_secrets()
        self._paths = sorted({PATHS[Rail(rail)] for rail in channel.rails})
        self._webhook = Webhook(secrets.webhook_secret.encode())
        client = http.new_client(channel.timeout_seconds)
        self._sdk = increase.Increase(
            api_key=secrets.api_key,
            base_url=self._settings.base_url,
            max_retries=0,
            timeout=client.timeout,
            http_client=client,
        )

    def send(self, request: TransferRequest) -> Report:
        path = PATHS[request.rail]
        try:
            return report_of(self._post(path, body_for(request, self._settings), str(request.key)))
        except _Rejected as rejection:
            # An earlier attempt may have been taken before a setting, or the bank's mind, changed.
            with refusal_as_unknown():
                earlier = self._fetch(path, request, rejection.body.get("resource_id"))
            if earlier:
                return report_of(earlier)
            if rejection.body.get("type") == "idempotency_key_already_used_error":
                raise OutcomeUnknown("The key is in use, by a transfer that was not found.") from None
            if rejection.is_for_lack_of_cover:
                raise NotCovered("The account's available balance is too low.") from None
            if rejection.status != 400:
                raise
            return _report_of_invalid(request.rail, rejection.body)

    def check(self, requests: Sequence[TransferRequest]) -> dict[TransferKey, Report]:
        by_path = defaultdict(list)
        for request in sorted(requests, key=lambda request: (request.created_at, request.key.payment_id)):
            by_path[PATHS[request.rail]].append(request)
        return {key: report_of(found) for path, group in by_path.items() for key, found in self._find(path, group)}

    def reaches(self, rail: Rail, routing_number: str) -> bool:
        banks = self._get("/routing_numbers", _Page[dict[str, Any]], {"routing_number": routing_number}).data
        return any(bank.get(PATHS[rail].removeprefix("/")) == "supported" for bank in banks)

    def stop(self, request: TransferRequest) -> Report | None:
        path = PATHS[request.rail]
        transfer = self._fetch(path, request, request.reference)
        if transfer and RAILS[request.rail].can_be_stopped and report_of(transfer).state is State.PENDING:
            try:
                transfer = self._post(
                    f"{path}/{transfer.id}/stop_payment", {"reason": STOP_REASON}, f"{request.key}:stop"
                )
            except _Rejected:
                transfer = self._fetch(path, request, transfer.id)  # It was deposited or stopped meanwhile.
        return report_of(transfer) if transfer else None

    def records(self, *, since: datetime, until: datetime) -> Iterator[ListedTransfer]:
        for path in self._paths:
            for page in self._pages(path, Transfer, _between(since, until) | self._own_account()):
                yield from ((TransferKey.parse(transfer.idempotency_key), report_of(transfer)) for transfer in page)

    def ping(self) -> None:
        self._get("/ach_transfers", _Page[Transfer], {"limit": 1})

    def changes(self, *, since: datetime, until: datetime) -> Iterator[str]:
        for page in self._pages("/events", _Event, _between(since, until) | {"category.in": ",".join(_CATEGORIES)}):
            yield from (event.associated_object_id for event in page)

    def balance(self) -> int:
        return self._get(f"/accounts/{self._settings.account_id}/balance", Balance, {}).current_balance

    def balance_transactions(self, *, since: datetime, until: datetime) -> Iterator[BalanceTransaction]:
        return self._transactions(_between(since, until))

    def inbound_credits(self, *, since: datetime) -> Iterator[BalanceTransaction]:
        return self._transactions({"created_at.on_or_after": since.isoformat(), "category.in": INBOUND_ACH})

    def read_webhook(self, headers: Mapping[str, str], body: bytes) -> list[str]:
        try:
            self._webhook.verify(body, dict(headers))
            event = msgspec.json.decode(body, type=_Event)
        except (WebhookVerificationError, ValueError, OverflowError, msgspec.DecodeError):
            raise BadWebhook from None
        return [event.associated_object_id] if event.category in _CATEGORIES else []

    def _find(self, path: str, oldest_first: Sequence[TransferRequest]) -> Iterator[tuple[TransferKey, Transfer]]:
        """Fetch the newest request, then list back from it for as long as pages hold others of the group.

        Increase lists newest first. Starting from a transfer's own time makes the two clocks' difference harmless.
        What the lists do not turn up is fetched side by side.
        """
        wanted = {str(request.key): request for request in oldest_first}
        fruitless_pages = 0
        while len(wanted) > _WORTH_LISTING and fruitless_pages < _MAX_FRUITLESS_PAGES:
            _, request = wanted.popitem()
            newest = self._fetch(path, request, request.reference)
            if newest is None:
                fruitless_pages += 1
                continue
            yield request.key, newest
            # A time in whole seconds may have been rounded down.
            start = newest.created_at + (_DISORDER if newest.created_at.microsecond else timedelta(seconds=1))
            query = {"created_at.on_or_before": start.isoformat()} | self._own_account()
            for page in self._pages(path, Transfer, query):
                found = {key: listed for listed in page if (key := listed.idempotency_key or "") in wanted}
                for key, listed in found.items():
                    yield wanted.pop(key).key, listed
                is_fruitless = not found and all(listed.created_at <= newest.created_at for listed in page[-1:])
                fruitless_pages += is_fruitless
                if is_fruitless or len(wanted) < _WORTH_LISTING:
                    break
        rest = list(wanted.values())
        fetched = pacing.call_each(self._channel, lambda request: self._fetch(path, request, request.reference), rest)
        yield from ((request.key, found) for request, found in zip(rest, fetched, strict=True) if found)

    def _fetch(self, path: str, request: TransferRequest, reference: str | None) -> Transfer | None:
        if reference:
            try:
                return self._get(f"{path}/{reference}", Transfer, {})
            except _Rejected as rejection:
                if rejection.body.get("type") == "object_not_found_error":
                    return None
                raise
        return next(iter(self._get(path, _Page[Transfer], {"idempotency_key": str(request.key)}).data), None)

    def _transactions(self, query: dict[str, str]) -> Iterator[BalanceTransaction]:
        for page in self._pages("/transactions", Transaction, query | self._own_account()):
            yield from map(increase_transactions.read, page)

    def _own_account(self) -> dict[str, str]:
        return {"account_id": self._settings.account_id}

    def _pages(self, path: str, kind: type[T], query: Mapping[str, Any]) -> Iterator[list[T]]:
        query = {**query, "limit": http.PAGE_SIZE}
        for _ in range(http.MAX_PAGES):
            page: _Page[T] = self._get(path, _Page[kind], query)  # type: ignore[valid-type]
            yield page.data
            if not page.data or not page.next_cursor:
                return
            query["cursor"] = page.next_cursor
        raise OutcomeUnknown("The provider's list does not end.")

    def _get(self, path: str, kind: type[T], query: Mapping[str, Any]) -> T:
        return _call(kind, self._sdk.get, path, options={"params": query})

    def _post(self, path: str, body: Mapping[str, Any], key: str) -> Transfer:
        return _call(Transfer, self._sdk.post, path, body=body, options={"idempotency_key": key})


def _call(kind: type[T], method: Any, path: str, **arguments: Any) -> T:
    try:
        return msgspec.json.decode(method(path, cast_to=httpx.Response, **arguments).content, type=kind)
    except increase.APIConnectionError as error:
        raise http.failure_of_connection(error.__cause__) from None
    except increase.APIStatusError as error:
        # Without a `type` the answer is some proxy's, and says nothing of what Increase did.
        if error.status_code in (400, 404, 409) and isinstance(error.body, dict) and "type" in error.body:
            raise _Rejected(error) from None
        raise http.failure_of_status(error.status_code, error.response.headers) from None
    except msgspec.DecodeError:
        raise OutcomeUnknown("The provider's answer could not be read.") from None


def _between(since: datetime, until: datetime) -> dict[str, str]:
    return {"created_at.on_or_after": since.isoformat(), "created_at.on_or_before": until.isoformat()}


def _report_of_invalid(rail: Rail, error: Mapping[str, Any]) -> Report:
    fields = {str(item.get("field")).partition(".")[0] for item in error.get("errors") or ()}
    if "routing_number" in fields and not RAILS[rail].reaches_every_bank:
        # The account may well be good for ACH.
        failure = FailureType.UNDELIVERABLE
        message = f"The vendor's bank takes no {RAILS[rail].label}s."
    elif fields & {"physical_check", "creditor", "creditor_name"}:
        failure = FailureType.UNDELIVERABLE
        message = "The bank does not accept the vendor's name or address."
    elif fields & {"routing_number", "account_number"}:
        failure = FailureType.ACCOUNT_UNUSABLE
        message = "The bank does not accept this routing or account number."
    else:
        failure = FailureType.NOT_PROCESSED
        message = "The bank did not accept the transfer's details."
    return Report(state=State.DECLINED, code=error["type"], failure=failure, message=message)
