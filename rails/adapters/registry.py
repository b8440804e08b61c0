"""One adapter for each channel, kept with its connections until the channel is edited."""

import pydantic
import structlog
from django.utils.module_loading import import_string

from rails.adapters.base import Adapter
from rails.models import Channel
from rails.transfers import Refused

logger = structlog.get_logger()

# Imported on first use, because the SDKs are slow to load and most processes need neither.
ADAPTERS = {
    "increase": "rails.adapters.increase.IncreaseAdapter",
    "stripe": "rails.adapters.stripe.StripeAdapter",
    "nacha": "rails.adapters.nacha.NachaAdapter",
}

_built: dict[str, tuple[object, Adapter]] = {}


def adapter_of(channel: Channel) -> Adapter:
    """Raise Refused if the channel's settings are not allowed, however they got into the database."""
    edition = (channel.pk, channel.adapter, channel.rails, channel.timeout_seconds, channel.settings, channel.secrets)
    built = _built.get(channel.name)
    if built is None or built[0] != edition:
        try:
            built = _built[channel.name] = (edition, import_string(ADAPTERS[channel.adapter])(channel))
        except pydantic.ValidationError as error:
            logger.error("channel.misconfigured", channel=channel.name, error=str(error))
            raise Refused(f"The settings of {channel.name} are not valid.") from None
    return built[1]


def forget() -> None:
    _built.clear()
