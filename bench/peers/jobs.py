"""Four stream jobs at a freshness of a second, against Kafka and Flink SQL."""

from collections.abc import Iterator
from statistics import geometric_mean

from bench.figures import Figure
from bench.peers.clicks import Shop, require_same
from bench.peers.plan import Plan
from bench.peers.sides import QUERIES, OnFlink, OnWeir, Pace, Query, Side
from bench.peers.stack import stack
from bench.peers.usage import Usage, advantage, describe, ratio

FRESHNESS_S = 1
CLICKS = 300_000  # Of a run, and of the warm-up.

# In a flood neither side would be fresh. One that cannot keep up shows it in its wall time.
PACE = Pace(rate=30_000)

WEIR_MEMORY = "2GiB"  # As the two heaps.

# Flink's manual advises RocksDB for state that grows, and the heap for state that fits. So a job
# with state runs both ways, and the cheaper counts.
HEAP_WITH_STATE = "2g"


def measure(side: Side, shop: Shop, query: Query) -> list[Usage]:
    """The runs follow each other in one job, so its state grows from each to the next."""
    if "products" in query.topics:
        side.run(shop.products, Pace())
    _warm_up, *runs = [side.run(part.of(query.topics), PACE) for part in shop.parts]
    require_same(
        f"{query.name} {type(side).__name__}", side.result(query), shop.answer(query.select)
    )
    return runs


def compare(plan: Plan) -> Iterator[Figure]:
    """From the producer to a result table that is a second behind, against Kafka and Flink SQL"""
    names = plan.choose(query.name for query in QUERIES)
    advantages, loaded_advantages = [], []
    with plan.scratch("input") as directory:
        shop = Shop(directory, [plan.sized(CLICKS)] * (1 + plan.runs))
        yield Figure("clicks in a run", plan.sized(CLICKS))
        for query in (query for query in QUERIES if query.name in names):
            label = query.name.replace("_", " ")
            with plan.server("--memory", WEIR_MEMORY) as server:
                ours = measure(OnWeir(plan, server, [query], FRESHNESS_S), shop, query)
            yield from describe(f"{label}, Weir", ours)
            with plan.server("--memory", WEIR_MEMORY) as server:
                weir = OnWeir(plan, server, [query], FRESHNESS_S, loaded=True)
                loaded = measure(weir, shop, query)
            yield from describe(f"{label}, Weir loaded each second", loaded)
            if not plan.with_peers:
                continue
            ratios = []
            for on_heap in (False, True) if query.state_grows else (False,):
                with stack(plan, heap=HEAP_WITH_STATE if on_heap else "1g") as peers:
                    side = OnFlink(plan, peers, [query], FRESHNESS_S, state_on_heap=on_heap)
                    theirs = measure(side, shop, query)
                yield from describe(f"{label}, Kafka + Flink{' on the heap' * on_heap}", theirs)
                ratios.append(ratio(theirs, ours, lambda run: run.cpu_s))
            advantages.append(min(ratios))
            yield advantage(f"Flink SQL, {label}: CPU", advantages[-1], 3)
            loaded_advantages.append(min(ratios) / ratio(loaded, ours, lambda run: run.cpu_s))
            yield Figure("  loaded each second", loaded_advantages[-1], "x")
    if len(advantages) == len(QUERIES):
        yield advantage("Flink SQL, four jobs at 1 s: CPU", geometric_mean(advantages), 10)
        yield Figure("  loaded each second", geometric_mean(loaded_advantages), "x")
