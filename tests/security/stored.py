"""Everything that is stored, opened up as far as anyone without the keys could."""

from collections import defaultdict

import msgspec
from django.apps import apps

from core.records import decompress


def opened_items(bodies):
    """Yield each DynamoDB body decompressed, and each pack joined and decompressed too."""
    packs = defaultdict(dict)
    for body in bodies:
        yield (plain := decompress(body))
        record = msgspec.msgpack.decode(plain)
        if isinstance(record.get("data"), bytes):
            packs[record["name"], record.get("generation")][record["number"]] = record["data"]
    for slices in packs.values():
        yield decompress(b"".join(data for _, data in sorted(slices.items())))


def in_process(world):
    rows = [
        repr(list(model._base_manager.order_by("pk").values())).encode()
        for model in apps.get_models()
        if model._meta.managed
    ]
    return b"\n".join([*rows, *opened_items(item.body for item in world.dynamodb.items() if item.body)])
