"""One seed: a storm of work and faults, and then calm until the system is at rest."""

import logging
import random as shared_random
import sys
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from random import Random
from types import SimpleNamespace
from unittest import mock

from celery import current_app
from django.core import mail
from django.db import DatabaseError

from core import ids, memo, store
from core.models import Case, RuntimeSettings
from core.periodic import SCHEDULE
from core.problems import Conflict
from core.redis import REDIS_ERRORS
from lifecycle.models import Occurrence, RecurringTemplate
from payments import remedies
from payments.storage import reading
from rails.files import sending
from rails.models import AchFile, Channel
from tests.notifications.outside import MailServer, Receivers
from tests.simulation import shortcuts
from tests.simulation.client import Client
from tests.simulation.faults import Faults
from tests.simulation.file_bank import FileBank
from tests.support.driver import ok
from tests.support.world import World

FAULTS_PER_SEED = 105
_MIN_STEPS, _MAX_STEPS, _MAX_ROUNDS_TO_REST = 50, 1500, 120
_OUTAGES = (store.StoreUnavailable, DatabaseError, *REDIS_ERRORS)
# With these, a batch of three is staged, packed, fed, charged and published in parts, as one of thousands is.
_SMALL_LIMITS = {
    "payments.storage.packs.PACK_SIZE": 2,
    "payments.storage.staging._CHUNKS_IN_ONE_TRANSACTION": 1,
    "payments.execution.intake._WINDOW": 2,
    "payments.execution.cards._GROUP_SIZE": 2,
    "payments.accepting._UNPACKED_AT_ONCE": 1,
    "payments.publishing._PAYMENTS_PER_PAGE": 2,
    "core.overdue._ENTRIES_PER_PASS": 2,
}
_WAKE, _REFIND = "core.tasks.wake_due_lanes", "core.tasks.refind_overdue"
_SWEEP, _RECUR = "lifecycle.tasks.sweep_stale_payments", "lifecycle.tasks.find_due_occurrences"
_EXCHANGE = "rails.tasks.exchange_files"
_STAFF = "staff:simulation"
_APPS_WITH_MONEY = ("rails.", "payments.", "lifecycle.", "bookkeeping.", "notifications.")


class Simulation(logging.Handler):
    def __init__(self, seed, echo=False):
        super().__init__()
        self.random, self._seed, self._echo = Random(seed), seed, echo
        self.history, self.logs, self.errors = [], [], []
        # The providers' transfers that had settled when they were sent back.
        self.returned_late = set()
        self.is_at_rest = False
        self.faults = Faults(self.random, self._meanwhile, self.trace)
        self.file_bank, self.receivers = FileBank(self.faults), Receivers()
        self.world = _FaultyWorld(self.faults)

    @contextmanager
    def installed(self):
        world, entropy = self.world, Random(f"entropy {self._seed}")
        limits = _SMALL_LIMITS if self.random.random() < 0.5 else {}
        shared_random.seed(self._seed)
        mail.outbox = []
        with ExitStack() as stack:
            for patch in (
                # Only our ids: a library that draws random bytes as it loads would shift them in the first seed.
                mock.patch.object(ids, "os", SimpleNamespace(urandom=entropy.randbytes)),
                mock.patch("time.time", lambda: world.now.timestamp()),
                mock.patch("time.monotonic", lambda: world.now.timestamp()),
                mock.patch("time.sleep", lambda _seconds: None),
                mock.patch.object(ids, "_last_tick", (0, 0)),
                mock.patch.object(logging.getLogger("billpay"), "handlers", [self]),
                mock.patch.object(logging.getLogger(), "handlers", [self]),
                *(mock.patch(name, value) for name, value in limits.items()),
                world.installed(),
                shortcuts.installed(world, self.faults),
                self.file_bank.installed(),
                self.receivers.installed(),
            ):
                stack.enter_context(patch)
            stack.enter_context(
                self.faults.installed(world, stack.enter_context(MailServer().installed()), self.receivers)
            )
            yield self

    def play(self):
        self._set_up()
        self.faults.is_on = True
        for step in range(_MAX_STEPS):
            if step >= _MIN_STEPS and self.faults.counts.total() >= FAULTS_PER_SEED:
                break
            self._step()
        self.faults.is_on = False
        self._come_to_rest()

    def trace(self, line):
        self.history.append(f"{self.world.now:%d %H:%M:%S.%f}"[:-3] + f" {line}")
        if self._echo:
            print(self.history[-1])

    def emit(self, record):
        self.logs.append(record.getMessage())
        if self._echo:
            print(f"    {self.logs[-1][:300]}")
        if record.exc_info or '"exception":' in self.logs[-1]:
            self._note_error(record.exc_info[1] if record.exc_info else sys.exception())

    def transfers(self):
        """Every movement of money, from the providers' own records."""
        found = self.world.providers.transfers()
        return [
            one | {"createdAt": datetime.fromisoformat(one["createdAt"])} for one in found
        ] + self.file_bank.transfers()

    def _set_up(self):
        random = self.random
        RuntimeSettings(sweep_shard_count=2, sweep_shards_ever_used=2).save()
        self._periodic = sorted(name for name in SCHEDULE if name.startswith(_APPS_WITH_MONEY))
        self._by_file = random.random() < 0.15
        if self._by_file:
            self.file_bank.open_account()
        self.client = Client(self, hold_days=random.choice((0, 0, 0, 2)))
        self.ttl_minutes = random.choice((0.2, 30, 72 * 60))
        self._configure(instructionTtlMinutes=self.ttl_minutes, sweepMaxCandidates=random.choice((2, 99)))
        self._long_waits = 0.25 if self._by_file or self.client.hold_days else random.choice((0.02, 0.1))

    def _configure(self, **settings):
        ok(self.world.operator.patch("/ops/v1/settings", json=settings))

    def _step(self):
        choices = {self._work: 30 if self.world.messages else 0, self.client.act: 7, self._wait: 6}
        choices |= {self._beat: 2, self._provider_acts: 2, self._mishap: 1.5, self._staff_acts: 0.5}
        self.random.choices(list(choices), list(choices.values()))[0]()

    def _meanwhile(self):
        """A process is paused. Its slots, attempts, claims and leases may run out before it resumes."""
        if seconds := self.random.choice((0, 0, 0, 1.1, 7, 16, 35, 300, 1000)):
            self._advance(seconds)
            self._run_task(_REFIND if seconds > 15 else _WAKE)
        for _ in range(self.random.randint(1, 5)):
            self.random.choice((self._work, self._work, self._work, self.client.act, self._provider_acts))()
        self.trace("resumes")

    def _work(self):
        messages = self.world.messages
        if len(messages) > 1 and self.random.random() < 0.3:
            self.faults.note("broker: reordered")
            messages.rotate(self.random.randrange(1, len(messages)))
        if messages:
            self._run_task(*messages.popleft())

    def _run_task(self, name, args=(), kwargs=None):
        self.trace(f"{name} {args or ''}")
        with self.faults.process():
            try:
                current_app.tasks[name].run(*args, **kwargs or {})
            except Exception as error:
                self._note_error(error)
        while self.world.job_errors:
            self._note_error(self.world.job_errors.pop())

    def _note_error(self, error):
        if not isinstance(error, _OUTAGES):
            self.errors.append(error)

    def _advance(self, seconds):
        # No network holds a request for minutes.
        if seconds > 60 or self.random.random() < 0.5:
            self.faults.deliver_late_requests()
        if seconds > 3600:
            self.world.dynamodb.thaw_indexes()
        self.world.advance(seconds)

    def _wait(self):
        is_long = self.random.random() < self._long_waits
        seconds = self.random.choice((3700, 7 * 3600, 25 * 3600, 50 * 3600) if is_long else (0.6, 1.1, 1.1, 2.1, 16))
        self._advance(seconds)
        if seconds > 15:
            self._run_task(_REFIND)
        if is_long and self._by_file:
            self._run_task(_EXCHANGE)
        self._run_task(_WAKE)

    def _beat(self):
        self._run_task(self.random.choice([*self._periodic, _SWEEP]))

    def _provider_acts(self):
        if self.random.random() < 0.35:
            self._return_something()
        self.file_bank.collect()
        for path, headers, body in list(self.world.providers.simulators.take_webhooks()):
            copies = self.random.choice((0, 1, 1, 2))
            if copies != 1:
                self.faults.note(f"provider: webhook {'repeated' if copies else 'dropped'}")
            for _ in range(copies):
                self.trace(f"POST {path}")
                with self.faults.process():
                    self.world.operator.post(path, content=body, headers=headers)

    def _return_something(self):
        live = [one for one in self.transfers() if one["status"] in ("PENDING", "SETTLED")]
        if not live:
            return
        chosen, code = self.random.choice(live), self.random.choice(("R01", "R01", "R02", "R10"))
        with suppress(Conflict):
            (self.file_bank if chosen["provider"] == "files" else self.world.providers).return_transfer(
                chosen["id"], code
            )
            self.trace(f"{code} for the {chosen['status']} {chosen['kind']} of {chosen['paymentId']}")
            if chosen["status"] == "SETTLED":
                self.returned_late.add(chosen["id"])

    def _mishap(self):
        world, mishap = self.world, self.random.choice(("flush", "lag", "lag", "outage", "outage", "mend", "mend"))
        if mishap == "flush":
            self.faults.note("redis: flushed")
            self._lose_redis()
        elif mishap == "lag":
            self.faults.note("store read: index lag")
            world.dynamodb.freeze_indexes()
        elif mishap == "outage":
            name, mode = (
                self.random.choice(["bank", *world.providers.faults]),
                self.random.choice(("down", "hang", "lose_reply")),
            )
            self.faults.note(f"provider: outage ({mode})")
            world.providers.set_fault(name, mode)
        else:
            self._mend()

    def _lose_redis(self):
        self.world.redis.flushall()
        self.world.messages.clear()

    def _mend(self):
        self.world.dynamodb.thaw_indexes()
        for name in self.world.providers.faults:
            self.world.providers.set_fault(name, "ok")

    def _staff_acts(self):
        action = self.random.choice(("shards", "pause", "refund"))
        self.trace(f"staff: {action}")
        if action == "shards":
            self._configure(sweepShardCount=self.random.randint(1, 4))
        elif action == "pause":
            channel = Channel.objects.get(name="bank")
            Channel.objects.filter(pk=channel.pk).update(paused=not channel.paused)
            memo.forget()
        else:
            for payment in reading.load(self.client.seen):
                with self.faults.process(), suppress(Conflict, *_OUTAGES):
                    remedies.refund_again(payment, actor=_STAFF, reason="The account works again.")

    def _come_to_rest(self):
        world = self.world
        self.trace("calm")
        self.faults.deliver_late_requests()
        self._mend()
        Channel.objects.update(paused=False)
        if self.random.random() < 0.5:
            self.faults.note("redis: flushed")
            self._lose_redis()
        was_idle = False
        for round in range(_MAX_ROUNDS_TO_REST):
            due = self._next_due()
            if not due and was_idle:
                self.is_at_rest = True
                return
            # Long strides, since a file takes days to settle and is asked about every half hour.
            stride = timedelta(seconds=min(31 * (4 if self._by_file else 1.3) ** round, 86_400))
            world.now = max(world.now + stride, min(due.values(), default=world.now) + timedelta(seconds=1))
            world.advance()
            was_idle = not due
            self._do_what_is_due([task for task, at in due.items() if at < world.now] or self._periodic)

    def _do_what_is_due(self, tasks):
        for name in dict.fromkeys([*tasks, *([_EXCHANGE] if self._by_file else []), _REFIND, _WAKE]):
            self._run_task(name)
        for _ in range(_MAX_STEPS):
            if not self.world.messages:
                break
            self._run_task(*self.world.messages.popleft())
        held = {item["pk"]["S"] for item in self.world.dynamodb.raw_items() if item.get("pa") == {"BOOL": True}}
        self.client.clear_up(sorted({f"bat{payment_id[3:-5]}" for payment_id in held}))
        for file in AchFile.objects.filter(state=AchFile.State.UNCERTAIN) if self._by_file else ():
            confirm = sending.confirm_sent if file.name in self.file_bank.received else sending.confirm_not_received
            confirm(file, actor=_STAFF, reason="The bank says so.")

        for subject in Case.objects.filter(kind="transfer_stuck", closed_at=None).values_list("subject", flat=True):
            self._resolve_by_hand(*reading.load([subject]))

    def _resolve_by_hand(self, payment):
        """The one state that needs a person: a payout in doubt may not be sent again once its debit has come back."""
        payout = payment.transfers[-1]
        if payment.funding_returned and payout.is_unconfirmed:
            taken = [
                one for one in self.transfers() if payment.id.endswith(one["paymentId"]) and one["kind"] == payout.kind
            ]
            if all(one["status"] == "RETURNED" for one in taken):
                remedies.resolve_transfer(payment, went_through=False, actor=_STAFF, reason="The bank never had it.")

    def _next_due(self):
        """Return, by periodic task, the earliest time at which a durable record says that it has work."""
        items, ttl = self.world.dynamodb.raw_items(), timedelta(minutes=self.ttl_minutes)
        is_unsettled = Occurrence.objects.filter(outcome=Occurrence.Outcome.DUE).exists()
        dates = RecurringTemplate.objects.exclude(due_at=None).values_list("due_at", flat=True)
        times = {
            _REFIND: [_moment(item["da"]) for item in items if "da" in item],
            _WAKE: [self.world.now] if self.world.messages else [],
            _SWEEP: [_moment(item["pt"]) + ttl for item in items if "pt" in item],
            _RECUR: [self.world.now] if is_unsettled else list(dates),
        }
        return {task: min(found) for task, found in times.items() if found}


class _FaultyWorld(World):
    def __init__(self, faults):
        super().__init__()
        self._faults = faults

    def _send(self, *message, **options):
        self._faults.broker(lambda: World._send(self, *message, **options))


def _moment(attribute):
    return datetime.fromtimestamp(int(attribute["N"]) / 1000, UTC)
