"""From starting a server until a client is answered, and what it holds while nobody uses it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import median

from bench.brokers import BROKER_JVM
from bench.figures import Figure
from bench.peers.plan import Plan
from bench.peers.usage import MB, Meter, Usage, advantage, summary
from harness import Server
from harness.apache_kafka import ApacheKafka
from harness.java import Java
from harness.kafka_admin import Admin, Broker

IDLE_S = 5
MAX_START_S = 1
MAX_IDLE_MB = 100


@dataclass(frozen=True)
class Life:
    start_s: float
    idle: Usage


def live(start: Callable[[], Broker]) -> Life:
    began_s = time.perf_counter()
    broker = start()
    Admin(broker).topics()
    start_s = time.perf_counter() - began_s
    time.sleep(IDLE_S / 2)  # What follows a start is not idling.
    with Meter(broker.pid) as meter:
        time.sleep(IDLE_S)
    return Life(start_s, meter.usage)


def weir(plan: Plan) -> Life:
    with plan.scratch("weir") as root:
        server = Server(root)
        try:
            return live(server.start)
        finally:
            server.close()


def kafka(plan: Plan) -> Life:
    """Formatting its directory is left out, though Weir's start includes the like."""
    with plan.scratch("kafka") as root:
        broker = ApacheKafka(root, java=Java.of("distribution").with_options(*BROKER_JVM))
        try:
            return live(broker.start)
        finally:
            broker.kill()


def figures(side: str, lives: list[Life]) -> Iterator[Figure]:
    start = summary(f"{side}, start to ready", [life.start_s for life in lives], "s")
    memory = summary(f"{side}, idle memory", [life.idle.peak_bytes / MB for life in lives], "MB")
    if side == "Weir":
        start, memory = replace(start, at_most=MAX_START_S), replace(memory, at_most=MAX_IDLE_MB)
    yield from (start, memory)


def compare(plan: Plan) -> Iterator[Figure]:
    """an empty server's start and idle memory, beside Apache Kafka alone"""
    plan.choose([])
    ours = [weir(plan) for _ in range(plan.runs)]
    yield from figures("Weir", ours)
    if not plan.with_peers:
        return
    theirs = [kafka(plan) for _ in range(plan.runs)]
    yield from figures("Kafka", theirs)

    # The targets are absolute, so each is shown as the ratio that just meets it.
    start_s = [median(life.start_s for life in lives) for lives in (ours, theirs)]
    idle_mb = [median(life.idle.peak_bytes for life in lives) / MB for lives in (ours, theirs)]
    yield advantage("Start, against Kafka", start_s[1] / start_s[0], start_s[1] / MAX_START_S)
    yield advantage("Idle memory, against Kafka", idle_mb[1] / idle_mb[0], idle_mb[1] / MAX_IDLE_MB)
