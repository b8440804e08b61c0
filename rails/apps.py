from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save

from core import memo


class RailsConfig(AppConfig):
    name = "rails"

    def ready(self) -> None:
        from core import restores
        from rails.files import restore_witness

        restores.witnesses.append(restore_witness.ask_banks)
        for signal in (post_save, post_delete):
            signal.connect(memo.forget, sender=self.get_model("Channel"))
