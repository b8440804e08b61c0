"""Runs DynamoDB calls one at a time, and says what each changed and cost. A process has one engine."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from cachetools import TTLCache

from sandbox.dynamodb import internals, ordinary, usage
from sandbox.dynamodb.internals import READS, SCHEMA_CHANGES, WRITES, Answer, Json
from sandbox.dynamodb.ordering import OrderedTable

_BILLED_REFUSALS = ("ConditionalCheckFailedException", "TransactionCanceledException")
_TOKEN_SECONDS = 600
CONTENT_TYPE = "application/x-amz-json-1.0"


class Change(NamedTuple):
    """`item` is None for a deletion."""

    table: str
    pk: str
    sk: str
    item: Json | None


class Outcome(NamedTuple):
    status: int
    body: Json
    items_read: int = 0
    write_units: int = 0
    changes: Sequence[Change] = ()


def refusal(code: str, message: str = "", status: int = 400, **details: Any) -> Outcome:
    return Outcome(status, {"__type": f"com.amazonaws.dynamodb.v20120810#{code}", "message": message, **details})


class Engine:
    def __init__(self) -> None:
        """Start with no tables, dropping those of any earlier engine."""
        internals.reset()
        self.tables: dict[str, OrderedTable] = {}
        self.usage = usage.Usage()
        # The engine would keep each whole transaction for ten minutes to recognise its repeat.
        self._tokens: TTLCache[str, int] = TTLCache(maxsize=100_000, ttl=_TOKEN_SECONDS)

    def load(self, items: Iterable[Change]) -> None:
        """Take in stored items, unchecked."""
        for table, pk, sk, item in items:
            self.tables[table].items.setdefault(pk, {})[sk] = item or {}
        for name, ordered in self.tables.items():
            internals.recount(ordered.table)
            self.tables[name] = OrderedTable(ordered.table)

    def execute(self, operation: str, request: Json) -> Outcome:
        request.pop("ReturnConsumedCapacity", None)
        if operation in READS:
            outcome = self._read(operation, request)
        elif operation in WRITES:
            outcome = self._write_once(operation, request)
        elif operation in SCHEMA_CHANGES:
            outcome = _outcome(SCHEMA_CHANGES[operation](request))
            if outcome.status == 200:
                self.tables[request["TableName"]] = OrderedTable(internals.table_named(request["TableName"]))
        else:
            return refusal("UnknownOperationException", "The embedded DynamoDB does not have this operation.")
        self.usage.calls[operation] += 1
        self.usage.items_read += outcome.items_read
        self.usage.write_units += outcome.write_units
        return outcome

    def _read(self, operation: str, request: Json) -> Outcome:
        table = self.tables.get(request.get("TableName", "")) if operation in ("Query", "Scan") else None
        status, body, *_ = _outcome(table.read(operation, request) if table else self._run(operation, request))
        return Outcome(status, body, usage.items_read(operation, body) if status == 200 else 0)

    def _write_once(self, operation: str, request: Json) -> Outcome:
        token = request.pop("ClientRequestToken", None)
        if token is None:
            return self._write(operation, request)
        digest = hash(msgspec.json.encode(request))
        if (earlier := self._tokens.get(token)) is not None:
            return Outcome(200, {}) if earlier == digest else refusal("IdempotentParameterMismatchException")
        outcome = self._write(operation, request)
        if outcome.status == 200:
            self._tokens[token] = digest
        return outcome

    def _write(self, operation: str, request: Json) -> Outcome:
        targets = []
        try:
            for name, item in addressed(operation, request):
                table = self.tables[name]
                key = table.key_of(item)
                targets.append((name, table, key, table.get(key)))
        except (AttributeError, KeyError, TypeError):
            pass  # A missing table or key, which the engine is about to refuse.
        status, body, *_ = _outcome(self._run(operation, request))
        units = 0
        changes = []
        for name, table, key, old in targets:
            # The engine replaces an item and never edits it, so identity tells what changed.
            new = table.get(key)
            index_writes = []
            if new is not old:
                index_writes = table.reorder(key, old, new)
                changes.append(Change(name, *key, new))
            units += usage.write_units(old, new, index_writes, in_transaction=operation == "TransactWriteItems")
        billed = status == 200 or body["__type"].endswith(_BILLED_REFUSALS)
        return Outcome(status, body, write_units=units if billed else 0, changes=changes)

    def _run(self, operation: str, request: Json) -> Answer:
        if (body := ordinary.answer(operation, request, self.tables)) is not None:
            return 200, {}, body
        answer: Answer = (READS.get(operation) or WRITES[operation])(request)
        return answer


def addressed(operation: str, request: Json) -> Iterator[tuple[str, Json]]:
    """Yield the table and the item, or bare key, of everything that a call names by key."""
    if operation == "BatchGetItem":
        yield from ((name, key) for name, wanted in request["RequestItems"].items() for key in wanted["Keys"])
        return
    if operation == "BatchWriteItem":
        wrapped = [(name, write) for name, writes in request["RequestItems"].items() for write in writes]
        actions = [(name, action) for name, write in wrapped for action in write.values()]
    elif "TransactItems" in request:
        actions = [(action["TableName"], action) for member in request["TransactItems"] for action in member.values()]
    else:
        actions = [(request["TableName"], request)] if "Item" in request or "Key" in request else []
    yield from ((name, action.get("Item") or action["Key"]) for name, action in actions)


def _outcome(answer: Answer) -> Outcome:
    status, _headers, body = answer
    return Outcome(status, body if isinstance(body, dict) else msgspec.json.decode(body))
