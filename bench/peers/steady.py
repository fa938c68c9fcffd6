"""The four stream jobs at a modest rate and a long freshness, against a Flink job that stays up."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from bench.figures import Figure
from bench.peers.clicks import Shop, require_same
from bench.peers.plan import Plan
from bench.peers.sides import QUERIES, OnFlink, OnWeir, Pace, Side
from bench.peers.stack import stack
from bench.peers.usage import MB, Usage, advantage, summary

FRESHNESS_S = {"10s": 10, "1min": 60, "5min": 300}
MODELLED_S = {"1h": 3600, "8h": 8 * 3600}
TARGETS_AT = "5min"

WINDOW_S = 300  # Of a run: a whole number of periods at each freshness.
CLICKS_PER_S = 1000
WARM_UP_CLICKS = 200_000
LINGER_MS = 100  # Nobody waits for these records, so a producer lets batches form.
WEIR_MEMORY = "1GiB"  # As each of the two heaps.


@dataclass(frozen=True)
class Rent:
    """What a side takes for as long as it is up."""

    cores: float
    mean_bytes: float

    @classmethod
    def of(cls, runs: Sequence[Usage]) -> "Rent":
        return cls(median(r.cpu_s / r.wall_s for r in runs), median(r.mean_bytes for r in runs))


def figures(label: str, runs: Sequence[Usage]) -> Iterator[Figure]:
    yield summary(f"{label}, CPU", [r.cpu_s / r.wall_s * 3600 for r in runs], "s an hour")
    yield summary(f"{label}, mean memory", [r.mean_bytes / MB for r in runs], "MB")
    yield summary(f"{label}, peak memory", [r.peak_bytes / MB for r in runs], "MB")
    if (stored_bytes := runs[-1].stored_bytes) is not None:
        yield Figure(f"{label}, stored after all runs", stored_bytes / MB, "MB")


def run_together(sides: Sequence[Side], shop: Shop, window_s: int) -> dict[Side, list[Usage]]:
    """They warm up in turn. A window leaves most of the machine idle, so they share it."""
    warm_up, *windows = shop.parts
    for side in sides:
        side.run(shop.products, Pace())
        side.run(warm_up, Pace())

    def run(side: Side) -> list[Usage]:
        return [side.run(each, Pace(each.records / window_s, LINGER_MS)) for each in windows]

    with ThreadPoolExecutor(len(sides)) as pool:
        usages = dict(zip(sides, pool.map(run, sides), strict=True))
    for query in QUERIES:
        expected = shop.answer(query.select)
        for side in sides:
            require_same(f"{query.name} {type(side).__name__}", side.result(query), expected)
    return usages


def modelled(rents: Mapping[str, Rent], freshness_s: int) -> Rent:
    """CPU is a + b / freshness, through the two longest that were measured. Memory is as at the
    longest. A side that did not gain by the longer of them gains no more."""
    (near, near_s), (far, far_s) = [(rents[name], s) for name, s in FRESHNESS_S.items()][-2:]
    per_refresh_s = max(0, near.cores - far.cores) / (1 / near_s - 1 / far_s)
    return Rent(far.cores - per_refresh_s * (1 / far_s - 1 / freshness_s), far.mean_bytes)


def compare(plan: Plan) -> Iterator[Figure]:
    """The four jobs together at 1,000 clicks a second, against an always-on Flink job"""
    chosen = {name: FRESHNESS_S[name] for name in plan.choose(FRESHNESS_S)}
    window_s = plan.sized(WINDOW_S)
    yield Figure("window", window_s, "s")
    with plan.scratch("input") as directory, ExitStack() as running:
        shop = Shop(directory, [plan.sized(WARM_UP_CLICKS), *[CLICKS_PER_S * window_s] * plan.runs])
        weirs, flinks = {}, {}
        for name, seconds in chosen.items():
            server = running.enter_context(
                plan.server("--memory", WEIR_MEMORY, name=f"weir-{name}")
            )
            weirs[name] = OnWeir(plan, server, QUERIES, seconds)
            if plan.with_peers:
                peers = running.enter_context(stack(plan, name=f"stack-{name}"))
                flinks[name] = OnFlink(plan, peers, QUERIES, seconds)
        usages = run_together([*flinks.values(), *weirs.values()], shop, window_s)

    alone = {name: side.flink_alone[-plan.runs :] for name, side in flinks.items()}
    ours = {name: Rent.of(usages[side]) for name, side in weirs.items()}
    theirs = {name: Rent.of(runs) for name, runs in alone.items()}
    for name in chosen:
        yield from figures(f"{name}, Weir", usages[weirs[name]])
        if name not in theirs:
            continue
        yield from figures(f"{name}, Flink", alone[name])
        yield from figures(f"{name}, Kafka + Flink", usages[flinks[name]])
        yield from ratios(name, theirs[name], ours[name])
    if theirs.keys() == FRESHNESS_S.keys():
        for name, seconds in MODELLED_S.items():
            yield from ratios(f"{name} (model)", modelled(theirs, seconds), modelled(ours, seconds))


def ratios(freshness: str, theirs: Rent, ours: Rent) -> Iterator[Figure]:
    """Of Flink's JVM alone, without its broker, to Weir's whole server."""
    measures = (
        ("CPU", theirs.cores / ours.cores, 20),
        ("memory-time", theirs.mean_bytes / ours.mean_bytes, 10),
    )
    for measure, times, target in measures:
        label = f"Always-on Flink at {freshness}: {measure}"
        yield (
            advantage(label, times, target)
            if freshness == TARGETS_AT
            else Figure(label, times, "x")
        )
