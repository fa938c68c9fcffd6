"""Stock Spark on tags, Bloom filters, sorted files and partitions that have changed."""

import uuid

import pytest

from harness import sql
from harness.spark import session, tuples


@pytest.fixture(scope="module")
def spark(module_server, tmp_path_factory):
    with session(module_server, tmp_path_factory.mktemp("spark")) as started:
        yield started


def test_reads_tags_whose_snapshots_have_expired(shared_server, spark, name):
    sql.query(shared_server, f"CREATE TABLE {name} AS SELECT 1 AS n")
    sql.query(shared_server, f"ALTER TABLE {name} CREATE TAG '2026-12-24' RETAIN 1 DAY")
    sql.query(shared_server, f"INSERT INTO {name} VALUES (2), (3)")
    version = sql.scalar(shared_server, "SELECT weir_version()")
    sql.query(shared_server, f"INSERT INTO {name} VALUES (4); DELETE FROM {name} WHERE n = 1")
    sql.query(shared_server, f"ALTER TABLE {name} CREATE TAG apart AS OF VERSION {version}")
    sql.query(shared_server, f"ALTER TABLE {name} EXPIRE SNAPSHOTS OLDER THAN INTERVAL '0' SECOND")

    total = f"SELECT sum(n) FROM {name} "
    assert tuples(spark, total + "VERSION AS OF '2026-12-24'") == [(1,)]
    assert tuples(spark, total + "VERSION AS OF 'apart'") == [(6,)]
    assert tuples(spark, total) == [(9,)]


def test_finds_each_value_through_filters_and_every_partitioning(shared_server, spark, name):
    sql.query(
        shared_server,
        f"CREATE TABLE {name} (n INT, big BIGINT, word VARCHAR, id UUID) "
        "WITH (sort_by = 'word, n', bloom_filter = 'n, big, word, id')",
    )
    for start, spec in enumerate(["bucket(2, n)", "bucket(3, n), day(__timestamp)", ""]):
        sql.query(shared_server, f"ALTER TABLE {name} SET PARTITIONED BY ({spec})")
        sql.query(
            shared_server,
            f"INSERT INTO {name} SELECT n, n << 40, 'w' || n, printf('%032d', n)::UUID "
            f"FROM range({start}, 3000, 3) numbers(n); ALTER TABLE {name} FLUSH",
        )
    sql.query(shared_server, f"DELETE FROM {name} WHERE n < 3")
    for partitions in (6, 1):
        for n in (1500, 1501, 1502):
            wanted = f"n = {n} AND big = {n << 40} AND word = 'w{n}'"
            wanted += f" AND id = '{uuid.UUID(f'{n:032}')}'"
            assert tuples(spark, f"SELECT n FROM {name} WHERE {wanted}") == [(n,)]
        assert tuples(spark, f"SELECT count(*), min(n) FROM {name}") == [(2997, 3)]
        assert tuples(spark, f"SELECT count(*) FROM main.{name}.partitions") == [(partitions,)]
        sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
