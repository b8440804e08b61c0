"""The simulated card processor's routes, and its memory of idempotency keys."""

import hmac
import sqlite3
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec

from sandbox.providers.card import charges, errors, objects
from sandbox.providers.card.charges import Charges
from sandbox.providers.card.disputes import Disputes
from sandbox.providers.card.events import announce
from sandbox.providers.card.forms import Form
from sandbox.providers.card.funds import Funds, PayIntoBank
from sandbox.providers.card.objects import DISPUTE, INTENT, REFUND
from sandbox.providers.card.reading import LIST_FILTERS, RETRIEVABLE, Reader
from sandbox.providers.movements import Movement, movement_of
from sandbox.providers.provider import API_KEY, WEBHOOK_SECRET, Provider, Webhook
from sandbox.providers.records import EVENT, Record
from sandbox.providers.times import DAY, Timing
from sandbox.providers.wire import Rejection, Request, Response, reply

# An HTTP status and a body.
Answer = tuple[int, Any]

_KEY_LIFETIME = DAY
_SERVER_ERROR = (500, {"error": {"type": "api_error", "message": "An unknown error occurred."}})
_KIND_AT = {f"{kind}s": kind for kind in RETRIEVABLE}
_MOVEMENT_STATUSES = {"succeeded": "SETTLED", "failed": "RETURNED"}
_DISPUTE_STATUSES = {"needs_response": "OPEN", "under_review": "OPEN", "won": "WON", "lost": "LOST"}
_EVENTS = {
    (INTENT, "succeeded"): "payment_intent.succeeded",
    (INTENT, "requires_payment_method"): "payment_intent.payment_failed",
    (INTENT, "canceled"): "payment_intent.canceled",
    (REFUND, "succeeded"): "refund.created",
}


class CardProcessor(Provider):
    transfer_kinds = (INTENT, REFUND)
    transaction_prefix = "txn"

    def __init__(
        self,
        database: sqlite3.Connection,
        now: Callable[[], datetime],
        encryption_key: bytes | None,
        *,
        pay_into_bank: PayIntoBank,
    ) -> None:
        super().__init__(database, now, encryption_key)
        self._funds = Funds(self.records, self._balance, pay_into_bank)
        self._charges = Charges(self.records, self._funds)
        self.disputes = Disputes(self.records, self._funds)
        self.catch_up = self._do_daily_work
        self._last_day_worked = 0

    def open(self) -> None:
        super().open()
        self._last_day_worked = 0

    def send_back(self, transfer: Record, now: int, *, code: str) -> None:
        self._charges.fail_refund(transfer, now)

    def fail(self, request: Request, *, after_write: bool) -> Response:
        """The 500 is the key's first answer, so every repeat gets it too, for a day."""

        def write_and_fail(request: Request, now: int) -> Answer:
            if after_write:
                self._write(request, now)
            return _SERVER_ERROR

        try:
            with self._transaction() as now:
                return self._once(request, now, write_and_fail)
        except Rejection as rejection:
            return reply(rejection.body, rejection.status)

    def _do_daily_work(self, now: int) -> None:
        """Payouts and the deadlines of disputes all fall at midnight UTC."""
        if now // DAY != self._last_day_worked:
            with self._database:
                self._funds.pay_out(now)
                self.disputes.lose_unanswered(now)
            self._last_day_worked = now // DAY

    def _answer(self, request: Request, now: int) -> Response:
        if request.headers.get("authorization") != f"Bearer {API_KEY}":
            raise errors.error(401, "Invalid API Key provided.")
        if request.method == "POST":
            return self._once(request, now, self._write)
        reader = Reader(self.records, now)
        match request.method, request.path.split("/")[1:]:
            case "GET", ["v1", "balance"]:
                Form(request.query, ())
                return reply(self._show_balance(now))
            case "GET", ["v1", resource] if _KIND_AT.get(resource) in LIST_FILTERS:
                return reply(reader.page(_KIND_AT[resource], request.query))
            case "GET", ["v1", resource, id] if resource in _KIND_AT:
                return reply(reader.retrieve(_KIND_AT[resource], id, request.query))
        raise errors.error(404, "Unrecognized request URL.")

    def _once(self, request: Request, now: int, write: Callable[[Request, int], Answer]) -> Response:
        """Replay a key's first answer, whatever it was. A request that fails validation does not use up its key."""
        key = request.headers.get("idempotency-key")
        if key and len(key) > 255:
            raise errors.error(400, "An idempotency key has at most 255 characters.", type="idempotency_error")
        fingerprint = f"{request.path}?{request.body.decode()}"
        earlier = self.records.with_key(key, "reply")
        if earlier and now - earlier.created < _KEY_LIFETIME:
            if earlier.data["request"] != fingerprint:
                raise errors.error(400, "This key was used with other parameters.", type="idempotency_error")
            return reply(earlier.data["body"], earlier.data["status"], idempotent_replayed="true")
        try:
            status, body = write(request, now)
        except errors.Refusal as refusal:
            status = refusal.status
            body = refusal.body
        if key:
            data = {"request": fingerprint, "status": status, "body": body}
            self.records.add("reply", self.records.new_id("req", now), now, data, key=key)
        return reply(body, status)

    def _write(self, request: Request, now: int) -> Answer:
        reader = Reader(self.records, now)
        body = request.body.decode()
        match request.path.split("/")[1:]:
            case ["v1", "payment_intents"]:
                form = Form(body, charges.CREATE_PARAMETERS)
                written = self._charges.create_intent(form, now)
                if form.flag("confirm"):
                    self._charges.confirm(written, now)
            case ["v1", "payment_intents", id, "confirm"]:
                form = Form(body, charges.CONFIRM_PARAMETERS)
                written = reader.get(INTENT, id)
                self._charges.confirm(written, now)
            case ["v1", "payment_intents", id, "cancel"]:
                form = Form(body, ())
                written = reader.get(INTENT, id)
                self._charges.cancel(written)
            case ["v1", "refunds"]:
                form = Form(body, charges.REFUND_PARAMETERS)
                written = self._charges.refund(form, now)
            case ["v1", "disputes", id]:
                form = Form(body, ("evidence", "submit"))
                written = reader.get(DISPUTE, id)
                self.disputes.answer(written, form, now)
            case ["v1", "disputes", id, "close"]:
                form = Form(body, ())
                written = reader.get(DISPUTE, id)
                self.disputes.concede(written, now)
            case _:
                raise errors.error(404, "Unrecognized request URL.")
        shown = reader.show(written, form)
        # Instant timing announces only the unexpected, which keeps a large run cheap.
        if self.timing is Timing.REAL and (event_type := _EVENTS.get((written.kind, shown["status"]))):
            announce(self.records, event_type, written, now)
        if shown["status"] == "requires_payment_method":
            return 402, {"error": shown["last_payment_error"] | {"payment_intent": shown}}
        return 200, shown

    def _show_balance(self, now: int) -> dict[str, Any]:
        amounts = self._balance.read(now)

        def by_currency(cents: int) -> list[dict[str, Any]]:
            return [{"amount": cents, "currency": "usd", "source_types": {"card": cents}}]

        return {
            "object": "balance",
            "livemode": False,
            "available": by_currency(amounts.available),
            "pending": by_currency(amounts.total - amounts.available),
        }

    def _webhook_of(self, event: Record) -> Webhook:
        body = msgspec.json.encode(objects.show(event, event.created))
        # Receivers check a signature's age by the real clock.
        sent_at = int(time.time())
        signature = hmac.digest(WEBHOOK_SECRET.encode(), b"%d.%s" % (sent_at, body), "sha256").hex()
        return {"stripe-signature": f"t={sent_at},v1={signature}"}, body

    def _movement_of(self, transfer: Record, now: int) -> Movement | None:
        data = transfer.data
        status = "DECLINED" if data.get("decline") else _MOVEMENT_STATUSES.get(data["status"])
        if status is None:
            return None
        return movement_of(
            transfer,
            amount_cents=data["amount"],
            status=status,
            code=data["decline"][0] if data.get("decline") else None,
            dispute=_DISPUTE_STATUSES.get(data.get("dispute_status", "")),
        )

    def _add_reserve_transaction(self, id: str, amount_cents: int, reference: str, at: int) -> None:
        self._funds.post_reserve(id, amount_cents, reference, at)

    def _upgrade(self, now: int) -> None:
        for event in list(self.records.scan(EVENT)):
            event.category = event.data["type"]
            self.records.save(event)
        for transfer in list(self.records.in_order(self.transfer_kinds, None, (0, 0))):
            self._charges.post_from_format_1(transfer, now)
