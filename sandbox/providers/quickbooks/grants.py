"""Intuit's OAuth service. Only digests of codes and tokens are kept."""

import base64
import hashlib
import secrets
import sqlite3
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

import msgspec

from sandbox.providers.wire import Request, Response, reply

_CLIENT = "Basic " + base64.b64encode(b"simulator:simulator-secret").decode()
_STARTER = "starter."
_LIFETIMES = {"code": timedelta(minutes=10), "access": timedelta(hours=1), "refresh": timedelta(days=100)}
_ROTATES_AFTER = timedelta(days=1)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS tokens (
    digest TEXT PRIMARY KEY, kind TEXT, realm TEXT, issued REAL, used REAL, lasting INTEGER, replaces TEXT
);
CREATE INDEX IF NOT EXISTS by_realm ON tokens (realm);
CREATE TABLE IF NOT EXISTS started (realm TEXT PRIMARY KEY);
"""


class _Token(NamedTuple):
    realm: str
    issued: float
    # It never lapses.
    lasting: bool
    # The digest of the refresh token that ends when this is first used.
    replaces: str | None


def realm_of(company_id: str) -> str:
    """Each of the sandbox's companies has a QuickBooks company waiting for it."""
    return f"9{int(_digest(company_id), 16) % 10**15:015d}"


def starter_token(realm: str) -> str:
    """Return the refresh token of a company that comes connected. No jump of the clock makes its grant lapse."""
    return _STARTER + realm


class Grants:
    def __init__(self, database: sqlite3.Connection, now: Callable[[], datetime]) -> None:
        self._database = database
        self._now = now
        database.executescript(_SCHEMA)

    def consent(self, request: Request) -> Response:
        """Agree at once, for the company named in `state` or in an added `realmId`."""
        asked = dict(parse_qsl(request.query))
        if asked.get("client_id") != "simulator" or not {"redirect_uri", "state"} <= asked.keys():
            return reply({"error": "invalid_request"}, 400)
        realm = asked.get("realmId") or realm_of(asked["state"].partition(".")[0])
        answer = urlencode({"code": self._issue("code", realm), "state": asked["state"], "realmId": realm})
        return Response(302, headers={"location": f"{''.join(asked['redirect_uri'].split())}?{answer}"})

    def tokens(self, request: Request) -> Response:
        if request.headers.get("authorization") != _CLIENT:
            return reply({"error": "invalid_client"}, 401)
        form = dict(parse_qsl(request.body.decode()))
        is_first = form.get("grant_type") == "authorization_code"
        token = form.get("code" if is_first else "refresh_token", "")
        if token.startswith(_STARTER) and self._start(realm := token.removeprefix(_STARTER)):
            self._issue("refresh", realm, lasting=True, token=token)
        found = self._find("code" if is_first else "refresh", token)
        if found is None:
            return reply({"error": "invalid_grant"}, 400)
        realm = found.realm
        now = self._now().timestamp()
        replaced = None
        if is_first:
            self.revoke(realm)
        self._database.execute("UPDATE tokens SET used = ? WHERE digest = ?", (now, _digest(token)))
        if is_first or token.startswith(_STARTER) or now - found.issued >= _ROTATES_AFTER.total_seconds():
            replaced = _digest(token)
            token = self._issue("refresh", realm, lasting=found.lasting)
        tokens = {"access_token": self._issue("access", realm, replaces=replaced), "refresh_token": token}
        return reply(tokens | {"token_type": "bearer", "expires_in": 3600, "x_refresh_token_expires_in": 8_640_000})

    def revoke_token(self, request: Request) -> Response:
        token = msgspec.json.decode(request.body).get("token", "")
        found = self._find("refresh", token)
        if not (found or token.startswith(_STARTER)) or request.headers.get("authorization") != _CLIENT:
            return reply({"error": "invalid_request"}, 400)
        self.revoke(found.realm if found else token.removeprefix(_STARTER))
        return Response(200)

    def revoke(self, realm: str) -> None:
        self._start(realm)
        self._database.execute("DELETE FROM tokens WHERE realm = ?", (realm,))

    def realm_for(self, request: Request) -> str | None:
        """Return the company that the bearer may use. A rotated refresh token ends once its successors are in use."""
        found = self._find("access", request.headers.get("authorization", "").removeprefix("Bearer "))
        if found and found.replaces:
            self._database.execute("DELETE FROM tokens WHERE digest = ?", (found.replaces,))
        return found.realm if found else None

    def _start(self, realm: str) -> bool:
        return bool(self._database.execute("INSERT OR IGNORE INTO started VALUES (?)", (realm,)).rowcount)

    def _find(self, kind: str, token: str) -> _Token | None:
        query = "SELECT realm, issued, lasting, replaces FROM tokens WHERE digest = ? AND kind = ?"
        oldest = (self._now() - _LIFETIMES[kind]).timestamp()
        row = self._database.execute(f"{query} AND (lasting OR used > ?)", (_digest(token), kind, oldest)).fetchone()
        return _Token(*row) if row else None

    def _issue(
        self, kind: str, realm: str, *, lasting: bool = False, replaces: str | None = None, token: str | None = None
    ) -> str:
        token = token or f"{kind}.{secrets.token_urlsafe(24)}"
        now = self._now().timestamp()
        row = (_digest(token), kind, realm, now, now, lasting, replaces)
        self._database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return token


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
