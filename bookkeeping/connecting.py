"""Connecting a company to QuickBooks, and disconnecting it."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.db import transaction

from bookkeeping import accounting, syncing
from bookkeeping.models import Connection, Consent
from bookkeeping.quickbooks import oauth
from companies.access import Caller
from core import audit, cases, clock
from core.encryption import fingerprint
from core.problems import Conflict, Problem
from rails.transfers import OutcomeUnknown, Refused

_CONSENT_LIFETIME = timedelta(minutes=30)
LAPSE_CASE = oauth.LAPSE_CASE
# QuickBooks makes this account for every company.
_USUAL_EXPENSE_ACCOUNT = "uncategorized expense"
_NO_TOKENS = {"encrypted_refresh_token": "", "encrypted_access_token": "", "access_expires_at": None}
_digest = partial(fingerprint, "quickbooks-state")


@transaction.atomic
def begin(caller: Caller, *, return_url: str = "") -> tuple[str, datetime]:
    """Return the address at which a QuickBooks administrator consents, and until when it works."""
    if not settings.QUICKBOOKS_CLIENT_ID or not settings.QUICKBOOKS_CLIENT_SECRET:
        detail = "The operator has not set BILLPAY_QUICKBOOKS_CLIENT_ID and BILLPAY_QUICKBOOKS_CLIENT_SECRET."
        raise Conflict("QUICKBOOKS_NOT_CONFIGURED", detail)
    state = f"{caller.company.id}.{secrets.token_urlsafe(32)}"
    expires_at = clock.now() + _CONSENT_LIFETIME
    Consent.objects.filter(expires_at__lte=clock.now()).delete()
    Consent.objects.create(
        digest=_digest(state), company=caller.company, actor=caller.actor, return_url=return_url, expires_at=expires_at
    )
    audit.record(actor=caller.actor, action="quickbooks.consent_requested", subject=caller.company.id)
    return oauth.consent_url(state), expires_at


def take_consent(state: str) -> Consent:
    """Return the request that a `state` was handed out for. It works once."""
    waiting = Consent.objects.filter(digest=_digest(state), expires_at__gt=clock.now())
    consent = waiting.select_related("company").first()
    if consent is None or not waiting.delete()[0]:
        raise Problem("INVALID_STATE", "This link was used already, has expired or is not ours. Start again.")
    return consent


def finish(consent: Consent, *, code: str | None, realm_id: str | None) -> Connection:
    """Take what Intuit sent to the callback."""
    if not code or not realm_id:
        raise Problem("CONSENT_REFUSED", "Access to QuickBooks was not granted, so nothing has changed.")
    fresh = Connection(company=consent.company, realm_id=realm_id)
    with accounting.during_request(fresh) as books:
        tokens = oauth.redeem(code)
        fresh.change(**tokens)
        # The company id comes by way of a browser. This call shows that the tokens really are for it.
        accounts = books.accounts()
    with transaction.atomic():
        # Ids of accounts, vendors and bills mean nothing in another QuickBooks company.
        Connection.objects.filter(company=consent.company).exclude(realm_id=realm_id).delete()
        renewed = tokens | {
            "state": Connection.State.CONNECTED,
            "lapse_cause": "",
            "failing_since": None,
            "connected_at": clock.now(),
        }
        connection, _ = Connection.objects.update_or_create(
            company=consent.company, realm_id=realm_id, defaults=renewed
        )
        usual = [account.id for account in accounts if account.name.casefold() == _USUAL_EXPENSE_ACCOUNT]
        if usual and not connection.expense_account_id:
            connection.change(expense_account_id=usual[0])
        cases.close_cases(
            kind=LAPSE_CASE, subject=consent.company_id, resolution="Connected again.", closed_by=consent.actor
        )
        audit.record(
            actor=consent.actor,
            action="quickbooks.connected",
            subject=consent.company_id,
            company_id=consent.company_id,
            realm_id=realm_id,
        )
    syncing.retry_waiting_bookings(connection)
    return connection


def disconnect(company_id: str, *, actor: str) -> None:
    """Forget the tokens, whether or not Intuit can be reached to revoke them."""
    connection = Connection.find(company_id)
    if connection is None:
        return
    stored = Connection.objects.filter(pk=connection.pk)
    with transaction.atomic():
        stored.update(state=Connection.State.DISCONNECTED, lapse_cause="", **_NO_TOKENS)
        cases.close_cases(kind=LAPSE_CASE, subject=company_id, resolution="Disconnected.", closed_by=actor)
        audit.record(actor=actor, action="quickbooks.disconnected", subject=company_id)
    syncing.retry_waiting_bookings(connection)
    with suppress(Refused, OutcomeUnknown):
        oauth.revoke(connection)
