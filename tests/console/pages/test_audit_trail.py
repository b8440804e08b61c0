import re

from core.models import AuditEntry
from tests.console.addresses import AUDIT


def test_the_audit_trail_is_filtered_by_date(world, staff):
    for day in (10, 11, 12):
        AuditEntry.objects.create(actor="test", action=f"day.{day}", subject="x", at=world.now.replace(day=day))

    def days(**query):
        return re.findall(r"day\.(\d+)", staff.get(AUDIT, query).content.decode())

    assert days(since="2027-03-11", until="2027-03-11") == ["11"]
    assert days(since="2027-03-11", until="", q="day", export="csv") == ["12", "11"]
    assert days(since="soon") == []
