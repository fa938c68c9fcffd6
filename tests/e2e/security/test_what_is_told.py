"""What plans, system views and the audit log say, and to whom."""

import struct

import pytest
import requests
from confluent_kafka import TopicPartition

from harness import kafka
from harness.kafka_wire import Wire, request
from harness.sql import query


def rows_for(server, user, text):
    with server.connect(user) as connection:
        return connection.execute(text).fetchall()


def test_a_grant_on_main_shows_no_consumer_of_another_schema(locked, name):
    query(locked, f"CREATE SCHEMA {name}; CREATE TABLE {name}.t AS SELECT 1 AS n")
    with kafka.consumer(locked, locked.kafka_settings() | {"group.id": name}) as consumer:
        consumer.commit(offsets=[TopicPartition(f"{name}.t", 0, 1)], asynchronous=False)
    user = locked.add_user(name, "SELECT ON SCHEMA main")

    def shown():
        listed = rows_for(locked, user, f"FROM sys.consumers WHERE group_id = '{name}'")
        return bool(listed), name.encode() in locked.request("GET", "/metrics", user.basic).body

    assert shown() == (False, False)
    query(locked, f"GRANT SELECT ON {name}.t TO {name}")
    assert shown() == (True, True)


def test_a_grant_in_a_nested_schema_needs_none_on_its_parent(locked, name):
    query(locked, f'CREATE SCHEMA {name}; CREATE SCHEMA "{name}.inner"')
    query(locked, f'CREATE TABLE "{name}.inner".t AS SELECT 1 AS n')
    user = locked.add_user(name, f'SELECT ON "{name}.inner".t')

    listed = "SELECT table_schema FROM information_schema.tables WHERE table_name = 't'"
    assert rows_for(locked, user, listed) == [(f"{name}.inner",)]
    assert rows_for(locked, user, f'SELECT n FROM "{name}.inner".t') == [(1,)]


def test_a_group_whose_name_is_not_text_breaks_no_view_and_no_scrape(server):
    query(server, "CREATE TABLE t AS SELECT 1 AS n")
    offset_commit = struct.pack(">h4sihqih1siiqh", 4, b"bad\xff", -1, 0, -1, 1, 1, b"t", 1, 0, 0, 0)
    with Wire(server) as connection:
        assert connection.send(request(8, 2, offset_commit)).receive().endswith(b"\0\0")

    assert query(server, "SELECT group_id FROM sys.consumers") == [(r"bad\xff",)]
    # Of three nodes, one has the table's metrics.
    scrapes = [requests.get(f"{server.http_url}/metrics", timeout=60) for _ in range(3)]
    assert any(r'group="bad\\xff"' in scraped.content.decode() for scraped in scrapes)


def test_a_plan_names_no_materialized_table_that_the_user_may_not_read(locked, name):
    counts = f"SELECT n, count(*) AS c FROM {name} GROUP BY n"
    query(locked, f"CREATE TABLE {name} AS SELECT 1 AS n")
    query(locked, f"CREATE MATERIALIZED TABLE unseen AS {counts}")
    user = locked.add_user(name, f"SELECT ON {name}")

    assert "unseen" not in str(rows_for(locked, user, f"EXPLAIN {counts}"))
    query(locked, f"GRANT SELECT ON unseen TO {name}")
    assert "unseen" in str(rows_for(locked, user, f"EXPLAIN {counts}"))


def changes_by(server, user):
    changes = "SELECT object, detail FROM sys.audit WHERE event = 'change' AND user_name = %s"
    return server.audit(changes, [user.name])


@pytest.mark.parametrize("padding", [" " * 5000, f"/*{'x' * 5000}*/"], ids=["blanks", "comment"])
def test_padding_hides_no_change(locked, name, padding):
    user = locked.add_user(name, "CREATE ON SCHEMA main")
    with locked.connect(user) as connection:
        connection.execute(f"CREATE TABLE {padding} {name} (n INT)")
    assert changes_by(locked, user) == [(None, f"CREATE TABLE {name} (n INT)")]


def test_each_object_that_is_dropped_is_recorded(locked, name):
    query(locked, f"CREATE TABLE {name} (n INT); CREATE MATERIALIZED TABLE {name}_m AS FROM {name}")
    user = locked.add_user(name, f"DROP ON {name}, {name}_m")
    with locked.connect(user) as connection:
        connection.execute(f"DROP TABLE IF EXISTS {'x' * 5000}, {name} CASCADE")
    dropped = {dropped for dropped, _ in changes_by(locked, user)}
    assert dropped == {f"table main.{name}", f"table main.{name}_m"}


def test_other_users_changes_have_files_of_their_own(locked, name):
    with locked.connect(locked.add_user(name)) as connection:
        connection.execute("DROP TOKEN IF EXISTS flood")
    locked.audit("FROM sys.audit")
    folders = (
        locked.data.parent.parent.glob("n?/data/audit")
        if locked.node_count > 1
        else [locked.data / "audit"]
    )
    holders = [
        path.name for folder in folders for path in folder.iterdir() if "flood" in path.read_text()
    ]
    assert holders == ["user_changes.jsonl"]
