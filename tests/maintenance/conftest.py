import pytest

from tests.maintenance import snapshot


@pytest.fixture
def unmigrated(world):
    snapshot.restore(saved := snapshot.read(), world)
    return saved
