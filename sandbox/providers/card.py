"""A card processor that speaks Stripe's API."""

import hmac
import re
import time
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import msgspec

from core.problems import Conflict
from rails.transfers import TransferKey
from sandbox.providers import ledger
from sandbox.providers.ledger import SECOND, Entry, Ledger, Movement, Rejection, reply
from sandbox.providers.wire import Request, Response

Form = Mapping[str, str]

INTENT, REFUND = "payment_intent", "refund"
_PATH = re.compile(r"/v1/(payment_intent|refund|event)s(?:/(\w+))?(?:/(\w+))?")
_KEY_LIFETIME = 24 * 3600 * SECOND
_OUR_KEY = "metadata[billpay_key]"
_LIMITED_CARD = re.compile(r"card_limit_([0-9]{1,15})")
_LIST_PARAMETERS = {"created", "customer", "expand", "limit", "payment_intent", "starting_after", "types"}


class _Decline(NamedTuple):
    decline_code: str
    advice_code: str | None
    outcome_type: str = "issuer_declined"


_NO_FUNDS = _Decline("insufficient_funds", "try_again_later")
_CARDS = {
    "card_ok": None,
    "card_insufficient_funds": _NO_FUNDS,
    "card_stolen": _Decline("stolen_card", "do_not_try_again"),
    # Only the charge's outcome tells this from an issuer's decline.
    "card_risk": _Decline("generic_decline", None, "blocked"),
}


class CardProcessor(Ledger):
    transfer_kinds = (INTENT, REFUND)

    def _answer(self, request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {ledger.API_KEY}":
            raise _error(401, "Invalid API Key provided.")
        path = _PATH.fullmatch(request.path)
        if path is None:
            raise _error(404, "Unrecognized request URL.")
        kind, object_id, action = path.groups()
        if request.method == "GET":
            query = _form(request.query, _LIST_PARAMETERS)
            expands = any(value.endswith("latest_charge") for name, value in query.items() if name.startswith("expand"))
            if object_id:
                return reply(_show(self._get(kind, object_id), expands))
            return self._list(kind, query, expands)
        key, fingerprint = request.headers.get("idempotency-key"), f"{request.path}?{request.body.decode()}"
        earlier = self._find("key", key, ["reply"])
        if earlier and self._time() - earlier.created < _KEY_LIFETIME:
            if earlier.data["request"] != fingerprint:
                raise _error(400, "This key was used with other parameters.", type="idempotency_error")
            return reply(earlier.data["body"], earlier.data["status"], idempotent_replayed="true")
        status, body = self._write(kind, object_id, action, request.body.decode())
        if key:
            self._add("reply", "req", {"request": fingerprint, "status": status, "body": body}, key=key)
        return reply(body, status)

    def _write(self, kind: str, object_id: str | None, action: str | None, body: str) -> tuple[int, dict[str, Any]]:
        if (kind, object_id) == (INTENT, None):
            allowed = {"allowed_payment_method_types", "amount", "currency", "customer", "metadata", "payment_method"}
            return 200, _show(self._create_intent(_form(body, allowed)))
        if (kind, action) == (INTENT, "confirm"):
            _form(body, {"error_on_requires_action", "off_session"})
            shown = _show(self._confirm(self._get(INTENT, object_id)))
            error = shown["last_payment_error"]
            return (402, {"error": error | {"payment_intent": shown}}) if error else (200, shown)
        if (kind, object_id) == (REFUND, None):
            return 200, _show(self._refund(_form(body, {"amount", "metadata", "payment_intent"})))
        raise _error(404, "Unrecognized request URL.")

    def _create_intent(self, form: Form) -> Entry:
        amount, card = _whole_number(form, "amount"), form.get("payment_method", "")
        if not 50 <= amount <= 99_999_999:
            code = "amount_too_small" if amount < 50 else "amount_too_large"
            raise _error(400, "The amount is out of range.", code=code, param="amount")
        is_saved_card = card.startswith("pm_") and "customer" in form
        if card not in _CARDS and not _LIMITED_CARD.fullmatch(card) and not is_saved_card:
            raise _error(400, f"No such PaymentMethod: '{card}'", code="resource_missing", param="payment_method")
        data = {"amount": amount, "card": card, "customer": form.get("customer"), "status": "requires_confirmation"}
        return self._add(INTENT, "pi", data, key=form.get(_OUR_KEY), parent=form.get("customer"))

    def _confirm(self, intent: Entry) -> Entry:
        if intent.data["status"] != "requires_confirmation":
            raise _error(400, "This PaymentIntent cannot be confirmed.", code="payment_intent_unexpected_state")
        decline = _CARDS.get(intent.data["card"]) or self._spend(intent)
        intent.data |= {"status": "requires_payment_method" if decline else "succeeded", "decline": decline}
        self._save(intent)
        return intent

    def _spend(self, intent: Entry) -> _Decline | None:
        """Count a charge against a limited card. Each company's card has a limit of its own."""
        limited = _LIMITED_CARD.fullmatch(intent.data["card"])
        if not limited:
            return None
        ours = TransferKey.parse(intent.key)
        name = f"{ours.company_id if ours else ''} {limited[1]}"
        card = self._find("key", name, ["card"]) or self._add("card", "card", {"spent": 0}, key=name)
        if card.data["spent"] + intent.data["amount"] > int(limited[1]):
            return _NO_FUNDS
        card.data["spent"] += intent.data["amount"]
        self._save(card)
        return None

    def _refund(self, form: Form) -> Entry:
        intent = self._get(INTENT, form.get("payment_intent"))
        left = intent.data["amount"] - intent.data.get("refunded", 0) if intent.data["status"] == "succeeded" else 0
        amount = _whole_number(form, "amount") if "amount" in form else left
        if not 0 < amount <= left:
            raise _error(400, "The charge has less than this left to refund.", code="charge_already_refunded")
        intent.data["refunded"] = intent.data.get("refunded", 0) + amount
        self._save(intent)
        data = {"amount": amount, "status": "succeeded", "payment_intent": intent.id}
        return self._add(REFUND, "re", data, key=form.get(_OUR_KEY), parent=intent.id)

    def return_transfer(self, transfer_id: str, code: str) -> Movement | None:
        """A refund fails after it succeeded, as when the card has been closed."""
        refund = self._find("id", transfer_id, self.transfer_kinds)
        if refund and refund.kind == INTENT:
            raise Conflict("NOT_RETURNABLE", "A card charge has no ACH return.")
        if refund and refund.data["status"] == "succeeded":
            with self._database:
                refund.data |= {"status": "failed", "failure_reason": "expired_or_canceled_card"}
                self._save(refund)
                intent = self._get(INTENT, refund.data["payment_intent"])
                intent.data["refunded"] -= refund.data["amount"]
                self._save(intent)
                self._announce("evt", {"type": "refund.failed", "data": {"object": _show(refund)}})
        return self._movement_of(refund) if refund else None

    def _list(self, kind: str, query: Form, expands: bool) -> Response:
        limit = _whole_number(query, "limit", 10)
        if not 1 <= limit <= 100:
            raise _error(400, "The limit is from 1 to 100.", param="limit")
        entries, has_more = self._newest_first(
            kind,
            since=_whole_number(query, "created[gte]", 0) * SECOND,
            until=(_whole_number(query, "created[lte]", 2**40) + 1) * SECOND - 1,
            below=self._get(kind, query["starting_after"]) if "starting_after" in query else None,
            limit=limit,
            parent=query.get("customer") or query.get("payment_intent"),
        )
        return reply({"object": "list", "data": [_show(entry, expands) for entry in entries], "has_more": has_more})

    def _get(self, kind: str, object_id: str | None) -> Entry:
        entry = self._find("id", object_id, [kind])
        if entry is None:
            raise _error(404, f"No such {kind}: '{object_id}'", code="resource_missing", param="id")
        return entry

    def _webhook_of(self, event: Entry) -> tuple[dict[str, str], bytes]:
        body, sent_at = msgspec.json.encode(_show(event)), int(time.time())
        signature = hmac.digest(ledger.WEBHOOK_SECRET.encode(), b"%d.%s" % (sent_at, body), "sha256").hex()
        return {"stripe-signature": f"t={sent_at},v1={signature}"}, body

    def _movement_of(self, entry: Entry) -> Movement | None:
        statuses = {"succeeded": "SETTLED", "requires_payment_method": "DECLINED", "failed": "RETURNED"}
        if entry.data["status"] not in statuses:
            return None
        code = _Decline(*entry.data["decline"]).decline_code if entry.data.get("decline") else None
        status = statuses[entry.data["status"]]
        return ledger.movement_of(entry, amount_cents=entry.data["amount"], status=status, code=code)


def _show(entry: Entry, expands_charge: bool = False) -> dict[str, Any]:
    shown = {"id": entry.id, "object": entry.kind, "created": entry.created // SECOND, "livemode": False}
    if entry.kind == "event":
        return shown | entry.data
    shown |= {"currency": "usd", "metadata": {"billpay_key": entry.key} if entry.key else {}}
    if entry.kind == REFUND:
        return shown | entry.data
    decline = _Decline(*entry.data["decline"]) if entry.data.get("decline") else None
    charge_id = None if entry.data["status"] == "requires_confirmation" else f"ch_{entry.id[3:]}"
    charge = {
        "id": charge_id,
        "object": "charge",
        "outcome": {"type": decline.outcome_type if decline else "authorized"},
    }
    error = {"type": "card_error", "code": "card_declined", "message": "Your card was declined.", "charge": charge_id}
    return shown | {
        "amount": entry.data["amount"],
        "customer": entry.data["customer"],
        "status": entry.data["status"],
        "payment_method": None if decline else entry.data["card"],
        "latest_charge": charge if charge_id and expands_charge else charge_id,
        "last_payment_error": decline
        and error | {"decline_code": decline.decline_code, "advice_code": decline.advice_code},
    }


def _form(encoded: str, allowed: Collection[str]) -> Form:
    form = dict(parse_qsl(encoded))
    for name in form:
        if name.partition("[")[0] not in allowed:
            raise _error(400, f"Received unknown parameter: {name}", code="parameter_unknown", param=name)
    return form


def _whole_number(form: Form, name: str, default: int | None = None) -> int:
    text = form.get(name, str(default))
    if not re.fullmatch(r"[0-9]{1,13}", text):
        raise _error(400, f"Invalid integer: {name}", code="parameter_invalid_integer", param=name)
    return int(text)


def _error(status: int, message: str, **details: str) -> Rejection:
    return Rejection(status, {"error": {"type": "invalid_request_error", "message": message, **details}})
