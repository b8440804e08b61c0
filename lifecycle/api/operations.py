"""The operator's calls for the runtime settings and the sweep."""

from typing import Annotated

import msgspec
from django.db import transaction
from django.http import HttpResponse
from pydantic import Field, field_validator
from rest_framework.request import Request

from core import runtime
from core.api.inputs import Input, WithReason, parse_body
from core.api.schema import documented
from core.api.views import OPERATOR, OperatorView, respond
from core.models import MAX_TTL_MINUTES
from lifecycle import kill_switch, sweep
from lifecycle.sweep import Finding
from payments.domain.aborting import Verdict


class SettingsChange(WithReason):
    instruction_ttl_minutes: Annotated[float, Field(gt=0, le=MAX_TTL_MINUTES)] | None = None
    sweep_enabled: bool | None = None
    sweep_shard_count: Annotated[int, Field(ge=1, le=256)] | None = None
    sweep_max_candidates: Annotated[int, Field(ge=1, le=100_000)] | None = None

    @field_validator("instruction_ttl_minutes", "sweep_enabled", "sweep_shard_count", "sweep_max_candidates")
    @classmethod
    def _not_null(cls, value: object) -> object:
        if value is None:
            raise ValueError("Give a value, or leave the field out")
        return value


class SettingsOut(msgspec.Struct, rename="camel"):
    instruction_ttl_minutes: float
    sweep_enabled: bool
    sweep_shard_count: int
    sweep_max_candidates: int


class SweepRequest(Input):
    dry_run: bool = False


class SweepOut(msgspec.Struct, rename="camel", omit_defaults=True):
    dry_run: bool
    outcome: str
    examined: int
    dispatched: int
    skipped: int
    failed: int
    skip_reasons: dict[str, int]
    would_abort: list[Finding] | None = None
    would_skip: list[Finding] | None = None


def _show_settings() -> SettingsOut:
    stored = runtime.stored()
    return SettingsOut(
        stored.instruction_ttl_minutes,
        kill_switch.sweep_is_enabled(),
        stored.sweep_shard_count,
        stored.sweep_max_candidates,
    )


class Settings(OperatorView):
    @documented("Read the runtime settings", {200: SettingsOut})
    def get(self, request: Request) -> HttpResponse:
        return respond(_show_settings())

    @documented("Change runtime settings", {200: SettingsOut}, body=SettingsChange)
    def patch(self, request: Request) -> HttpResponse:
        """A change is in force in every process within 2 seconds."""
        values = parse_body(request, SettingsChange).model_dump(exclude_unset=True, exclude={"reason"})
        with transaction.atomic():
            if "sweep_enabled" in values:
                kill_switch.set_sweep_enabled(values.pop("sweep_enabled"), actor=OPERATOR)
            if values:
                runtime.change(values, actor=OPERATOR)
        return respond(_show_settings())


class Sweeps(OperatorView):
    @documented("Run the stale sweep now", {200: SweepOut}, body=SweepRequest)
    def post(self, request: Request) -> HttpResponse:
        """409 while another runs. A dry run gives the counts that a real one would, and lists the payments."""
        run, findings = sweep.run(dry_run=parse_body(request, SweepRequest).dry_run, actor=OPERATOR)
        out = SweepOut(
            run.dry_run, run.outcome, run.examined, run.dispatched, run.skipped, run.failed, run.skip_reasons
        )
        if run.dry_run:
            out.would_abort = [finding for finding in findings if finding.verdict is Verdict.ABORT]
            out.would_skip = [finding for finding in findings if finding.verdict is not Verdict.ABORT]
        return respond(out)
