from django.apps import AppConfig
from django.conf import settings

from core import clock
from sandbox.clock import SharedClock


class SandboxConfig(AppConfig):
    name = "sandbox"

    def ready(self) -> None:
        if settings.SANDBOX_DATA_DIR:
            clock.use(SharedClock(settings.SANDBOX_DATA_DIR).time)
