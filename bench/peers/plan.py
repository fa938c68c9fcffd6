"""How large a run of the comparisons is, and where it keeps its files."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Server


class UnknownCase(Exception):
    pass


@dataclass(frozen=True)
class Plan:
    directory: Path
    runs: int
    scale: float  # Of every input. The published figures are at 1.
    cases: frozenset[str]  # Of the comparison's own; none means all.
    with_peers: bool

    def sized(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def choose(self, cases: Iterable[str]) -> list[str]:
        """Those that were asked for, of all that a comparison has."""
        known = list(cases)
        if unknown := self.cases.difference(known):
            raise UnknownCase(
                f"{min(unknown)} is not among its cases: {', '.join(known) or 'none'}"
            )
        return [case for case in known if not self.cases or case in self.cases]

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        path = self.directory / name
        path.mkdir()
        yield path
        shutil.rmtree(path)

    @contextmanager
    def server(self, *flags: str, name: str = "weir") -> Iterator[Server]:
        with self.scratch(name) as root, Server(root, *flags) as server:
            yield server
