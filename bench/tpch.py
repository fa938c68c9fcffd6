"""TPC-H through Weir, and by DuckDB straight from the Parquet files that Weir wrote."""

import statistics
import time
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path

import duckdb

from bench.figures import Figure
from bench.workload import Workload
from harness import Server, run_weir, sql
from harness.twin import require_same

# What `--records` is by default, and so stands for scale factor 1.
RECORDS_PER_SCALE = 5_000_000


def tpch_duckdb() -> duckdb.DuckDBPyConnection:
    connection = sql.local_duckdb()
    extension = files("duckdb_extension_tpch") / "extensions" / f"v{duckdb.__version__}"
    connection.load_extension(str(extension / "tpch.duckdb_extension"))
    return connection


def load(server: Server, scale: float, scratch: Path) -> None:
    with tpch_duckdb() as generator:
        generator.execute(f"CALL dbgen(sf = {scale})")
        for (table,) in generator.execute("SHOW TABLES").fetchall():
            described = generator.execute(f"DESCRIBE {table}").fetchall()
            columns = ", ".join(f"{name} {kind}" for name, kind, *_ in described)
            sql.query(server, f"CREATE TABLE {table} ({columns})")
            path = scratch / f"{table}.jsonl"
            generator.execute(f"COPY {table} TO '{path}' (FORMAT json)")
            run_weir("load", table, path, "--url", server.postgres_url)
            path.unlink()
            sql.query(server, f"ALTER TABLE {table} OPTIMIZE")


def over_files_of(server: Server) -> duckdb.DuckDBPyConnection:
    peer = tpch_duckdb()
    for (table,) in sql.query(server, "SELECT name FROM sys.tables"):
        listed = sql.query(server, f"SELECT file_path FROM {table}$files")
        paths = [location.removeprefix("file://") for (location,) in listed]
        columns = ", ".join(name for name, *_ in sql.query(server, f"DESCRIBE {table}"))
        peer.execute(f"CREATE VIEW {table} AS SELECT {columns} FROM read_parquet({paths})")
    return peer


def compare(server: Server, runs: int) -> Iterator[tuple[int, float, float]]:
    """Each query's number, and its median seconds in Weir and in DuckDB, which take turns."""
    with over_files_of(server) as peer, sql.connect(server) as connection:
        sides: list[Callable[[str], list[sql.Row]]] = [
            lambda text: connection.execute(text.encode()).fetchall(),
            lambda text: peer.execute(text).fetchall(),
        ]
        for number, query in peer.execute("FROM tpch_queries()").fetchall():
            require_same(sides[0](query), sides[1](query))
            seconds: list[list[float]] = [[], []]
            for _ in range(runs):
                for run, taken in zip(sides, seconds, strict=True):
                    start_s = time.perf_counter()
                    run(query)
                    taken.append(time.perf_counter() - start_s)
            yield number, statistics.median(seconds[0]), statistics.median(seconds[1])


def tpch(workload: Workload) -> Iterator[Figure]:
    """the 22 queries of TPC-H through Weir, beside DuckDB on the same Parquet files"""
    scale = workload.records / RECORDS_PER_SCALE
    with workload.server() as server:
        load(server, scale, workload.directory)
        results = list(compare(server, workload.runs))
    ours, theirs = (sum(result[side] for result in results) for side in (1, 2))
    worst, worst_ours, worst_theirs = max(results, key=lambda result: result[1] / result[2])
    yield Figure("scale factor", scale)
    yield Figure("all queries, Weir", ours, "s")
    yield Figure("all queries, DuckDB", theirs, "s")
    yield Figure("Weir against DuckDB", ours / theirs, "times", at_most=1.15)
    yield Figure(f"the same for its worst query, Q{worst}", worst_ours / worst_theirs, "times")
