"""Mails staff when an alert starts and when it ends.

What has been said is kept in one item, with pk `incidents`. The check and the dashboard read it.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

import msgspec

from console.monitoring.alerts import ALERTS, Alert
from core import clock, store
from core.records import Record
from core.table import Item, Key
from notifications.mail.staff import send_to_staff

# A condition must stay away this long for its incident to end, so that one that flaps is one incident.
RECOVERY = timedelta(minutes=10)
_KEY = Key("incidents")


class Incident(msgspec.Struct, kw_only=True, omit_defaults=True):
    began_at: datetime
    is_told: bool = False
    quiet_since: datetime | None = None


class Incidents(Record, kw_only=True):
    # By alert, then by the value of its gauge's label.
    by_alert: dict[str, dict[str, Incident]] = {}


class IncidentsItem(Item[Incidents], discriminator="incidents"):
    @classmethod
    def key_of(cls, record: Incidents) -> Key:
        return _KEY


def check() -> None:
    """Store what has begun before telling of it, so that a repeat after a crash is the same mail and is sent once."""
    readings = [(alert, alert.gauge.read()) for alert in ALERTS]
    incidents = store.get(IncidentsItem, _KEY) or Incidents()
    now = clock.now()
    for step in (_observe, _notify):
        before = msgspec.msgpack.encode(incidents)
        for alert, values in readings:
            # A gauge that cannot be read neither starts an incident nor ends one.
            if values is not None:
                step(alert, values, incidents.by_alert.setdefault(alert.name, {}), now)
        if msgspec.msgpack.encode(incidents) != before and store.save_each([incidents]):
            # Another check got there first.
            return


def firing() -> Iterator[str]:
    """Yield the title of each incident that staff have been told of and that has not ended."""
    incidents = store.get(IncidentsItem, _KEY) or Incidents()
    for alert in ALERTS:
        by_label = incidents.by_alert.get(alert.name, {})
        yield from (_title(alert, label) for label, incident in by_label.items() if incident.is_told)


def _observe(alert: Alert, values: Mapping[str, float], by_label: dict[str, Incident], now: datetime) -> None:
    breached = {label for label, value in values.items() if alert.is_breached_by(value)}
    for label in breached:
        by_label.setdefault(label, Incident(began_at=now)).quiet_since = None
    for label in by_label.keys() - breached:
        if by_label[label].is_told:
            by_label[label].quiet_since = by_label[label].quiet_since or now
        else:
            del by_label[label]


def _notify(alert: Alert, values: Mapping[str, float], by_label: dict[str, Incident], now: datetime) -> None:
    for label, incident in list(by_label.items()):
        if not incident.is_told and now - incident.began_at >= alert.patience:
            _mail_alert(alert, label, incident, values[label])
            incident.is_told = True
        elif incident.quiet_since and now - incident.quiet_since >= RECOVERY:
            _mail_recovery(alert, label, incident)
            del by_label[label]


def _mail_alert(alert: Alert, label: str, incident: Incident, value: float) -> None:
    side = "above" if alert.operator == ">" else "below"
    lines = [
        f"Since:       {incident.began_at:%Y-%m-%d %H:%M} UTC",
        f"Metric:      {alert.gauge.name}",
        f"Value:       {round(value, 3):g}, which is {side} {alert.threshold:g}",
        f"What to do:  see {alert.name} in the runbook (docs/runbook.md)",
    ]
    once = f"{alert.name} {label} {incident.began_at} began"
    send_to_staff(f"Alert: {_title(alert, label)}", "\n".join(lines), once=once)


def _mail_recovery(alert: Alert, label: str, incident: Incident) -> None:
    lasted = f"from {incident.began_at:%Y-%m-%d %H:%M} to {incident.quiet_since:%Y-%m-%d %H:%M} UTC"
    once = f"{alert.name} {label} {incident.began_at} ended"
    send_to_staff(f"Recovered: {_title(alert, label)}", f"{alert.name} lasted {lasted}.", once=once)


def _title(alert: Alert, label: str) -> str:
    return f"{alert.summary} ({label})" if label else alert.summary
