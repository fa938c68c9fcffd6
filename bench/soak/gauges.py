"""What a server holds, measured from outside it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from harness import Server

MB = 1e6


class Gauge(NamedTuple):
    name: str
    slack: float = 0


GAUGES = (
    Gauge("memory MB"),
    Gauge("handles", slack=4),
    Gauge("threads", slack=1),
    Gauge("log MB", slack=2),
    Gauge("metadata MB"),
    Gauge("metadata files"),
    Gauge("catalog MB", slack=0.5),  # The times of commits are thinned only past 65,536.
    Gauge("state MB", slack=4),  # A memtable, which RocksDB writes out whole.
    Gauge("data MB"),
    Gauge("data files"),
)


def file_sizes(root: Path, directory_name: str | None = None) -> Iterator[int]:
    """At any depth, or only in the directories of that name."""
    for directory, _, names in os.walk(root):
        if directory_name in (None, os.path.basename(directory)):
            for name in names:
                with suppress(FileNotFoundError):
                    yield os.stat(f"{directory}/{name}").st_size


def read_gauges(server: Server) -> tuple[float, ...]:
    """In the order of GAUGES."""
    process = psutil.Process(server.pid)
    memory = process.memory_info()
    metadata = list(file_sizes(server.data / "warehouse", "metadata"))
    data = list(file_sizes(server.data / "warehouse", "data"))
    return (
        (memory.rss - memory.shared) / MB,  # Mapped code that is paged out could hide a leak.
        process.num_fds(),
        process.num_threads(),
        sum(file_sizes(server.data / "wal")) / MB,
        sum(metadata) / MB,
        len(metadata),
        sum(path.stat().st_size for path in server.data.glob("catalog.db*")) / MB,
        sum(file_sizes(server.data / "state")) / MB,
        sum(data) / MB,
        len(data),
    )
