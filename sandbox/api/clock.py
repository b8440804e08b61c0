from datetime import datetime, timedelta
from typing import Annotated

import msgspec
from django.conf import settings
from django.http import HttpResponse
from django.urls import path
from pydantic import Field
from rest_framework.request import Request

from core import clock
from core.api.inputs import Input, parse_body
from core.api.schema import documented
from core.api.views import OperatorView, respond
from core.problems import Conflict, invalid
from sandbox.clock import SharedClock

_LAST_YEAR = 2098
_LONGEST_MOVE = timedelta(days=366 * 100)


class ClockMove(Input):
    advance_seconds: Annotated[float, Field(ge=0, le=_LONGEST_MOVE.total_seconds())]


class ClockOut(msgspec.Struct):
    now: datetime


class ClockView(OperatorView):
    @documented("Move the clock forward", {200: ClockOut}, body=ClockMove)
    def post(self, request: Request) -> HttpResponse:
        """Moves business time for every process, for good. Zero seconds only reads it."""
        seconds = parse_body(request, ClockMove).advance_seconds
        if (clock.now() + timedelta(seconds=seconds)).year > _LAST_YEAR:
            raise invalid(f"The clock cannot go past the year {_LAST_YEAR}.", "/advanceSeconds")
        if seconds:
            if settings.SANDBOX_DATA_DIR is None:
                raise Conflict("CLOCK_FIXED", "The clock moves only under `billpay up`.")
            SharedClock(settings.SANDBOX_DATA_DIR).advance(seconds)
        return respond(ClockOut(clock.now()))


urlpatterns = [path("clock", ClockView.as_view())]
