"""How fast Weir and Apache Kafka take records from the same client.

Weir syncs before each acknowledgement, and its clock runs until it has decoded the last record, so
no rate is bought with a growing lag. Kafka syncs only with flush.messages=1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import peers
from bench.figures import Figure
from bench.peers import KAFKA, KAFKA_SYNCING, WEIR_JSON, WEIR_RAW, Contender
from bench.workload import TOPIC, Workload, require_count
from harness import Server
from harness.kafka_admin import Broker

MANY = 1000


@dataclass(frozen=True)
class Round:
    rate: float
    cpu_us: float
    lag_ms: float


def flood(broker: Broker, client: peers.Client, topics: Sequence[str], w: Workload) -> list[Round]:
    """`w.runs` rounds that share `w.seconds`, after one more that warms up the JVMs."""
    rounds, total = [], 0
    for _ in range(1 + w.runs):
        meter = peers.Meter(broker)
        [sent] = client.ask("flood", w.seconds / w.runs)
        acknowledged_s = meter.cost().wall_s
        total += int(sent)
        require_count("the broker", peers.stored_records(broker, topics), total)
        cost, meter = meter.cost(), peers.Meter(broker)
        peers.stored_records(broker, topics)
        counting = meter.cost()  # What it takes with nothing to wait for, which is not lag.
        lag_s = max(cost.wall_s - counting.wall_s - acknowledged_s, 0)
        cpu_us = (cost.cpu_s - counting.cpu_s) / sent * 1e6
        rounds.append(Round(sent / (acknowledged_s + lag_s), cpu_us, lag_s * 1000))
    return rounds[1:]


def measure(
    workload: Workload, contender: Contender, file: Path, topic_count: int = 1
) -> list[Round]:
    topics = [f"{TOPIC}_{number}" for number in range(topic_count)]
    # The client sets a whole batch aside for each topic, and sends many in one request.
    settings = {"batch.size": 32_000} if topic_count > 1 else {}
    with contender.start(workload, topics) as broker:
        with peers.client(broker, file, topics, settings) as client:
            rounds = flood(broker, client, topics, workload)
        if isinstance(broker, Server):
            broker.kill()  # An orderly stop would first flush every table, which is not measured.
        return rounds


def rate_of(rounds: Sequence[Round]) -> float:
    return median(each.rate for each in rounds)


def describe(label: str, rounds: Sequence[Round]) -> Iterator[Figure]:
    yield Figure(f"{label}, rate", rate_of(rounds), "records/s")
    yield Figure(f"{label}, CPU per record", median(each.cpu_us for each in rounds), "µs")


def throughput(workload: Workload) -> Iterator[Figure]:
    """producing to one partition, beside Apache Kafka by default and with flush.messages=1"""
    for size in peers.EVENTS_PER_RECORD:
        with peers.records_file(workload, size) as file:
            for weir, kafka in ((WEIR_RAW, KAFKA), (WEIR_JSON, KAFKA_SYNCING)):
                ours, theirs = measure(workload, weir, file), measure(workload, kafka, file)
                yield from describe(f"{size}, {weir.label}", ours)
                yield Figure(f"{size}, decode lag, first round", ours[0].lag_ms, "ms")
                yield Figure(f"{size}, decode lag, last round", ours[-1].lag_ms, "ms")
                yield from describe(f"{size}, {kafka.label}", theirs)
                ratio = rate_of(ours) / rate_of(theirs)
                yield Figure(f"{size}, {weir.label} over {kafka.label}", ratio, "x", at_least=1)


def topics(workload: Workload) -> Iterator[Figure]:
    """213-byte records dealt out to 1,000 topics, beside all of them in one"""
    with peers.records_file(workload, "213 B") as file:
        for contender in (WEIR_RAW, WEIR_JSON, KAFKA):
            one, many = (measure(workload, contender, file, count) for count in (1, MANY))
            yield from describe(f"{contender.label}, 1 topic", one)
            yield from describe(f"{contender.label}, {MANY:,} topics", many)
            target = None if contender is KAFKA else 0.8
            ratio = rate_of(many) / rate_of(one)
            yield Figure(f"{contender.label}, many over one", ratio, "x", at_least=target)
