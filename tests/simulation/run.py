"""One seed: its set-up and actors, and the running of the product's tasks. A storm comes first, and then calm."""

import logging
import random as shared_random
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from random import Random
from types import SimpleNamespace
from unittest import mock

from celery import current_app
from django.core import mail

from core import ids, restores
from core.models import RuntimeSettings
from core.periodic import SCHEDULE
from tests.notifications.outside import MailServer, Receivers
from tests.simulation import entries, shortcuts
from tests.simulation.banks import Banks
from tests.simulation.calm import EXCHANGE, REFIND, WAKE, Calm
from tests.simulation.client import Client
from tests.simulation.debts import Debts
from tests.simulation.faults import Faults
from tests.simulation.file_bank import FileBank
from tests.simulation.holder import Holder
from tests.simulation.ledger_watch import LedgerWatch
from tests.simulation.neighbour import Neighbour
from tests.simulation.reserve import OPENING_CENTS, Reserve
from tests.simulation.set_up import SetUp
from tests.simulation.situations import SITUATIONS
from tests.simulation.staff import OUTAGES, Staff
from tests.simulation.storm import Storm
from tests.support.driver import ok
from tests.support.world import World

_SHARE_WITH_A_SITUATION = 0.3
_MAX_MESSAGES = 1500
# With these, a batch of three is staged, chunked, fed, charged and published in parts, as one of thousands is.
_SMALL_LIMITS = {
    "payments.store.chunks.CHUNK_SIZE": 2,
    "payments.store.batches._CHUNKS_IN_ONE_TRANSACTION": 1,
    "payments.store.lookups._MOST_TERMS_AT_ONCE": 2,
    "payments.store.lookups._QUEUED_TERMS_PER_ITEM": 2,
    "payments.jobs.dispatching._WINDOW": 2,
    "payments.jobs.card_charges._GROUP_SIZE": 2,
    "payments.jobs.publishing._PAYMENTS_PER_PAGE": 2,
    "core.overdue._ENTRIES_PER_PASS": 2,
}
_APPS_WITH_MONEY = ("rails.", "payments.", "lifecycle.", "bookkeeping.", "notifications.")


class Simulation(logging.Handler):
    def __init__(self, seed, situation=None, echo=False, fixed=None):
        """A seed that is given a `situation` is there to show that alone, and has no storm."""
        super().__init__()
        self.random = Random(seed)
        self.set_up = SetUp.draw(self.random)
        if situation:
            self.set_up = self.set_up.without_chance()
        elif self.random.random() < _SHARE_WITH_A_SITUATION:
            situation = self.random.choice(SITUATIONS)
        if situation:
            self.set_up = replace(self.set_up, **situation.needs)
        self.set_up = replace(self.set_up, **fixed or {})
        self._situation = situation
        self._seed = seed
        self._echo = echo
        self.history = []
        self.logs = []
        self.errors = []
        # The trace numbers of payouts that Billpay still held when it knew that their debits had come back.
        self.unfunded_entries = set()
        self.is_at_rest = False
        self.is_restored = False
        self.faults = Faults(self.random, lambda: self.storm.meanwhile(), self.trace)
        self.file_bank = FileBank(self.faults, self.random, rejects=self.set_up.has_mishaps)
        self.receivers = Receivers()
        self.world = _FaultyWorld(self.faults)
        # Not in every seed, since the mark draws faults away from the money.
        self.world.watches_for_restores = self.set_up.has_mishaps and seed % 2 == 1
        self.ledger_watch = LedgerWatch(self.world.dynamodb)
        self.storm = Storm(self)
        self.banks = Banks(self)
        self.reserve = Reserve(self.world, self.set_up.reserve_cents)

    @contextmanager
    def installed(self):
        world = self.world
        entropy = Random(f"entropy {self._seed}")
        limits = _SMALL_LIMITS if self.set_up.has_small_groups else {}
        shared_random.seed(self._seed)
        mail.outbox = []
        with ExitStack() as stack:
            for patch in (
                # Only our ids: a library that draws random bytes as it loads would shift them in the first seed.
                mock.patch.object(ids, "os", SimpleNamespace(urandom=entropy.randbytes)),
                mock.patch("time.time", lambda: world.now.timestamp()),
                mock.patch("time.monotonic", lambda: world.now.timestamp()),
                mock.patch.object(ids, "_last_tick", (0, 0)),
                mock.patch.object(logging.getLogger("billpay"), "handlers", [self]),
                mock.patch.object(logging.getLogger(), "handlers", [self]),
                *(mock.patch(name, value) for name, value in limits.items()),
                world.installed(),
                shortcuts.installed(),
                self.ledger_watch.installed(),
                self.file_bank.installed(),
                self.receivers.installed(),
            ):
                stack.enter_context(patch)
            stack.enter_context(
                mock.patch.object(restores, "why_halted", partial(self._why_halted, restores.why_halted))
            )
            stack.enter_context(
                self.faults.installed(world, stack.enter_context(MailServer().installed()), self.receivers)
            )
            yield self

    def play(self):
        self._open_accounts()
        if self._situation:
            self.trace(f"situation: {self._situation.steer.__name__}")
            self._situation.steer(self)
        self.storm.play()
        self.is_at_rest = Calm(self).come_to_rest()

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
        found = self.world.providers.transfers(self.client.company.id)
        return [
            moved | {"createdAt": datetime.fromisoformat(moved["createdAt"])} for moved in found
        ] + self.file_bank.transfers()

    def _why_halted(self, ask):
        """The simulation's own set-up calls are no process, and must not meet a wait for a silent provider."""
        return ask() if self.is_restored or self.faults._process else None

    def _open_accounts(self):
        random = self.random
        RuntimeSettings(sweep_shard_count=2, sweep_shards_ever_used=2).save()
        self.periodic = sorted(name for name in SCHEDULE if name.startswith(_APPS_WITH_MONEY))
        # A large reserve would cover a wrong payout by itself.
        self.neighbour = Neighbour(self) if self.set_up.reserve_cents < OPENING_CENTS else None
        if self.set_up.by_file:
            self.file_bank.open_account()
        self.client = Client(self)
        self.staff = Staff(self)
        self.debts = Debts(self)
        self.holder = Holder(self)
        self.reserve.lower()
        if self.set_up.has_real_timing:
            self.world.providers.set_timing("real")
        self.configure(instructionTtlMinutes=self.set_up.ttl_minutes, sweepMaxCandidates=random.choice((2, 99)))

    def configure(self, **settings):
        ok(self.world.operator.patch("/ops/v1/settings", json=settings))

    def note_unfunded_entries(self):
        if self.set_up.by_file and not self.faults.has_calls_under_way:
            self.unfunded_entries |= entries.waiting_without_funds()

    def run_task(self, name, args=(), kwargs=None):
        self.trace(f"{name} {args or ''}")
        with self.faults.process():
            try:
                current_app.tasks[name].run(*args, **kwargs or {})
            except Exception as error:
                self._note_error(error)
        while self.world.job_errors:
            self._note_error(self.world.job_errors.pop())

    def run_messages(self):
        """Return False if messages keep causing messages while no time passes."""
        for _ in range(_MAX_MESSAGES):
            if not self.world.messages:
                return True
            self.run_task(*self.world.messages.popleft())
        return False

    def let_pass(self, seconds, times=1, until=lambda: False):
        """Do the waiting work, move the clock and do what has come due, so many times or until a condition holds."""
        self.run_messages()
        for _ in range(times):
            if until():
                return
            self.world.advance(seconds)
            for task in (*[EXCHANGE] * self.set_up.by_file, *[REFIND] * (seconds > 15), WAKE):
                self.run_task(task)
            self.run_messages()

    def _note_error(self, error):
        if not isinstance(error, OUTAGES):
            self.errors.append(error)

    def lose_redis(self):
        self.world.redis.flushall()
        self.world.messages.clear()

    def mend(self):
        self.world.dynamodb.thaw_indexes()
        for name in self.world.providers.faults:
            self.world.providers.set_fault(name, "ok")


class _FaultyWorld(World):
    def __init__(self, faults):
        super().__init__()
        self._faults = faults

    def _send(self, *message, **options):
        self._faults.broker(lambda: World._send(self, *message, **options))
