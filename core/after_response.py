"""Calls that a client need not wait for. They are lost if the process dies first, so each must only save time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Action = Callable[[], None]

_put_off: ContextVar[list[Action] | None] = ContextVar("put_off", default=None)


def call(action: Action) -> None:
    """Call `action` once the response has been sent, or now if there is none to send."""
    actions = _put_off.get()
    if actions is None:
        action()
    else:
        actions.append(action)


@contextmanager
def collecting() -> Iterator[list[Action]]:
    """Yield the list of what the block puts off, for whoever sends the response to call."""
    actions: list[Action] = []
    token = _put_off.set(actions)
    try:
        yield actions
    finally:
        _put_off.reset(token)
