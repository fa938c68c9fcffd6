"""Queries that are answered from a materialized table, and those that must not be."""

import pytest

from harness import sql
from harness.twin import require_same

SUMS = "SELECT k, sum(v) AS total, quantile_disc(v, 0.5) AS mid FROM t WHERE v > 0 GROUP BY k"
JOINED = "SELECT t.k, u.v FROM t LEFT JOIN u ON t.k = u.k"
TOP = "SELECT k, v FROM t ORDER BY v DESC LIMIT 2"


@pytest.fixture
def twin(twin):
    for table in ("t", "u"):
        twin.both(f"CREATE TABLE {table} (k VARCHAR, v BIGINT)")
    twin.both("INSERT INTO t VALUES ('a', 1), ('a', 2), ('a', 7), ('b', 5), ('c', 0)")
    twin.both("INSERT INTO u VALUES ('a', 3)")
    for view, query in {"the_sums": SUMS, "the_joined": JOINED, "the_top": TOP}.items():
        twin.materialize(view, query)
    return twin


def takes_shortcut(twin, query):
    require_same(twin.read(query), twin.expected(query))
    return "the_" in "".join(plan for _, plan in twin.read(f"EXPLAIN {query}"))


def test_the_same_plan_is_answered_from_the_table(twin):
    for query in [
        SUMS,
        "from t x select x.k, SUM(x.v), quantile_disc(v, 0.5) where v > 0 group by 1",
        f"{SUMS} ORDER BY total DESC LIMIT 1",
        f"SELECT max(total) FROM ({SUMS}) JOIN u USING (k)",
        JOINED,
        TOP,
    ]:
        assert takes_shortcut(twin, query), query
    assert twin.read(TOP) == [("a", 7), ("b", 5)]


def test_a_plan_that_differs_is_not(twin):
    for query in [
        SUMS.replace("v > 0", "v > 1"),
        SUMS.replace("0.5", "0.9"),
        SUMS.replace("sum(v)", "sum(DISTINCT v)"),
        SUMS.replace("FROM t", "FROM u"),
        SUMS.replace("BY k", "BY ROLLUP (k)"),
        JOINED.replace("LEFT", "INNER"),
        JOINED.replace("=", "<"),
        JOINED.replace("u.v", "t.v"),
        TOP.replace("DESC", "ASC"),
        TOP.replace("2", "3"),
        TOP + " OFFSET 1",
    ]:
        assert not takes_shortcut(twin, query), query


def test_only_while_the_table_is_current(twin):
    twin.both("INSERT INTO t VALUES ('a', 9)")
    assert not takes_shortcut(twin, SUMS)
    twin.refresh("the_sums")
    assert takes_shortcut(twin, SUMS)

    twin.both("BEGIN")
    twin.both("DELETE FROM t WHERE v = 9")
    assert not takes_shortcut(twin, SUMS)
    twin.both("ROLLBACK")

    twin.weir("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert takes_shortcut(twin, SUMS)
    sql.query(twin.server, f"DELETE FROM {twin.schema}.t")
    sql.query(twin.server, f"ALTER MATERIALIZED TABLE {twin.schema}.the_sums REFRESH")
    assert not takes_shortcut(twin, SUMS)
    twin.weir("COMMIT")


def test_not_where_the_session_gives_the_text_another_meaning(twin):
    twin.both("SET TimeZone = 'Asia/Tokyo'")
    assert not takes_shortcut(twin, SUMS)
    twin.both("SET TimeZone = 'UTC'")
    twin.both("CREATE TEMP TABLE t AS SELECT 'z' AS k, 1::BIGINT AS v")
    assert not takes_shortcut(twin, SUMS)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT k FROM t ORDER BY v DESC LIMIT 3",
        "SELECT v FROM t ORDER BY -v",
        "FROM ranked LIMIT 1",
    ],
)
def test_an_order_that_the_table_does_not_hold_is_kept(twin, query):
    twin.both("CREATE VIEW ranked AS SELECT v FROM t ORDER BY v DESC")
    twin.materialize("the_same", query)
    twin.materialize("the_ranked", "FROM ranked")
    assert twin.read(query) == twin.expected(query)


@pytest.mark.parametrize(
    "call",
    [
        "current_schema()",
        "current_schemas(false)::VARCHAR",
        "in_search_path('weir', 'main')",
        "current_setting('application_name')",
    ],
)
def test_not_where_a_function_depends_on_the_session(twin, name, call):
    query = f"SELECT {call} AS c, count(*) AS n FROM {name}.t"
    twin.weir(f"CREATE MATERIALIZED TABLE the_session AS {query}")
    assert "the_session" not in str(twin.read(f"EXPLAIN {query}"))
