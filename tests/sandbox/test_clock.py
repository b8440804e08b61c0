import subprocess
import sys
import time

import pytest

from sandbox.clock import SharedClock

DAY = 86_400


def days_ahead(clock):
    return round((clock.time() - time.time()) / DAY)


def test_moves_by_other_processes_add_up_at_once_and_last(tmp_path):
    clock = SharedClock(tmp_path)
    move = f"from sandbox.clock import SharedClock\nfor _ in range(50): SharedClock({str(tmp_path)!r}).advance({DAY})"

    movers = [subprocess.Popen([sys.executable, "-c", move]) for _ in range(2)]

    assert [mover.wait() for mover in movers] == [0, 0]
    assert days_ahead(clock) == days_ahead(SharedClock(tmp_path)) == 100


@pytest.mark.parametrize("seconds", [-1, "60", None, 1e30, 90 * 365 * DAY])
def test_the_clock_refuses_a_move_that_makes_no_sense(stack, seconds):
    answer = stack.operator.post("/sandbox/v1/clock", json={"advanceSeconds": seconds})

    assert (answer.status_code, answer.json()["errors"][0]["pointer"]) == (400, "/advanceSeconds")
