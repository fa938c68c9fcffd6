"""TPC-H, TPC-DS and the flat Star Schema Benchmark in Weir, DuckDB, Spark and ClickHouse.

A case is a data set. Naming a peer as a case too leaves out the other peers.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean, median

from bench.figures import Figure
from bench.peers.analytics import answers, engines, star_schema
from bench.peers.analytics.data_sets import DataSet
from bench.peers.analytics.engines import Engine
from bench.peers.plan import Plan
from bench.peers.usage import Meter, Usage, advantage, describe, ratio
from harness import Server, sql

DATA_SETS = {
    "tpch-1": DataSet("tpch", 1),
    "tpcds-1": DataSet("tpcds", 1),
    "ssb": DataSet("ssb", 1),
    "tpch-10": DataSet("tpch", 10),
    "tpcds-10": DataSet("tpcds", 10),
}

# A peer's time over Weir's. Beside DuckDB, Weir may take 1.15 times as long.
TARGETS = {
    "tpch": {"DuckDB": 1 / 1.15, "Spark": 7},
    "tpcds": {"DuckDB": 1 / 1.15, "Spark": 9},
    "ssb": {"DuckDB": 1 / 1.15, "ClickHouse": 1.2},
}
WARM_UP_PASSES = 2
MAX_SPARK_WARM_UP_QUERIES = 22
MAX_SPARK_WARM_UP_S = 90
PEERS = {peer.lower() for targets in TARGETS.values() for peer in targets}


@dataclass(frozen=True)
class Pass:
    """Each query once."""

    usage: Usage
    seconds: dict[str, float]
    rows: dict[str, list[sql.Row]]


def run_pass(engine: Engine, queries: Mapping[str, str], most_s: float = math.inf) -> Pass:
    seconds, rows = {}, {}
    with Meter(engine.pid) as meter:
        for name, text in queries.items():
            seconds[name], rows[name] = engine.run(text)
            if sum(seconds.values()) > most_s:
                break
    usage = replace(meter.usage, wall_s=sum(seconds.values()), stored_bytes=engine.stored_bytes)
    return Pass(usage, seconds, rows)


@dataclass(frozen=True)
class Passes:
    warming: list[Pass]
    timed: list[Pass]

    @classmethod
    def of(cls, side: str, engine: Engine, queries: Mapping[str, str], runs: int) -> "Passes":
        if side == "Spark":  # One pass takes it as long as tens of them take the others.
            step = math.ceil(len(queries) / MAX_SPARK_WARM_UP_QUERIES)
            some = dict(list(queries.items())[::step])
            return cls([run_pass(engine, some, MAX_SPARK_WARM_UP_S)], [run_pass(engine, queries)])
        passes = [run_pass(engine, queries) for _ in range(WARM_UP_PASSES + runs)]
        return cls(passes[:WARM_UP_PASSES], passes[WARM_UP_PASSES:])

    @property
    def usages(self) -> list[Usage]:
        return [each.usage for each in self.timed]

    def seconds(self, query: str) -> float:
        return median(each.seconds[query] for each in self.timed)

    def figures(self, label: str) -> Iterator[Figure]:
        for number, each in enumerate(self.warming, 1):
            yield Figure(f"{label}, warm-up {number}", each.usage.wall_s, "s")
        yield from describe(label, self.usages)


def open_peer(
    peer: str, server: Server, data: DataSet, scratch: Path
) -> AbstractContextManager[Engine]:
    if peer == "ClickHouse":
        return engines.clickhouse(data.files()[star_schema.TABLE], scratch)
    return (engines.spark_on_tables if peer == "Spark" else engines.duckdb_on_files)(
        server, scratch
    )


def require_agreement(
    peer: str, theirs: Passes, ours: Passes, queries: Mapping[str, str], weir: Engine
) -> None:
    """With every pass of Weir's, since those from files and from its cache run other code."""
    differences = {
        name: difference
        for each in ours.warming + ours.timed
        for name, text in queries.items()
        if (
            difference := answers.difference(
                text, theirs.timed[-1].rows[name], each.rows[name], lambda q: weir.run(q)[1]
            )
        )
    }
    if differences:
        listed = "".join(f"\n{name} {difference}" for name, difference in differences.items())
        raise RuntimeError(f"{peer} disagrees with Weir:{listed}")


def compare_on(data: DataSet, peers: Mapping[str, float], plan: Plan) -> Iterator[Figure]:
    queries = data.queries()
    with plan.server() as server:
        engines.load(server, data.files())
        with engines.weir(server) as weir:
            ours = Passes.of("Weir", weir, queries, plan.runs)
            yield from ours.figures(f"{data}, Weir")
            for peer, target in peers.items():
                with (
                    plan.scratch(peer) as scratch,
                    open_peer(peer, server, data, scratch) as engine,
                ):
                    theirs = Passes.of(peer, engine, queries, plan.runs)
                yield from theirs.figures(f"{data}, {peer}")
                require_agreement(peer, theirs, ours, queries, weir)

                label = f"{data}, {peer}'s time over Weir's"
                times = {name: theirs.seconds(name) / ours.seconds(name) for name in queries}
                worst = min(times, key=times.__getitem__)
                yield advantage(
                    label, ratio(theirs.usages, ours.usages, lambda u: u.wall_s), target
                )
                first_s = ours.warming[0].usage.wall_s
                their_s = median(usage.wall_s for usage in theirs.usages)
                yield Figure("  over Weir's first pass", their_s / first_s, "x")
                yield Figure("  geometric mean of the queries", geometric_mean(times.values()), "x")
                yield Figure(f"  Weir's worst query, {worst}", times[worst], "x")
                yield Figure("  queries that Weir loses", sum(each < 1 for each in times.values()))


def compare(plan: Plan) -> Iterator[Figure]:
    """TPC-H, TPC-DS and flat SSB beside DuckDB on the same files, Spark and ClickHouse"""
    named_peers = replace(plan, cases=plan.cases & PEERS).choose(PEERS)
    for case in replace(plan, cases=plan.cases - PEERS).choose(DATA_SETS):
        data = DATA_SETS[case]
        peers = {
            peer: target
            for peer, target in TARGETS[data.suite].items()
            if plan.with_peers and peer.lower() in named_peers
        }
        yield from compare_on(replace(data, scale=data.scale * plan.scale), peers, plan)
