"""The one DynamoDB table. Attribute names are short because writes are billed by the kilobyte."""

from django.conf import settings
from pynamodb.attributes import BinaryAttribute, BooleanAttribute, NumberAttribute, UnicodeAttribute
from pynamodb.indexes import GlobalSecondaryIndex, IncludeProjection, KeysOnlyProjection
from pynamodb.models import Model


class DueIndex(GlobalSecondaryIndex["Item"]):
    """Sparse: whatever has work left, by the time at which to look at it if no hint has."""

    class Meta:
        index_name = "due"
        projection = IncludeProjection(["dw"])

    due_shard = UnicodeAttribute(hash_key=True, attr_name="ds")
    due_at = NumberAttribute(range_key=True, attr_name="da")


class PendingIndex(GlobalSecondaryIndex["Item"]):
    """Sparse: `PENDING` instructions, longest waiting first, with just what the stale sweep screens by."""

    class Meta:
        index_name = "pending"
        projection = IncludeProjection(["pc", "pu", "pa"])

    pending_shard = UnicodeAttribute(hash_key=True, attr_name="ps")
    pending_since = NumberAttribute(range_key=True, attr_name="pt")


def _listing_index(name: str) -> GlobalSecondaryIndex["Item"]:
    meta = type("Meta", (), {"index_name": name, "projection": KeysOnlyProjection()})
    keys = {
        name: UnicodeAttribute(hash_key=True, attr_name=f"l{name[-1]}"),
        "position": UnicodeAttribute(range_key=True, attr_name="lp"),
    }
    return type("ListingIndex", (GlobalSecondaryIndex,), {"Meta": meta, **keys})()


class Item(Model):
    """A stored record: a compressed body, and beside it only what an index needs. Times are epoch milliseconds."""

    class Meta:
        table_name = settings.DYNAMODB_TABLE
        region = settings.DYNAMODB_REGION
        host = settings.DYNAMODB_URL
        billing_mode = "PAY_PER_REQUEST"
        connect_timeout_seconds = 2
        read_timeout_seconds = 10
        max_retry_attempts = 2
        max_pool_connections = 64

    pk = UnicodeAttribute(hash_key=True)
    sk = UnicodeAttribute(range_key=True)
    format = NumberAttribute(attr_name="f")
    revision = UnicodeAttribute(null=True, attr_name="r")
    body = BinaryAttribute(null=True, legacy_encoding=False, attr_name="b")
    # Epoch seconds, as DynamoDB's time to live demands.
    expires = NumberAttribute(null=True, attr_name="ttl")

    due_shard = UnicodeAttribute(null=True, attr_name="ds")
    due_at = NumberAttribute(null=True, attr_name="da")
    due_work = UnicodeAttribute(null=True, attr_name="dw")
    due_index = DueIndex()

    pending_shard = UnicodeAttribute(null=True, attr_name="ps")
    pending_since = NumberAttribute(null=True, attr_name="pt")
    pending_company = UnicodeAttribute(null=True, attr_name="pc")
    pending_status = UnicodeAttribute(null=True, attr_name="pu")
    pending_awaits_approval = BooleanAttribute(null=True, attr_name="pa")
    pending_index = PendingIndex()

    # A record can stand in one named list per slot, ordered by its position.
    position = UnicodeAttribute(null=True, attr_name="lp")
    list0 = UnicodeAttribute(null=True, attr_name="l0")
    list1 = UnicodeAttribute(null=True, attr_name="l1")
    list2 = UnicodeAttribute(null=True, attr_name="l2")
    list3 = UnicodeAttribute(null=True, attr_name="l3")
    list0_index = _listing_index("list0")
    list1_index = _listing_index("list1")
    list2_index = _listing_index("list2")
    list3_index = _listing_index("list3")


LISTING_INDEXES = (Item.list0_index, Item.list1_index, Item.list2_index, Item.list3_index)
