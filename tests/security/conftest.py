import pytest

from tests.notifications.outside import Receivers
from tests.security.routes import Belongings


@pytest.fixture
def owned(world, acme):
    with Receivers().installed():
        yield Belongings(world, acme)
