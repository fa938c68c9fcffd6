"""Whether overload slows producers down instead of filling memory."""

import time
from collections.abc import Iterator

from bench.figures import Figure
from bench.workload import TOPIC, Workload, require_count
from harness import sql
from harness.flood import BATCH_RECORDS, flood


def memory(workload: Workload) -> Iterator[Figure]:
    """peak resident memory while a producer outruns the decoder"""
    records = 2 * workload.records // BATCH_RECORDS * BATCH_RECORDS
    for limit_mib in (256, 1024):
        with workload.server("--memory", f"{limit_mib}MiB") as server:
            start_s = time.perf_counter()
            held_back_ms = flood(server, TOPIC, records)
            sql.query(server, f"ALTER TABLE {TOPIC} FLUSH")
            rate = records / (time.perf_counter() - start_s)
            require_count("the table", sql.scalar(server, f"SELECT count(*) FROM {TOPIC}"), records)
            peak_mib = server.peak_memory_bytes() / 2**20
        label = f"--memory {limit_mib}MiB"
        yield Figure(f"{label}, rate", rate, "records/s")
        yield Figure(f"{label}, producer held back", held_back_ms, "ms", at_least=1)
        yield Figure(f"{label}, peak", peak_mib, "MiB", at_most=limit_mib)
