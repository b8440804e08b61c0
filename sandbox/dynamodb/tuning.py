"""ministack's DynamoDB module, with its hot spots replaced from outside. Its answers stay the same."""

from functools import lru_cache
from typing import Any

from ministack.core.responses import AccountRegionScopedDict
from ministack.services import dynamodb as ministack

Json = dict[str, Any]

_evaluate_with_checks = ministack._evaluate_condition
_value_size = ministack._attribute_value_size
_well_formed: set[tuple[str, str]] = set()
_MAX_REMEMBERED_EXPRESSIONS = 4096


def item_size(item: Json | None) -> int:
    """Return the bytes that DynamoDB counts for an item."""
    size = 0
    for name, value in item.items() if item else ():
        size += len(name.encode())
        if (text := value.get("S")) is not None:
            size += len(text.encode())
        elif (base64 := value.get("B")) is not None:
            size += len(base64) * 3 // 4 - base64.count("=", -2)
        else:
            size += _value_size(value)
    return size


def _evaluate(expression: str, item: Json, values: Json, names: Json, slot: str = "ConditionExpression") -> bool:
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
ministack._evaluate_condition = _evaluate
ministack._item_size_bytes = item_size
# Transactions work this out even when nobody asked; sandbox.dynamodb.usage does the counting.
ministack._index_write_units = lambda *_: 0
ministack._ttl_settings = _HiddenFromReaper()
ministack.json_response = lambda body, status=200: (status, {}, body)
for _name in ("_tokenize", "_number_error", "_number_size_bytes", "_ddb_canonicalize_number"):
    setattr(ministack, _name, lru_cache(maxsize=4096)(getattr(ministack, _name)))
