"""What a side spends on a piece of work, and how runs of two sides are reported."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Self

import psutil

from bench.figures import Figure

SAMPLE_PERIOD_S = 0.1
MB = 1e6


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    wall_s: float
    peak_bytes: int  # Resident, of all the side's processes together.
    mean_bytes: float  # Over the wall time, so their product is memory-time.
    stored_bytes: int | None = None


class Meter:
    """Measures some running processes for the length of a `with` block, and then has `usage`."""

    usage: Usage

    def __init__(self, *pids: int) -> None:
        self._processes = [psutil.Process(pid) for pid in pids]
        self._resident_bytes: list[int] = []
        self._ended = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._start_s, self._start_cpu_s = time.perf_counter(), self._cpu_s()
        self._sampler.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        wall_s = time.perf_counter() - self._start_s
        self._ended.set()
        self._sampler.join()
        if failure is None:
            sizes = [*self._resident_bytes, self._resident()]
            cpu_s = self._cpu_s() - self._start_cpu_s
            self.usage = Usage(cpu_s, wall_s, max(sizes), sum(sizes) / len(sizes))

    def _cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes)

    def _resident(self) -> int:
        return sum(process.memory_info().rss for process in self._processes)

    def _sample(self) -> None:
        with suppress(psutil.NoSuchProcess):  # Leaving the block reports it.
            while not self._ended.wait(SAMPLE_PERIOD_S):
                self._resident_bytes.append(self._resident())


def bytes_under(*directories: Path) -> int:
    """Less the holes that Kafka leaves in its index files. Their server may still be running."""
    total = 0
    for path in (path for root in directories for path in root.rglob("*") if path.is_file()):
        with suppress(FileNotFoundError):
            file = path.stat()
            total += min(file.st_size, file.st_blocks * 512)
    return total


def summary(label: str, values: Sequence[float], unit: str) -> Figure:
    spread = (min(values), max(values)) if len(values) > 1 else None
    return Figure(label, median(values), unit, spread=spread)


def describe(side: str, runs: Sequence[Usage]) -> Iterator[Figure]:
    """The median and the range of each measure."""
    yield summary(f"{side}, CPU", [run.cpu_s for run in runs], "s")
    yield summary(f"{side}, wall time", [run.wall_s for run in runs], "s")
    yield summary(f"{side}, peak memory", [run.peak_bytes / MB for run in runs], "MB")
    if stored := [run.stored_bytes / MB for run in runs if run.stored_bytes is not None]:
        yield summary(f"{side}, stored", stored, "MB")


def ratio(above: Sequence[Usage], below: Sequence[Usage], of: Callable[[Usage], float]) -> float:
    return median(map(of, above)) / median(map(of, below))


def advantage(label: str, times: float, target: float) -> Figure:
    """How many times better Weir is than the peer. These are the bars of the chart."""
    return Figure(label, times, "x", at_least=target, charted=True)
