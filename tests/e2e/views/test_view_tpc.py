"""TPC-H and TPC-DS as materialized tables, refreshed only incrementally, against plain DuckDB."""

import random

import pytest

from harness.tpc import QUERY_COUNTS, Benchmark
from harness.twin import Twin

SCALES = {"tpch": 0.005, "tpcds": 0.01}


@pytest.fixture(scope="module")
def benchmarks(module_server):
    """A suite's tables are loaded once, and each query meets them as the last one left them."""
    made = {}

    def get(suite):
        if suite not in made:
            twin = Twin(module_server)
            twin.use_new_schema(suite)
            made[suite] = Benchmark(twin, suite, SCALES[suite])
        return made[suite]

    yield get
    for benchmark in made.values():
        benchmark.twin.close()


def each_query():
    quick = {("tpch", 3), ("tpch", 13)}
    for suite, count in QUERY_COUNTS.items():
        for number in range(1, count + 1):
            marks = [] if (suite, number) in quick else [pytest.mark.long]
            yield pytest.param(suite, number, id=f"{suite}_q{number:02}", marks=marks)


@pytest.mark.parametrize(("suite", "number"), list(each_query()))
@pytest.mark.usefixtures("shared_server")
def test_query(benchmarks, suite, number):
    benchmark, chance = benchmarks(suite), random.Random(number)
    twin, tables = benchmark.twin, benchmark.tables_of(number)
    view = benchmark.materialize(number)
    try:
        benchmark.check(number)
        from_state = 0
        for how in ("INCREMENTAL", "INDEXED", "INCREMENTAL", "SCANNED"):
            for table in tables:
                benchmark.change(table, chance, rows=min(benchmark.count(table) // 50 + 1, 100))
            twin.refresh(view, how)
            refresh = twin.last_refresh(view)
            assert refresh["strategy"] in {"indexed", "scanned"}
            if how == "INCREMENTAL":
                assert "built the state from all rows" not in refresh["reason"]
                from_state += refresh["strategy"] == "indexed"
            benchmark.check(number)
        assert from_state > 0
    finally:
        twin.weir(f"DROP MATERIALIZED TABLE {view}")
