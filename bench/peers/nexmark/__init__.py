"""The Nexmark queries, one at a time, from a producer of JSON to the query's result."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from statistics import geometric_mean

from bench.figures import Figure
from bench.peers.nexmark import events, on_flink, on_weir
from bench.peers.nexmark.agreement import require_agreement
from bench.peers.nexmark.flink_queries import QUERIES
from bench.peers.plan import Plan
from bench.peers.usage import Usage, advantage, describe, ratio, summary

TARGET = 10


def compare(plan: Plan) -> Iterator[Figure]:
    """events per CPU-second on each Nexmark query (cases q0 to q23), against Kafka and Flink SQL"""
    cases = plan.choose(["none", *(f"q{number}" for number in QUERIES)])
    numbers = [number for number in QUERIES if f"q{number}" in cases]
    with plan.scratch("events") as directory:
        stream = events.write(plan, directory)
        yield Figure("events in a run", stream.per_run)

        def report(side: str, runs: Sequence[Usage]) -> Iterator[Figure]:
            yield from describe(side, runs)
            rates = [stream.per_run / run.cpu_s for run in runs]
            yield summary(f"{side}, events", rates, "/CPU-s")

        if "none" in cases:
            with on_weir.warmed_up(plan, stream, None) as weir:
                yield from report("no query, Weir", weir.measure(stream))

        ratios = []
        with on_flink.session(plan, stream) if plan.with_peers else nullcontext() as flink:
            for number in numbers:
                with on_weir.warmed_up(plan, stream, number) as weir:
                    result = weir.result() if flink else []
                    ours = weir.measure(stream)
                yield from report(f"q{number}, Weir", ours)
                if flink:
                    require_agreement(number, result, flink.result_of_warm_up(number))
                    theirs = flink.measure(number)
                    yield from report(f"q{number}, Flink", theirs)
                    ratios.append(ratio(theirs, ours, lambda run: run.cpu_s))
                    yield Figure(f"q{number}, Weir's advantage", ratios[-1], "x")
    if ratios:
        label = "Nexmark: events per CPU-second, against Kafka + Flink"
        yield advantage(label, geometric_mean(ratios), TARGET)
