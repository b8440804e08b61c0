"""The ordered, tuned engine against an untouched copy of ministack's."""

import copy
import importlib.util
import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox.dynamodb.engine import Engine
from sandbox.dynamodb.internals import WRITES, ministack


def schema(partition, sort):
    return [{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]


TYPES = {"pk": "S", "sk": "S", "ds": "S", "da": "N", "l0": "S", "lp": "S"}
INDEXES = {None: ("pk", "sk"), "due": ("ds", "da"), "list0": ("l0", "lp")}
TABLE = {
    "TableName": "things",
    "BillingMode": "PAY_PER_REQUEST",
    "KeySchema": schema("pk", "sk"),
    "AttributeDefinitions": [{"AttributeName": name, "AttributeType": kind} for name, kind in TYPES.items()],
    "GlobalSecondaryIndexes": [
        {
            "IndexName": "due",
            "KeySchema": schema("ds", "da"),
            "Projection": {"ProjectionType": "INCLUDE", "NonKeyAttributes": ["dw"]},
        },
        {"IndexName": "list0", "KeySchema": schema("l0", "lp"), "Projection": {"ProjectionType": "KEYS_ONLY"}},
    ],
}
CONDITIONS = [
    "#0 = :0",
    *(f"(#0 = :0 AND #1 {operator} :1)" for operator in ("=", "<", "<=", ">", ">=")),
    "(#0 = :0 AND #1 BETWEEN :1 AND :2)",
    "(#0 = :0 AND begins_with (#1, :1))",
    ":0 = #0 AND :1 < #1",
]

partitions = st.sampled_from(["a", "a", "a", "ab"]).map(lambda text: {"S": text})
texts = st.text("abé", min_size=1, max_size=2).map(lambda text: {"S": text})
numbers = st.sampled_from(["-3", "0", "2", "2.5", "9", "10", "1e1", "100"]).map(lambda text: {"N": text})
blobs = st.sampled_from(["", "AA==", "AAA=", "A" * 1360, "A" * 3000]).map(lambda text: {"B": text})
keys = st.fixed_dictionaries({"pk": partitions, "sk": texts})
items = st.fixed_dictionaries(
    {"pk": partitions, "sk": texts, "da": numbers, "lp": texts},
    optional={"ds": partitions, "l0": partitions, "dw": texts, "b": blobs},
)
guards = st.sampled_from([{}, {}, {"ConditionExpression": "attribute_not_exists (pk)"}])
puts = st.builds(lambda item, guard: {"TableName": "things", "Item": item, **guard}, items, guards)
moves = st.builds(
    lambda key, at: {
        "TableName": "things",
        "Key": key,
        "UpdateExpression": "SET da = :at REMOVE l0",
        "ExpressionAttributeValues": {":at": at},
    },
    keys,
    numbers,
)
writes = st.one_of(
    st.tuples(st.just("PutItem"), puts),
    st.tuples(st.just("UpdateItem"), moves),
    keys.map(lambda key: ("DeleteItem", {"TableName": "things", "Key": key})),
    st.lists(puts.map(lambda put: {"Put": put}) | moves.map(lambda move: {"Update": move}), min_size=1, max_size=3).map(
        lambda members: ("TransactWriteItems", {"TransactItems": members})
    ),
    st.lists(items, min_size=1, max_size=5).map(
        lambda some: ("BatchWriteItem", {"RequestItems": {"things": [{"PutRequest": {"Item": item}} for item in some]}})
    ),
)


@st.composite
def queries(draw):
    index = draw(st.sampled_from(list(INDEXES)))
    condition = draw(st.sampled_from(CONDITIONS))
    operands = numbers if index == "due" else texts
    names = dict(zip(("#0", "#1"), INDEXES[index], strict=True))
    values = {":0": draw(partitions), ":1": draw(operands), ":2": draw(operands)}
    options = {
        "Limit": st.integers(1, 4),
        "ScanIndexForward": st.booleans(),
        "FilterExpression": st.just("attribute_exists (dw)"),
    }
    return {
        "TableName": "things",
        "KeyConditionExpression": condition,
        "ExpressionAttributeNames": {name: real for name, real in names.items() if name in condition},
        "ExpressionAttributeValues": {name: value for name, value in values.items() if name in condition},
        **({"IndexName": index} if index else {}),
        **draw(st.fixed_dictionaries({}, optional=options)),
    }


@pytest.fixture(scope="module")
def untouched():
    spec = importlib.util.spec_from_file_location("untouched_dynamodb", ministack.__file__)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Pair:
    """Gives both engines each call, and demands the same answer and the same bill."""

    def __init__(self, untouched):
        self.untouched = untouched
        self.engine = Engine()
        untouched.reset()
        untouched._create_table(copy.deepcopy(TABLE))
        self.engine.execute("CreateTable", copy.deepcopy(TABLE))

    def call(self, operation, request):
        body = json.dumps(request | {"ReturnConsumedCapacity": "TOTAL"})
        with pytest.raises(StopIteration) as finished:
            self.untouched.handle_request("POST", "/", {"x-amz-target": f".{operation}"}, body, {}).send(None)
        status, _, answer = finished.value.value
        expected = json.loads(answer)
        consumed = expected.pop("ConsumedCapacity", None)
        outcome = self.engine.execute(operation, json.loads(body))
        assert (outcome.status, outcome.body) == (status, expected)
        if consumed and operation not in ("Query", "Scan", "BatchGetItem"):
            assert outcome.write_units == (consumed[0] if isinstance(consumed, list) else consumed)["CapacityUnits"]
        return outcome.body

    def pages(self, query, operation="Query"):
        pages = [self.call(operation, query)]
        while "LastEvaluatedKey" in pages[-1]:
            pages.append(self.call(operation, query | {"ExclusiveStartKey": pages[-1]["LastEvaluatedKey"]}))
        return pages


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(writes, min_size=8, max_size=20), st.lists(queries(), min_size=6, max_size=10))
def test_answers_and_write_units_match_the_untouched_engine(untouched, writes, queries):
    pair = Pair(untouched)
    for operation, request in writes:
        pair.call(operation, request)
    for query in queries:
        pair.pages(query)
    for options in ({}, {"Limit": 1}, {"Limit": 3, "FilterExpression": "attribute_exists (dw)"}):
        pair.pages({"TableName": "things", **options}, "Scan")


def put(sk="1", guard=None, **attributes):
    return {"TableName": "things", "Item": {"pk": {"S": "a"}, "sk": {"S": sk}, **attributes}, **(guard or {})}


def guard(expression="#0 IN (:0, :1)", names=("dw",), values=("x", "y")):
    return {
        "ConditionExpression": expression,
        "ExpressionAttributeNames": {f"#{place}": name for place, name in enumerate(names)},
        "ExpressionAttributeValues": {f":{place}": {"S": value} for place, value in enumerate(values)},
    }


ORDINARY_PUTS = [put(guard=guard(), n={"N": "-70"}, t={"BOOL": False}, b={"B": "AA=="}), put("3", dw={"S": ""})]
UNUSUAL_PUTS = [
    *(put(sk) for sk in ("", "é" * 513, "2")),
    *(put(x=value) for value in ({}, {"S": 1}, {"S": "a", "N": "1"}, {"BOOL": "yes"}, {"NULL": True}, {"SS": []})),
    *(put(x={"N": number}) for number in ("", "007", "-0", "1.50", "1" * 39, "one")),
    *(put(ds=value, da={"N": "1"}) for value in ({"S": ""}, {"N": "1"})),
    put(x={"S": "x" * 410_000}),
    put(**{"": {"S": "x"}}),
    put(pk={"N": "1"}),
    put() | {"TableName": "others"},
    put(guard=guard(values=("y", "z"))),
    put(guard=guard(values=("x",))),
    put(guard=guard(values=("x", "y", "z"))),
    put(guard=guard(names=("dw", "ds"))),
    put(guard=guard("#0 IN (:0, :1")),
    put(guard=guard("", (), ())),
    put(guard=guard("attribute_exists (#0)", values=())),
]


def ways_to_send(put):
    beside = {"TableName": "things", "Item": {"pk": {"S": "a"}, "sk": {"S": "2"}}}
    yield "PutItem", put
    yield "TransactWriteItems", {"TransactItems": [{"Put": beside}, {"Put": put}]}
    members = [{"PutRequest": {"Item": member["Item"]}} for member in (beside, put)]
    yield "BatchWriteItem", {"RequestItems": {put["TableName"]: members}}


def test_ordinary_and_faulty_puts_end_as_in_the_untouched_engine(untouched):
    for sent in ORDINARY_PUTS + UNUSUAL_PUTS:
        for operation, request in ways_to_send(sent):
            pair = Pair(untouched)
            pair.call("PutItem", put(dw={"S": "x"}))
            if sent in ORDINARY_PUTS:
                with patch.dict(WRITES, {operation: None}):
                    pair.call(operation, request)
            else:
                pair.call(operation, request)
            pair.pages(whole_partition())


def test_batch_reads_match_the_untouched_engine(untouched):
    pair = Pair(untouched)
    pair.call("PutItem", put(dw={"S": "x"}))
    stored, absent = put()["Item"], put("2")["Item"]
    faulty = [stored, put("")["Item"], put("2", dw={"S": "x"})["Item"], {"pk": {"S": "a"}}]
    too_many = [put(str(number))["Item"] for number in range(101)]

    for keys in ([absent, stored], [], too_many, *([stored, key] for key in faulty)):
        pair.call("BatchGetItem", {"RequestItems": {"things": {"Keys": keys, "ConsistentRead": True}}})
    pair.call("BatchGetItem", {"RequestItems": {"things": {"Keys": [stored], "ProjectionExpression": "dw"}}})


def whole_partition(**options):
    values = {":0": {"S": "a"}}
    return {"TableName": "things", "KeyConditionExpression": "pk = :0", "ExpressionAttributeValues": values, **options}


def test_a_page_ends_at_a_megabyte(untouched):
    pair = Pair(untouched)
    for number in range(9):
        item = {"pk": {"S": "a"}, "sk": {"S": str(number)}, "b": {"B": "A" * 400_000}}
        pair.call("PutItem", {"TableName": "things", "Item": item})

    assert [page["Count"] for page in pair.pages(whole_partition())] == [3, 3, 3]
    assert [page["Count"] for page in pair.pages(whole_partition(Limit=5))] == [3, 3, 3]


def test_a_query_looks_only_at_the_items_it_returns():
    engine = Engine()
    engine.execute("CreateTable", copy.deepcopy(TABLE))
    for number in range(2000):
        item = {"pk": {"S": "a"}, "sk": {"S": f"{number:04}"}, "ds": {"S": "a"}, "da": {"N": str(number)}}
        engine.execute("PutItem", {"TableName": "things", "Item": item})
    from_the_middle = whole_partition(
        IndexName="due",
        KeyConditionExpression="(ds = :0 AND da BETWEEN :1 AND :2)",
        ExpressionAttributeValues={":0": {"S": "a"}, ":1": {"N": "1000"}, ":2": {"N": "1900"}},
        Limit=3,
    )

    for query, expected in [(from_the_middle, "1000"), (whole_partition(Limit=3, ScanIndexForward=False), "1999")]:
        with patch.object(ministack, "_evaluate_condition", wraps=ministack._evaluate_condition) as looked_at:
            assert engine.execute("Query", query).body["Items"][0]["sk"] == {"S": expected}
        assert looked_at.call_count == 3
