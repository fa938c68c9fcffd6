"""Whether overload slows producers down instead of filling memory."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.figures import Figure
from bench.workload import TOPIC, Workload, require_count
from harness import sql

PRODUCERS = 4


def memory(workload: Workload) -> Iterator[Figure]:
    """peak resident memory while four unthrottled producers share one table's decoder"""
    records = PRODUCERS * workload.records
    for limit_mib in (256, 1024):
        with workload.server("--memory", f"{limit_mib}MiB") as server:
            start_s = time.perf_counter()
            with ThreadPoolExecutor(PRODUCERS) as pool:
                list(pool.map(workload.produce, [server] * PRODUCERS))
            sql.query(server, f"ALTER TABLE {TOPIC} FLUSH")
            rate = records / (time.perf_counter() - start_s)
            require_count("the table", sql.scalar(server, f"SELECT count(*) FROM {TOPIC}"), records)
            peak_mib = server.peak_memory_bytes() / 2**20
        yield Figure(f"--memory {limit_mib}MiB, rate", rate, "records/s")
        yield Figure(f"--memory {limit_mib}MiB, peak", peak_mib, "MiB", at_most=limit_mib)
