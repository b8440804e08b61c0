"""Which channel carries a transfer, and why."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rails import breaker, channels
from rails.transfers import Rail

# With this many failures among its recent calls, a channel yields to steadier ones.
UNSTEADY_FAILURES = 5


class Route(NamedTuple):
    channel: str
    reason: str


class Candidate(NamedTuple):
    """A channel that serves the rail."""

    name: str
    priority: int
    paused: bool = False
    pinned: bool = False
    health: breaker.Health = breaker.Health()


def choose(rail: Rail, *, avoid: Collection[str] = (), prefer: str | None = None) -> Route | None:
    """Return the best channel, or None if no unpaused one outside `avoid` serves the rail.

    `avoid` names channels that definitely refused this transfer. `prefer` is where its funds were collected:
    it wins, whatever its health and even if it refused, because no other channel holds the money.
    """
    candidates = [
        Candidate(channel.name, channel.priority, channel.paused, channel.pinned, breaker.health(channel.name))
        for channel in channels.all_channels()
        if rail in channel.rails
    ]
    return decide(candidates, avoid=avoid, prefer=prefer)


def decide(candidates: Sequence[Candidate], *, avoid: Collection[str] = (), prefer: str | None = None) -> Route | None:
    unpaused = [candidate for candidate in candidates if not candidate.paused]
    if prefer and any(candidate.name == prefer for candidate in unpaused):
        return Route(prefer, "The funds were collected there.")
    usable = [candidate for candidate in unpaused if candidate.name not in avoid]
    if not usable:
        return None
    best = min(usable, key=lambda it: (not it.pinned, it.health.is_open, _is_unsteady(it), it.priority, it.name))
    first = min(candidates, key=lambda it: (it.priority, it.name))
    return Route(best.name, _explain(best, first, avoid))


def _is_unsteady(candidate: Candidate) -> bool:
    return candidate.health.recent_failures >= UNSTEADY_FAILURES


def _explain(best: Candidate, first: Candidate, avoid: Collection[str]) -> str:
    if best.pinned:
        return "Staff pinned it."
    if best.health.is_open:
        return "No channel is healthy, and it is the best of them."
    if best is first:
        return "It is the first choice."
    if first.paused:
        return f"The first choice, {first.name}, is paused."
    if first.name in avoid:
        return f"The first choice, {first.name}, refused it."
    if first.health.is_open:
        return f"The first choice, {first.name}, is not answering."
    return f"The first choice, {first.name}, failed {first.health.recent_failures} recent calls."
