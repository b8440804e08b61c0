"""Card charges and refunds through Stripe. A card token is `<customer id>:<payment method id>`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import httpx
import msgspec
import stripe

from rails import pacing
from rails.adapters import http, stripe_disputes, stripe_payouts
from rails.adapters.base import Adapter, BadWebhook, ListedTransfer, refusal_as_unknown
from rails.adapters.stripe_transfers import KEY_IN_METADATA, Object, key_of, report_of
from rails.config import ApiSecrets
from rails.models import Channel
from rails.payouts import BalanceTransaction, PayoutReport
from rails.transfers import (
    Dispute,
    FailureType,
    OutcomeUnknown,
    Rail,
    Refused,
    Report,
    State,
    TransferKey,
    TransferRequest,
)

_INTENTS = "/v1/payment_intents"
_BALANCE_TRANSACTIONS = "/v1/balance_transactions"
_REFUNDS = "/v1/refunds"
_EVENT_TYPES = (
    "payment_intent.succeeded",
    "payment_intent.payment_failed",
    "payment_intent.canceled",
    "refund.updated",
    "refund.failed",
    "charge.dispute.funds_withdrawn",
    "charge.dispute.funds_reinstated",
    "charge.dispute.closed",
)
# How far Stripe's clock may be behind ours.
_CLOCK_SLACK = timedelta(minutes=5)
_MAX_PAGES_TO_FIND = 200


class _Rejected(Refused):
    """Stripe understood the request and said no."""

    def __init__(self, error: stripe.StripeError) -> None:
        super().__init__(f"The provider answered HTTP {error.http_status}.")
        self.code = error.code
        self.param: str | None = getattr(error, "param", None)


class _ReplayedFailure(OutcomeUnknown):
    """The key's first request ended in a server error, which is all that Stripe will answer under it for a day."""


class _Client(stripe.HTTPClient):
    name = "httpx"

    def __init__(self, timeout_seconds: float) -> None:
        super().__init__()
        self._client = http.new_client(timeout_seconds)

    def request(self, method: str, url: str, headers: Any, post_data: Any = None, **_: Any) -> Any:
        try:
            response = self._client.request(method, url, headers=headers, content=post_data)
        except httpx.HTTPError as error:
            raise http.failure_of_connection(error) from None
        return response.content, response.status_code, response.headers


class StripeAdapter(Adapter):
    def __init__(self, channel: Channel) -> None:
        secrets: ApiSecrets = channel.parsed_secrets()
        self._channel = channel.name
        self._webhook_secret = secrets.webhook_secret
        self._sdk = stripe.StripeClient(
            secrets.api_key,
            base_addresses={"api": channel.parsed_settings().base_url},
            max_network_retries=0,
            http_client=_Client(channel.timeout_seconds),
        )

    def send(self, request: TransferRequest) -> Report:
        try:
            if request.rail is Rail.CARD_REFUND:
                return self._refund(request)
            return self._confirm(request) if request.reference else self._prepare(request)
        except _Rejected as rejection:
            if rejection.param in ("payment_method", "customer"):
                failure = FailureType.CARD_UNUSABLE
                message = "The card processor does not know this card."
            else:
                failure = FailureType.NOT_PROCESSED
                message = "The card processor did not accept the request."
            return Report(state=State.DECLINED, code=rejection.code, failure=failure, message=message)

    def check(self, requests: Sequence[TransferRequest]) -> dict[TransferKey, Report]:
        named = [request for request in requests if request.reference]
        retrieved = pacing.call_each(self._channel, self._retrieve, named)
        reports = {request.key: report for request, report in zip(named, retrieved, strict=True) if report}
        unnamed = defaultdict(list)
        for request in requests:
            if not request.reference:
                unnamed[_where_listed(request)].append(request)
        for (path, field, value), group in unnamed.items():
            reports |= self._find(path, {field: value} if value else {}, group)
        return reports

    def records(self, *, since: datetime, until: datetime) -> Iterator[ListedTransfer]:
        for path in (_INTENTS, _REFUNDS):
            for item in self._list(path, created=_between(since, until)):
                yield key_of(item), report_of(item)

    def ping(self) -> None:
        self._call("get", _INTENTS, limit=1)

    def changes(self, *, since: datetime, until: datetime) -> Iterator[str]:
        for event in self._list("/v1/events", created=_between(since, until), types=list(_EVENT_TYPES)):
            yield _reference_in(event)

    def balance(self) -> int:
        return stripe_payouts.balance_of(self._call("get", "/v1/balance"))

    def balance_transactions(self, *, since: datetime, until: datetime) -> Iterator[BalanceTransaction]:
        items = self._list(_BALANCE_TRANSACTIONS, created=_between(since, until), expand=["data.source"])
        return map(stripe_payouts.transaction_of, items)

    def payout(self, reference: str) -> PayoutReport:
        return stripe_payouts.report_of(self._call("get", f"/v1/payouts/{reference}"))

    def payout_contents(self, reference: str) -> Iterator[BalanceTransaction]:
        # Stripe lists none for a manual payout.
        if not self._call("get", f"/v1/payouts/{reference}")["automatic"]:
            return
        for item in self._list(_BALANCE_TRANSACTIONS, payout=reference, expand=["data.source"]):
            yield stripe_payouts.transaction_of(item, key_of(item["source"]) if item["type"] == "charge" else None)

    def read_webhook(self, headers: Mapping[str, str], body: bytes) -> list[str]:
        try:
            signature = headers.get("stripe-signature")
            stripe.WebhookSignature.verify_header(
                body, signature, self._webhook_secret, stripe.Webhook.DEFAULT_TOLERANCE
            )
            event = msgspec.json.decode(body)
            return [_reference_in(event)] if event["type"] in _EVENT_TYPES else []
        except (stripe.SignatureVerificationError, msgspec.DecodeError, ValueError, KeyError, TypeError):
            raise BadWebhook from None

    def _prepare(self, request: TransferRequest) -> Report:
        """A second intent would do no harm: only the one whose reference is stored is ever confirmed."""
        customer, payment_method = _split_token(request)
        return self._create(
            _INTENTS,
            request,
            currency="usd",
            customer=customer or None,
            payment_method=payment_method,
            allowed_payment_method_types=["card"],
        )

    def _confirm(self, request: TransferRequest) -> Report:
        """Charge the card. This needs no key of ours: an intent succeeds once, and a decline detaches its card."""
        try:
            path = f"{_INTENTS}/{request.reference}/confirm"
            return report_of(self._call("post", path, off_session=True, error_on_requires_action=True))
        except _Rejected:
            # It was declined, and only its charge says by whom; or an earlier attempt went through.
            with refusal_as_unknown():
                report = self._retrieve(request)
            if report is None or report.state is State.PREPARED:
                raise
            return report

    def _refund(self, request: TransferRequest) -> Report:
        """Give back all that is left of a charge. Stripe never refunds more than that, whatever the key."""
        # Stripe forgets a key after a day.
        if earlier := self.check([request]).get(request.key):
            return earlier
        try:
            return self._create(_REFUNDS, request, payment_intent=request.refund_of)
        except _Rejected as rejection:
            with refusal_as_unknown():
                # An earlier attempt may have gone through only now.
                if earlier := self.check([request]).get(request.key):
                    return earlier
                disputes = self._disputes_of(request.refund_of) if rejection.code == "charge_disputed" else ()
            if not disputes:
                raise
            message = "The cardholder has disputed the charge, so it cannot be refunded."
            failure = FailureType.UNAUTHORIZED
            return Report(
                state=State.DECLINED, code=rejection.code, failure=failure, message=message, disputes=disputes
            )

    def _create(self, path: str, request: TransferRequest, **parameters: Any) -> Report:
        """Use the transfer's key until a server error has spent it. The SDK makes up a key where none is given."""
        parameters |= {"amount": request.amount_cents, "metadata": {KEY_IN_METADATA: str(request.key)}}
        try:
            return report_of(self._call("post", path, idempotency_key=str(request.key), **parameters))
        except _ReplayedFailure:
            with refusal_as_unknown():
                earlier = self.check([request]).get(request.key)
            return earlier or report_of(self._call("post", path, **parameters))

    def _retrieve(self, request: TransferRequest) -> Report | None:
        try:
            if request.rail is Rail.CARD_REFUND:
                return report_of(self._call("get", f"{_REFUNDS}/{request.reference}"))
            intent = self._call("get", f"{_INTENTS}/{request.reference}", expand=["latest_charge"])
            is_disputed = (intent.get("latest_charge") or {}).get("disputed")
            disputes = self._disputes_of(request.reference) if is_disputed else ()
            return msgspec.structs.replace(report_of(intent), disputes=disputes)
        except _Rejected as rejection:
            if rejection.code == "resource_missing":
                return None
            raise Refused(str(rejection)) from None

    def _disputes_of(self, intent_id: str | None) -> tuple[Dispute, ...]:
        return tuple(filter(None, map(stripe_disputes.read, self._list("/v1/disputes", payment_intent=intent_id))))

    def _find(self, path: str, query: Object, requests: Sequence[TransferRequest]) -> dict[TransferKey, Report]:
        """Look through what was made since the oldest request. Stripe's search lags, so it cannot show absence."""
        wanted = {request.key for request in requests}
        created = {"gte": int((min(request.created_at for request in requests) - _CLOCK_SLACK).timestamp())}
        found = {}
        try:
            for item in self._list(path, max_pages=_MAX_PAGES_TO_FIND, created=created, **query):
                if (key := key_of(item)) in wanted and key not in found:
                    found[key] = report_of(item)
                    if len(found) == len(wanted):
                        break
        except _Rejected as rejection:
            # An unknown customer or charge has nothing made under it.
            if rejection.code != "resource_missing":
                raise Refused(str(rejection)) from None
        return found

    def _list(self, path: str, max_pages: int = http.MAX_PAGES, **query: Any) -> Iterator[Object]:
        if path == _INTENTS:
            query["expand"] = ["data.latest_charge"]
        for _ in range(max_pages):
            page = self._call("get", path, limit=http.PAGE_SIZE, **query)
            yield from page["data"]
            if not page["has_more"]:
                return
            query["starting_after"] = page["data"][-1]["id"]
        raise OutcomeUnknown("The provider's list is too long to go through.")

    def _call(self, method: str, path: str, **parameters: Any) -> Object:
        try:
            answer: Object = self._sdk.raw_request(method, path, **parameters).data
        except (stripe.CardError, stripe.InvalidRequestError) as error:
            raise _Rejected(error) from None
        except stripe.StripeError as error:
            if (error.http_status or 0) >= 500 and (error.headers or {}).get("idempotent-replayed") == "true":
                raise _ReplayedFailure(f"The provider repeated HTTP {error.http_status}.") from None
            raise http.failure_of_status(error.http_status, error.headers or {}) from None
        return answer


def _reference_in(event: Object) -> str:
    """A dispute is news of its charge."""
    subject = event["data"]["object"]
    return str(subject["payment_intent" if event["type"].startswith("charge.dispute.") else "id"])


def _split_token(request: TransferRequest) -> tuple[str, str]:
    customer, _, payment_method = (request.card_token or "").rpartition(":")
    return customer, payment_method


def _where_listed(request: TransferRequest) -> tuple[str, str, str | None]:
    if request.rail is Rail.CARD_REFUND:
        return _REFUNDS, "payment_intent", request.refund_of
    return _INTENTS, "customer", _split_token(request)[0]


def _between(since: datetime, until: datetime) -> dict[str, int]:
    return {"gte": int(since.timestamp()), "lte": int(until.timestamp())}
