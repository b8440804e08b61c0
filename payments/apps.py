from django.apps import AppConfig


class PaymentsConfig(AppConfig):
    name = "payments"

    def ready(self) -> None:
        from core import restores, work
        from payments.jobs import (
            advancing,
            card_charges,
            dispatching,
            file_entries,
            micro_deposits,
            publishing,
            restore_witness,
            scheduling,
            status_sync,
        )
        from payments.services import return_files
        from payments.store import lookups
        from payments.store.batches import DISPATCH_JOB
        from payments.store.event_log import ANNOUNCE_JOB
        from payments.store.payments import ADVANCE_JOB
        from rails import inbound

        work.register(
            ADVANCE_JOB,
            advancing.advance,
            celery_queue="payments",
            group_size=advancing.GROUP_SIZE,
            limits=advancing.limits,
        )
        work.register(
            scheduling.CHARGE_JOB,
            card_charges.charge_batches,
            celery_queue="payments",
            group_size=1,
            limits=advancing.limits,
        )
        work.register(DISPATCH_JOB, dispatching.dispatch, celery_queue="payments")
        work.register(ANNOUNCE_JOB, publishing.announce, celery_queue="notifications", group_size=10)
        work.register(lookups.TERMS_JOB, lookups.store_queued_terms, celery_queue="lifecycle", group_size=2)
        inbound.on_notice(status_sync.take_notice, micro_deposits.take_notice)
        inbound.on_rejection(file_entries.take_rejections)
        inbound.before_handover(file_entries.check_before_handover)
        restores.witnesses.append(restore_witness.ask_providers)
        inbound.on_return_file(return_files.apply)
