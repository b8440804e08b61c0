from payments.models import BlockedAccount
from tests.console.addresses import company_page
from tests.support.driver import ROUTING_NUMBER, refusal


def test_a_blocked_account_is_not_paid_until_the_block_is_lifted(world, acme, staff):
    vendor = acme.vendor("4455667788")
    staff.do(company_page(acme), "block_account", routing_number=ROUTING_NUMBER, account_number="4455-667788")
    blocked = acme.post_batch(acme.instruction(vendor=vendor))
    staff.do(f"/admin/payments/blockedaccount/{BlockedAccount.objects.get().pk}/", "lift_block")
    paid = acme.pay(vendor=vendor)
    world.run()

    assert refusal(blocked) == (400, "ACCOUNT_BLOCKED")
    assert "Asked for by phone" not in blocked.text
    assert acme.read(paid)["status"] == "SETTLED"
