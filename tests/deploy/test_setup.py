import pytest

from core.management import table_setup
from core.table import Item
from tests.support.dynamodb import InProcessDynamoDB, refusal


@pytest.fixture
def table():
    with InProcessDynamoDB().installed() as installed:
        yield installed


def test_setup_adds_what_an_older_table_lacks_and_then_has_nothing_to_do(table):
    Item("old", "-", format=1, list3="things", position="1").save()
    client = Item._get_connection().connection.client
    client.update_table(TableName="billpay", GlobalSecondaryIndexUpdates=[{"Delete": {"IndexName": "list3"}}])
    assert table_setup.shortcomings() == ["the index list3", "time to live", "point-in-time recovery"]

    steps = list(table_setup.bring_up_to_date())

    assert steps == ["Added the index list3.", "Turned on time to live.", "Turned on point-in-time recovery."]
    assert client.describe_time_to_live(TableName="billpay")["TimeToLiveDescription"]["AttributeName"] == "ttl"
    assert [item.pk for item in Item.list3_index.query("things")] == ["old"]
    assert table_setup.shortcomings() == list(table_setup.bring_up_to_date()) == []


def test_setup_waits_for_a_new_tables_backups(table, monkeypatch):
    monkeypatch.setattr(table_setup.time, "sleep", lambda _: None)
    not_yet = [refusal("ContinuousBackupsUnavailableException")] * 2
    table.around = lambda attempt, proceed: (
        not_yet.pop() if attempt.operation == "UpdateContinuousBackups" and not_yet else proceed()
    )

    list(table_setup.bring_up_to_date())

    assert (not_yet, table_setup.shortcomings()) == ([], [])
