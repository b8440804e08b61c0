"""Encrypts every stored secret again under the newest key, beside running servers and workers.

Each write is conditional, so it never undoes another's. A worker may still copy a value that it read a moment earlier
into a new place, so rotation is done only when a whole pass, begun after a pause, finds nothing left.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from cryptography.fernet import InvalidToken
from django.apps import apps
from django.db.models import Model

from core import encryption, store
from core.fields import EncryptedField
from core.records import Record
from core.table import Item

# A Fernet token's version byte and the top of its timestamp.
_TOKEN_START = "gAAAAA"
# An encrypted bank file can be megabytes.
_ROWS_AT_ONCE = 20


@dataclass
class Pass:
    # Rows and items that held a value under an older key.
    outdated: int = 0
    # Columns of rows that none of the keys opens.
    unreadable: list[str] = field(default_factory=list)


def reencrypt_everything() -> Pass:
    """Go over SQL first, since payments copy their accounts from there."""
    outcome = Pass()
    for model, column in encrypted_columns():
        _reencrypt_column(model, column, outcome)
    item: Item[Any]
    for item in Item.scan(consistent_read=True, page_size=200):
        record: Record = item.to_record()
        fields = msgspec.to_builtins(record)
        if (rotated := _reencrypted(fields)) != fields:
            outcome.outdated += 1
            store.save_each([msgspec.convert(rotated, type(record))])
    return outcome


def encrypted_columns() -> Iterator[tuple[type[Model], str]]:
    for model in apps.get_models():
        if model._meta.managed and not model._meta.proxy:
            yield from ((model, column.name) for column in model._meta.fields if isinstance(column, EncryptedField))


def _reencrypt_column(model: type[Model], column: str, outcome: Pass) -> None:
    rows = model._base_manager.exclude(**{column: ""}).order_by("pk")
    remaining = rows
    while found := list(remaining.values_list("pk", column)[:_ROWS_AT_ONCE]):
        for key, encrypted in found:
            try:
                if encrypted and not encryption.is_current(encrypted):
                    rows.filter(pk=key, **{column: encrypted}).update(**{column: encryption.reencrypt(encrypted)})
                    outcome.outdated += 1
            except InvalidToken:
                outcome.unreadable.append(f"{model._meta.label}.{column} of {key}")
        remaining = rows.filter(pk__gt=found[-1][0])


def _reencrypted(value: Any) -> Any:
    """Return stored data with each encrypted value in it, however deep, under the newest key."""
    if isinstance(value, dict):
        return {name: _reencrypted(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_reencrypted(inner) for inner in value]
    looks_encrypted = isinstance(value, str) and value.startswith(_TOKEN_START) and value.isascii()
    if looks_encrypted and not encryption.is_current(value):
        # Someone's memo can begin the same way.
        with suppress(InvalidToken):
            return encryption.reencrypt(value)
    return value
