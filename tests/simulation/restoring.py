"""A seed in which the stores are restored to a random moment, `billpay recover` meets faults, and calm follows."""

from collections import Counter
from unittest import mock

from core import restores
from core.models import Case
from maintenance.recovery.listing import Unanswered
from maintenance.recovery.running import recover
from payments.jobs.restore_witness import NOT_ADOPTED
from payments.store.payments import load_payments
from rails.models import Channel
from rails.transfers import OutcomeUnknown
from tests.simulation.calm import Calm
from tests.simulation.model import unexpected_errors
from tests.simulation.reserve import OPENING_CENTS
from tests.simulation.run import Simulation
from tests.simulation.staff import OUTAGES
from tests.support.backups import Backup, restart_processes
from tests.support.money import cash_differences, imbalance

_BACKUPS_PER_TASK = 0.04
# Providers keep their events for 30 days.
_OLDEST_BACKUP_DAYS = 25
_RECOVERIES_WITH_FAULTS = 4


class RestoredSimulation(Simulation):
    def __init__(self, seed, echo=False):
        # What these lead to rests on a person's word, or on records that no provider has.
        fixed = {"by_file": False, "staff_record_outcomes": False, "reserve_cents": OPENING_CENTS}
        super().__init__(seed, echo=echo, fixed=fixed)
        self.world.watches_for_restores = True
        self.outcomes = Counter()
        self._backups = []
        self._broken = []

    def play(self):
        self._open_accounts()
        self.run_task("core.tasks.wake_due_queues")
        self._backups.append(Backup(self.world))
        self.storm.play()
        # Few payments get far in the storm.
        for _ in range(self.random.randint(0, 6)):
            self._carry_on()
        self.reserve.refill_bank()
        self._restore()
        self._recover()
        # The restore may have brought back a pause, which staff lift again.
        Channel.objects.update(paused=False)
        self.set_up = self.set_up.without_chance()
        self.is_at_rest = Calm(self).come_to_rest()

    def run_task(self, name, args=(), kwargs=None):
        super().run_task(name, args, kwargs)
        if not self.is_restored and not self.faults.has_calls_under_way and self.random.random() < _BACKUPS_PER_TASK:
            self._backups.append(Backup(self.world))

    def broken_promises(self):
        found = [*self._broken, *unexpected_errors(self), *self._money_is_right()]
        found += Case.objects.filter(kind=NOT_ADOPTED).values_list("summary", flat=True)
        return [f"a restore is survived: {how}" for how in found + ["it never came to rest"] * (not self.is_at_rest)]

    def _carry_on(self):
        held = self.client.company.api.all("/batches", status="PENDING_APPROVAL")
        self.client.clear_up(sorted(batch["id"] for batch in held))
        self.let_pass(86_400 if self.set_up.takes_days or self.set_up.hold_days else 31, times=2)
        choices = self.debts.choices() | {self.banks.return_something: 3, self.client.act: 3}
        self.random.choices(list(choices), list(choices.values()))[0]()
        self.run_task("rails.tasks.read_provider_events")

    def _restore(self):
        world = self.world
        self._backups.append(Backup(world))
        self.is_restored = True
        for _ in range(2):
            world.advance(2)
            restores.why_halted()
        recent = [backup for backup in self._backups if (world.now - backup.taken_at).days < _OLDEST_BACKUP_DAYS]
        first, second = self.random.choice(recent), self.random.choice(recent)
        ways = {
            "table": (first, None),
            "database": (None, first),
            "both": (first, first),
            "both, apart": (first, second),
        }
        way = self.random.choice(list(ways))
        of_table, of_database = ways[way]
        if of_table:
            of_table.restore(table=True)
        if of_database:
            of_database.restore(database=True)
        self.trace(f"restored {way} to {[backup and str(backup.taken_at) for backup in ways[way]]}")
        self.outcomes[f"restored: {way}"] += 1
        has_witness = self.random.random() < 0.5
        if not has_witness:
            self.lose_redis()
            restart_processes()
        if restores.why_halted() is None:
            if has_witness or way in ("table", "database"):
                self._broken.append("it was not noticed")
            self.outcomes["restored: no witness, so declared by the operator"] += 1
            restores.halt("Declared.", since=min(first.taken_at, second.taken_at))

    def _recover(self):
        before = len(self.world.providers.transfers())
        self.let_pass(20, times=2)
        for attempt in range(_RECOVERIES_WITH_FAULTS + 1):
            if restores.peek() is None:
                break
            self.faults.is_on = attempt < _RECOVERIES_WITH_FAULTS
            self.trace("recover")
            with self.faults.process(), mock.patch.object(self.storm, "meanwhile"), mock.patch("time.sleep"):
                try:
                    recover()
                except (Unanswered, OutcomeUnknown, *OUTAGES) as error:
                    self.trace(f"recover stopped: {error!r}")
            self.faults.is_on = False
            self.faults.deliver_late_requests()
            self.mend()
            self.world.advance(120)
            self.run_task("rails.tasks.probe_open_channels")
        if restores.peek():
            self._broken.append("it is still halted")
        if len(self.world.providers.transfers()) != before:
            self._broken.append("something was sent during the halt")

    def _money_is_right(self):
        if differences := cash_differences(self.world) or imbalance(self.world):
            yield f"the ledger differs from the providers (ours, theirs): {differences}"
        standing = [moved for moved in self.transfers() if moved["status"] in ("PENDING", "SETTLED")]
        counts = Counter((moved["paymentId"], moved["kind"]) for moved in standing)
        payment_ids = {moved["paymentId"] for moved in standing if moved["kind"] != "VERIFICATION"}
        payments = {payment.id: payment for payment in load_payments(sorted(payment_ids))}
        for payment_id in sorted(payment_ids):
            is_delivered = counts[payment_id, "DELIVERY"]
            if counts[payment_id, "FUNDING"] > 1 or is_delivered + counts[payment_id, "REFUND"] > 1:
                yield f"money moved twice for {payment_id}"
            if payment_id not in payments:
                yield f"{payment_id} is forgotten"
            elif (payments[payment_id].status == "SETTLED") != bool(is_delivered):
                yield f"{payment_id} is {payments[payment_id].status} with {is_delivered} standing deliveries"
            else:
                self.outcomes["payments that moved money"] += 1
                self.outcomes["adopted"] += any(entry.type == "adopted" for entry in payments[payment_id].timeline)
