"""What the fork server loads, once, for web, beat, the workers and the simulated providers.

Nothing here may start a thread or open a connection: a fork would lose the one and share the other.
"""

import gc
import os
import sys
from importlib import import_module

import django
from django.conf import settings
from django.utils.module_loading import import_string
from granian.server.mp import WorkerProcess

_MODULES = (
    "celery.apps.beat",
    "celery.apps.worker",
    "celery.bin.celery",
    "celery.worker.consumer",
    "granian.cli",
    "kombu.transport.redis",
    "settings.urls",
)


def _load() -> None:
    django.setup()
    # These need Django set up.
    from core.table import Item
    from rails.adapters import registry
    from settings.celery import app

    app.loader.import_default_modules()
    for module in _MODULES:
        import_module(module)
    for class_path in (*registry.ADAPTERS.values(), settings.ACCOUNTING_SYSTEM, "stripe.StripeClient"):
        import_string(class_path)
    # Making the client reads botocore's description of AWS, and calls nothing.
    Item._get_connection()


# Signals from the terminal are for the supervisor, which stops everything in order.
os.setpgid(0, 0)
# The supervisor's interpreter options are passed on, and without bytecode each start would compile everything.
sys.dont_write_bytecode = False
# Left alone, Granian starts its worker as a new interpreter.
WorkerProcess._spawn_method = "fork"

# A collection writes to every object that it looks at, and a page that a fork writes to is no longer shared.
gc.disable()
try:
    _load()
except ImportError as error:
    # The fork server would pass over this kind of error, and carry on with half a product.
    raise RuntimeError(error) from error
gc.freeze()
gc.enable()
