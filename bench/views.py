"""What materialized tables cost, and how stale they get.

A refresh's time is that of the whole REFRESH statement as a client sees it, commit included. Its
CPU is the whole server's meanwhile. Writes are decoded before either clock starts, since a
recompute needs that as much. Each table is checked against a batch run once it is measured.
"""

import itertools
import random
import time
from collections.abc import Iterator
from statistics import geometric_mean, median

from bench.figures import Figure, percentile
from bench.workload import TOPIC, Cost, Workload, to_topic
from harness import Server, spawn_weir, wait_until
from harness.tpc import Benchmark
from harness.twin import Twin

SHAPES = {
    "filter": "SELECT id, amount * 2 AS twice FROM {facts} WHERE amount % 10 = 0",
    "aggregate": "SELECT shop, count(*) AS n, sum(amount) AS total FROM {facts} GROUP BY shop",
    "join": "SELECT id, amount, region FROM {facts} JOIN {facts}_shops USING (shop)",
    "top-N": "SELECT id, amount FROM {facts} ORDER BY amount DESC, id LIMIT 100",
}
STRATEGIES = ("INDEXED", "SCANNED", "PARTITION", "FULL")
ROWS_PER_SHOP = 100
WARMING_ROUNDS = 2

# State is saved each minute, so a run this long includes a save.
SECONDS_WITH_A_SAVE = 70


def cpu_seconds(server: Server) -> float:
    """From the clock that clock_getcpuclockid() names, since psutil's counts only ticks."""
    return time.clock_gettime((~server.pid << 3) | 2)


def timed(twin: Twin, statement: str) -> Cost:
    start_s, start_cpu_s = time.perf_counter(), cpu_seconds(twin.server)
    twin.read(statement)
    return Cost(time.perf_counter() - start_s, cpu_seconds(twin.server) - start_cpu_s)


def timed_refresh(twin: Twin, view: str) -> Cost:
    return timed(twin, f"ALTER MATERIALIZED TABLE {view} REFRESH")


def materialize_suspended(twin: Twin, view: str, query: str, strategy: str = "AUTO") -> None:
    """With the default freshness, so that the cost model chooses as it would by default."""
    twin.read(f"CREATE MATERIALIZED TABLE {view} STRATEGY = {strategy} AS {query}")
    twin.read(f"ALTER MATERIALIZED TABLE {view} SUSPEND")


def require_right(twin: Twin, view: str) -> None:
    if differences := twin.read(f"CHECK MATERIALIZED TABLE {view}"):
        raise RuntimeError(f"{view} differs from a batch run: {differences[:5]}")


class Facts:
    """A table of sales, and one of their shops."""

    def __init__(self, twin: Twin, name: str, rows: int) -> None:
        self._twin, self._name, self._rows = twin, name, rows
        self._first = 0
        twin.read(f"CREATE TABLE {name} AS {self._sales(0, rows)}")
        shops = f"range({rows // ROWS_PER_SHOP}) r(shop)"
        twin.read(f"CREATE TABLE {name}_shops AS SELECT shop, shop % 50 AS region FROM {shops}")
        twin.read(f"ALTER TABLE {name} FLUSH")

    def materialize(self, view: str, shape: str, strategy: str = "AUTO") -> None:
        materialize_suspended(self._twin, view, SHAPES[shape].format(facts=self._name), strategy)

    def change(self, rows: int) -> None:
        """The oldest rows go and as many new ones come, half of `rows` each."""
        half, end = max(rows // 2, 1), self._first + self._rows
        self._first += half
        self._twin.read(f"DELETE FROM {self._name} WHERE id < {self._first}")
        self._twin.read(f"INSERT INTO {self._name} {self._sales(end, end + half)}")
        self._twin.read(f"FROM {self._name} LIMIT 1")

    def _sales(self, first: int, end: int) -> str:
        shop = f"(hash(id) % {self._rows // ROWS_PER_SHOP})::BIGINT"
        amount = "(hash(id, 1) % 1000000)::BIGINT"
        return f"SELECT id, {shop} AS shop, {amount} AS amount FROM range({first}, {end}) r(id)"


def view_scaling(workload: Workload) -> Iterator[Figure]:
    """a refresh after a 1,000-row change, on a table and on one ten times as large"""
    sizes = {"small": workload.records // 25, "large": workload.records // 25 * 10}
    with workload.server() as server, Twin(server) as twin:
        tables = {name: Facts(twin, name, rows) for name, rows in sizes.items()}
        for shape in SHAPES:
            times_ms: dict[str, list[float]] = {name: [] for name in tables}
            for name, table in tables.items():
                table.materialize(f"{name}_view", shape)
            for _, name in itertools.product(range(10 + 5 * workload.runs), tables):
                tables[name].change(1000)
                times_ms[name].append(timed_refresh(twin, f"{name}_view").wall_s * 1000)
            warm_ms = {name: median(times[10:]) for name, times in times_ms.items()}
            for name, rows in sizes.items():
                strategy = twin.last_refresh(f"{name}_view")["strategy"]
                yield Figure(f"{shape}, {rows:,} rows ({strategy})", warm_ms[name], "ms")
                require_right(twin, f"{name}_view")
                twin.read(f"DROP MATERIALIZED TABLE {name}_view")
            yield Figure(f"{shape}, ratio", warm_ms["large"] / warm_ms["small"], "x", at_most=1.5)


def view_choice(workload: Workload) -> Iterator[Figure]:
    """the CPU of the strategy that is chosen, over that of the best one forced"""
    rows = workload.records // 10
    ways = ("AUTO", *STRATEGIES)
    with workload.server() as server, Twin(server) as twin:
        table = Facts(twin, "facts", rows)
        for shape in ("aggregate", "join"):
            for way in ways:
                table.materialize(f"by_{way}", shape, way)
            for percent in (0.01, 0.1, 1, 10, 100):
                cpu_s: dict[str, list[float]] = {way: [] for way in ways}
                for _ in range(WARMING_ROUNDS + workload.runs):
                    table.change(round(rows * percent / 100))
                    for way in ways:
                        cpu_s[way].append(timed_refresh(twin, f"by_{way}").cpu_s)
                        twin.read(f"FROM by_{way} LIMIT 1")
                warm_s = {way: median(times[WARMING_ROUNDS:]) for way, times in cpu_s.items()}
                best = min(STRATEGIES, key=warm_s.__getitem__)
                chosen = twin.last_refresh("by_AUTO")["strategy"]
                label = f"{shape}, {percent:g}%: {chosen} / {best.lower()}"
                yield Figure(label, warm_s["AUTO"] / warm_s[best], "x", at_most=1.5)
            for way in ways:
                require_right(twin, f"by_{way}")
                twin.read(f"DROP MATERIALIZED TABLE by_{way}")


def view_tpch(workload: Workload) -> Iterator[Figure]:
    """the CPU of a TPC-H query, over that of its refresh once 0.1% of each table has changed"""
    scale = workload.records / 5_000_000
    yield Figure("scale factor", scale)
    with workload.server() as server, Twin(server) as twin:
        benchmark, chance = Benchmark(twin, "tpch", scale), random.Random(1)
        queries = benchmark.queries
        tables = sorted({table for number in queries for table in benchmark.tables_of(number)})
        for table in tables:
            benchmark.load(table)

        # Before there are tables that could answer them, or deleted rows to slow them down.
        batch_s = {
            n: min(timed(twin, query).cpu_s for _ in range(2)) for n, query in queries.items()
        }

        # All at once, since a change that is spread over a table takes far longer than a refresh.
        for number, query in queries.items():
            materialize_suspended(twin, f"q{number}", query)
        refresh_s: dict[int, list[float]] = {number: [] for number in queries}
        for _ in range(WARMING_ROUNDS + workload.runs):
            for table in tables:
                if rows := round(benchmark.count(table) / 3000):
                    benchmark.change(table, chance, rows)
                    twin.read(f"FROM {table} LIMIT 1")
            for number, times in refresh_s.items():
                times.append(timed_refresh(twin, f"q{number}").cpu_s)

        ratios = []
        for number, times in refresh_s.items():
            benchmark.check(number)
            warm_s = median(times[WARMING_ROUNDS:])
            ratios.append(batch_s[number] / warm_s)
            label = f"Q{number}, {batch_s[number] * 1e3:.0f} ms / {warm_s * 1e3:.1f} ms"
            yield Figure(label, ratios[-1], "x")
        yield Figure("geometric mean", geometric_mean(ratios), "x", at_least=20)


def staleness_ms(twin: Twin, seconds: float) -> list[float]:
    """At random moments, the age of the oldest acknowledged record that the last view lacks.

    The view's newest record tells. A record's timestamp is from before it was sent, so this errs on
    the high side, by the producer's own delay.
    """
    samples, pauses = [], random.Random(1)
    end_s = time.perf_counter() + seconds
    while time.perf_counter() < end_s:
        [(newest_ms,)] = twin.read("SELECT epoch_ms(newest) FROM third")
        samples.append(time.time() * 1000 - newest_ms)
        time.sleep(pauses.uniform(0, 0.02))
    return samples


def view_staleness(workload: Workload) -> Iterator[Figure]:
    """of the last of three views in a chain, under a steady load"""
    rate = 20_000
    chain = {
        "first": f"SELECT user_id, count(*) n, max(__timestamp) newest FROM {TOPIC} GROUP BY ALL",
        "second": "SELECT n, count(*) AS users, max(newest) AS newest FROM first GROUP BY n",
        "third": "SELECT sum(n * users) AS clicks, max(newest) AS newest FROM second",
    }
    yield Figure("load offered", rate, "records/s")
    has_save = workload.seconds >= SECONDS_WITH_A_SAVE
    hint = "with a save of state" if has_save else f"a save needs --seconds {SECONDS_WITH_A_SAVE}"
    yield Figure(f"each run ({hint})", workload.seconds, "s")
    for freshness_ms in (1000, 100):
        with workload.server() as server, Twin(server) as twin:
            with spawn_weir("datagen", "--rate", str(rate), *to_topic(server)):
                wait_until(lambda: twin.read("FROM sys.tables WHERE row_count > 0"), "the load")
                for name, query in chain.items():
                    freshness = f"FRESHNESS = INTERVAL {freshness_ms} MILLISECOND"
                    twin.read(f"CREATE MATERIALIZED TABLE {name} {freshness} AS {query}")
                samples = staleness_ms(twin, workload.seconds)
            for name in chain:
                require_right(twin, name)
            label = f"freshness {freshness_ms} ms"
            yield Figure(f"{label}, p50", percentile(samples, 50), "ms")
            yield Figure(f"{label}, p99", percentile(samples, 99), "ms", at_most=freshness_ms)
            yield Figure(f"{label}, worst", max(samples), "ms")
