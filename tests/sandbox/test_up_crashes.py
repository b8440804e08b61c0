"""`billpay up` when its processes are killed. The tests share a sandbox."""

import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.sandbox.paying import assert_paid_once, submit_bill_run
from tests.support.stack import Stack, is_running, wait_until

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("crashes")]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("with space")) as running:
        yield running


@pytest.fixture
def sandbox(shared):
    return shared if shared.process.poll() is None else shared.start()


def skip_ahead(sandbox):
    """Pass the time for which a dead worker's leases hold."""
    return sandbox.operator.post("/sandbox/v1/clock", json={"advanceSeconds": 600}).raise_for_status()


def kill_the_fork_server(sandbox):
    """Its forks can no longer be watched, so all must be replaced."""
    fork_server = psutil.Process(sandbox.child("web")["pid"]).parent()
    forks = fork_server.children(recursive=True)
    before = sandbox.data_dir.read("processes")

    fork_server.kill()

    wait_until(lambda: not any(map(is_running, forks)))
    replaced = {fork.pid for fork in forks}
    wait_until(lambda: len({child["pid"] for child in sandbox.data_dir.read("processes")} - replaced) == len(before))


def test_payments_keys_and_the_clock_survive_kill_9_of_everything(sandbox):
    company = sandbox.new_company()
    greeting = sandbox.output()
    sandbox.operator.post("/sandbox/v1/clock", json={"advanceSeconds": 86_400}).raise_for_status()
    batch_id = submit_bill_run(company)

    sandbox.kill_everything()
    sandbox.start()

    assert datetime.fromisoformat(skip_ahead(sandbox).json()["now"]) > datetime.now(UTC) + timedelta(days=1)
    assert_paid_once(sandbox, company, batch_id)
    assert sandbox.output() == greeting


def test_every_child_is_restarted_and_goes_on_paying(sandbox):
    company = sandbox.new_company()
    kill_the_fork_server(sandbox)
    for name in ("providers", "web", "beat", "worker", "worker-2", "dynamodb", "redis"):
        sandbox.kill(name)
    sandbox.wait_until_ready()

    batch_id = submit_bill_run(company)
    sandbox.flush_redis()

    wait_until(
        lambda: skip_ahead(sandbox) and company.api.get(f"/batches/{batch_id}").json()["counts"].get("SETTLED"), pause=1
    )
    assert_paid_once(sandbox, company, batch_id)


def test_no_child_outlives_kill_9_of_the_supervisor(sandbox):
    children = sandbox.descendants()

    sandbox.stop(by=signal.SIGKILL)

    wait_until(lambda: not any(map(is_running, children)))
    assert len(children) >= 6


def test_ctrl_c_ends_every_child(sandbox):
    children = sandbox.descendants()

    assert sandbox.stop(by=signal.SIGINT) == 0

    wait_until(lambda: not any(map(is_running, children)))
    assert sandbox.data_dir.read("processes") == []
