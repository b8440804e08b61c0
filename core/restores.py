"""Notices that a store has gone back in time, and halts the service until `billpay recover` has run.

While the service works, a mark moves forward about once a second, in four writes: SQL's `at`, the table's `at`, SQL's
`confirmed_at`, Redis. Each follows the one before it, so no crash or race can put a later one ahead of an earlier one.
Only a restore can. If both stores went back together and Redis is gone, two witnesses are left: the mark names the
stores that it was written to, which a restore replaces with copies, and the providers know what was sent.

One item: pk `restore-mark`.
"""

import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import structlog
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from core import clock, memo, redis, store
from core.models import RestoreMark
from core.problems import Unavailable
from core.records import Record, ValueObject
from core.table import Item, Key

logger = structlog.get_logger()

NEVER = datetime.fromtimestamp(0, UTC)
_MOVED_EVERY = timedelta(seconds=1)
# A mark as old as this means that the service was stopped, or that both stores were restored.
_GAP = timedelta(seconds=10)
_KEY = Key("restore-mark")
_IN_REDIS = "restore-mark"


class Restore(ValueObject, kw_only=True):
    noticed_at: datetime
    evidence: str
    # The operator's word on how far the stores went back.
    since: datetime | None = None


class Recovery(ValueObject, kw_only=True):
    finished_at: datetime
    # Bank files may have gone out that neither store remembers.
    lost_bank_files: bool = False


class Mark(Record, kw_only=True):
    at: datetime = NEVER
    # What told each store from a copy of it, by the store's name, when the mark last moved.
    identities: dict[str, str] = {}
    restore: Restore | None = None
    # The channels that must answer before a gap can be told from a restore.
    unanswered: list[str] = []
    last_recovery: Recovery | None = None


class MarkItem(Item[Mark], discriminator="restore_mark"):
    @classmethod
    def key_of(cls, record: Mark) -> Key:
        return _KEY


class Testimony(NamedTuple):
    """What the providers say of the time since the mark."""

    evidence: str | None = None
    unanswered: tuple[str, ...] = ()


class Marks(NamedTuple):
    table: Mark
    database_at: datetime
    confirmed_at: datetime
    in_redis: datetime | None
    # The latest that Redis or this process knows both stores to have had.
    witnessed_at: datetime
    # The stores that are not those of the mark, where nothing vouches that they lost nothing.
    copies: list[str]

    @property
    def table_went_back(self) -> bool:
        return self.table.at < max(self.confirmed_at, self.witnessed_at)

    @property
    def database_went_back(self) -> bool:
        return self.database_at < max(self.table.at, self.witnessed_at)

    @property
    def evidence(self) -> str | None:
        stores = {"DynamoDB": self.table_went_back, "PostgreSQL": self.database_went_back}
        restored = [name for name, went_back in stores.items() if went_back]
        if restored:
            return f"{' and '.join(restored)} went back in time."
        if self.copies:
            return f"The data in {' and '.join(self.copies)} is a copy, and both stores may have gone back in time."
        return None


class _Memory:
    """What this process has seen."""

    def __init__(self) -> None:
        self.witnessed_at = NEVER
        self.last_recovery: Recovery | None = None


witnesses: list[Callable[[datetime], Testimony]] = []
_memory = _Memory()
_asking_providers = threading.RLock()


@memo.briefly
def why_halted() -> str | None:
    """Return why nothing may be changed or sent, or None. Call it outside any SQL transaction: it moves the mark."""
    marks = read()
    if _is_after_gap(marks):
        with _asking_providers:
            return _judge(read())
    return _judge(marks)


def may_work() -> bool:
    """For background work, which comes round again by itself if a store does not answer now."""
    try:
        return why_halted() is None
    except (store.StoreUnavailable, OperationalError, InterfaceError) as error:
        logger.warning("restore.mark_unreadable", error=type(error).__name__)
        return False


def peek() -> str | None:
    """The same, read afresh and with no write. It leaves asking the providers to `why_halted`."""
    marks = read()
    return _in_words(marks.table, marks.evidence)


def halted(why: str) -> Unavailable:
    return Unavailable("RECOVERY_NEEDED", why)


def last_recovery() -> Recovery | None:
    """As of this process's last `why_halted`, which comes before all its work."""
    return _memory.last_recovery


def read() -> Marks:
    """Each witness is read before the store that it speaks of, so that a mark that is moving accuses neither."""
    in_redis = _read_redis()
    witnessed_at = max(_memory.witnessed_at, in_redis or NEVER)
    database_at, confirmed_at = _read_database()
    table = store.get(MarkItem, _KEY) or Mark()
    if database_at < table.at:
        database_at, _ = _read_database()
    copies = _copies(table) if witnessed_at == NEVER else []
    return Marks(table, database_at, confirmed_at, in_redis, witnessed_at, copies)


def halt(evidence: str, *, since: datetime | None = None) -> None:
    """Keep every process from working until `resume`, even if the witness is then lost."""

    def note(mark: Mark | None) -> Mark:
        mark = mark or Mark()
        mark.restore = mark.restore or Restore(noticed_at=clock.now(), evidence=evidence)
        mark.restore.since = since or mark.restore.since
        return mark

    store.update(MarkItem, _KEY, note)


def resume(recovery: Recovery) -> None:
    for _ in store.attempts():
        marks = read()
        marks.table.restore = None
        marks.table.last_recovery = recovery
        if _move(marks):
            break
    memo.forget()


def _is_after_gap(marks: Marks) -> bool:
    if marks.table.at == NEVER or marks.table.restore or marks.evidence:
        return False
    return marks.witnessed_at == NEVER or clock.now() - marks.table.at > _GAP


def _judge(marks: Marks) -> str | None:
    mark = marks.table
    _memory.last_recovery = mark.last_recovery
    if mark.restore:
        return _in_words(mark, None)
    testimonies = [witness(mark.at) for witness in witnesses] if _is_after_gap(marks) else []
    if evidence := marks.evidence or next((said.evidence for said in testimonies if said.evidence), None):
        mark.restore = Restore(noticed_at=clock.now(), evidence=evidence)
        # Whoever wrote first has noticed it too, or has just recovered.
        if not store.save_each([mark]):
            logger.error("restore.noticed", evidence=evidence)
        return _in_words(mark, None)
    # A Redis that has the mark would have shown a restore, so then a provider's outage holds up nothing.
    unanswered = [] if marks.in_redis else [name for said in testimonies for name in said.unanswered]
    if unanswered:
        if unanswered != mark.unanswered:
            mark.unanswered = unanswered
            store.save_each([mark])
        return _in_words(mark, None)
    _memory.witnessed_at = max(_memory.witnessed_at, mark.at)
    if marks.witnessed_at == NEVER or mark.unanswered or clock.now() - mark.at >= _MOVED_EVERY:
        _move(marks)
    return None


def _move(marks: Marks) -> bool:
    """Each write is conditional on what was read, or it could cover up a restore. Return whether the table's landed."""
    just_after = max(marks.database_at, marks.table.at, marks.witnessed_at) + timedelta(milliseconds=1)
    at = max(clock.now(), just_after)
    if marks.database_at == NEVER:
        RestoreMark.objects.bulk_create([RestoreMark(pk=1, at=NEVER, confirmed_at=NEVER)], ignore_conflicts=True)
    if not RestoreMark.objects.filter(at=marks.database_at).update(at=at):
        return False
    marks.table.at = at
    marks.table.identities = _identities()
    marks.table.unanswered = []
    if store.save_each([marks.table]):
        return False
    RestoreMark.objects.filter(at__gte=at, confirmed_at__lt=at).update(confirmed_at=at)
    _memory.witnessed_at = max(_memory.witnessed_at, at)
    with redis.best_effort():
        redis.client().zadd(_IN_REDIS, {"at": at.timestamp()}, gt=True)
    return True


def _in_words(mark: Mark, evidence: str | None) -> str | None:
    if evidence := mark.restore.evidence if mark.restore else evidence:
        return f"{evidence} Nothing is accepted or sent until the operator has run `billpay recover`."
    if mark.unanswered:
        return (
            f"Billpay cannot rule out that its stores were restored until {' and '.join(mark.unanswered)} can be asked."
            " Nothing is accepted or sent until then, or until the operator pauses that channel."
        )
    return None


def _copies(mark: Mark) -> list[str]:
    return [name for name, identity in _identities().items() if mark.identities.get(name, identity) != identity]


def _identities() -> dict[str, str]:
    """DynamoDB restores into a table of another name, and `pg_restore` makes each table anew, under another id."""
    identities = {"DynamoDB": settings.DYNAMODB_TABLE}
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT %s::regclass::oid::text", [RestoreMark._meta.db_table])
            identities["PostgreSQL"] = cursor.fetchone()[0]
    return identities


def _read_database() -> tuple[datetime, datetime]:
    return RestoreMark.objects.values_list("at", "confirmed_at").first() or (NEVER, NEVER)


def _read_redis() -> datetime | None:
    with redis.best_effort():
        if seconds := redis.client().zscore(_IN_REDIS, "at"):
            return datetime.fromtimestamp(round(seconds, 3), UTC)
    return None
