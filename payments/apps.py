from django.apps import AppConfig


class PaymentsConfig(AppConfig):
    name = "payments"

    def ready(self) -> None:
        from core import work
        from payments import agenda, publishing, return_files
        from payments.batch import TEND_JOB
        from payments.execution import asking, cards, engine, intake
        from payments.payment import ADVANCE_JOB
        from payments.storage.event_log import ANNOUNCE_JOB
        from rails import inbound

        work.register(ADVANCE_JOB, engine.advance, queue="payments", limits=engine.limits)
        work.register(agenda.CHARGE_JOB, cards.charge_batches, queue="payments", group_size=1, limits=engine.limits)
        work.register(TEND_JOB, intake.tend, queue="payments")
        work.register(ANNOUNCE_JOB, publishing.announce, queue="notifications", group_size=10)
        inbound.on_notice(asking.take_notice)
        return_files.register()
