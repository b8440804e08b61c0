"""The embedded DynamoDB, answering the real PynamoDB and botocore client without a socket.

    with InProcessDynamoDB().installed() as dynamodb:
        ...
        assert dynamodb.usage.write_units == 3

Faults go in through `around`, which is called for each HTTP attempt, the client's retries included:

    def lose_replies(attempt, proceed):
        proceed()
        raise lost_reply()

    dynamodb.around = lose_replies

`proceed(request)` runs a changed request instead, as for unprocessed items. Returning `refusal(code)` or
`cancellation(codes)` without proceeding gives throttling and conflicts. `freeze_indexes` gives index lag.
"""

import threading
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import msgspec
from botocore.exceptions import ReadTimeoutError

from core.dynamodb_client import Response
from core.table import Item
from core.table_format import TableFormatItem
from sandbox.dynamodb.engine import Engine, Outcome, addressed, refusal
from sandbox.dynamodb.ordering import OrderedTable

__all__ = ["Attempt", "Call", "InProcessDynamoDB", "Outcome", "cancellation", "lost_reply", "refusal"]


class Attempt(NamedTuple):
    operation: str
    request: dict

    @property
    def index(self):
        return self.request.get("IndexName")

    @property
    def keys(self):
        """The (pk, sk) of each item named by key; none for a query."""
        return [(item["pk"]["S"], item["sk"]["S"]) for _, item in addressed(self.operation, self.request)]

    @property
    def is_write(self):
        return self.operation in ("PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem", "TransactWriteItems")


class Call(NamedTuple):
    """An attempt that reached the engine."""

    operation: str
    index: str | None
    keys: list[tuple[str, str]]
    items_read: int
    write_units: int
    consistent: bool
    status: int


def lost_reply():
    return ReadTimeoutError(endpoint_url=Item.Meta.host)


def cancellation(codes):
    """A cancelled transaction, with a code such as "TransactionConflict" or "None" for each of its items."""
    reasons = [{"Code": code} for code in codes]
    return refusal("TransactionCanceledException", "Transaction cancelled", CancellationReasons=reasons)


class InProcessDynamoDB:
    """`calls` lists what was asked; `usage` has the totals `write_units`, `items_read` and `calls`."""

    _table_definition = None

    def __init__(self):
        self.around = lambda attempt, proceed: proceed()
        self.calls = []
        self._lock = threading.Lock()

    @contextmanager
    def installed(self):
        """Answer for DynamoDB, starting from an empty table."""
        self._engine = Engine()
        self._lagging = None
        with (
            patch("core.dynamodb_client.post", self._post),
            patch("core.dynamodb_client.time", SimpleNamespace(sleep=lambda _seconds: None)),
        ):
            if self._table_definition:
                self._engine.execute("CreateTable", msgspec.json.decode(self._table_definition))
            else:
                Item.create_table(ignore_update_ttl_errors=True)
            self.forget_calls()
            yield self

    @property
    def usage(self):
        return self._engine.usage

    def forget_calls(self):
        self.calls.clear()
        self._engine.usage = type(self.usage)()

    def items(self):
        """Every item of data in key order, as its model. This counts as no call."""
        items = [Item.from_raw_data(_as_parsed(item)) for item in self.raw_items()]
        return [item for item in items if not isinstance(item, TableFormatItem)]

    def raw_items(self):
        """Every stored item in key order, as DynamoDB's JSON."""
        with self._lock:
            return [self._table.get(entry[2:]) for entry in self._table.own.entries]

    def put_raw(self, item):
        """Store an item given as DynamoDB's JSON. This counts as no call."""
        assert self._engine.execute("PutItem", {"TableName": Item.Meta.table_name, "Item": item}).status == 200

    def freeze_indexes(self):
        """Make the indexes show the table as it is now, until `thaw_indexes`."""
        with self._lock:
            items = {pk: dict(partition) for pk, partition in self._table.items.items()}
            self._lagging = OrderedTable(self._table.table | {"items": items})

    def thaw_indexes(self):
        self._lagging = None

    @property
    def _table(self):
        return self._engine.tables[Item.Meta.table_name]

    def _post(self, _endpoint, operation, body):
        if operation == "CreateTable" and not self._table_definition:
            type(self)._table_definition = body
        attempt = Attempt(operation, msgspec.json.decode(body))
        outcome = self.around(attempt, lambda changed=attempt.request: self._run(Attempt(operation, changed)))
        return Response(outcome.status, msgspec.json.encode(outcome.body))

    def _run(self, attempt):
        with self._lock:
            if attempt.index and self._lagging:
                with patch.dict(self._engine.tables, {Item.Meta.table_name: self._lagging}):
                    outcome = self._engine.execute(attempt.operation, dict(attempt.request))
            else:
                outcome = self._engine.execute(attempt.operation, dict(attempt.request))
            asked = attempt.request.get("RequestItems", {}).get(Item.Meta.table_name, attempt.request)
            consistent = "ConsistentRead" in asked and asked["ConsistentRead"]
            cost = outcome.items_read, outcome.write_units
            self.calls.append(Call(attempt.operation, attempt.index, attempt.keys, *cost, consistent, outcome.status))
        return outcome


def _as_parsed(item):
    """Decode binary values, as the client does."""
    return {name: {"B": msgspec.convert(value["B"], bytes)} if "B" in value else value for name, value in item.items()}
