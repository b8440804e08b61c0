"""Leases in DynamoDB, so that one process at a time does a job.

A lease saves effort; it guarantees nothing, because a paused holder can outlive it. What the holder
writes must be conditional all the same.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from core import clock, store
from core.records import Key, Placement, Record


class LeaseTaken(Exception):
    """Another process holds the lease."""


class Lease(Record, kw_only=True):
    name: str
    until: datetime | None = None

    def key(self) -> Key:
        return Key(f"lease#{self.name}")

    def placement(self) -> Placement:
        return Placement(expires_at=(self.until or clock.now()) + timedelta(days=7))

    def renew(self, duration: timedelta) -> None:
        """Hold the lease for `duration` from now. Raise LeaseTaken if it went to someone else."""
        self.until = clock.now() + duration
        if store.save_each([self]):
            raise LeaseTaken(self.name)


@contextmanager
def hold(name: str, duration: timedelta) -> Iterator[Lease]:
    """Hold the named lease for the block, or raise LeaseTaken."""
    lease = store.get(Lease, Lease(name=name).key()) or Lease(name=name)
    if lease.until and lease.until > clock.now():
        raise LeaseTaken(name)
    lease.renew(duration)
    try:
        yield lease
    finally:
        lease.until = None
        # If this fails the lease runs out by itself, or is already someone else's.
        with suppress(store.Stale, store.StoreUnavailable):
            store.save(lease)
