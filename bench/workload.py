"""What the benchmarks share: their size, fresh servers, and the generated events."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness import Server, lake, run_weir, sql

TOPIC = "clicks"


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float


@dataclass(frozen=True)
class Workload:
    directory: Path
    records: int
    seconds: float
    runs: int
    size: str | None = None  # Of the records, in the comparisons with Apache Kafka.
    side: str | None = None
    minutes: float = 10

    @contextmanager
    def server(self, *flags: str) -> Iterator[Server]:
        root = self.directory / "server"
        with Server(root, *flags) as server:
            yield server
        shutil.rmtree(root)

    def produce(self, server: Server) -> None:
        """As fast as the server takes them, with librdkafka, idempotent and uncompressed."""
        run_weir("datagen", "--count", str(self.records), *to_topic(server))

    def ingest(self) -> Cost:
        """What a fresh server spends from the first record until the last is in Parquet."""
        with self.server() as server:
            process = psutil.Process(server.pid)
            start_s, start_cpu_s = time.perf_counter(), sum(process.cpu_times()[:2])
            self.produce(server)
            sql.query(server, f"ALTER TABLE {TOPIC} FLUSH")
            cost = Cost(time.perf_counter() - start_s, sum(process.cpu_times()[:2]) - start_cpu_s)
            with lake.file_catalog(server) as catalog:
                files = catalog.load_table(("main", TOPIC)).scan().plan_files()
            require_count("Parquet", sum(task.file.record_count for task in files), self.records)
        return cost


def to_topic(server: Server) -> tuple[str, ...]:
    return "--kafka", server.kafka, "--topic", TOPIC


def require_count(place: str, found: int, expected: int) -> None:
    """A figure counts only if the work was done."""
    if found != expected:
        raise RuntimeError(f"{place} holds {found} records, not {expected}")
