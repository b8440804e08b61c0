"""Reading and writing records. Reads by key are consistent, and every save is conditional."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from botocore.exceptions import ClientError
from isal.isal_zlib import error as DamagedGzip
from more_itertools import chunked, flatten
from pynamodb.exceptions import PutError, PynamoDBException, TransactWriteError
from pynamodb.expressions.condition import Condition
from pynamodb.indexes import GlobalSecondaryIndex
from pynamodb.pagination import ResultIterator

from core import side_by_side
from core.ids import new_token
from core.records import Record
from core.table import Item, Key, R, RawItem, model_of

MAX_TRANSACTION_ITEMS = 100
MAX_ATTEMPTS = 8
# DynamoDB allows 4 MB. The rest is left for keys, plain attributes and conditions.
_MAX_TRANSACTION_BYTES = 4_000_000
_MAX_BATCH_READS = 100
_MAX_BATCH_WRITES = 25
_CALLS_AT_ONCE = 8
# These are about one request or item, and come again however often it is sent.
_PERMANENT = {
    "ValidationException",
    "ValidationError",
    "SerializationException",
    "ItemCollectionSizeLimitExceeded",
    "ItemCollectionSizeLimitExceededException",
}
# DynamoDB refuses these without applying the write, and the client does not retry them.
_TRY_AGAIN = {"TransactionConflict", "TransactionConflictException", "ThrottlingError", "ProvisionedThroughputExceeded"}

# DynamoDB did not answer, or stayed too busy. A write may or may not have landed.
StoreUnavailable = PynamoDBException


class StoreRefused(Exception):
    """An item cannot be written or read as it is. This is no outage: trying again changes nothing."""


class TransactionTooLarge(StoreRefused):
    """The records must be saved in smaller groups. Nothing was written."""


class Stale(Exception):
    """These records changed, or came to exist, since they were read. Nothing was written."""

    def __init__(self, records: Sequence[Record]) -> None:
        super().__init__(", ".join(model_of(record).key_of(record).pk for record in records))
        self.records = records


@contextmanager
def _telling_refusals_from_outages() -> Iterator[None]:
    try:
        yield
    except PynamoDBException as error:
        if permanent := _PERMANENT.intersection(_codes(error)):
            raise StoreRefused(f"DynamoDB refuses it ({min(permanent)}): {error.cause_response_message}.") from error
        raise


@_telling_refusals_from_outages()
def get(model: type[Item[R]], key: Key) -> R | None:
    raw = Item._get_connection().get_item(*key, consistent_read=True).get("Item")
    return _decode(model, raw) if raw else None


@_telling_refusals_from_outages()
def get_many(model: type[Item[R]], keys: Iterable[Key]) -> dict[Key, R]:
    """Return the records that exist, in the order of `keys`."""
    wanted = list(dict.fromkeys(keys))
    if len(wanted) == 1:
        record = get(model, wanted[0])
        return {wanted[0]: record} if record else {}
    found = flatten(side_by_side.run(_read_batch, chunked(wanted, _MAX_BATCH_READS), at_most=_CALLS_AT_ONCE))
    by_key = {_key_in(raw): raw for raw in found}
    return {key: _decode(model, by_key[key]) for key in wanted if key in by_key}


def save(*records: Record) -> None:
    """Write all the records or none. Raise Stale if one is no longer as it was read."""
    read_as = [record.revision for record in records]
    revision = new_token()
    try:
        # Records that were last saved together have one revision, and so share a condition.
        conditions = {previous: _unchanged(previous, revision) for previous in set(read_as)}
        writes = []
        for record, previous in zip(records, read_as, strict=True):
            record.revision = revision
            writes.append((model_of(record).from_record(record), conditions[previous]))
        if stale := write_items(writes):
            raise Stale([records[index] for index in stale])
    except BaseException:
        for record, previous in zip(records, read_as, strict=True):
            record.revision = previous
        raise


def save_each(records: Sequence[R]) -> list[R]:
    """Write independent records in few calls. Return those that were stale, and so were not written."""
    groups = chunked(records, MAX_TRANSACTION_ITEMS // 2)
    return list(flatten(side_by_side.run(_save_group, groups, at_most=_CALLS_AT_ONCE)))


def _save_group(group: list[R]) -> list[R]:
    stale: list[R] = []
    while group:
        try:
            save(*group)
            break
        except Stale as refused:
            lost = {id(record) for record in refused.records}
            stale += [record for record in group if id(record) in lost]
            group = [record for record in group if id(record) not in lost]
        except TransactionTooLarge:
            half = len(group) // 2
            return stale + _save_group(group[:half]) + _save_group(group[half:])
    return stale


def update(model: type[Item[R]], key: Key, change: Callable[[R | None], R | None]) -> R | None:
    """Save what `change` makes of the stored record, starting over on a race. None from `change` saves nothing."""
    for _ in attempts():
        record = change(get(model, key))
        if record is None or not save_each([record]):
            break
    return record


def attempts() -> Iterator[int]:
    """Pace a loop that ends by `break` or `return` once it has won its race."""
    for attempt in range(MAX_ATTEMPTS):
        yield attempt
        time.sleep(random.uniform(0, 0.004 * 2**attempt))
    raise StoreUnavailable("Gave up on a contended or throttled item.")


def put(records: Iterable[Record]) -> None:
    """Store what never changes, and so can be written twice without harm, at half the cost of a transaction."""
    items = {}
    for record in records:
        record.revision = new_token()
        item = model_of(record).from_record(record)
        items[item.key] = item
    groups = chunked((item.serialize() for item in items.values()), _MAX_BATCH_WRITES)
    side_by_side.run(lambda group: _write_batch(puts=group), groups, at_most=_CALLS_AT_ONCE)


def delete(keys: Iterable[Key]) -> None:
    for group in chunked(dict.fromkeys(keys), _MAX_BATCH_WRITES):
        _write_batch(deletes=[key._asdict() for key in group])


def partition(model: type[Item[R]], pk: str, *, start: str | None = None, page_size: int = 20) -> Iterator[R]:
    """Yield a partition's records in order, from the sort key `start`, reading as the caller asks for more."""
    from_start = Item.sk >= start if start else None
    return _records(model, pk, range_key_condition=from_start, limit=page_size)


def partition_backwards(model: type[Item[R]], pk: str, *, before: str | None = None, page_size: int) -> Iterator[R]:
    below = Item.sk < before if before else None
    return _records(model, pk, range_key_condition=below, scan_index_forward=False, limit=page_size)


def keys_in(
    index: GlobalSecondaryIndex[Any],
    hash_key: str,
    *,
    newest_first: bool = True,
    beyond: str | None = None,
    page_size: int = 100,
) -> Iterator[Key]:
    """Yield the keys that an index lists, past the range key `beyond`. Indexes lag, so check what you then read."""
    (range_key,) = (attribute for attribute in index.Meta.attributes.values() if attribute.is_range_key)
    past = None
    if beyond is not None:
        past = range_key < beyond if newest_first else range_key > beyond
    return map(_key_in, entries_in(index, hash_key, past, scan_index_forward=not newest_first, limit=page_size))


def entries_in(
    index: GlobalSecondaryIndex[Any], hash_key: str, range_key_condition: Condition | None, **options: Any
) -> ResultIterator[RawItem]:
    """Yield an index's entries as DynamoDB sends them. `options` are those of PynamoDB's `TableConnection.query`."""
    return _query(hash_key, index_name=index.Meta.index_name, range_key_condition=range_key_condition, **options)


def _records(model: type[Item[R]], pk: str, **options: Any) -> Iterator[R]:
    return (_decode(model, raw) for raw in _query(pk, consistent_read=True, **options))


def _query(hash_key: str, **options: Any) -> ResultIterator[RawItem]:
    """A model's own `query` makes an instance for each item, which costs more than fetching it."""
    return ResultIterator(Item._get_connection().query, (hash_key,), options)


def _key_in(raw: RawItem) -> Key:
    return Key(raw["pk"]["S"], raw["sk"]["S"])


def _decode(model: type[Item[R]], raw: RawItem) -> R:
    try:
        return model.record_from(raw)
    except (DamagedGzip, OSError, EOFError, msgspec.DecodeError) as error:  # type: ignore[misc]
        raise StoreRefused(f"The stored item {raw['pk']['S']} is damaged and cannot be read.") from error


def _read_batch(keys: Sequence[Key]) -> list[RawItem]:
    """PynamoDB's own batch calls send what was left unprocessed again at once, which prolongs throttling."""
    items: list[RawItem] = []
    unread: list[Any] = [{"pk": {"S": pk}, "sk": {"S": sk}} for pk, sk in keys]
    for _ in attempts():
        page, unread = Item._batch_get_page(unread, consistent_read=True, attributes_to_get=None)
        items += page
        if not unread:
            break
    return items


@_telling_refusals_from_outages()
def _write_batch(*, puts: Sequence[Any] = (), deletes: Sequence[Any] = ()) -> None:
    for _ in attempts():
        answer = Item._get_connection().batch_write_item(put_items=puts, delete_items=deletes)
        left = answer.get("UnprocessedItems", {}).get(Item.Meta.table_name)
        if not left:
            break
        puts = [request["PutRequest"]["Item"] for request in left if "PutRequest" in request]
        deletes = [request["DeleteRequest"]["Key"] for request in left if "DeleteRequest" in request]


def _codes(error: PynamoDBException) -> list[str]:
    """Return DynamoDB's code for each item of a cancelled transaction, or else its one code, if it answered."""
    if not isinstance(error.cause, ClientError):
        return []
    if reasons := getattr(error, "cancellation_reasons", None):
        return [reason.code if reason else "" for reason in reasons]
    return [error.cause_response_code or ""]


def _unchanged(read_as: str | None, written_as: str) -> Condition:
    """Accepting our own revision too makes the client's retry after a lost reply succeed."""
    if read_as:
        return Item.revision.is_in(read_as, written_as)
    return Item.pk.does_not_exist() | (Item.revision == written_as)


@_telling_refusals_from_outages()
def write_items(writes: Sequence[tuple[Item[Any], Condition]]) -> list[int]:
    """Write all the items or none. Return the positions of those whose condition failed."""
    for _ in attempts():
        try:
            _write(writes)
            break
        except (PutError, TransactWriteError) as error:
            codes = _codes(error)
            if failed := [index for index, code in enumerate(codes) if code.startswith("ConditionalCheck")]:
                return failed
            if _TRY_AGAIN.isdisjoint(codes):
                raise
    return []


def _write(writes: Sequence[tuple[Item[Any], Condition]]) -> None:
    if len(writes) == 1:
        item, condition = writes[0]
        item.save(condition)
        return
    if sum(item.details_size() for item, _ in writes) > _MAX_TRANSACTION_BYTES:
        raise TransactionTooLarge("It is too large to store in one transaction.")
    # PynamoDB's `TransactWrite` takes each item apart and puts it together again, which costs more than the rest.
    distinct = {id(condition): condition for _, condition in writes}
    terms = {identity: _terms_of_put(condition) for identity, condition in distinct.items()}
    puts = [{"Item": item.serialize(), **terms[id(condition)]} for item, condition in writes]
    Item._get_connection().connection.transact_write_items([], [], puts, [])


def _terms_of_put(condition: Condition) -> dict[str, Any]:
    names: dict[str, str] = {}
    values: dict[str, Any] = {}
    put = {
        "TableName": Item.Meta.table_name,
        "ConditionExpression": condition.serialize(names, values),
        "ExpressionAttributeNames": {placeholder: name for name, placeholder in names.items()},
    }
    return put | {"ExpressionAttributeValues": values} if values else put
