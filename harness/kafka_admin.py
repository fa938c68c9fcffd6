"""The few questions and orders that set a scene on any Kafka broker, with confluent-kafka."""

from collections.abc import Mapping
from typing import Protocol

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)

from harness.waiting import wait_until

TIMEOUT_S = 120
NOT_LED_YET = (KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.UNKNOWN_LEADER_EPOCH)


class Broker(Protocol):
    @property
    def kafka(self) -> str: ...

    @property
    def pid(self) -> int: ...


class Admin:
    def __init__(self, broker: Broker) -> None:
        self.client = AdminClient(
            {
                "bootstrap.servers": broker.kafka,
                "enable.metrics.push": False,
                "reconnect.backoff.max.ms": 100,
                "log_level": 0,
            }
        )

    def create(
        self, *topics: str, partitions: int = 1, config: Mapping[str, str] | None = None
    ) -> None:
        """Returns once they can be used, which in Apache Kafka is a little after its answer."""
        wanted = [NewTopic(topic, partitions, config=dict(config or {})) for topic in topics]
        for created in self.client.create_topics(wanted, request_timeout=TIMEOUT_S).values():
            created.result()
        wait_until(lambda: self.topics().keys() >= set(topics), "the topics to be listed")
        self.end_offsets(*topics)

    def topics(self) -> dict[str, int]:
        """How many partitions each has."""
        listed = self.client.list_topics(timeout=TIMEOUT_S).topics
        return {name: len(topic.partitions) for name, topic in listed.items()}

    def config(self, topic: str) -> dict[str, str]:
        [answer] = self.client.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in answer.result().items()}

    def end_offsets(self, *topics: str, committed: bool = False) -> list[int]:
        """By topic and partition. A topic that does not exist has none."""
        counts = self.topics()
        asked = {
            TopicPartition(topic, number): OffsetSpec.latest()  # type: ignore[no-untyped-call]
            for topic in topics
            for number in range(counts.get(topic, 0))
        }
        if not asked:
            return []
        level = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED

        def once_led() -> list[int] | None:
            answers = self.client.list_offsets(asked, isolation_level=level)
            try:
                return [answers[partition].result().offset for partition in asked]
            except KafkaException as failure:
                if failure.args[0].code() not in NOT_LED_YET:
                    raise
                return None

        return wait_until(once_led, f"{topics[-1]} to have a leader")

    def group_offsets(self, group: str) -> dict[tuple[str, int], int]:
        asked = [ConsumerGroupTopicPartitions(group)]
        answer = self.client.list_consumer_group_offsets(asked, request_timeout=TIMEOUT_S)[group]
        return {(p.topic, p.partition): p.offset for p in answer.result().topic_partitions}
