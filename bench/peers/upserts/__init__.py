"""Upserts and partial updates, beside Paimon on Flink, and Fluss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.figures import Figure
from bench.peers.plan import Plan
from bench.peers.upserts import on_fluss, on_paimon, on_weir
from bench.peers.upserts.runs import Outcome
from bench.peers.upserts.work import CASES, Work, prepare
from bench.peers.usage import Usage, advantage, describe

TARGET = 3


def compare(plan: Plan) -> Iterator[Figure]:
    """JSON from the producer to a table with a primary key, changing random rows"""
    names = plan.choose(case.name for case in CASES)
    for case in (case for case in CASES if case.name in names):
        name = case.name.replace("_", " ")
        with prepare(plan, case) as work:
            ours = on_weir.run(plan, work)
            yield from describe(f"{name}, {on_weir.LABEL}", ours.usage[on_weir.LABEL])
            for theirs in _peers(plan, work):
                if theirs.digest != ours.digest:
                    raise RuntimeError(f"after {name}, {list(theirs.usage)} and Weir disagree")
                for peer, runs in theirs.usage.items():
                    yield from describe(f"{name}, {peer}", runs)
                    times = _cpu_s(runs) / _cpu_s(ours.usage[on_weir.LABEL])
                    figure = advantage(f"{name} per CPU-second, over {peer}", times, TARGET)
                    yield replace(figure, charted=peer != on_fluss.FROM_JSON)


def _peers(plan: Plan, work: Work) -> Iterator[Outcome]:
    if not plan.with_peers:
        return
    for mode in on_paimon.MODES:
        yield on_paimon.run(plan, work, mode)
    yield on_fluss.run(plan, work)


def _cpu_s(runs: Sequence[Usage]) -> float:
    """Of all runs together. A median could leave out the one that has a large compaction."""
    return sum(run.cpu_s for run in runs)
