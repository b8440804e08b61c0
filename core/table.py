"""The one DynamoDB table, and the base of the model that each kind of item has."""

import threading
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, get_args

import botocore
import msgspec
from django.conf import settings
from isal import igzip
from pynamodb.attributes import (
    Attribute,
    BinaryAttribute,
    DiscriminatorAttribute,
    NumberAttribute,
    TTLAttribute,
    UnicodeAttribute,
    UTCDateTimeAttribute,
)
from pynamodb.connection import TableConnection
from pynamodb.exceptions import AttributeNullError
from pynamodb.indexes import GlobalSecondaryIndex, IncludeProjection
from pynamodb.models import Model

from core import dynamodb_client
from core.queues import Due
from core.records import Record

R = TypeVar("R", bound=Record)

DUE_SHARDS = 8
# Up to here, which takes in an ordinary payment, `details` can be read in AWS's console or in an export.
_MAX_PLAIN_BYTES = 4096
_MODELS: dict[type[Record], type["Item[Any]"]] = {}
_making_client = threading.Lock()
_split_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

# An item as DynamoDB's API has it: each attribute's type and value, by name.
RawItem = Mapping[str, Mapping[str, Any]]

botocore.register_initializer(dynamodb_client.install)


class Key(NamedTuple):
    pk: str
    sk: str = "-"


class OtherFormat(Exception):
    """Another release wrote this item, and this one would misread it."""


def projecting(*attributes: str) -> IncludeProjection:
    """PynamoDB filters each query by `type`, so every index holds that too."""
    return IncludeProjection(["type", *attributes])


class WorkByDueTime(GlobalSecondaryIndex["Item[Any]"]):
    """What has work left, and when should it be looked at if its queue has lost it? Read by `core.overdue`."""

    class Meta:
        projection = projecting("due_work")

    due_shard = UnicodeAttribute(hash_key=True)
    due_at = UTCDateTimeAttribute(range_key=True)


class Item(Model, Generic[R]):
    """Stores a record of the type `R`.

    A field of the record goes to the attribute of the same name, if the model declares one, and the other fields go
    to `details` as JSON. `derive` sets the attributes that exist only for indexes and for operators.
    """

    class Meta:
        table_name = settings.DYNAMODB_TABLE
        region = settings.DYNAMODB_REGION
        host = settings.DYNAMODB_URL
        billing_mode = "PAY_PER_REQUEST"

    # Raise a kind's format, and write its migration, when older code would misread or drop what newer code writes.
    FORMAT: ClassVar[int] = 2
    record_type: ClassVar[type[Any]]

    pk = UnicodeAttribute(hash_key=True)
    sk = UnicodeAttribute(range_key=True)
    kind = DiscriminatorAttribute(attr_name="type")
    format = NumberAttribute()
    revision = UnicodeAttribute(null=True)
    details = UnicodeAttribute(null=True)
    details_gzip = BinaryAttribute(null=True, legacy_encoding=False)
    expires_at = TTLAttribute(null=True, attr_name="ttl")

    due_shard = UnicodeAttribute(null=True)
    due_at = UTCDateTimeAttribute(null=True)
    # The queue and its member: `job|company|channel|member`.
    due_work = UnicodeAttribute(null=True)
    work_by_due_time = WorkByDueTime()

    def __init_subclass__(cls) -> None:
        (record_type,) = get_args(cls.__orig_bases__[0])  # type: ignore[attr-defined]
        if isinstance(record_type, type):
            cls.record_type = record_type
            _MODELS[record_type] = cls

    @classmethod
    def _get_connection(cls) -> TableConnection:
        """A client takes megabytes. PynamoDB would make one for each model, and for each thread that asks first."""
        if cls is not Item:
            return Item._get_connection()
        with _making_client:
            table = super()._get_connection()
            _ = table.connection.client
        return table

    def _set_defaults(self, _user_instantiated: bool = True) -> None:
        """Defaults belong to the record, so PynamoDB need not look for them on every attribute."""

    @classmethod
    def key_of(cls, record: R) -> Key:
        raise NotImplementedError

    def derive(self, record: R) -> None:
        pass

    def set_due(self, due: Due | None) -> None:
        if due:
            self.due_shard = str(zlib.crc32(due.member.encode()) % DUE_SHARDS)
            self.due_at = due.at
            self.due_work = f"{due.queue}|{due.member}"

    @property
    def key(self) -> Key:
        return Key(self.pk, self.sk)

    @classmethod
    def from_record(cls, record: R) -> Self:
        fields = _split_fields(msgspec.json.encode(record))
        item = cls(*cls.key_of(record), format=cls.FORMAT)
        for name in _record_attributes(cls):
            if fields.pop(name, None) is not None:
                setattr(item, name, getattr(record, name))
        details = msgspec.json.encode(fields)
        if len(details) > _MAX_PLAIN_BYTES:
            item.details_gzip = igzip.compress(details, compresslevel=1, mtime=0)
        elif fields:
            item.details = details.decode()
        item.derive(record)
        return item

    @classmethod
    def record_from(cls, raw: RawItem) -> R:
        """Read a record straight from what DynamoDB sent. Making an instance of the model would take twice as long."""
        stored_format = int(raw["format"]["N"]) if "format" in raw else 0
        if stored_format != cls.FORMAT:
            advice = "A later release wrote it." if stored_format > cls.FORMAT else "Run `billpay setup`."
            raise OtherFormat(f"The item {raw['pk']['S']} is not in format {cls.FORMAT}. {advice}")
        fields: dict[str, Any] = _split_fields(_details_in(raw))
        for name, attribute in _record_attributes(cls).items():
            if value := raw.get(attribute.attr_name):
                # A number comes as its digits, and all else as JSON has it.
                fields[name] = msgspec.Raw(value["N"]) if "N" in value else value[attribute.attr_type]
        record: R = msgspec.json.decode(msgspec.json.encode(fields), type=cls.record_type)
        return record

    def to_record(self) -> R:
        return self.record_from(self.serialize(null_check=False))

    def read_details(self) -> dict[str, Any]:
        return msgspec.json.decode(_details_in(self.serialize(null_check=False)), type=dict)

    def serialize(self, null_check: bool = True) -> dict[str, dict[str, Any]]:
        """Do as PynamoDB does, but visit only the attributes that are set, which are about half."""
        attributes = self.get_attributes()
        values = self.attribute_values
        for name in _required_attributes(type(self)) if null_check else ():
            if values.get(name) is None:
                raise AttributeNullError(name)
        raw = {}
        for name, value in values.items():
            if value is not None:
                attribute = attributes[name]
                raw[attribute.attr_name] = {attribute.attr_type: attribute.serialize(value)}
        return raw

    def details_size(self) -> int:
        return len(self.details or self.details_gzip or "")


def model_of(record: R) -> type[Item[R]]:
    return _MODELS[type(record)]


@cache
def _record_attributes(model: type[Item[Any]]) -> dict[str, Attribute[Any]]:
    """Return the model's attributes that hold a field of its record."""
    fields = model.record_type.__struct_fields__
    return {name: attribute for name, attribute in model.get_attributes().items() if name in fields}


@cache
def _required_attributes(model: type[Item[Any]]) -> list[str]:
    return [name for name, attribute in model.get_attributes().items() if not attribute.null]


def _details_in(raw: RawItem) -> bytes | str:
    if "details_gzip" in raw:
        return igzip.decompress(raw["details_gzip"]["B"])
    return raw["details"]["S"] if "details" in raw else "{}"
