from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


class ConsoleConfig(AppConfig):
    name = "console"

    def ready(self) -> None:
        # The signal is sent only for apps that have models.
        post_migrate.connect(_install_roles, sender=apps.get_app_config("core"))


def _install_roles(using: str, **_: Any) -> None:
    from console import roles  # It reads the admin site, which is made after this app is ready.

    roles.install(using)
