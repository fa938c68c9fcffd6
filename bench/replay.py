"""The cost of giving a consumer its bytes back from Parquet."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench import peers
from bench.figures import Figure
from bench.ingest import SAMPLE_RECORDS, convert_with_duckdb
from bench.peers import KAFKA, WEIR_JSON, Contender
from bench.workload import TOPIC, Cost, Workload
from harness import Server, sql

# A consumer that closes waits out its last fetch.
NO_WAIT = {"fetch.max.wait.ms": 1}


def measure(workload: Workload, contender: Contender, file: Path) -> tuple[int, list[Cost]]:
    """Weir restarts before each round, so its caches are empty. The first warms up the JVMs."""
    costs = []
    with (
        contender.start(workload, [TOPIC]) as broker,
        peers.client(broker, file, [TOPIC], NO_WAIT) as client,
    ):
        [records] = client.ask("fill")
        for _ in range(1 + workload.runs):
            if isinstance(broker, Server):
                sql.query(broker, f"ALTER TABLE {TOPIC} OPTIMIZE")
                broker.restart(same_ports=True)
            meter = peers.Meter(broker)
            client.ask("replay")
            costs.append(meter.cost())
    return int(records), costs[1:]


def replay(workload: Workload) -> Iterator[Figure]:
    """JSON from Parquet to a consumer, beside Kafka's log and DuckDB going the other way"""
    for size, events in peers.EVENTS_PER_RECORD.items():
        sample = SAMPLE_RECORDS // events  # Or inference would read large records twice.
        with peers.records_file(workload, size) as file:
            records, weir = measure(workload, WEIR_JSON, file)
            _, kafka = measure(workload, KAFKA, file)
            duck = [convert_with_duckdb(file, records, sample) for _ in range(workload.runs)]
        cpu_s = {}
        for name, costs in (("Weir", weir), ("Kafka", kafka), ("DuckDB", duck)):
            cpu_s[name] = median(cost.cpu_s for cost in costs)
            rate = records / median(cost.wall_s for cost in costs)
            yield Figure(f"{size}, {name}, rate", rate, "records/s")
            yield Figure(f"{size}, {name}, CPU per record", cpu_s[name] / records * 1e6, "µs")
        ratio = cpu_s["Weir"] / cpu_s["DuckDB"]
        yield Figure(f"{size}, Weir's CPU over DuckDB's", ratio, "x", at_most=0.5)
