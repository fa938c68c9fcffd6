"""The cost of turning JSON into Parquet, in Weir and in DuckDB."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.figures import Figure
from bench.workload import Cost, Workload, require_count
from harness import sql, weir_binary

SAMPLE_RECORDS = 20_480  # DuckDB's default.


def convert_with_duckdb(events: Path, records: int, sample: int = SAMPLE_RECORDS) -> Cost:
    """On one thread, inferring the columns as Weir does, from a file in the page cache."""
    parquet = events.with_suffix(".parquet")
    with sql.local_duckdb() as duck:
        duck.execute("SET threads = 1")
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        duck.read_json(str(events), sample_size=sample).write_parquet(
            str(parquet), compression="zstd"
        )
        cost = Cost(time.perf_counter() - start_s, time.process_time() - start_cpu_s)
        require_count("DuckDB's file", len(duck.read_parquet(str(parquet))), records)
    parquet.unlink()
    return cost


def ingest(workload: Workload) -> Iterator[Figure]:
    """JSON from the Kafka socket to Parquet, with the last flush, beside DuckDB on one thread"""
    records, events = workload.records, workload.directory / "events.jsonl"
    with events.open("wb") as file:
        subprocess.run([weir_binary(), "datagen", "--count", str(records)], stdout=file, check=True)
    yield Figure("records", records)
    yield Figure("mean record", events.stat().st_size / records - 1, "bytes")

    # In turns, so that a change in the machine's speed falls on both.
    runs = [(workload.ingest(), convert_with_duckdb(events, records)) for _ in range(workload.runs)]
    events.unlink()
    for name, costs in zip(("Weir", "DuckDB"), zip(*runs, strict=True), strict=True):
        yield Figure(f"{name}, rate", records / median(c.wall_s for c in costs), "records/s")
        yield Figure(
            f"{name}, CPU per record", median(c.cpu_s for c in costs) / records * 1e6, "µs"
        )
    ratio = median(weir.cpu_s / duck.cpu_s for weir, duck in runs)
    yield Figure("Weir's CPU over DuckDB's", ratio, "x", at_most=2)
