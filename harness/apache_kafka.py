"""A real Apache Kafka broker on free loopback ports, to hold Weir against."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from harness.java import Daemon, Java, write_properties

CLUSTER_ID = "d2VpcidzIHJlZmVyZW5jZQ"
PROTOCOLS = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL"

# One node cannot replicate. Fewer partitions and no delay only make the first use quicker.
ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 16 << 20,
}


def free_addresses(count: int) -> list[str]:
    """For programs that must be told their ports, and keep them over a restart."""
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


class ApacheKafka:
    """Stands in for a `Server` wherever only the Kafka door is used."""

    def __init__(
        self,
        root: Path,
        settings: Mapping[str, object] | None = None,
        java: Java | None = None,
        listeners: Sequence[str] = (),
    ) -> None:
        root.mkdir(parents=True, exist_ok=True)
        java = java or Java.of("distribution")
        self.data = root / "data"
        self.kafka, controller = free_addresses(2)
        place = {
            "log.dirs": self.data,
            "listeners": ",".join(
                [f"PLAINTEXT://{self.kafka}", f"CONTROLLER://{controller}", *listeners]
            ),
            "listener.security.protocol.map": PROTOCOLS,
            "controller.quorum.voters": f"1@{controller}",
        }
        file = write_properties(
            root / "server.properties", {**ONE_NODE, **place, **(settings or {})}
        )
        java.run("kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", file)
        self._daemon = Daemon(java.command("kafka.Kafka", file, log_level="info"), root / "log")
        self._starts = 0

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        return self._daemon.pid

    def start(self) -> Self:
        self._daemon.start()
        self._starts += 1
        try:
            self._daemon.wait_until(
                lambda: self._daemon.log().count("Kafka Server started") == self._starts,
                "Apache Kafka has started",
            )
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self) -> None:
        self._daemon.kill()
