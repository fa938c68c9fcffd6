"""Stock Spark beside ingest, and as the writer of lake tables."""

import pytest

from harness import lake, sql, wait_until
from harness.spark import session, tuples

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def spark(module_server, tmp_path_factory):
    with session(module_server, tmp_path_factory.mktemp("spark")) as started:
        yield started


def maintain(server, table, query):
    """Gives a function that refreshes `query` as a materialized table, and returns its rows."""
    view = f"{table}_view"
    sql.query(server, f"CREATE MATERIALIZED TABLE {view} AS {query}")

    def rows():
        sql.query(server, f"ALTER MATERIALIZED TABLE {view} REFRESH")
        return sql.query(server, f"SELECT * FROM {view} ORDER BY ALL")

    return rows


def stream_of(spark, table, checkpoint):
    """Collects the column `n` in the memory table `<table>_streamed`."""
    writer = spark.readStream.table(table).select("n").writeStream.format("memory")
    return writer.queryName(f"{table}_streamed").start(checkpointLocation=str(checkpoint))


def test_reads_and_travels_in_time_during_ingest(shared_server, spark, ingesting, name):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT)")
    totals = f"SELECT count(*), count(DISTINCT n), max(n) + 1 FROM {name}"
    with ingesting(name) as ingest:
        wait_until(lambda: ingest.acknowledged, "the first records")
        for _ in range(3):
            acknowledged = ingest.acknowledged
            [(count, distinct, end)] = tuples(spark, totals)
            assert count == distinct == end >= acknowledged

        history = tuples(
            spark,
            f"""SELECT snapshot_id, string(committed_at), bigint(summary['total-records'])
                FROM main.{name}.snapshots WHERE operation = 'append' ORDER BY committed_at""",
        )
        assert len(history) >= 3
        for snapshot, time, count in history[:2]:
            assert tuples(spark, f"{totals} VERSION AS OF {snapshot}") == [(count,) * 3]
            assert tuples(spark, f"{totals} TIMESTAMP AS OF '{time}'") == [(count,) * 3]


def test_streams_from_a_table_that_is_ingested_and_optimized(
    shared_server, spark, ingesting, name, tmp_path
):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT) WITH (lake_freshness = '1 second')")
    totals = f"SELECT count(*), count(DISTINCT n) FROM {name}_streamed"

    def wait_for(count):
        wait_until(lambda: stream.exception() or tuples(spark, totals)[0][0] >= count, "rows", 200)
        assert stream.exception() is None

    stream = stream_of(spark, name, tmp_path)
    try:
        with ingesting(name) as ingest:
            for _ in range(3):
                wait_for(ingest.acknowledged + 1)
                sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
        wait_for(ingest.acknowledged)
    finally:
        stream.stop()
    assert tuples(spark, totals) == [(ingest.acknowledged,) * 2]
    assert ("replace",) in tuples(spark, f"SELECT operation FROM main.{name}.snapshots")


def test_appends_to_a_plain_table_during_ingest(shared_server, spark, ingesting, name, tmp_path):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT)")
    query = f"SELECT n < 0 AS appended, count(*) AS c, sum(n) AS s FROM {name} GROUP BY 1"
    view = maintain(shared_server, name, query)
    with ingesting(name) as ingest:
        wait_until(lambda: ingest.acknowledged, "the first records")
        for first in (-30, -20, -10):
            spark.sql(f"INSERT INTO {name} (n) SELECT id FROM range({first}, {first + 10})")
            assert sql.scalar(shared_server, f"SELECT max(n) FROM {name} WHERE n < 0") == first + 9

    count = ingest.acknowledged
    expected = [(False, count, sum(range(count))), (True, 30, sum(range(-30, 0)))]
    assert view() == expected
    assert tuples(spark, f"{query} ORDER BY 1") == expected
    assert tuples(spark, f"SELECT * FROM {name}_view ORDER BY 1")[1][:3] == expected[1]

    stream = stream_of(spark, name, tmp_path)
    try:
        stream.processAllAvailable()
    finally:
        stream.stop()
    assert tuples(spark, f"SELECT count(*) FROM {name}_streamed") == [(count + 30,)]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM {} WHERE n = 1",
        "INSERT OVERWRITE {} (n) VALUES (3)",
        "ALTER TABLE {} ADD COLUMN m INT",
        "ALTER TABLE {} RENAME TO main.renamed",
        "DROP TABLE {}",
        "DROP TABLE {} PURGE",
    ],
    ids=["delete", "overwrite", "alter", "rename", "drop", "purge"],
)
def test_a_plain_table_takes_nothing_but_appends(shared_server, spark, name, statement):
    sql.query(shared_server, f"CREATE TABLE {name} AS SELECT unnest([1, 2]) AS n")
    with pytest.raises(Exception, match=f"Forbidden.*{name}|GC is disabled"):
        spark.sql(statement.format(name))
    assert tuples(spark, f"SELECT n FROM {name} ORDER BY n") == [(1,), (2,)]


def test_side_tables_are_not_taken_for_orphans(shared_server, spark, name):
    sql.query(shared_server, f"CREATE TABLE {name} (n BIGINT)")
    with pytest.raises(Exception, match="GC is disabled"):
        spark.sql(f"CALL system.remove_orphan_files('main.{name}')").collect()


@pytest.mark.parametrize(
    ("version", "mode", "delete_formats"),
    [(2, "copy-on-write", []), (2, "merge-on-read", ["PARQUET"]), (3, "merge-on-read", ["PUFFIN"])],
    ids=["copy_on_write", "position_deletes", "deletion_vectors"],
)
def test_merges_into_a_lake_table(shared_server, spark, name, version, mode, delete_formats):
    spark.sql(
        f"""CREATE TABLE {name} USING iceberg PARTITIONED BY (bucket(2, id)) TBLPROPERTIES (
              'format-version' = '{version}', 'write.merge.mode' = '{mode}')
            AS SELECT id, id % 3 AS kind, id AS v FROM range(100)"""
    )
    view = maintain(shared_server, name, f"SELECT kind, sum(v) AS s FROM {name} GROUP BY 1")
    model = {n: n for n in range(100)}

    def check():
        rows = f"SELECT id, v FROM {name} ORDER BY id"
        assert sql.query(shared_server, rows) == tuples(spark, rows) == sorted(model.items())
        assert view() == [(k, sum(v for n, v in model.items() if n % 3 == k)) for k in range(3)]

    def merge(ids):
        spark.sql(
            f"""MERGE INTO {name} t USING (SELECT * FROM range({ids.start}, {ids.stop})) s
                ON t.id = s.id
                WHEN MATCHED AND s.id % 5 = 0 THEN DELETE
                WHEN MATCHED THEN UPDATE SET v = v + 1000
                WHEN NOT MATCHED THEN INSERT (id, kind, v) VALUES (s.id, s.id % 3, -s.id)"""
        )
        for n in ids:
            if n not in model:
                model[n] = -n
            elif n % 5 == 0:
                del model[n]
            else:
                model[n] += 1000
        check()

    merge(range(95, 110))
    formats = tuples(spark, f"SELECT DISTINCT file_format FROM main.{name}.delete_files")
    assert [found for (found,) in formats] == delete_formats
    merge(range(90, 105))
    sql.query(shared_server, f"ALTER TABLE {name} OPTIMIZE")
    check()
    merge(range(0, 10))


def test_evolves_replaces_and_drops_a_lake_table(shared_server, spark):
    def both(query):
        found = tuples(spark, query)
        assert sql.query(shared_server, query) == found
        return found

    spark.sql("CREATE NAMESPACE shop")
    spark.sql("CREATE TABLE shop.first (id INT, label STRING) USING iceberg")
    spark.sql("INSERT INTO shop.first VALUES (1, 'a')")
    for change in (
        "CREATE TAG one",
        "ALTER COLUMN id TYPE BIGINT",
        "RENAME COLUMN label TO title",
        "ADD COLUMN price DOUBLE",
        "ADD PARTITION FIELD truncate(10, id)",
        "WRITE ORDERED BY title",
        "RENAME TO shop.items",
    ):
        spark.sql(f"ALTER TABLE shop.first {change}")
    spark.sql("INSERT INTO shop.items VALUES (20, 'b', 1.5)")
    everything = "SELECT * FROM shop.items ORDER BY 1"
    assert both(everything) == [(1, "a", None), (20, "b", 1.5)]
    assert tuples(spark, "SELECT * FROM shop.items VERSION AS OF 'one'") == [(1, "a")]

    spark.sql("ALTER TABLE shop.items CREATE BRANCH audit")
    spark.sql("INSERT INTO shop.items.branch_audit VALUES (21, 'c', 2.5)")
    assert len(both(everything)) == 2
    for call in (
        "fast_forward('shop.items', 'main', 'audit')",
        "rewrite_data_files('shop.items', options => map('rewrite-all', 'true'))",
        "rewrite_manifests('shop.items')",
        "compute_table_stats('shop.items')",
        "expire_snapshots('shop.items', TIMESTAMP '2100-01-01')",
    ):
        spark.sql(f"CALL system.{call}").collect()
        assert len(both(everything)) == 3, call

    spark.sql("CREATE OR REPLACE TABLE shop.items USING iceberg AS SELECT 7L AS id, 'new' AS title")
    assert both(everything) == [(7, "new")]
    spark.sql("DROP TABLE shop.items PURGE")
    spark.sql("DROP NAMESPACE shop")
    with lake.rest_catalog(shared_server) as catalog:
        assert not catalog.namespace_exists("shop")


def test_joins_bucketed_tables_without_a_shuffle(shared_server, spark, name):
    for side, count in (("a", 100), ("b", 60)):
        table = f"{name}_{side}"
        sql.query(
            shared_server,
            f"CREATE TABLE {table} (id BIGINT, v BIGINT) PARTITIONED BY (bucket(4, id))",
        )
        for first in (0, 1):
            rows = f"SELECT range, range * 2 FROM range({first}, {count}, 2)"
            sql.query(shared_server, f"INSERT INTO {table} {rows}; ALTER TABLE {table} FLUSH")

    def join(keep_grouping):
        spark.conf.set("spark.sql.iceberg.planning.preserve-data-grouping", keep_grouping)
        joined = spark.sql(f"SELECT id, a.v + b.v FROM {name}_a a JOIN {name}_b b USING (id)")
        assert sorted(map(tuple, joined.collect())) == [(n, 4 * n) for n in range(60)]
        return joined._jdf.queryExecution().executedPlan().toString()

    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
    spark.conf.set("spark.sql.sources.v2.bucketing.enabled", "true")
    assert "Exchange" not in join("true")
    assert "Exchange" in join("false")
    spark.conf.unset("spark.sql.autoBroadcastJoinThreshold")
