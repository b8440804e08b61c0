"""A webhook endpoint's standing, and sending again what it missed."""

from company_forms import cells
from core.words import counted
from notifications.models import WebhookEndpoint
from notifications.webhooks import log

_MOST_REPLAY_PAGES = 10


def endpoint_badge(endpoint: WebhookEndpoint) -> str:
    if endpoint.disabled_at:
        return cells.badge("DISABLED", "bad")
    if endpoint.failing_since:
        return cells.noted(cells.badge("FAILING", "bad"), f"since {endpoint.failing_since:%Y-%m-%d %H:%M} UTC")
    return cells.badge("ACTIVE")


def replay_recent(endpoint: WebhookEndpoint, *, actor: str) -> str:
    """Replay what is undelivered, and say what was done."""
    count = 0
    cursor = None
    for _ in range(_MOST_REPLAY_PAGES):
        page = log.replay_undelivered(endpoint, since=None, cursor=cursor, actor=actor)
        count = count + page.replayed
        cursor = page.next_cursor
        if cursor is None:
            break
    rest = " Older ones were left; the API's replay call reaches them." if cursor else ""
    return f"{counted(count, 'event')} queued to be sent again.{rest}"
