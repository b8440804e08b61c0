import pytest

from core.models import AuditEntry
from tests.console.client import page_of


@pytest.fixture
def owing(world, acme):
    payment = acme.pay()
    world.run()
    world.providers.return_transfer(world.transfers(payment, "FUNDING")[0]["id"], "R01")
    world.providers.deliver_webhooks()
    return payment


def test_a_collection_form_debits_once_and_a_stale_one_writes_nothing_off(world, acme, staff, owing):
    collect = f"{page_of(owing)}do/collect_debt/"
    write_off = f"{page_of(owing)}do/write_off_debt/"
    form = staff.open_form(collect) | {"funding_source_id": acme.bank}
    stale = staff.open_form(write_off)

    assert "The debit is on its way" in staff.send(collect, form)
    staff.send(collect, form)
    world.run()
    staff.send(write_off, stale)

    now = acme.read(owing)
    assert (now["owedCents"], now["writtenOffCents"], len(world.transfers(owing, "COLLECTION"))) == (0, 0, 1)
    assert AuditEntry.objects.filter(action="payment.collection_started", subject=owing["id"]).count() == 1


def test_only_an_administrator_writes_off(acme, operator, staff, owing):
    url = f"{page_of(owing)}do/write_off_debt/"

    assert operator.get(url).status_code == 403
    assert "The debt is written off" in staff.send(url, staff.open_form(url))
    assert acme.read(owing)["writtenOffCents"] == 100_00
