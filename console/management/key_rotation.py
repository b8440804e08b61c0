"""Encrypts every stored secret again under the newest key, beside running servers and workers.

Each write is conditional, so it never undoes another's. A worker may still copy a value that it read a moment earlier
into a new place, so rotation is done only when a whole pass, begun after a pause, finds nothing left.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cryptography.fernet import InvalidToken
from django.apps import apps
from django.db.models import Model

from core import sealing, store
from core.fields import SealedField
from payments.storage import packs

# A Fernet token's version byte and the top of its timestamp.
_TOKEN_START = "gAAAAA"
# A sealed bank file can be megabytes.
_ROWS_AT_ONCE = 20


@dataclass
class Pass:
    # Rows and items that held a value under an older key.
    outdated: int = 0
    # Columns of rows that none of the keys opens.
    unreadable: list[str] = field(default_factory=list)


def reseal_everything() -> Pass:
    """Go over SQL first, since payments copy their accounts from there."""
    outcome = Pass()
    for model, column in sealed_columns():
        _reseal_column(model, column, outcome)
    for key, content in store.scan():
        if packs.is_first_chunk(key, content):
            outcome.outdated += packs.rewrite(key.pk, _resealed)
        elif _resealed(content) != content:
            outcome.outdated += 1
            store.rewrite(key, _resealed)
    return outcome


def sealed_columns() -> Iterator[tuple[type[Model], str]]:
    for model in apps.get_models():
        if model._meta.managed and not model._meta.proxy:
            yield from ((model, column.name) for column in model._meta.fields if isinstance(column, SealedField))


def _reseal_column(model: type[Model], column: str, outcome: Pass) -> None:
    rows = model._base_manager.exclude(**{column: ""}).order_by("pk")
    remaining = rows
    while found := list(remaining.values_list("pk", column)[:_ROWS_AT_ONCE]):
        for key, sealed in found:
            try:
                if sealed and not sealing.is_current(sealed):
                    rows.filter(pk=key, **{column: sealed}).update(**{column: sealing.reseal(sealed)})
                    outcome.outdated += 1
            except InvalidToken:
                outcome.unreadable.append(f"{model._meta.label}.{column} of {key}")
        remaining = rows.filter(pk__gt=found[-1][0])


def _resealed(value: Any) -> Any:
    """Return stored data with each sealed value in it, however deep, under the newest key."""
    if isinstance(value, dict):
        return {name: _resealed(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_resealed(inner) for inner in value]
    if isinstance(value, str) and value.startswith(_TOKEN_START) and value.isascii() and not sealing.is_current(value):
        try:
            return sealing.reseal(value)
        except InvalidToken:
            # Someone's memo can begin the same way.
            return value
    return value
