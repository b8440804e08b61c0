from celery import beat


class Scheduler(beat.Scheduler):
    """Keeps its schedule in memory, as nothing periodic depends on when it last ran."""

    def adjust(self, n: float, drift: float = 0) -> float:
        """Celery wakes 10 ms early and spins until the task is due, which adds up over sub-second timers."""
        return n
