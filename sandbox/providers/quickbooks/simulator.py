"""The simulated QuickBooks' HTTP face: routes, tokens, throttles and request ids."""

import re
import sqlite3
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from sandbox.providers.quickbooks import accountant, queries, writes
from sandbox.providers.quickbooks.company import SCHEMA, Body, Company, decode, encode
from sandbox.providers.quickbooks.faults import Fault, required
from sandbox.providers.quickbooks.grants import Grants
from sandbox.providers.wire import Request, Response

_API_PATH = re.compile(r"/v3/company/([0-9]+)/([a-z]+)")
_KIND_AT = {kind.lower(): kind for kind in queries.KINDS}
# Whether it counts batches alone, how many calls, in how many seconds.
_LIMITS = ((False, 10, 1), (False, 500, 60), (True, 120, 60))
_BATCH_ITEMS = 30
_BATCH_ITEM_ID = 10
_BATCH_REQUEST_ID = 36
_REQUEST_ID = 50
_ACTIONS: dict[str, Callable[..., Any]] = {
    "transactions": accountant.list_transactions,
    "add_vendor": accountant.add_vendor,
    "add_bills": accountant.add_bills,
    "delete": accountant.delete,
    "change_settings": accountant.change_settings,
}


class QuickBooks:
    def __init__(self, database: sqlite3.Connection, now: Callable[[], datetime]) -> None:
        self._database = database
        self._now = now
        database.executescript(SCHEMA)
        self._grants = Grants(database, now)
        self._calls: dict[tuple[str, bool], deque[float]] = defaultdict(lambda: deque(maxlen=500))
        self._oauth = {
            "/connect/oauth2": self._grants.consent,
            "/oauth2/v1/tokens/bearer": self._grants.tokens,
            "/v2/oauth2/tokens/revoke": self._grants.revoke_token,
        }

    def handle(self, request: Request) -> Response:
        if request.path.startswith("/sandbox/"):
            return self._act(request.path.removeprefix("/sandbox/"), msgspec.json.decode(request.body))
        with self._database:
            if request.path in self._oauth:
                return self._oauth[request.path](request)
            if parts := _API_PATH.fullmatch(request.path):
                return self._serve(request, *parts.groups())
        return Response(404, b"{}")

    def is_write(self, request: Request) -> bool:
        return request.method == "POST" and request.path.startswith("/v3/") and not request.path.endswith("/query")

    def _serve(self, request: Request, realm: str, resource: str) -> Response:
        allowed = self._grants.realm_for(request)
        if allowed is None:
            return _gateway_fault(401, "3200", "AuthenticationFailed")
        if allowed != realm:
            return _gateway_fault(403, "3100", "ApplicationAuthorizationFailed")
        if self._is_throttled(realm, is_batch=resource == "batch"):
            return _gateway_fault(429, "3001", "ThrottleExceeded")
        company = Company(self._database, realm, self._now())
        asked = dict(parse_qsl(request.query))
        try:
            if company.settings.subscription_ended:
                raise Fault(6190, "Invalid Company Status", "The subscription has ended or was cancelled.")
            if resource == "query":
                answer = _query(company, asked.get("query") or request.body.decode())
            elif resource == "cdc":
                answer = _changes(company, asked)
            else:
                answer = _write_once(company, resource, asked, request.body)
        except Fault as fault:
            answer = fault.body
        stamped = answer | {"time": company.now.isoformat(timespec="milliseconds")}
        return Response(400 if "Fault" in answer else 200, encode(stamped))

    def _is_throttled(self, realm: str, *, is_batch: bool) -> bool:
        now = self._now().timestamp()
        for batches_alone, most, seconds in _LIMITS:
            calls = self._calls[realm, batches_alone]
            if (is_batch or not batches_alone) and len(calls) >= most and calls[-most] > now - seconds:
                return True
        for batches_alone in {False, is_batch}:
            self._calls[realm, batches_alone].append(now)
        return False

    def _act(self, action: str, arguments: Body) -> Response:
        realm = arguments.pop("realm")
        try:
            with self._database:
                if action == "revoke":
                    self._grants.revoke(realm)
                    return Response(200, b"{}")
                return Response(200, encode(_ACTIONS[action](Company(self._database, realm, self._now()), **arguments)))
        except Fault as fault:
            error = fault.body["Fault"]["Error"][0]
            status, sub_code = (404, "NOT_FOUND") if error["code"] == "610" else (409, "QUICKBOOKS_REFUSED")
            return Response(status, encode({"sub_code": sub_code, "detail": error["Detail"]}))


def _query(company: Company, text: str) -> Body:
    try:
        return {"QueryResponse": company.query(text)}
    except Fault as fault:
        return {"QueryResponse": fault.body}


def _changes(company: Company, asked: dict[str, str]) -> Body:
    since = queries.seconds(required(asked, "changedSince"))
    if since < (company.now - timedelta(days=30)).timestamp():
        raise Fault(4001, "Invalid query", "Change data reaches back 30 days.")
    return {"CDCResponse": [{"QueryResponse": company.changes(required(asked, "entities").split(","), since)}]}


def _write_once(company: Company, resource: str, asked: dict[str, str], content: bytes) -> Body:
    """A repeated request id gets the first answer again, whatever its body, and even if that was a fault."""
    request_id = asked.get("requestid", "")
    if len(request_id) > (_BATCH_REQUEST_ID if resource == "batch" else _REQUEST_ID):
        raise Fault(2130, "Invalid request id", "The request id is too long.")
    if request_id and (earlier := company.earlier_reply(request_id)):
        return earlier
    try:
        body = decode(content)
    except msgspec.DecodeError:
        raise Fault(2010, "Request has invalid or unsupported property") from None
    if resource == "batch":
        answer = _batch(company, required(body, "BatchItemRequest"))
    else:
        kind = _KIND_AT.get(resource, resource)
        operation = asked.get("operation", "create")
        answer = _write(company, kind, body, operation, asked.get("include", ""))
    if request_id:
        company.remember_reply(request_id, answer)
    return answer


def _batch(company: Company, items: list[Body]) -> Body:
    item_ids = [required(item, "bId") for item in items]
    if len(items) > _BATCH_ITEMS or len(set(item_ids)) < len(items) or max(map(len, item_ids)) > _BATCH_ITEM_ID:
        raise Fault(1040, "Invalid batch", "A batch takes 30 items, with distinct ids of 10 characters at most.")
    answers = []
    for item in items:
        kind = next((kind for kind in queries.KINDS if kind in item), "")
        answer = _write(company, kind, item.get(kind, {}), item.get("operation", ""), item.get("optionsData", ""))
        answers.append({"bId": item["bId"]} | answer)
    return {"BatchItemResponse": answers}


def _write(company: Company, kind: str, body: Body, operation: str, option: str) -> Body:
    try:
        return {kind: writes.perform(company, kind, body, operation, option)}
    except Fault as fault:
        return fault.body


def _gateway_fault(status: int, code: str, name: str) -> Response:
    """Intuit's gateway writes its faults in lower case."""
    error = {"message": f"message={name}; errorCode=00{code}; statusCode={status}", "code": code}
    return Response(status, encode({"fault": {"error": [error], "type": "SERVICE"}}))
