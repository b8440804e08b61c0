"""Which of QuickBooks' bills and credits a payment pays."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bookkeeping.models import BookBill
from bookkeeping.rules.attention import Attention, Code
from core.money import format_cents
from payments.domain.bill_numbers import is_damaged, number_key
from payments.domain.value_objects import Bill

# QuickBooks keeps this much of a bill's number.
LONGEST_NUMBER = 21
_LONGEST_NAME = 100


def display_name(vendor_name: str) -> str:
    """QuickBooks keeps the colon for sub-customers, and refuses it in a name."""
    return " ".join(vendor_name.replace(":", " ").split())[:_LONGEST_NAME].rstrip()


def number_keys(number: str) -> set[str]:
    """Return the keys under which the books could have a bill of this number: whole, or cut short."""
    return {number_key(number), number_key(number[:LONGEST_NUMBER])}


class Match(NamedTuple):
    """With no `applied`, nothing matched and the payment is an expense."""

    quickbooks_vendor_id: str | None
    # Positive cents, for each bill and credit.
    applied: dict[BookBill, int]


class Payables:
    """Some of a company's bills and credits. Each match uses up their balances, so two cannot take the same."""

    def __init__(self, bills: Iterable[BookBill]) -> None:
        self._by_id = {bill.quickbooks_id: bill for bill in bills}
        self._by_number: dict[tuple[str, bool], dict[str, list[BookBill]]] = defaultdict(lambda: defaultdict(list))
        for bill in self._by_id.values():
            self._by_number[bill.number_key, bill.is_credit][bill.quickbooks_vendor_id].append(bill)

    def candidates(self, line: Bill, vendor_id: str | None) -> list[BookBill]:
        if line.quickbooks_id in self._by_id:
            return [self._by_id[line.quickbooks_id]]
        return self._numbered(line).get(vendor_id or "", [])

    def payable_by(self, line: Bill, vendor_id: str | None) -> list[BookBill]:
        """Return the bills whose balances say whether the line pays too much."""
        is_named = line.quickbooks_id or not is_damaged(line.number)
        found = self.candidates(line, vendor_id) if line.amount_cents > 0 and is_named else []
        comparable = [bill for bill in found if bill.currency == "USD" or bill.balance_cents <= 0]
        return [bill for bill in comparable if bill.total_cents > 0 and not bill.is_credit]

    def shares_number(self, bill: BookBill) -> bool:
        return bool(bill.number) and len(self._by_number[bill.number_key, False][bill.quickbooks_vendor_id]) > 1

    def match(self, lines: Iterable[Bill], vendor_id: str | None) -> Match | Attention:
        lines = [line for line in lines if line.amount_cents]
        named = [self._by_id[line.quickbooks_id] for line in lines if line.quickbooks_id in self._by_id]
        vendor_id = vendor_id or next((bill.quickbooks_vendor_id for bill in named), None)
        applied: dict[BookBill, int] = defaultdict(int)
        unmatched = []
        for line in lines:
            found = self._choose(line, vendor_id, applied)
            if isinstance(found, Attention):
                return found
            if found:
                applied[found] += abs(line.amount_cents)
            else:
                unmatched.append(line)
        if applied and unmatched:
            missing = ", ".join(_name(line) for line in unmatched[:5]) + (" and more" if len(unmatched) > 5 else "")
            return Attention(Code.PARTIAL_MATCH, f"QuickBooks has some of this payment's bills, but not {missing}.")
        if len({bill.payable_account_id for bill in applied}) > 1:
            cause = "In QuickBooks this payment's bills are in different accounts payable, but an entry has only one."
            return Attention(Code.SEVERAL_PAYABLE_ACCOUNTS, cause)
        for bill, cents in applied.items():
            bill.balance_cents -= cents
        return Match(vendor_id, dict(applied))

    def _choose(self, line: Bill, vendor_id: str | None, applied: dict[BookBill, int]) -> BookBill | Attention | None:
        cents = abs(line.amount_cents)
        name = _name(line)
        found = self.candidates(line, vendor_id)
        if not found:
            return self._why_not_an_expense(line, vendor_id)
        balances = {bill: left for bill in found if (left := bill.balance_cents - applied.get(bill, 0)) > 0}
        if not balances:
            return Attention(Code.BILL_PAID, f"In QuickBooks nothing is left open of {name}.")
        exact = [bill for bill, left in balances.items() if left == cents]
        bill, *others = exact or balances
        if not exact and bill.quickbooks_id != line.quickbooks_id and bill.number_key != number_key(line.number):
            cause = f"QuickBooks has {bill.number}, which may be {name} cut short, but another amount is open on it."
            return Attention(Code.NUMBER_CUT, cause)
        if others:
            return Attention(Code.AMBIGUOUS_MATCH, f"QuickBooks has {len(others) + 1} that could be {name}.")
        if bill.quickbooks_vendor_id != vendor_id:
            return Attention(Code.OTHER_VENDOR, f"In QuickBooks {name} belongs to another vendor.")
        if bill.is_credit != (line.amount_cents < 0) or bill.currency != "USD":
            return Attention(Code.BILL_DIFFERS, f"In QuickBooks {name} is of another kind or currency.")
        if cents > balances[bill]:
            amounts = f"{format_cents(cents)}, but only {format_cents(balances[bill])}"
            return Attention(Code.BILL_DIFFERS, f"The payment takes {name} at {amounts} of it is open in QuickBooks.")
        return bill

    def _why_not_an_expense(self, line: Bill, vendor_id: str | None) -> Attention | None:
        if line.quickbooks_id:
            return Attention(Code.BILL_MISSING, f"QuickBooks does not have {_name(line)}. It may have been deleted.")
        # A vendor that is spelt differently there would otherwise have its bill left open and the expense doubled.
        others = self._numbered(line).values() if vendor_id is None else ()
        if any(bill.balance_cents == line.amount_cents for bills in others for bill in bills):
            cause = f"QuickBooks has no vendor of this name, but another has {_name(line)} open for the same amount."
            return Attention(Code.OTHER_VENDOR, cause)
        return None

    def _numbered(self, line: Bill) -> dict[str, list[BookBill]]:
        """Return, by vendor, the bills of the line's number or else those that could have been cut from it."""
        if not line.number:
            return {}
        whole = self._by_number.get((number_key(line.number), line.amount_cents < 0), {})
        return self._cut_from(line) | whole if len(line.number) > LONGEST_NUMBER else whole

    def _cut_from(self, line: Bill) -> dict[str, list[BookBill]]:
        """Many numbers can begin alike, so the amount decides. A paid bill of another amount is another bill."""
        start = line.number[:LONGEST_NUMBER].rstrip().casefold()
        by_vendor = {}
        for vendor_id, bills in self._by_number.get((number_key(start), line.amount_cents < 0), {}).items():
            alike = [bill for bill in bills if bill.number.rstrip().casefold() == start]
            same_amount = [bill for bill in alike if abs(line.amount_cents) in (bill.total_cents, bill.balance_cents)]
            by_vendor[vendor_id] = same_amount or [bill for bill in alike if bill.balance_cents > 0]
        return by_vendor


def _name(line: Bill) -> str:
    kind = "credit" if line.amount_cents < 0 else "bill"
    return f"{kind} {line.number}" if line.number else f"the {kind} for {format_cents(abs(line.amount_cents))}"
