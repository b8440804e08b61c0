from django.apps import AppConfig


class LifecycleConfig(AppConfig):
    name = "lifecycle"

    def ready(self) -> None:
        from core import work
        from lifecycle import occurrences

        work.register(occurrences.OCCURRENCE_JOB, occurrences.process, celery_queue="lifecycle", group_size=10)
