"""The simulators' records of format 1, which had no balances."""

import pytest

from tests.maintenance import snapshot
from tests.sandbox.calls import BankCalls, CardCalls


@pytest.fixture
def providers(world):
    snapshot.restore(snapshot.read(), world)
    world.advance(5)
    return world.providers


def test_balances_follow_from_the_stored_transfers_however_often_they_are_opened(providers):
    providers.simulators.open()

    bank = BankCalls(providers)
    amounts = [line["amount"] for line in bank.every("transactions")]
    # Six debits and a returned credit came in; six credits and a returned debit went out. There is no reserve.
    assert sorted(amounts) == [-100_00] * 6 + [-75_00, 75_00] + [100_00] * 6
    assert providers.balances() == {"bank": 0, "backup_bank": 0, "card": 96_80}
    assert bank.every("ach_transfers") and bank.every("check_transfers")


def test_earlier_charges_go_into_the_next_payout(world, providers):
    before = providers.balances()
    world.advance(days=7)

    assert [payout["amount"] for payout in CardCalls(providers).get("payouts")["data"]] == [before["card"]]
    assert providers.balances() == before | {"bank": before["bank"] + before["card"], "card": 0}
