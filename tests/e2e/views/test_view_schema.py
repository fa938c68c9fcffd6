"""What becomes of materialized tables when the columns of their inputs change, or would."""

import pytest
from psycopg import errors

from harness import kafka
from harness.twin import ON_DEMAND


def create(twin, name, query):
    twin.weir(f"CREATE MATERIALIZED TABLE {name} {ON_DEMAND} AS {query}")


def refreshed(twin, name, how=""):
    twin.refresh(name, how)
    return twin.read(f"FROM {name} ORDER BY ALL")


@pytest.fixture
def twin(twin):
    twin.weir("CREATE TABLE t (spare BIGINT, k BIGINT, v INTEGER, w INTEGER)")
    twin.weir("INSERT INTO t VALUES (0, 1, 10, 100), (0, 1, 20, 200)")
    return twin


@pytest.mark.parametrize("change", ["DROP COLUMN v", "RENAME COLUMN v TO other"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(v) FROM t",
        "FROM t",
        "SELECT count(*) FROM (SELECT DISTINCT * FROM t)",
        "SELECT count(*) FROM (SELECT 1 AS v) u WHERE EXISTS (FROM t WHERE v = 10)",
    ],
)
def test_a_change_that_would_break_one_is_refused(twin, change, query):
    create(twin, "broken", query)
    create(twin, "spared", "SELECT sum(w) FROM t")
    with pytest.raises(errors.DependentObjectsStillExist, match=r"materialized table \S*broken"):
        twin.weir(f"ALTER TABLE t {change}")
    assert twin.read("SELECT sum(v) FROM t") == [(30,)]
    twin.weir("ALTER TABLE t DROP COLUMN v CASCADE")
    assert twin.read("SHOW TABLES") == [("spared",), ("t",)]


def test_columns_that_it_does_not_read_may_come_and_go(twin):
    twin.weir("CREATE TABLE names AS SELECT 1 AS k, 'one' AS name")
    create(twin, "m", "SELECT name, sum(v) FROM t JOIN names USING (k) GROUP BY name")
    twin.weir("ALTER TABLE t DROP COLUMN spare")
    twin.weir("ALTER TABLE t RENAME COLUMN w TO x")
    twin.weir("ALTER TABLE t ADD COLUMN name VARCHAR")
    twin.weir("INSERT INTO t VALUES (1, 3, 300, 'not this one')")
    assert refreshed(twin, "m", "INCREMENTAL") == [("one", 33)]
    assert refreshed(twin, "m", "FULL") == [("one", 33)]


def test_it_does_not_answer_for_the_column_that_took_the_place_of_its_own(twin):
    create(twin, "m", "SELECT sum(v) FROM t")
    assert twin.read("SELECT sum(v) FROM t") == [(30,)]
    twin.weir("ALTER TABLE t DROP COLUMN spare")
    twin.refresh("m")
    assert twin.read("SELECT sum(w) FROM t") == [(300,)]
    assert twin.read("SELECT sum(v) FROM t") == [(30,)]


def test_it_follows_a_column_to_another_type(twin):
    create(twin, "m", "SELECT k, max(v) AS v FROM t GROUP BY k")
    create(twin, "texts", "SELECT v::VARCHAR FROM t")
    create(twin, "sums", "SELECT sum(w) FROM t")
    twin.weir("ALTER TABLE t ALTER COLUMN v TYPE DOUBLE")
    assert refreshed(twin, "texts") == [("10.0",), ("20.0",)]
    twin.weir("INSERT INTO t VALUES (0, 1, 20.5, 0)")
    assert refreshed(twin, "m") == [(1, 20.5)]
    with pytest.raises(errors.DependentObjectsStillExist, match="sums"):
        twin.weir("ALTER TABLE t ALTER COLUMN w TYPE VARCHAR")


@pytest.mark.parametrize("restarts", [False, True], ids=["running", "restarted"])
def test_an_inferred_column_that_it_reads_does_not_widen(lone_twin, restarts):
    twin = lone_twin

    def produce(value):
        kafka.produce(twin.server, "e", [kafka.Record(value.encode())])
        if restarts:
            twin.server.restart(kill=True)
            twin.reconnect()

    produce('{"k":"a","v":7,"unread":1}')
    create(twin, "sums", "SELECT k, sum(v) AS v FROM (FROM e) GROUP BY k")
    create(twin, "whole", "SELECT DISTINCT * EXCLUDE (unread) FROM e")
    produce('{"k":"a","v":7,"unread":0.5,"new":true}')
    produce('{"k":"a","v":0.5}')
    assert refreshed(twin, "sums", "INCREMENTAL") == [("a", 14)]
    assert refreshed(twin, "whole", "INCREMENTAL") == [("a", 7)]
    [(reason,)] = twin.read('SELECT reason FROM "e$errors"')
    assert "materialized table" in reason

    twin.weir("DROP MATERIALIZED TABLE whole")
    produce('{"k":"a","v":1.5}')
    twin.weir("ALTER MATERIALIZED TABLE sums AS SELECT k FROM e")
    produce('{"k":"a","v":2.5}')
    assert twin.read("SELECT sum(v), sum(unread) FROM e") == [(16.5, 1.5)]


def test_it_takes_the_records_that_a_wider_type_lets_in(lone_twin):
    twin = lone_twin
    kafka.produce(twin.server, "e", [kafka.Record(b'{"v":7}')])
    create(twin, "total", "SELECT sum(v) AS v FROM e")
    create(twin, "above", "SELECT v * 2 FROM total")
    kafka.produce(twin.server, "e", [kafka.Record(b'{"v":0.5}')])
    assert refreshed(twin, "above") == [(14,)]
    twin.weir("ALTER TABLE e ALTER COLUMN v TYPE DOUBLE")
    twin.weir("ALTER TABLE e REPARSE")
    assert refreshed(twin, "above") == [(15,)]


def test_it_notices_a_change_of_type_across_a_crash(lone_twin):
    twin = lone_twin
    twin.weir("CREATE TABLE t AS SELECT 7 AS v")
    create(twin, "m", "SELECT max(v::VARCHAR) FROM t")
    twin.weir("ALTER TABLE t ALTER COLUMN v TYPE DOUBLE")
    twin.server.restart(kill=True)
    twin.reconnect()
    assert refreshed(twin, "m") == [("7.0",)]
