import pytest

from payments.domain.aborting import Verdict, decide_for
from payments.domain.payment import Payment
from payments.domain.states import FundingMethod, Phase
from payments.domain.value_objects import Payee

UNHELD = {Phase.DRAFT, Phase.READY, Phase.SCHEDULED, Phase.RETRY_SCHEDULED}
HELD = {Phase.HELD, Phase.RETRY_AWAITING_APPROVAL}


def verdict_on(phase, method):
    names = {"id": "pay", "company_id": "co", "company_name": "Acme", "trace_id": "", "payee": Payee(name="Birch")}
    return decide_for(Payment(**names, phase=phase, funding_method=method, timeline=[], amount_cents=100))


@pytest.mark.parametrize(
    ("method", "abortable"), [(FundingMethod.BANK_ACCOUNT, UNHELD | HELD), (FundingMethod.CREDIT_CARD, UNHELD)]
)
def test_only_an_unsent_payment_is_aborted_and_not_a_held_card_payment(method, abortable):
    assert {phase for phase in Phase if verdict_on(phase, method) is Verdict.ABORT} == abortable
