from core import runtime
from lifecycle import kill_switch, sweep
from tests.console.addresses import SETTINGS, SWEEPS
from tests.console.browsing import click, confirm
from tests.support.driver import ok


def test_a_dry_run_lists_what_a_sweep_then_expires(world, acme, staff):
    draft = acme.batch(acme.instruction(), submit=False)
    assert "more than zero" in staff.do(SETTINGS, "change_settings", instruction_ttl_minutes=0)
    staff.do(SETTINGS, "change_settings", instruction_ttl_minutes=1.5)
    assert runtime.stored().instruction_ttl.total_seconds() == 90
    world.advance(91)

    assert f"{draft['payments'][0]['id']} 2027-03-10 15:00:00 Would expire" in staff.do(SWEEPS, "dry_run_sweep")
    world.drain()
    assert acme.statuses(draft) == ["PENDING"]
    staff.do(SWEEPS, "run_sweep")
    world.drain()
    assert acme.statuses(draft) == ["ABORTED"]


def test_a_stopped_sweep_says_what_starting_it_will_expire(world, acme, staff, console):
    batch = acme.batch(*[acme.instruction()] * 3, submit=False)
    world.run()
    kill_switch.set_sweep_enabled(False, actor="test")
    world.advance(days=4)

    console.goto(SWEEPS)
    click(console, "Dry run")
    confirm(console, "3 payments would expire once the sweep is started")
    assert "Dry run 3 0 3 would expire" in staff.read("/admin/")
    assert "Will expire 3 payments" in staff.read(f"{SWEEPS}do/start_sweep/")

    staff.do(SWEEPS, "start_sweep")
    assert "3 payments queued to expire" in staff.do(SWEEPS, "run_sweep")
    world.run()
    assert acme.statuses(batch) == ["ABORTED"] * 3


def test_a_shorter_ttl_says_how_many_it_will_expire_before_it_is_saved(world, acme, console):
    acme.batch(*[acme.instruction()] * 2, submit=False)
    world.run()
    world.advance(hours=2)

    console.goto("/admin/core/runtimesettings/")
    click(console, "Edit")
    console.get_by_label("Instruction TTL in minutes").fill("60")
    confirm(console, "With this TTL, 2 payments will expire at the next sweep")
    assert ok(world.operator.get("/ops/v1/settings"))["instructionTtlMinutes"] == 72 * 60
    confirm(console, "The settings are changed")
    assert ok(world.operator.get("/ops/v1/settings"))["instructionTtlMinutes"] == 60


def test_a_sweep_lists_its_payments(world, acme, staff):
    acme.batch(acme.instruction(12_00), submit=False)
    world.advance(days=4)
    run = sweep.run(actor="test").run
    world.drain()

    assert "Vendor 1 Acme $12.00 Aborted" in staff.read(f"/admin/lifecycle/sweeprun/{run.pk}/")
