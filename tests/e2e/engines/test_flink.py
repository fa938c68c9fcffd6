"""Stock Flink SQL, reading and writing through the REST catalog."""

import pytest

from harness import kafka, lake, sql
from harness.flink import session

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def flink(module_server, tmp_path_factory):
    with session(module_server, tmp_path_factory.mktemp("flink")) as started:
        yield started


def produce(server, table, numbers):
    kafka.produce(server, table, [f'{{"n": {n}}}' for n in numbers])


def test_reads_plain_and_keyed_tables(shared_server, flink, name):
    produce(shared_server, name, range(100))
    assert flink.run(f"SELECT count(*), sum(n) FROM {name}") == [("100", "4950")]

    sql.query(shared_server, "CREATE TABLE keyed (id BIGINT PRIMARY KEY, v VARCHAR)")
    sql.query(shared_server, "INSERT INTO keyed VALUES (1, 'a'), (2, 'b'); ALTER TABLE keyed FLUSH")
    sql.query(shared_server, "INSERT INTO keyed VALUES (2, 'c')")
    assert sorted(flink.run("SELECT id, v FROM keyed")) == [("1", "a"), ("2", "c")]


def test_streams_from_a_table_that_is_optimized(shared_server, flink, name):
    produce(shared_server, name, range(10))
    hint = "/*+ OPTIONS('streaming' = 'true', 'monitor-interval' = '200ms') */"
    flink.start(f"SELECT n FROM {name} {hint}", streaming=True)
    seen = flink.take(10)
    for first in (10, 20, 30):
        produce(shared_server, name, range(first, first + 10))
        sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
        seen += flink.take(10)
    assert sorted(int(n) for (n,) in seen) == list(range(40))


def test_appends_to_a_plain_table_during_ingest(shared_server, flink, ingesting, name):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT)")
    with ingesting(name) as ingest:
        for n in (-2, -1):
            flink.run(f"INSERT INTO {name} (n) VALUES ({n})", streaming=True)
    found = sql.query(shared_server, f"SELECT n FROM {name} ORDER BY n")
    assert found == [(n,) for n in range(-2, ingest.acknowledged)]


def test_upserts_into_a_lake_table(shared_server, flink):
    flink.run("CREATE DATABASE shop")
    flink.run(
        """CREATE TABLE shop.stock (id BIGINT, kind STRING, v INT, PRIMARY KEY (id) NOT ENFORCED)
           WITH ('write.upsert.enabled' = 'true')"""
    )
    sql.query(
        shared_server,
        "CREATE MATERIALIZED TABLE kinds AS SELECT kind, sum(v) AS s FROM shop.stock GROUP BY 1",
    )
    model = {}

    def upsert(*rows):
        flink.run(f"INSERT INTO shop.stock VALUES {', '.join(map(str, rows))}", streaming=True)
        model.update((row[0], row) for row in rows)
        assert sql.query(shared_server, "FROM shop.stock ORDER BY id") == sorted(model.values())
        sums = {}
        for _, kind, v in model.values():
            sums[kind] = sums.get(kind, 0) + v
        sql.query(shared_server, "ALTER MATERIALIZED TABLE kinds REFRESH")
        assert dict(sql.query(shared_server, "FROM kinds")) == sums

    upsert((1, "a", 10), (2, "a", 20), (3, "b", 30), (1, "a", 11))
    upsert((2, "b", 21), (4, "c", 40))
    with lake.rest_catalog(shared_server) as catalog:
        summary = catalog.load_table("shop.stock").current_snapshot().summary
    assert int(summary["total-equality-deletes"]) > 0

    # PyIceberg cannot apply equality deletes, so it shows that they were folded in.
    sql.query(shared_server, "ALTER TABLE shop.stock OPTIMIZE")
    assert sorted(lake.scan(shared_server, "stock", "shop")["v"].to_pylist()) == [11, 21, 30, 40]
    upsert((4, "a", 41))
    assert flink.run("SELECT count(*), sum(v) FROM shop.stock") == [("4", "103")]
