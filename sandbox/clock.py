"""The sandbox's business time: real time plus an offset that every process shares."""

import fcntl
import mmap
import os
import time
from pathlib import Path

_SIZE = 8


class SharedClock:
    def __init__(self, data_dir: Path | str) -> None:
        self._path = Path(data_dir) / "clock"
        with self._path.open("a+b") as file:
            os.ftruncate(file.fileno(), _SIZE)
            self._map = mmap.mmap(file.fileno(), _SIZE)
        # One aligned double, so a reader never sees half of a move.
        self._offset = memoryview(self._map).cast("d")

    def time(self) -> float:
        """Return epoch seconds."""
        return time.time() + self._offset[0]

    def advance(self, seconds: float) -> None:
        with self._path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._offset[0] += seconds
            self._map.flush()
