import pytest

from tests.support.driver import ok


@pytest.fixture
def configure(world):
    return lambda **settings: ok(world.operator.patch("/ops/v1/settings", json=settings))


@pytest.fixture
def sweep(world):
    """Run a sweep as the operator. Its aborts wait in `world.messages`."""
    return lambda **body: ok(world.operator.post("/ops/v1/sweeps", body))


@pytest.fixture
def draft(world):
    def make(company, size=1, cents=100_00):
        batch = company.batch(*[company.instruction(cents)] * size, submit=False)
        world.drain()
        return batch

    return make
