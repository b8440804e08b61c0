"""Claims on bills, so that two uploads at once cannot both miss that they pay the same one.

pk: `bill-claim#<company id>#<payee>#<bill key>`. Screening reads and writes them; a dry run only reads.

A bill is claimed under the bank account that its vendor was created with, or the vendor's id if it had none, where all
the vendor's payments meet. It is also claimed under the account that is paid, where all records with that account meet.
Most often the two are one claim.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from pynamodb.attributes import UnicodeAttribute

from core import store
from core.table import Item, Key
from payments.domain.bill_claims import BillClaim, BillPayment, bill_payments, lines_by_bill, payee_fingerprint
from payments.domain.duplicates import Ahead
from payments.domain.payment import Payment
from payments.models import Vendor
from payments.store.payments import load_payments


class BillClaimItem(Item[BillClaim], discriminator="bill_claim"):
    claim_key = UnicodeAttribute()

    @classmethod
    def key_of(cls, record: BillClaim) -> Key:
        return _key(record.claim_key)


class _Place(NamedTuple):
    """Where one bill of a payment is claimed."""

    payment: Payment
    bill_key: str
    by_vendor: str
    by_account: str


def find_ahead(payments: Sequence[Payment]) -> dict[str, Ahead]:
    """Return, by payment id, the live payments that would stand ahead of it. Claim nothing."""
    places = _places(payments)
    stored = _read_stored(places)
    # Most bills have no claim, and nothing is to be saved for them.
    contested = _contested(places, stored)
    return _join(payments, contested, _empty_claims(contested) | stored)


def claim_bills(payments: Sequence[Payment]) -> dict[str, Ahead]:
    """Claim the payments' bills. Return, by payment id, the live payments that claimed them first."""
    places = _places(payments)
    for _ in store.attempts():
        claims = _read(places)
        before = {key: list(claim.payment_ids) for key, claim in claims.items()}
        ahead = _join(payments, places, claims)
        if not store.save_each([claim for key, claim in claims.items() if claim.payment_ids != before[key]]):
            break
    return ahead


def list_as_claimants(payments: Sequence[Payment]) -> None:
    """Add payments that need no screening to their claims. It reads no other payment, and can be repeated."""
    places = _places(payments)
    for _ in store.attempts():
        claims = _read(places)
        for place in places:
            claims[place.by_vendor].add(place.payment.id)
            claims[place.by_account].add(place.payment.id)
        if not store.save_each(list(claims.values())):
            break


def _places(payments: Sequence[Payment]) -> list[_Place]:
    billed = [payment for payment in payments if payment.bills]
    vendors = Vendor.objects.filter(pk__in={payment.vendor_id for payment in billed})
    first_accounts = dict(vendors.values_list("id", "first_fingerprint"))
    places = []
    for payment in billed:
        vendor = first_accounts.get(payment.vendor_id) or payment.vendor_id
        account = payee_fingerprint(payment) or vendor
        places += [
            _Place(payment, key, f"{payment.company_id}#{vendor}#{key}", f"{payment.company_id}#{account}#{key}")
            for key in lines_by_bill(payment)
        ]
    return places


def _read(places: Sequence[_Place]) -> dict[str, BillClaim]:
    return _empty_claims(places) | _read_stored(places)


def _empty_claims(places: Sequence[_Place]) -> dict[str, BillClaim]:
    return {key: BillClaim(claim_key=key) for key in _claim_keys(places)}


def _read_stored(places: Sequence[_Place]) -> dict[str, BillClaim]:
    stored = store.get_many(BillClaimItem, map(_key, _claim_keys(places)))
    return {claim.claim_key: claim for claim in stored.values()}


def _claim_keys(places: Sequence[_Place]) -> list[str]:
    """Return a key once for each place that uses it."""
    by_vendor = [place.by_vendor for place in places]
    return by_vendor + [place.by_account for place in places if place.by_account != place.by_vendor]


def _key(claim_key: str) -> Key:
    return Key(f"bill-claim#{claim_key}")


def _join(payments: Sequence[Payment], places: Sequence[_Place], claims: Mapping[str, BillClaim]) -> dict[str, Ahead]:
    """Drop released claimants from the claims, add these payments, and return who stands ahead of each."""
    if not places:
        return {}
    # Counted from the submission, so that no claim lapses only because screening is late.
    as_of = min(payment.submitted_at for payment in payments)
    meeting = {place.payment.id: place.payment for place in _contested(places, claims)}
    live = _live_by_bill(list(meeting.values()), claims, as_of)
    bill_keys = {key: place.bill_key for place in places for key in (place.by_vendor, place.by_account)}
    for key, claim in claims.items():
        if claim.payment_ids:
            claim.tidy(live[bill_keys[key]])

    ahead: dict[str, dict[str, list[BillPayment]]] = defaultdict(dict)
    for payment, bill_key, by_vendor, by_account in places:
        account = payee_fingerprint(payment)
        of_vendor = claims[by_vendor].ahead_of(payment.id, live[bill_key])
        of_account = claims[by_account].ahead_of(payment.id, live[bill_key]) if account else []
        ahead[payment.id][bill_key] = [
            *(part for part in of_account if part.account == account and part.vendor_id != payment.vendor_id),
            *(part for part in of_vendor if part.vendor_id == payment.vendor_id),
        ]
        claims[by_vendor].add(payment.id)
        claims[by_account].add(payment.id)
    return dict(ahead)


def _contested(places: Sequence[_Place], claims: Mapping[str, BillClaim]) -> list[_Place]:
    """Return the places where a payment may meet another. Most bills are claimed once, and need no comparing."""
    shared = {key for key, uses in Counter(_claim_keys(places)).items() if uses > 1}
    shared.update(key for key, claim in claims.items() if claim.payment_ids or claim.earlier)
    return [place for place in places if place.by_vendor in shared or place.by_account in shared]


def _live_by_bill(
    payments: Sequence[Payment], claims: Mapping[str, BillClaim], as_of: datetime
) -> Mapping[str, Mapping[str, BillPayment]]:
    """Return what these payments and the claimants still pay, by bill and then by payment id."""
    others = {payment_id for claim in claims.values() for payment_id in claim.payment_ids}
    others -= {payment.id for payment in payments}
    live: dict[str, dict[str, BillPayment]] = defaultdict(dict)
    for payment in (*load_payments(sorted(others)), *payments):
        for bill_key, part in bill_payments(payment, as_of).items():
            live[bill_key][payment.id] = part
    return live
