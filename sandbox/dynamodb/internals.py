"""All use of ministack's private names, and so the one module to check when its version changes.

Its hot spots are replaced from outside. Its answers stay the same.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ministack.core.responses import AccountRegionScopedDict
from ministack.services import dynamodb as ministack

Json = dict[str, Any]
# Status, headers and body.
Answer = tuple[int, Json, Any]

SCHEMA_CHANGES = {
    "CreateTable": ministack._create_table,
    "UpdateTable": ministack._update_table,
    "UpdateTimeToLive": ministack._update_ttl,
    "UpdateContinuousBackups": ministack._update_continuous_backups,
}
WRITES = {
    "PutItem": ministack._put_item,
    "UpdateItem": ministack._update_item,
    "DeleteItem": ministack._delete_item,
    "BatchWriteItem": ministack._batch_write_item,
    "TransactWriteItems": ministack._transact_write_items,
}
READS = {
    "GetItem": ministack._get_item,
    "BatchGetItem": ministack._batch_get_item,
    "TransactGetItems": ministack._transact_get_items,
    "Query": ministack._query,
    "Scan": ministack._scan,
    "DescribeTable": ministack._describe_table,
    "DescribeTimeToLive": ministack._describe_ttl,
    "DescribeContinuousBackups": ministack._describe_continuous_backups,
}
reset = ministack.reset
set_item = ministack._set_item
_PUNCTUATION = ("LPAREN", "RPAREN", "COMMA")

_evaluate_with_checks = ministack._evaluate_condition
_value_size = ministack._attribute_value_size
_well_formed: set[tuple[str, str]] = set()
_MAX_REMEMBERED_EXPRESSIONS = 4096


def table_named(name: str) -> Json:
    table: Json = ministack._tables[name]
    return table


def recount(table: Json) -> None:
    """Tell the engine that the table's items were put in from outside."""
    ministack._items_replaced(table)


def key_conditions(expression: str) -> list[list[str]]:
    """Return the words of each condition in a key condition expression."""
    tokens = [token for token in ministack._tokenize(expression) if token[0] not in _PUNCTUATION]
    return [[text for _kind, text in clause] for clause in ministack._key_condition_clauses(tokens)]


def count_within_a_page(items: Iterator[Json], table: Json, index_name: str | None) -> int:
    fitting, _ = ministack._paginate_evaluated_items(items, None, table, index_name)
    return len(fitting)


def read_among(items: dict[tuple[str, str], Json], table: Json, operation: str, request: Json) -> Answer:
    """Run a query or scan as though the table held only these items."""
    partitions: dict[str, dict[str, Json]] = {}
    for (pk, sk), item in items.items():
        partitions.setdefault(pk, {})[sk] = item
    members = {request.get("IndexName"): _Everywhere(list(items))}
    name = table["TableName"]
    whole = ministack._tables[name]
    ministack._tables[name] = table | {"items": partitions, ministack._INDEX_MEMBERS: members}
    try:
        answer: Answer = READS[operation](request)
    finally:
        ministack._tables[name] = whole
    return answer


class _Everywhere(NamedTuple):
    """Index membership that gives the same keys for whichever partition the engine asks about."""

    keys: list[tuple[str, str]]

    def get(self, _partition: object, _default: object) -> list[tuple[str, str]]:
        return self.keys


def item_size(item: Json | None) -> int:
    """Return the bytes that DynamoDB counts for an item."""
    if not item:
        return 0
    size = 0
    texts = list(item)
    for value in item.values():
        if "S" in value:
            texts.append(value["S"])
        elif "B" in value:
            size += len(value["B"]) * 3 // 4 - value["B"].count("=", -2)
        else:
            size += _value_size(value)
    return size + len("".join(texts).encode())


def evaluate(expression: str, item: Json, values: Json, names: Json, slot: str = "ConditionExpression") -> bool:
    """Check an expression's syntax once, where the engine checks it again for each item."""
    if (expression, slot) in _well_formed:
        try:
            return bool(ministack._ExprEval(ministack._tokenize(expression), item, values, names).evaluate())
        except Exception:
            return bool(_evaluate_with_checks(expression, item, values, names, slot))  # Words the error.
    holds = _evaluate_with_checks(expression, item, values, names, slot)
    # BETWEEN's bounds differ by request, and only a query checks them beforehand.
    reusable = slot == "KeyConditionExpression" or "BETWEEN" not in expression.upper()
    if reusable and len(_well_formed) < _MAX_REMEMBERED_EXPRESSIONS:
        _well_formed.add((expression, slot))
    return bool(holds)


class _HiddenFromReaper(AccountRegionScopedDict):
    """The engine's thread would scan every item each minute, and delete behind the journal's back."""

    def all_items(self) -> list[Any]:
        return []


ministack.logger.setLevel("WARNING")
ministack._evaluate_condition = evaluate
ministack._item_size_bytes = item_size
# Transactions work this out even when nobody asked; sandbox.dynamodb.usage does the counting.
ministack._index_write_units = lambda *_: 0
ministack._ttl_settings = _HiddenFromReaper()
ministack.json_response = lambda body, status=200: (status, {}, body)
for _name in ("_tokenize", "_number_error", "_number_size_bytes", "_ddb_canonicalize_number"):
    setattr(ministack, _name, lru_cache(maxsize=4096)(getattr(ministack, _name)))
