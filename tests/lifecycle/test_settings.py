import pytest
from waffle.models import Switch

from core.models import AuditEntry
from lifecycle import kill_switch
from tests.support.driver import ok, refusal


def test_the_sweep_is_on_and_a_friday_draft_lives_to_monday_by_default(world):
    assert not Switch.objects.exists()
    assert ok(world.operator.get("/ops/v1/settings")) == {
        "instructionTtlMinutes": 72 * 60,
        "sweepEnabled": True,
        "sweepShardCount": 8,
        "sweepMaxCandidates": 10_000,
    }


def test_a_change_leaves_the_other_settings_and_is_audited(world, configure):
    configure(sweepShardCount=3)

    changed = configure(instructionTtlMinutes=0.05, sweepEnabled=False)

    assert (changed["instructionTtlMinutes"], changed["sweepEnabled"], changed["sweepShardCount"]) == (0.05, False, 3)
    assert Switch.objects.get(name=kill_switch.NAME).active
    assert AuditEntry.objects.filter(action__in=["settings.changed", "sweep.disabled"]).count() == 3


@pytest.mark.parametrize("ttl", ["0", "-1", "NaN", "Infinity", "1e999", "1e30", "null", "true", '"5"'])
def test_a_ttl_that_is_not_a_positive_number_is_refused_with_the_rest_of_the_request(world, ttl):
    body = f'{{"sweepEnabled": false, "instructionTtlMinutes": {ttl}}}'

    response = world.operator.patch("/ops/v1/settings", content=body)

    assert refusal(response) == (400, "INVALID_REQUEST")
    assert kill_switch.sweep_is_enabled()


def test_a_company_key_can_neither_change_settings_nor_sweep(world, acme):
    for method, path in (("PATCH", "settings"), ("POST", "sweeps")):
        assert acme.api.request(method, f"http://testserver/ops/v1/{path}", json={}).status_code == 401
