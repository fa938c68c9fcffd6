"""What another engine's writes cost to take, and to read."""

import time
from collections.abc import Callable, Iterator
from statistics import median

import pyarrow as pa

from bench.figures import Figure
from bench.workload import Workload, require_count
from harness import lake, sql

ROWS = """SELECT n AS id, (hash(n) % 1000)::BIGINT AS kind, 'page/' || hash(n) % 100000 AS url
          FROM range({}) AS numbers(n)"""
QUERY = "SELECT kind, count(DISTINCT url), sum(id) FROM {} GROUP BY kind ORDER BY kind"


def seconds(work: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start_s = time.perf_counter()
        work()
        return time.perf_counter() - start_s

    return median(once() for _ in range(runs))


def engines(workload: Workload) -> Iterator[Figure]:
    """PyIceberg's appends to a plain and a lake table, and a query of that beside DuckDB's"""
    count, runs = workload.records, workload.runs
    with sql.local_duckdb() as duck, workload.server() as server:
        rows = pa.table(duck.sql(ROWS.format(count)))
        sql.query(server, f"CREATE TABLE plain AS {ROWS.format(0)}")
        with lake.rest_catalog(server) as catalog:
            theirs = catalog.create_table("main.theirs", rows.schema)
            plain = catalog.load_table("main.plain")
            lake_s = seconds(lambda: theirs.append(rows), runs)
            plain_s = seconds(lambda: plain.append(rows), runs)
            paths = [t.file.file_path.removeprefix("file://") for t in theirs.scan().plan_files()]
        require_count("plain", sql.scalar(server, "SELECT count(*) FROM plain"), count * runs)
        yield Figure("append to a lake table", count / lake_s, "rows/s")
        yield Figure("append to a plain table", count / plain_s, "rows/s")

        in_weir, in_duckdb = QUERY.format("theirs"), QUERY.format(f"read_parquet({paths})")
        if sql.query(server, in_weir) != duck.sql(in_duckdb).fetchall():
            raise RuntimeError("Weir and DuckDB give different answers")
        weir_s = seconds(lambda: sql.query(server, in_weir), runs)
        duckdb_s = seconds(lambda: duck.sql(in_duckdb).fetchall(), runs)
        yield Figure("a query of the lake table, over DuckDB's", weir_s / duckdb_s, "x")
