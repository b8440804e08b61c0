"""The postings for a fee on top, a dispute and a write-off, on a card payment that has been delivered."""

import pytest

from ledger.accounts import Account, AccountType, Posting, net
from payments.domain import postings, statement_lines
from payments.store.payments import load_payments
from rails.transfers import Dispute, DisputeState

DISPUTE = Dispute(reference="dp_1", state=DisputeState.OPEN, amount_cents=103_00, reason="fraudulent")


@pytest.fixture
def payment(world, acme):
    made = acme.pay(100_00, source=acme.card())
    world.run()
    (payment,) = load_payments([made["id"]])
    payment.ledger_entries = []
    payment.transfers[0].amount_cents = 103_00
    payment.transfers[0].fee_cents = 3_00
    return payment


def post(world, payment):
    """Return the payment's balances that are not zero, and the statement lines of its new entries."""
    new = postings.post(payment, world.now)
    totals = net(posting for entry in payment.ledger_entries for posting in entry.postings)
    lines = [(line.kind, line.in_transit_change) for entry in new for line in statement_lines.lines_of(payment, entry)]
    return {f"{total.account.type} {total.account.channel}": total.cents for total in totals}, lines


def test_a_fee_is_income_and_a_dispute_is_owed_until_it_is_written_off(world, payment):
    delivered = {"CASH bank": -100_00, "FEE_INCOME card": -3_00}
    claimed = {"RESERVE bank": 100_00, "RESERVE_CLAIMED bank": -100_00}
    assert post(world, payment) == (
        delivered | claimed | {"CASH card": 103_00},
        [("DEBIT", 100_00), ("DELIVERY", -100_00)],
    )

    payment.transfers[0].disputes = [DISPUTE]
    assert post(world, payment) == (delivered | {"OWED card": 103_00}, [("ADJUSTMENT", -103_00)])

    payment.written_off_cents = 103_00
    assert post(world, payment) == (delivered | {"WRITE_OFFS card": 103_00}, [("ADJUSTMENT", 103_00)])
    assert postings.post(payment, world.now) == []


def test_a_dispute_before_delivery_leaves_nothing_owed_or_earned(world, payment):
    del payment.transfers[1]
    payment.transfers[0].disputes = [DISPUTE]

    assert post(world, payment)[0] == {}


def test_postings_that_do_not_balance_are_refused():
    with pytest.raises(ValueError, match="differ by 1 cents"):
        net([Posting(Account(AccountType.CASH, "bank"), 1)])
