"""What the comparisons with Apache Kafka share: fresh brokers, one client, and the records."""

import itertools
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.workload import Cost, Workload
from harness import Server, sql, weir_binary
from harness.apache_kafka import ApacheKafka
from harness.java import Java, write_properties
from harness.kafka_admin import Admin, Broker

MAX_EVENTS = 1_000_000
EVENTS_PER_RECORD = {"213 B": 1, "4 KB": 19, "4 MB": 18_700}

# The heap and collector that Apache Kafka's start script asks for.
BROKER_JVM = ("-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20")
CLIENT_JVM = ("-Xms2g", "-Xmx2g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=5")

# Idempotent, acks=all and uncompressed, by default. Batches are as large as librdkafka's.
CLIENT = {
    "batch.size": 1_000_000,
    "max.request.size": 8 << 20,
    "buffer.memory": 128 << 20,
    "max.poll.records": 100_000,
    "enable.metrics.push": "false",
}


@dataclass(frozen=True)
class Contender:
    label: str
    weir_format: str | None = None  # None for Apache Kafka.
    syncs: bool = True

    @contextmanager
    def start(self, workload: Workload, topics: Sequence[str]) -> Iterator[Broker]:
        """Fresh, with one partition for each topic."""
        if self.weir_format is not None:
            with workload.server() as server, sql.connect(server) as connection:
                for topic in topics:
                    text = f"CREATE TABLE {topic} WITH (format = '{self.weir_format}')"
                    connection.execute(text.encode())
                connection.close()
                yield server
            return
        root = workload.directory / "apache"
        java = Java.of("distribution").with_options(*BROKER_JVM)
        with ApacheKafka(root, {"message.max.bytes": 16 << 20}, java) as broker:
            Admin(broker).create(*topics, config={"flush.messages": "1"} if self.syncs else {})
            yield broker
        shutil.rmtree(root)


WEIR_RAW = Contender("Weir raw", "raw")
WEIR_JSON = Contender("Weir JSON", "json")
KAFKA = Contender("Kafka", syncs=False)
KAFKA_SYNCING = Contender("Kafka syncing")


@contextmanager
def records_file(workload: Workload, size: str) -> Iterator[Path]:
    """JSON Lines of generated events. A larger record is an object with a list of them."""
    each, path = EVENTS_PER_RECORD[size], workload.directory / "records.jsonl"
    count = max(min(workload.records, MAX_EVENTS) // each, 1) * each
    events = subprocess.check_output([weir_binary(), "datagen", "--count", str(count)])
    with path.open("wb") as file:
        for number, some in enumerate(itertools.batched(events.splitlines(), each, strict=True)):
            listed = b'{"upload":%d,"events":[%s]}' % (number, b",".join(some))
            file.write((some[0] if each == 1 else listed) + b"\n")
    yield path
    path.unlink()


class Client:
    """Load.java, which says what the commands do."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def ask(self, *command: object) -> list[float]:
        assert self._process.stdout is not None
        print(*command, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise RuntimeError(f"the client failed at {command}")
        return [float(word) for word in answer.split()]


@contextmanager
def client(
    broker: Broker, file: Path, topics: Sequence[str], settings: Mapping[str, object] | None = None
) -> Iterator[Client]:
    java = Java.of("client4", Path(__file__).with_name("Load.java")).with_options(*CLIENT_JVM)
    properties = write_properties(
        file.with_name(f"{topics[0]}.properties"),
        {"bootstrap.servers": broker.kafka, **CLIENT, **(settings or {})},
    )
    command = java.command("Load", properties, file, *topics, log_level="error")
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield Client(process)
        finally:
            process.kill()


class Meter:
    """The time, and the broker's CPU time, since it was made."""

    def __init__(self, broker: Broker) -> None:
        self._process = psutil.Process(broker.pid)
        self._start_s, self._start_cpu_s = time.perf_counter(), self._cpu_s()

    def cost(self) -> Cost:
        return Cost(time.perf_counter() - self._start_s, self._cpu_s() - self._start_cpu_s)

    def _cpu_s(self) -> float:
        return float(sum(self._process.cpu_times()[:2]))


def stored_records(broker: Broker, topics: Sequence[str]) -> int:
    """Weir answers only once it has decoded all that it has acknowledged."""
    if isinstance(broker, Server):
        with sql.connect(broker) as connection:
            counts = (connection.execute(f"SELECT count(*) FROM {t}".encode()) for t in topics)
            return sum(count for rows in counts for (count,) in rows)
    return sum(Admin(broker).end_offsets(*topics))
