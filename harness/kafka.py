"""Producing and consuming with confluent-kafka. Settings use librdkafka's own names."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)

from harness.server import Server

type Settings = Mapping[str, Any]

TIMEOUT_S = 120


@dataclass(frozen=True)
class Record:
    """Two are equal if a consumer cannot tell them apart, wherever they are in the topic."""

    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    timestamp_ms: int = 0  # For the producer, 0 means now.
    partition: int = field(default=-1, compare=False)  # -1 lets the producer choose.
    offset: int = field(default=-1, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "headers", tuple(self.headers))


def _settings(server: Server, *more: Settings | None) -> dict[str, Any]:
    settings = {
        "bootstrap.servers": server.kafka,
        "enable.metrics.push": False,
        "reconnect.backoff.ms": 10,
        "reconnect.backoff.max.ms": 100,
    }
    for given in more:
        settings |= given or {}
    return settings


def producer(server: Server, settings: Settings | None = None) -> Producer:
    """Idempotent, unless `settings` say otherwise."""
    return Producer(_settings(server, {"enable.idempotence": True}, settings))


def consumer(server: Server, settings: Settings | None = None) -> Consumer:
    """For assign(). The client wants a group's name even though it never joins."""
    by_assignment = {
        "group.id": "unused",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "check.crcs": True,
        "fetch.wait.max.ms": 10,
    }
    return Consumer(_settings(server, by_assignment, settings))


def produce(
    server: Server,
    topic: str,
    records: Iterable[Record | bytes | str],
    settings: Settings | None = None,
) -> list[tuple[int, int]]:
    """Returns once all are acknowledged, with each one's partition and offset, or raises."""
    client = producer(server, settings)
    # librdkafka asks for a producer id on a half-second timer, or when metadata comes from a broker
    # that it knows. The first answer makes the broker known.
    for _ in range(2):
        client.list_topics(timeout=TIMEOUT_S)
    places: list[tuple[int, int]] = []
    errors: list[KafkaError] = []

    def send(record: Record) -> None:
        index = len(places)
        places.append((-1, -1))

        def delivered(error: KafkaError | None, message: Message) -> None:
            if error is not None:
                errors.append(error)
            else:
                places[index] = _place(message)

        while len(client) >= 50_000:
            client.poll(0.01)
        client.produce(
            topic,
            record.value,
            record.key,
            partition=record.partition,
            timestamp=record.timestamp_ms,
            headers=list(record.headers),
            on_delivery=delivered,
        )

    for given in records:
        value = given.encode() if isinstance(given, str) else given
        send(value if isinstance(value, Record) else Record(value))
    unsent = client.flush(TIMEOUT_S)
    if unsent:
        client.purge()
        raise TimeoutError(f"{unsent} records for {topic} were not acknowledged")
    client.close()  # type: ignore[attr-defined]  # Missing from the stubs.
    if errors:
        raise KafkaException(errors[0])
    return places


def consume(
    server: Server, topic: str, settings: Settings | None = None, *, offset: int = OFFSET_BEGINNING
) -> list[Record]:
    """Every partition from `offset` to its end, ordered by partition and then as received."""
    client = consumer(server, settings)
    try:
        metadata = client.list_topics(topic, timeout=TIMEOUT_S).topics[topic]
        if metadata.error is not None:
            raise KafkaException(metadata.error)
        client.assign([TopicPartition(topic, number, offset) for number in metadata.partitions])
        records = _read_to_end(client, set(metadata.partitions))
    finally:
        client.close()
    return sorted(records, key=lambda record: record.partition)


def _read_to_end(client: Consumer, unfinished: set[int]) -> list[Record]:
    records: list[Record] = []
    heard_at = time.monotonic()
    while unfinished:
        if time.monotonic() > heard_at + TIMEOUT_S:
            raise TimeoutError(f"partitions {unfinished} did not end after {len(records)} records")
        for message in client.consume(10_000, timeout=0.02):
            heard_at = time.monotonic()
            if (error := message.error()) is None:
                records.append(_record(message))
            elif error.code() == KafkaError._PARTITION_EOF:
                unfinished.discard(_place(message)[0])
            else:
                raise KafkaException(error)
    return records


def _place(message: Message) -> tuple[int, int]:
    partition, offset = message.partition(), message.offset()
    return -1 if partition is None else partition, -1 if offset is None else offset


def _record(message: Message) -> Record:
    headers: Any = message.headers() or ()
    return Record(message.value(), message.key(), headers, message.timestamp()[1], *_place(message))
