"""A refresh that reads more than its change says so, and one that must not does not."""

import pytest
from psycopg import Error

from harness.twin import ON_DEMAND, Twin


def test_an_incremental_refresh_never_builds_state(twin):
    twin.both("CREATE TABLE t AS SELECT i % 10 AS k, i AS v FROM range(1000) r(i)")
    twin.materialize("m", "SELECT k, sum(v) AS v FROM t GROUP BY k", "STRATEGY = FULL")
    for how, strategy in [
        *[("INCREMENTAL", "scanned")] * 4,
        ("INDEXED", "indexed"),
        ("INCREMENTAL", "indexed"),
    ]:
        twin.both("INSERT INTO t VALUES (1, 1)")
        twin.refresh("m", how)
        refresh = twin.last_refresh("m")
        assert refresh["strategy"] == strategy
        assert ("built the state" in refresh["reason"]) == (how == "INDEXED")
        twin.check("m")


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("SELECT k, stddev(v) FROM t GROUP BY k", "all rows of its group"),
        ("SELECT k, sum(DISTINCT v) FROM t GROUP BY k", "all rows of its group"),
        ("SELECT lag(v) OVER (PARTITION BY k ORDER BY v) FROM t", "all rows of its partition"),
        ("FROM t QUALIFY dense_rank() OVER (PARTITION BY k ORDER BY v) < 3", "of its partition"),
        ("FROM t a JOIN t b ON a.k = b.k AND b.v BETWEEN a.v - 2 AND a.v", "all rows of its key"),
    ],
)
def test_explain_tells_what_reads_a_whole_key(twin, query, advice):
    twin.both("CREATE TABLE t (k INT, v INT)")
    twin.materialize("m", query)
    explanation = str(twin.read("EXPLAIN MATERIALIZED TABLE m"))
    assert advice in explanation
    assert "unbounded" not in explanation


def test_a_group_that_is_too_large_is_named_as_the_cause(start_server):
    cause = "one group or window partition take more than 64 MiB"
    with Twin(start_server("--memory", "512MiB")) as twin:
        notices = []
        twin.connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        twin.weir("CREATE TABLE t AS SELECT (i % 3)::INT AS v FROM range(1500000) r(i)")
        twin.weir(f"CREATE MATERIALIZED TABLE m {ON_DEMAND} AS SELECT stddev(v) FROM t")
        assert cause in "".join(notices)
        assert cause in str(twin.read("EXPLAIN MATERIALIZED TABLE m"))
        twin.weir("INSERT INTO t VALUES (1)")
        with pytest.raises(Error, match=cause):
            twin.refresh("m", "INCREMENTAL")
