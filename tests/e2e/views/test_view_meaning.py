"""A query means what it meant when it was written, whatever changes around it."""

import pyarrow as pa
import pytest
from psycopg import Error, errors
from pyiceberg.types import LongType

from harness import lake, wait_until
from harness.twin import ON_DEMAND

CLOCKS = [
    "now()",
    "current_timestamp",
    "get_current_timestamp()",
    "transaction_timestamp()",
    "localtimestamp",
    "current_localtimestamp()",
    "current_date + localtime",
    "today() + current_localtime()",
    "current_date + current_time",
    "current_date + get_current_time()",
]


def create(twin, view, query, options=""):
    twin.weir(f"CREATE MATERIALIZED TABLE {view} {options} {ON_DEMAND} AS {query}")


@pytest.mark.parametrize("clock", CLOCKS)
def test_rows_age_out_by_every_clock(twin, clock):
    twin.weir("SET TimeZone = 'Asia/Tokyo'")
    twin.weir("CREATE TABLE e (n BIGINT, until TIMESTAMPTZ)")
    create(twin, "m", f"SELECT n FROM e WHERE until > {clock}", "STRATEGY = INDEXED")
    twin.weir("INSERT INTO e VALUES (1, now()), (2, now() + INTERVAL 1 HOUR)")
    for how in ("INDEXED", "SCANNED", "FULL"):
        twin.refresh("m", how)
        assert twin.read("FROM m") == [(2,)]
        twin.weir("INSERT INTO e VALUES (3, now())")


@pytest.mark.parametrize("source", ["sys.tables WHERE name", "duckdb_tables() WHERE table_name"])
def test_a_query_over_a_system_view_keeps_up(twin, source):
    quick = "FRESHNESS = INTERVAL '50' MILLISECOND"
    twin.weir(f"CREATE MATERIALIZED TABLE m {quick} AS SELECT count(*) FROM {source} = 'later'")
    assert twin.read("FROM m") == [(0,)]
    twin.weir("CREATE TABLE later (a INT)")
    wait_until(lambda: twin.read("FROM m") == [(1,)], "the new table to be counted")


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_what_hides_an_input_is_never_read(lone_twin, kind):
    twin = lone_twin
    twin.weir("CREATE TABLE base AS SELECT 1 AS a")
    twin.weir("CREATE SCHEMA near")
    twin.weir("SET search_path = 'near,main'")
    create(twin, "main.m", "SELECT a FROM base")
    create(twin, "main.whole", "SELECT a FROM base WHERE random() < 2")
    twin.weir(f"CREATE {kind} near.base AS SELECT 100 AS a")
    twin.weir("UPDATE main.base SET a = 2")
    twin.refresh("m", "FULL")
    with pytest.raises(Error, match=r"near\.base now hides"):
        twin.refresh("whole")
    assert twin.read("FROM m, whole") == [(2, 1)]

    twin.server.restart()
    twin.reconnect()
    twin.weir("UPDATE main.base SET a = 3")
    for statement in ("REFRESH", "CHECK"):
        with pytest.raises(Error, match=r"near\.base now hides"):
            twin.weir(f"{statement} MATERIALIZED TABLE m")
    assert twin.read("FROM m") == [(2,)]
    twin.weir(f"DROP {kind} near.base")
    twin.refresh("m", "INCREMENTAL")
    assert twin.read("FROM m") == [(3,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a FROM t WHERE a > getvariable('x')",
        "FROM t LIMIT getvariable('x')",
        "SELECT a FROM t WHERE a > threshold()",
        "FROM above",
    ],
)
def test_a_variable_is_refused(twin, query):
    twin.weir("CREATE TABLE t (a INT)")
    twin.weir("CREATE MACRO threshold() AS getvariable('x')")
    twin.weir("CREATE VIEW above AS FROM t WHERE a > getvariable('x')")
    with pytest.raises(errors.FeatureNotSupported, match="getvariable"):
        create(twin, "m", query)


def test_a_partition_column_may_take_a_type_that_its_transform_takes(twin):
    twin.weir("CREATE TABLE w AS SELECT 1 AS a, DATE '2026-12-01' AS d")
    create(twin, "m", "FROM w", "PARTITIONED BY (a, month(d))")
    with pytest.raises(errors.DependentObjectsStillExist, match="partitioned by d"):
        twin.weir("ALTER TABLE w ALTER d TYPE VARCHAR")
    twin.weir("ALTER TABLE w ALTER a TYPE BIGINT")
    twin.weir("UPDATE w SET a = 5000000000")
    twin.refresh("m")
    twin.weir("ALTER TABLE m FLUSH")
    assert twin.read("SELECT a FROM m WHERE a > 1") == [(5_000_000_000,)]


def test_check_asks_for_a_refresh_once_an_input_is_replaced(twin):
    create(twin, "m", "SELECT 1 AS a")
    create(twin, "above", "SELECT max(a) AS a FROM m")
    twin.weir("CREATE OR REPLACE MATERIALIZED TABLE m AS SELECT 2 AS a")
    with pytest.raises(Error, match="REFRESH it"):
        twin.read("CHECK MATERIALIZED TABLE above")
    twin.refresh("above")
    assert twin.read("CHECK MATERIALIZED TABLE above") == []


def test_an_engine_gives_a_name_to_another_column(lone_twin):
    twin, rows = lone_twin, pa.table({"a": [1], "b": [100]})
    with lake.rest_catalog(twin.server) as catalog:
        table = catalog.create_table("main.t", rows.schema)
        table.append(rows)
        create(twin, "m", "SELECT sum(a) AS total FROM t")
        for old, new in (("a", "c"), ("b", "a"), ("c", "b")):
            table.update_schema().rename_column(old, new).commit()
    twin.server.restart()
    twin.reconnect()
    twin.refresh("m")
    assert twin.read("FROM m") == [(100,)]

    with lake.rest_catalog(twin.server) as catalog:
        table = catalog.load_table("main.t")
        table.update_schema().delete_column("a").commit()
        table.update_schema().add_column("a", LongType()).commit()
    with pytest.raises(Error, match="run ALTER MATERIALIZED TABLE"):
        twin.refresh("m")
    twin.weir("ALTER MATERIALIZED TABLE m AS SELECT sum(a) AS total FROM t")
    assert twin.read("FROM m") == [(None,)]
