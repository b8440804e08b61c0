import pytest

from tests.bookkeeping.books import Books


@pytest.fixture
def books(world, acme):
    return Books(acme)
