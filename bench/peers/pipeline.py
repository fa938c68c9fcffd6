"""JSON from a producer to Iceberg, against Kafka with Flink's Iceberg sink, and against DuckDB."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from bench.figures import Figure
from bench.peers.clicks import COLUMNS, Digest, Part, digest, require_same, write_clicks
from bench.peers.feed import feed
from bench.peers.plan import Plan
from bench.peers.sides import OnFlink, Pace, Query
from bench.peers.stack import stack
from bench.peers.usage import MB, Meter, Usage, advantage, bytes_under, describe, ratio, summary
from bench.workload import Cost
from harness import lake, sql

CLICKS = 1_500_000  # Of a run.
WARM_UP_CLICKS = 1_000_000
COPY = Query("copied", ["clicks"], "SELECT * FROM clicks", COLUMNS["clicks"])

CHECKPOINT_S = 60  # Weir flushes at least as often.
WEIR_MEMORY = "1GiB"  # As each of the two heaps.


def read_json(files: Sequence[Path]) -> Digest:
    with sql.local_duckdb() as duck:
        duck.execute(f"CREATE TABLE clicks ({COLUMNS['clicks']})")
        for file in files:
            duck.execute(f"COPY clicks FROM '{file}' (FORMAT json)")
        return digest(duck.table("clicks"))


def on_weir(plan: Plan, parts: Sequence[Part], expected: Digest) -> tuple[list[Usage], int]:
    """The topic has no declared columns. The bytes are the whole data directory's."""
    runs = []
    with plan.server("--memory", WEIR_MEMORY) as server:
        sql.query(server, "CREATE TABLE clicks")
        for part in parts:
            with Meter(server.pid) as meter:
                feed(plan, server, part.files)
                sql.query(server, "ALTER TABLE clicks FLUSH")
            runs.append(meter.usage)
        require_same("Weir's table", lake.scan(server, "clicks"), expected)
        server.stop()
        return runs[1:], bytes_under(server.data)


def on_flink(plan: Plan, parts: Sequence[Part], expected: Digest) -> tuple[list[Usage], int, int]:
    """The bytes are those of the table, and of the log had the producer compressed it."""
    with stack(plan) as peers:
        side = OnFlink(plan, peers, [COPY], CHECKPOINT_S)
        runs = [replace(side.run(part, Pace()), stored_bytes=None) for part in parts]
        require_same("Flink's table", side.result(COPY), expected)
        peers.create_topics("compressed")
        for part in parts:
            feed(plan, peers.broker, {"compressed": part.files["clicks"]}, compression="zstd")
        return (
            runs[1:],
            bytes_under(peers.warehouse),
            bytes_under(peers.broker.data / "compressed-0"),
        )


def on_duckdb(files: Sequence[Path], expected: Digest) -> list[Cost]:
    """On one thread, from the page cache, with inferred columns and Weir's level of zstd."""
    runs = []
    written = [str(file.with_suffix(".parquet")) for file in files]
    with sql.local_duckdb() as duck:
        duck.execute("SET threads = 1")
        for file, parquet in zip(files, written, strict=True):
            start_s, start_cpu_s = time.perf_counter(), time.process_time()
            duck.execute(f"COPY (FROM '{file}') TO '{parquet}' (CODEC zstd, COMPRESSION_LEVEL 1)")
            runs.append(Cost(time.perf_counter() - start_s, time.process_time() - start_cpu_s))
        rows = duck.sql(f"SELECT * REPLACE (ts::TIMESTAMPTZ AS ts) FROM read_parquet({written})")
        require_same("DuckDB's files", rows.fetch_arrow_table(), expected)
    return runs[1:]


def compare(plan: Plan) -> Iterator[Figure]:
    """JSON from the producer to Iceberg, against Kafka and Flink, and DuckDB's JSON to Parquet"""
    plan.choose([])
    counts = [plan.sized(WARM_UP_CLICKS), *[plan.sized(CLICKS)] * plan.runs]
    yield Figure("clicks in a run", counts[-1])
    with plan.scratch("input") as directory:
        files = write_clicks(directory, counts)
        parts = [Part({"clicks": f}, {"clicks": n}) for f, n in zip(files, counts, strict=True)]
        expected = read_json(files)
        ours, our_bytes = on_weir(plan, parts, expected)
        yield from describe("Weir", ours)
        yield Figure("Weir, stored after all runs", our_bytes / MB, "MB")
        if not plan.with_peers:
            return
        floor = on_duckdb(files, expected)
        theirs, table_bytes, log_bytes = on_flink(plan, parts, expected)

    floor_cpu = summary("DuckDB, CPU", [cost.cpu_s for cost in floor], "s")
    yield floor_cpu
    yield summary("DuckDB, wall time", [cost.wall_s for cost in floor], "s")
    yield from describe("Kafka + Flink", theirs)
    yield Figure("Kafka, stored after all runs, with zstd", log_bytes / MB, "MB")
    yield Figure("Flink, stored after all runs", table_bytes / MB, "MB")
    peer = "Kafka + Flink to Iceberg"
    yield advantage(f"{peer}: CPU", ratio(theirs, ours, lambda run: run.cpu_s), 5)
    yield advantage(f"{peer}: memory", ratio(theirs, ours, lambda run: run.peak_bytes), 5)
    yield advantage(f"{peer}: bytes", (table_bytes + log_bytes) / our_bytes, 1 / 0.6)
    our_cpu_s = median(run.cpu_s for run in ours)
    yield advantage("DuckDB, JSON to Parquet: CPU", floor_cpu.value / our_cpu_s, 1 / 1.5)
