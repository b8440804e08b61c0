"""A bank that speaks Increase's API."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar
from urllib.parse import parse_qsl

import msgspec
from standardwebhooks import Webhook

from core.problems import Conflict
from rails import routing_numbers
from sandbox.providers import bank_requests, ledger
from sandbox.providers import bank_transfers as transfers
from sandbox.providers.bank_transfers import ACH, CHECK, RTP
from sandbox.providers.ledger import Entry, Ledger, Movement, Rejection, reply
from sandbox.providers.wire import Request, Response

_PATH = re.compile(r"/([a-z_]+)s(?:/(\w+))?(?:/(\w+))?")
_REQUESTS = {ACH: bank_requests.Ach, RTP: bank_requests.Rtp, CHECK: bank_requests.Check}
_FILTERS = {"account_id", "category.in", "created_at.on_or_after", "created_at.on_or_before", "idempotency_key"}
_SAME_DAY_LIMIT_CENTS = 100_000_000


class Bank(Ledger):
    routing_number: ClassVar[str] = "101050001"
    transfer_kinds: ClassVar[tuple[str, ...]] = (ACH, RTP, CHECK)

    def return_transfer(self, transfer_id: str, code: str) -> Movement | None:
        entry = self._find("id", transfer_id, self.transfer_kinds)
        if entry is None:
            return None
        now = self._time()
        if entry.kind == RTP:
            raise Conflict("NOT_RETURNABLE", "An RTP payment is final, so no bank can return it.")
        if "stopped_at" in entry.data:
            raise Conflict("NOT_RETURNABLE", "This check was stopped.")
        if not transfers.is_returned(entry, now):
            entry.data |= {"return_code": code, "returned_at": now}
            with self._database:
                self._save(entry)
                self._note_change(entry)
        elif entry.data["return_code"] != code:
            raise Conflict("NOT_RETURNABLE", f"This transfer was already returned with {entry.data['return_code']}.")
        return self._movement_of(entry)

    def _answer(self, request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {ledger.API_KEY}":
            raise _error(401, "invalid_api_key_error", reason="no_credential")
        path = _PATH.fullmatch(request.path)
        kind, transfer_id, action = path.groups() if path else ("", None, None)
        match request.method, kind in self.transfer_kinds, bool(transfer_id), action:
            case "POST", True, False, None:
                return self._create(kind, request)
            case "GET", True, True, None:
                return reply(self._show(self._get(kind, transfer_id), self._time()))
            case "GET", _, False, None if kind in (*self.transfer_kinds, "event"):
                return self._list(kind, dict(parse_qsl(request.query)))
            case "POST", True, True, "stop_payment" if kind == CHECK:
                return self._stop(self._get(kind, transfer_id), request.headers.get("idempotency-key"))
        raise _error(404, "api_method_not_found_error")

    def _create(self, kind: str, request: Request) -> Response:
        asked = _validated(kind, request.body)
        key = request.headers.get("idempotency-key")
        if key and len(key) > 200:
            raise _invalid("Idempotency-Key", "At most 200 characters.")
        if earlier := self._find("key", key):
            if (earlier.kind, earlier.data["request"]) != (kind, asked):
                raise _error(409, "idempotency_key_already_used_error", resource_id=earlier.id)
            return reply(self._show(earlier, self._time()), idempotent_replayed="true")
        fate = transfers.fate_of(kind, asked.get("account_number", ""))
        entry = self._add(kind, kind, {"request": asked, **fate}, key=key)
        if fate:
            self._note_change(entry, at=entry.created + transfers.DONE_AFTER[kind])
        return reply(self._show(entry, entry.created))

    def _stop(self, entry: Entry, key: str | None) -> Response:
        now = self._time()
        if key is None or entry.data.get("stop_key") != key:
            if self._show(entry, now)["status"] not in ("pending_submission", "mailed"):
                raise _error(409, "invalid_operation_error")
            entry.data |= {"stopped_at": now, "stop_key": key}
            self._save(entry)
            self._note_change(entry)
        return reply(self._show(entry, now))

    def _list(self, kind: str, query: Mapping[str, str]) -> Response:
        if unknown := set(query) - _FILTERS - {"cursor", "limit"}:
            raise _invalid(min(unknown), "Unknown parameter.")
        try:
            limit = int(query.get("limit", 100))
            since, until = (query.get(f"created_at.on_or_{side}") for side in ("after", "before"))
            start = ledger.micros(datetime.fromisoformat(since)) if since else 0
            end = ledger.micros(datetime.fromisoformat(until)) if until else ledger.FOREVER
        except (ValueError, TypeError):
            raise _invalid("created_at", "Not a number or a time.") from None
        if not 1 <= limit <= 100:
            raise _invalid("limit", "From 1 to 100.")
        if "idempotency_key" in query:
            found = self._find("key", query["idempotency_key"], [kind])
            entries, has_more = [found] if found else [], False
        else:
            below = self._get(kind, query["cursor"]) if "cursor" in query else None
            entries, has_more = self._newest_first(kind, since=start, until=end, below=below, limit=limit)
        now, next_cursor = self._time(), entries[-1].id if has_more else None
        if "category.in" in query:
            entries = [entry for entry in entries if entry.data.get("category") in query["category.in"].split(",")]
        return reply({"data": [self._show(entry, now) for entry in entries], "next_cursor": next_cursor})

    def _get(self, kind: str, entry_id: str | None) -> Entry:
        entry = self._find("id", entry_id, [kind])
        if entry is None:
            raise _error(404, "object_not_found_error")
        return entry

    def _show(self, entry: Entry, now: int) -> dict[str, Any]:
        if entry.kind == "event":
            return {"id": entry.id, "type": "event", "created_at": ledger.moment(entry.created), **entry.data}
        return transfers.show(entry, now, self.routing_number)

    def _note_change(self, entry: Entry, at: int | None = None) -> None:
        event = {"associated_object_id": entry.id, "associated_object_type": entry.kind}
        self._announce("event", {"category": f"{entry.kind}.updated", **event}, at)

    def _webhook_of(self, event: Entry) -> tuple[dict[str, str], bytes]:
        body = msgspec.json.encode(self._show(event, event.created))
        # Receivers check a signature's age by the real clock.
        sent_at = datetime.now(UTC)
        signature = Webhook(ledger.WEBHOOK_SECRET.encode()).sign(event.id, sent_at, body.decode())
        timestamp = str(int(sent_at.timestamp()))
        return {"webhook-id": event.id, "webhook-timestamp": timestamp, "webhook-signature": signature}, body

    def _movement_of(self, entry: Entry) -> Movement:
        now, asked = self._time(), entry.data["request"]
        is_returned = transfers.is_returned(entry, now)
        if is_returned or "stopped_at" in entry.data:
            status = "DECLINED" if entry.kind == RTP else "RETURNED"
        else:
            status = "SETTLED" if transfers.has_settled(entry, now) else "PENDING"
        return ledger.movement_of(
            entry,
            amount_cents=abs(asked["amount"]),
            routing_number=asked.get("routing_number"),
            account_number=asked.get("account_number"),
            status=status,
            trace_number=str(entry.number)
            if entry.kind == CHECK
            else transfers.trace_number(entry, self.routing_number),
            description=asked.get("company_entry_description"),
            code=entry.data["return_code"] if is_returned else None,
        )


class BackupBank(Bank):
    routing_number = "091000019"
    transfer_kinds = (ACH,)


def _validated(kind: str, body: bytes) -> dict[str, Any]:
    try:
        asked: dict[str, Any] = msgspec.to_builtins(msgspec.json.decode(body, type=_REQUESTS[kind]))
    except msgspec.ValidationError as error:
        raise _invalid(str(error).partition("`$.")[2].rstrip("`"), str(error)) from None
    except msgspec.DecodeError:
        raise _error(400, "malformed_request_error") from None
    if "routing_number" in asked and not routing_numbers.is_valid(asked["routing_number"]):
        raise _invalid("routing_number", "Not a routing number.")
    if not asked["amount"]:
        raise _invalid("amount", "Must not be zero.")
    schedule = (asked.get("preferred_effective_date") or {}).get("settlement_schedule", "same_day")
    if kind == ACH and schedule == "same_day" and abs(asked["amount"]) > _SAME_DAY_LIMIT_CENTS:
        raise _invalid("amount", "Too large for same-day ACH.")
    if asked.get("account_id", transfers.ACCOUNT_ID) != transfers.ACCOUNT_ID:
        raise _error(404, "object_not_found_error")
    return asked


def _invalid(field: str, message: str) -> Rejection:
    return _error(400, "invalid_parameters_error", errors=[{"field": field, "message": message}])


def _error(status: int, kind: str, **details: Any) -> Rejection:
    title = kind.removesuffix("_error").replace("_", " ").capitalize()
    return Rejection(status, {"type": kind, "status": status, "title": title, "detail": None, **details})
