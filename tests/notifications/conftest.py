import pytest

from tests.notifications.outside import MailServer, Receivers


@pytest.fixture
def mail_server():
    with MailServer().installed() as server:
        yield server


@pytest.fixture
def receivers():
    with Receivers().installed() as installed:
        yield installed
