import pytest

from bookkeeping.models import BookBill
from tests.bookkeeping.books import Books
from tests.support.driver import ok


@pytest.fixture
def declined(world, acme):
    payment = acme.pay(source=acme.card("card_insufficient_funds"), bills={"INV-1": 50_00})
    world.run()
    return payment


@pytest.fixture
def open_bills(world, acme):
    acme.vendor(name="Paper Co")
    books = Books(acme)
    books.enter("Paper Co", {"P-1": 90_00, "P-2": 15_00})
    books.enter("Ink Ltd", {"I-1": 7_00})
    ok(acme.api.post("/quickbooks/sync"))
    world.run()
    return dict(BookBill.objects.values_list("number", "pk"))


@pytest.fixture
def cautious(world):
    return world.new_company(approvalThresholdCents=50_00)
