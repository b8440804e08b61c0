"""How a file was read, for its sender to check."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from core.problems import Fault, Problem


class ColumnReading(msgspec.Struct, rename="camel", frozen=True):
    header: str
    read_as: str | None


class RowLeftOut(msgspec.Struct, frozen=True):
    row: int
    reason: str


class Report(NamedTuple):
    """How a file was read."""

    columns: Sequence[ColumnReading] = ()
    rows_left_out: Sequence[RowLeftOut] = ()
    # The sender's choices that applied, and what to remember them by.
    chosen: dict[str, str] = {}
    signature: str = ""


class FileRefused(Problem):
    """Carries the reading so far, for a person to correct."""

    def __init__(self, faults: Sequence[Fault], report: Report) -> None:
        places: dict[str | None, int] = {column.header: place for place, column in enumerate(report.columns)}
        # The kinds of fault keep their order, since the first gives the problem its code.
        kinds = list(dict.fromkeys(fault.sub_code for fault in faults))

        def position(fault: Fault) -> tuple[int, int, int]:
            return kinds.index(fault.sub_code), fault.row or 0, places.get(fault.column, 0)

        summary = Problem.of(sorted(faults, key=position))
        super().__init__(summary.sub_code, summary.detail, summary.faults)
        self.report = report
