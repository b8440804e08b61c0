"""Answers the puts and batch reads that are plainly valid, which are nearly all that Billpay sends.

The engine spends most of such a call on looking for faults. Whatever might have one, or fails its condition, is left to
the engine, so every refusal is in its words.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from sandbox.dynamodb import internals
from sandbox.dynamodb.internals import Json
from sandbox.dynamodb.ordering import OrderedTable

Tables = Mapping[str, OrderedTable]

# A hundred of these fit a transaction.
_MAX_ITEM_BYTES = 32_000
# At four bytes each, these fit a sort key.
_MAX_KEY_CHARACTERS = 256
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_PLACEHOLDER = re.compile(r"[#:]\w+")

_Name = Annotated[str, Meta(min_length=1)]
_Text = Annotated[dict[Literal["S"], str], Meta(min_length=1)]
_KeyText = Annotated[
    dict[Literal["S"], Annotated[str, Meta(min_length=1, max_length=_MAX_KEY_CHARACTERS)]], Meta(min_length=1)
]


class _Shape(msgspec.Struct, rename="pascal", forbid_unknown_fields=True):
    pass


class _Put(_Shape):
    table_name: str
    item: dict[_Name, Any]
    condition_expression: Annotated[str, Meta(min_length=1, max_length=1000)] = ""
    expression_attribute_names: Annotated[dict[str, _Name], Meta(min_length=1)] = {}
    expression_attribute_values: Annotated[dict[str, _Text], Meta(min_length=1)] = {}


class _Transaction(_Shape):
    transact_items: Annotated[
        list[Annotated[dict[Literal["Put"], _Put], Meta(min_length=1)]], Meta(min_length=1, max_length=100)
    ]


class _PutRequest(_Shape):
    item: dict[_Name, Any]


class _BatchMember(_Shape):
    put_request: _PutRequest


class _BatchWrite(_Shape):
    request_items: dict[str, Annotated[list[_BatchMember], Meta(min_length=1, max_length=25)]]


class _Keys(_Shape):
    keys: Annotated[list[dict[str, _KeyText]], Meta(min_length=1, max_length=100)]
    consistent_read: bool = False


class _BatchRead(_Shape):
    request_items: dict[str, _Keys]


class _Unusual(Exception):
    pass


def answer(operation: str, request: Json, tables: Tables) -> Json | None:
    """Carry out an ordinary call and return its answer. For any other, change nothing and return None."""
    try:
        match operation:
            case "BatchGetItem":
                return _read(msgspec.convert(request, _BatchRead), tables)
            case "PutItem":
                _put_all([msgspec.convert(request, _Put)], tables)
                return {}
            case "TransactWriteItems":
                _put_all([member["Put"] for member in msgspec.convert(request, _Transaction).transact_items], tables)
                return {}
            case "BatchWriteItem":
                ((name, members),) = msgspec.convert(request, _BatchWrite).request_items.items()
                _put_all([_Put(name, member.put_request.item) for member in members], tables)
                return {"UnprocessedItems": {}}
    except (_Unusual, msgspec.ValidationError, AttributeError, KeyError, TypeError, ValueError):
        pass
    return None


def _read(request: _BatchRead, tables: Tables) -> Json:
    ((name, wanted),) = request.request_items.items()
    table = tables[name]
    keys = list(map(table.key_of, wanted.keys))
    if len(set(keys)) < len(keys) or set(map(len, wanted.keys)) != {2}:
        raise _Unusual
    return {"Responses": {name: list(filter(None, map(table.get, keys)))}, "UnprocessedKeys": {}}


def _put_all(puts: list[_Put], tables: Tables) -> None:
    items = {}
    for put in puts:
        table = tables[put.table_name]
        _check_item(put.item, table)
        key = table.key_of(put.item)
        _check_condition(put, table.get(key))
        items[put.table_name, key] = put.item
    if len(items) < len(puts):
        raise _Unusual
    for (name, key), item in items.items():
        internals.set_item(tables[name].table, *key, item)


def _check_item(item: Json, table: OrderedTable) -> None:
    for value in item.values():
        ((kind, content),) = value.items()
        if kind == "S" or kind == "B":
            is_plain = type(content) is str
        elif kind == "N":
            is_plain = _WHOLE_NUMBER.fullmatch(content) is not None
        else:
            is_plain = kind == "BOOL" and type(content) is bool
        if not is_plain:
            raise _Unusual
    for name in table.key_types.keys() & item.keys():
        if not 0 < len(item[name][table.key_types[name]]) <= _MAX_KEY_CHARACTERS:
            raise _Unusual
    if len(msgspec.json.encode(item)) > _MAX_ITEM_BYTES:
        raise _Unusual


def _check_condition(put: _Put, stored: Json | None) -> None:
    expression = put.condition_expression
    names = put.expression_attribute_names
    values = put.expression_attribute_values
    if _placeholders_in(expression) != names.keys() | values.keys():
        raise _Unusual
    if expression and not internals.evaluate(expression, stored or {}, values, names):
        raise _Unusual


@lru_cache(maxsize=256)
def _placeholders_in(expression: str) -> frozenset[str]:
    return frozenset(_PLACEHOLDER.findall(expression))
